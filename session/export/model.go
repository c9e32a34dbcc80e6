package export

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session"
)

// Signature is what a model takes and gives. An input may be any node; what it is computed from is left out.
type Signature struct {
	Inputs, Outputs map[string]*session.Node
}

// Model writes a SavedModel folder with the tag "serve" and the signature "serving_default", or a
// frozen GraphDef if path ends in .pb or .pbtxt. It refuses to replace a folder that is not a SavedModel.
func Model(ctx context.Context, s *session.Session, path string, signature Signature) error {
	if len(signature.Outputs) == 0 {
		return errors.New("a model needs at least one output")
	}
	return write(ctx, s, func(d *draft) {
		signature = d.isolate(signature)
		if isGraphFile(path) {
			d.writeFrozen(path, signature)
		} else {
			d.writeSavedModel(path, signature)
		}
	})
}

func inKeyOrder(nodes map[string]*session.Node) []*session.Node {
	var ordered []*session.Node
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		ordered = append(ordered, nodes[key])
	}
	return ordered
}

func withKeysOf(nodes map[string]*session.Node, ordered []*session.Node) map[string]*session.Node {
	keyed := map[string]*session.Node{}
	for i, key := range slices.Sorted(maps.Keys(nodes)) {
		keyed[key] = ordered[i]
	}
	return keyed
}

// isolate cuts the graph at the inputs, which become placeholders, and checks that it needs no others.
func (d *draft) isolate(signature Signature) Signature {
	for _, nodes := range []map[string]*session.Node{signature.Inputs, signature.Outputs} {
		for key, n := range nodes {
			if key == "" {
				d.Failf("the name of an input or output cannot be empty")
			}
			if n.DType().IsOpaque() {
				d.Failf("%s has no value that a model could take or give", key)
			}
		}
	}
	replace, inputs := map[*session.Node]*session.Node{}, inKeyOrder(signature.Inputs)
	for i, input := range inputs {
		if replace[input] != nil {
			d.Failf("%v is listed as two inputs", input)
		}
		replace[input] = d.Placeholder(input.DType(), input.Shape())
		inputs[i] = replace[input]
	}
	outputs := d.Rewrite(inKeyOrder(signature.Outputs), replace)
	_, err := d.Session().MakeCallable(outputs, inputs)
	if missing, ok := errors.AsType[*session.MissingFeedsError](err); ok {
		names := make([]string, len(missing.Nodes))
		for i, n := range missing.Nodes {
			names[i] = n.String()
		}
		err = fmt.Errorf("the outputs need %s, which the inputs do not list", strings.Join(names, " and "))
	}
	d.Check(err)
	return Signature{withKeysOf(signature.Inputs, inputs), withKeysOf(signature.Outputs, outputs)}
}
