// Package inspect looks into runs: [Probe] sums up every tensor of one, [FindNaN] finds where
// one first goes wrong, and [Profile] times its ops. Each gives data, and draws nothing.
//
// An inspection has the effects of exactly one run. Whatever more it runs has none, or is a dry run.
package inspect
