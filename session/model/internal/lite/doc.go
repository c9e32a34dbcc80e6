// Package lite translates the ops of a TFLite file to TensorFlow nodes.
//
// Each tensor of the file becomes one node with the file's dtype, and an op reads only the nodes of its own
// inputs. So any tensor can be fetched, fed or replaced. A quantised op turns its inputs into real values,
// computes in float32, and rounds the result to what its output stores.
package lite
