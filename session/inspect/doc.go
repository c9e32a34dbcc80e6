// Package inspect looks into runs and models: [Probe] sums up every tensor of a run, [FindNaN] finds
// where one first goes wrong, and [Diff] compares two models. Each gives data, and draws nothing.
package inspect
