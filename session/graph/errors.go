package graph

import (
	"errors"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/tensor"
)

// BuildError reports an op that could not be added.
type BuildError struct {
	OpType string
	Name   string  // from its OpSpec
	Inputs []*Node // as far as they were made
	Err    error   // a *DTypeError, a *tensor.ConversionError, TensorFlow's *capi.Error, or another
}

func (e *BuildError) Error() string {
	return fmt.Sprintf("%s: %v", describeOp(e.OpType, e.Name, typesNamed(e.Inputs, nil)), e.Err)
}

func (e *BuildError) Unwrap() error { return e.Err }

// DTypeError reports an input of the wrong dtype.
type DTypeError struct {
	Arg   string // the input's name in the op's definition
	Got   *Node
	Want  []tensor.DType
	Other *Node // if set, an input whose dtype Got must share
}

func (e *DTypeError) Error() string {
	if e.Other != nil {
		return fmt.Sprintf("%v and %v do not mix; cast one to the other", e.Other.DType(), e.Got.DType())
	}
	want := make([]string, len(e.Want))
	for i, dtype := range e.Want {
		want[i] = dtype.String()
	}
	return fmt.Sprintf("%s must be %s, not %v; cast it", e.Arg, english.WordSeries(want, "or"), e.Got.DType())
}

// MissingFeedsError lists every placeholder that a run needs and was not given.
type MissingFeedsError struct {
	Nodes []*Node
}

func (e *MissingFeedsError) Error() string {
	return "no value was fed for " + english.WordSeries(typesNamed(e.Nodes, nil), "and")
}

// FeedError reports a value that does not suit the node it was fed to, or a node that cannot be fed.
type FeedError struct {
	Node *Node
	Err  error
}

func (e *FeedError) Error() string { return fmt.Sprintf("cannot feed %v: %v", e.Node, e.Err) }

func (e *FeedError) Unwrap() error { return e.Err }

// RunError reports a run that failed or was refused.
type RunError struct {
	Op     *Op    // the op at fault, or nil if that is not known
	Inputs []Type // of Op's inputs, as far as they follow from the feeds
	Err    error  // such as TensorFlow's *capi.Error, or the op's refusal
}

// Blame gives the error of a run in which op, or the op that it was derived from, is at fault.
func (op *Op) Blame(err error) *RunError {
	blamed := &RunError{Op: op.Source(), Err: err}
	if op.def == blamed.Op.def {
		blamed.Inputs = typesOf(op.inputs)
	}
	return blamed
}

func (e *RunError) Error() string {
	if e.Op == nil {
		return e.Err.Error()
	}
	var name string
	if n := e.Op.Node(); n.Named() {
		name = n.Name()
	} else if message, ok := e.assertedMessage(); ok {
		return message
	}
	return fmt.Sprintf("%s: %v", describeOp(e.Op.Type(), name, typesNamed(e.Op.inputs, e.Inputs)), e.Err)
}

// assertedMessage gives the text of a failed Assert that has a message and no more.
func (e *RunError) assertedMessage() (message string, ok bool) {
	if e.Op.Type() != "Assert" || e.Op.inputs[len(e.Op.inputs)-1].DType() != tensor.String {
		return "", false
	}
	message, ok = strings.CutPrefix(e.Err.Error(), "assertion failed: [")
	return strings.TrimSuffix(message, "]"), ok && !strings.Contains(message, "[")
}

func (e *RunError) Unwrap() error { return e.Err }

// ErrOtherGraph is the error of using a node where it does not belong.
var ErrOtherGraph = errors.New("it belongs to another session")

func describeOp(opType, name string, inputs []string) string {
	const maxInputs = 4
	if name != "" {
		opType = name + " (" + opType + ")"
	}
	if len(inputs) > maxInputs {
		inputs = append(inputs[:maxInputs-1], fmt.Sprintf("%d more", len(inputs)-maxInputs+1))
	}
	if len(inputs) == 0 {
		return opType
	}
	return opType + " of " + english.WordSeries(inputs, "and")
}

// typesNamed describes nodes by their types, or by refined ones, after their names if they have any.
func typesNamed(nodes []*Node, refined []Type) []string {
	if len(refined) != len(nodes) {
		refined = typesOf(nodes)
	}
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		v := n.Variable()
		switch {
		case v != nil:
			texts[i] = v.Value.String()
		case n.index < 0:
			texts[i] = n.Name()
		case n.Named() || n.IsPlaceholder():
			texts[i] = n.Name() + " " + refined[i].String()
		default:
			texts[i] = refined[i].String()
		}
	}
	return texts
}
