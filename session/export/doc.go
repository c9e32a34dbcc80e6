// Package export writes graphs, models and checkpoints in TensorFlow's own formats, under the
// names that the user gave. Every write replaces what was there whole or not at all.
package export
