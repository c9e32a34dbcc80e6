// Package tflite reads TFLite's flatbuffer files, without TensorFlow.
//
// A file is checked whole when it is read: every index is resolved, and every constant has the bytes that its shape
// needs. The time and memory that this takes are in proportion to the file's size, whatever it holds.
package tflite

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// File is a model.
type File struct {
	Subgraphs []*Subgraph // at least one
	// Signatures are the file's, in its order. A file with none gets one with no name,
	// for the first subgraph, whose keys are the names of tensors.
	Signatures []*Signature
	Info       fs.FileInfo // nil unless it came from [Open]
}

// Subgraph is a list of operators, in the order that they run.
type Subgraph struct {
	Name            string
	Tensors         []*Tensor
	Inputs, Outputs []*Tensor
	Operators       []*Operator
}

// Signature is one way to call a model. Its ports are in the order of the subgraph's, which the interpreter keeps.
type Signature struct {
	Name            string
	Subgraph        *Subgraph
	Inputs, Outputs []Port
}

// Port is an input or output of a signature.
type Port struct {
	Key    string
	Tensor *Tensor
}

// Operator is one step of a subgraph.
type Operator struct {
	Type     string // such as "CONV_2D", or the name of a custom op
	IsCustom bool
	Inputs   []*Tensor // nil for an optional one that is left out
	Outputs  []*Tensor
	// Intermediates have no values. They only say how an op quantises what it computes on the way.
	Intermediates []*Tensor
	Options       Options
	Calls         []*Subgraph // that its options name, in their order
	Custom        []byte      // the options of a custom op; see [Operator.CustomOptions] and [Operator.FlexNode]
}

// Tensor is a value of a subgraph.
type Tensor struct {
	Name         string // unique in its subgraph, and never empty
	DType        tensor.DType
	Shape        tensor.Shape  // with the sizes that may vary unknown
	Quantization *quant.Params // nil unless its integers stand for real values
	IsState      bool          // an op changes it in place, and it keeps its value between calls
	// Unsupported says what about it this package cannot represent, or is empty.
	Unsupported string

	constant *constant
}

// IsConstant reports whether the file holds t's value.
func (t *Tensor) IsConstant() bool { return t.constant != nil }

const (
	identifier    = "TFL3"
	identifierEnd = 8
)

func hasIdentifier(head []byte) bool {
	return len(head) >= identifierEnd && bytes.HasSuffix(head[:identifierEnd], []byte(identifier))
}

// Is reports whether path is a regular file that begins as a TFLite model does.
func Is(path string) bool {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head := make([]byte, identifierEnd)
	_, err = io.ReadFull(file, head)
	return err == nil && hasIdentifier(head)
}

// ErrDamaged is wrapped by the error for a file that breaks the format.
var ErrDamaged = errors.New("the TFLite model is cut off or damaged")

// Open reads a model.
func Open(path string) (*File, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	f, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	f.Info = info
	return f, nil
}

// Parse reads a model from bytes, which its constants go on sharing.
func Parse(data []byte) (f *File, err error) {
	if !hasIdentifier(data) {
		return nil, fmt.Errorf("%w: it lacks the mark %s", ErrDamaged, identifier)
	}
	err = guarded(func() { f = newDecoder(data).file() })
	return f, err
}
