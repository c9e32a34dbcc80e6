package interp

import (
	"context"
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

var errNotYet = Errorf("the evaluator is not written yet")

// Thread is the state of an evaluation.
type Thread struct {
	Ctx    context.Context
	Out    cell.Output
	Device string
	Host   any
}

// HostValue gives the host value that a Scalar stands for, and any other value as it is.
func HostValue(v Value) (Value, error) { return v, nil }

// Repr is Python's repr.
func Repr(v Value) string { return fmt.Sprint(v) }

// Str is Python's str.
func Str(v Value) string { return fmt.Sprint(v) }

// Describe is a short account of a value for messages.
func Describe(v Value) string { return fmt.Sprint(v) }

// Equal is == on host values.
func Equal(a, b Value) bool { return false }

// Len is len.
func Len(v Value) (int, error) { return 0, errNotYet }

// Truth is bool.
func Truth(v Value) (bool, error) { return false, errNotYet }
