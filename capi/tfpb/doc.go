// Package tfpb holds the protocol buffer types of TensorFlow 2.19.1 (Apache-2.0, see NOTICE),
// generated from its schema by generate.sh.
package tfpb
