package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Replace gives a model in which each key is its value: a node, which may be built on the key, or a Go value as for
// [tensor.From]. The two models share their variables, and m is unchanged. Where other signatures have their own copies
// of a layer, those are edited likewise. A placeholder that comes in an input's place becomes that input.
func (m *Model) Replace(ctx context.Context, replacements map[*graph.Node]any) (*Model, error) {
	if m.session == nil {
		return nil, errDescribed
	}
	edited := *m
	edited.Edited, edited.Signatures = true, nil
	err := m.session.Build(graph.Scope{}, func(b *graph.Builder) {
		e := edit{b: b, model: m, swaps: map[*graph.Node]*graph.Node{}}
		keys := slices.SortedFunc(maps.Keys(replacements), graph.ByAge)
		for _, old := range keys {
			e.add(ctx, old, replacements[old])
		}
		e.spread(keys)
		e.apply(&edited)
	})
	if misfit, ok := errors.AsType[*graph.BuildError](err); ok {
		// It is one of the model's ops that failed, and none that the caller built.
		return nil, errors.New("the edit does not suit " + misfit.Error() + "\nreplace that too, or what it takes")
	}
	if err != nil {
		return nil, err
	}
	edited.indexSignatures()
	edited.Unset = slices.DeleteFunc(slices.Clone(m.Unset), func(v *graph.Variable) bool {
		return !slices.Contains(edited.Variables, v)
	})
	return &edited, nil
}

// edit is one call of [Model.Replace].
type edit struct {
	b     *graph.Builder
	model *Model
	swaps map[*graph.Node]*graph.Node
}

func (e *edit) add(ctx context.Context, old *graph.Node, value any) {
	b, v := e.b, old.Variable()
	switch {
	case e.model.NameOf(old) == "":
		b.Failf("%s is not a node of this model", old.Name())
	case old.Index() < 0:
		b.Failf("%s has no value to replace", old.Name())
	case !graph.HasNode(value):
		value = b.Const(value, old.DType())
	}
	node := b.Node(value, old.DType())
	if node.DType() != old.DType() {
		b.Failf("%v cannot be replaced by a %v; cast it", old, node.Type())
	}
	e.swaps[old] = node
	if v == nil {
		return
	}
	// Loops and lookups take a variable itself, and not its value, so only another variable can stand for it there.
	if known := node.Constant(); known != nil {
		node = e.variableLike(ctx, v, known).Value
		e.swaps[old] = node
	}
	if node.Variable() != nil {
		e.swaps[v.Handle] = node.Variable().Handle
		return
	}
	for _, s := range e.model.allSignatures() {
		for _, op := range s.needed {
			if op != old.Op() && slices.Contains(op.Inputs(), v.Handle) {
				b.Failf("%s takes the variable %s itself, so only a tensor or another variable can replace that",
					op.Node().Name(), old.Name())
			}
		}
	}
}

func (e *edit) variableLike(ctx context.Context, old *graph.Variable, value *tensor.Tensor) *graph.Variable {
	b := e.b.In(graph.Scope{Device: old.Handle.Op().Device(), Origin: old.Handle.Op().Origin()})
	attrs := graph.Attrs{"dtype": value.DType(), "shape": value.Shape()}
	v := b.Add(graph.OpSpec{Type: "VarHandleOp", Name: old.Value.Name(), Attrs: attrs}).Node().Variable()
	v.Trainable = old.Trainable
	b.Check(e.model.session.Assign(ctx, []*graph.Variable{v}, []*tensor.Tensor{value}))
	return v
}

// spread repeats the swaps of keys in the other signatures that have copies of them.
func (e *edit) spread(keys []*graph.Node) {
	var signatures []*copies
	for _, s := range e.model.allSignatures() {
		signatures = append(signatures, copiesIn(s))
	}
	isKey := func(op *graph.Op) bool {
		return slices.ContainsFunc(keys, func(key *graph.Node) bool { return key.Op() == op })
	}
	for _, old := range keys {
		from := firstWhere(signatures, func(c *copies) bool { return c.has[old.Op()] })
		if from == nil || e.swaps[old] == old {
			continue
		}
		for _, to := range signatures {
			copied, err := from.copyIn(to, old)
			unclear, ok := errors.AsType[*unclearCopyError](err)
			if ok && slices.ContainsFunc(unclear.candidates, isKey) {
				continue // the caller has said what becomes of that signature
			}
			e.b.Check(err)
			if copied != nil && e.swaps[copied] == nil {
				e.swaps[copied] = e.rebuild(e.swaps[old], from, to)
			}
		}
	}
}

// rebuild gives what node would be if it had been built on the copies that to has of from's nodes.
func (e *edit) rebuild(node *graph.Node, from, to *copies) *graph.Node {
	moved := map[*graph.Node]*graph.Node{}
	graph.Needed([]*graph.Node{node}, func(n *graph.Node) bool {
		if !from.has[n.Op()] || n.Index() < 0 {
			return to.has[n.Op()]
		}
		copied, err := from.copyIn(to, n)
		e.b.Check(err)
		if copied != nil && copied != n {
			moved[n] = copied
		}
		return copied != nil
	})
	return e.b.Rewrite([]*graph.Node{node}, moved)[0]
}

func (e *edit) apply(edited *Model) {
	m, b := e.model, e.b
	var roots []*graph.Node
	for _, s := range m.allSignatures() {
		roots = slices.Concat(roots, Nodes(s.Inputs), Nodes(s.Outputs))
	}
	// A new node goes by the old one's name, and is in its layer.
	named := maps.Clone(e.swaps)
	for old, node := range e.swaps {
		if !old.IsPlaceholder() && old.Variable() == nil && old.Index() == 0 {
			spec := graph.OpSpec{Type: "Identity", Name: old.Name(), Inputs: []*graph.Node{node}}
			named[old] = b.In(graph.Scope{Device: old.Op().Device(), Origin: old.Op().Origin()}).Add(spec).Node()
		}
	}
	how := graph.Rewriting{Replace: named, Deep: true}
	var nodes []*graph.Node
	// An op that no signature needs, such as a loss on a batch of fixed size, may not suit the edit.
	if b.Try(func() { nodes = b.Transform(slices.Concat(roots, m.others), how) }) != nil {
		nodes = b.Transform(roots, how)
	}
	edited.others = nodes[len(roots):]
	for _, s := range m.allSignatures() {
		copied := e.signature(s, nodes[:len(s.Inputs)], nodes[len(s.Inputs):][:len(s.Outputs)])
		nodes = nodes[len(s.Inputs)+len(s.Outputs):]
		if s == m.Default {
			edited.Default = copied
		}
		if s.Name != "" {
			edited.Signatures = append(edited.Signatures, copied)
		}
	}
	slices.SortFunc(edited.Signatures, func(a, b *Signature) int { return cmp.Compare(a.Name, b.Name) })
}

// signature gives s with its ports' new nodes. It loses the inputs that it no longer uses, and gains the new placeholders.
func (e *edit) signature(s *Signature, inputs, outputs []*graph.Node) *Signature {
	copied := &Signature{Name: s.Name, Method: s.Method, IsFunction: s.IsFunction}
	moved := func(port Port, node *graph.Node) Port {
		if port.Node != node {
			port.Node, port.DType, port.Shape = node, node.DType(), node.Shape()
		}
		return port
	}
	for i, port := range s.Outputs {
		copied.Outputs = append(copied.Outputs, moved(port, outputs[i]))
	}
	known := setOf(graph.Needed(slices.Concat(Nodes(s.Inputs), Nodes(s.Outputs)), nil))
	fresh := func(roots ...*graph.Node) []*graph.Op {
		return slices.DeleteFunc(graph.Needed(roots, nil), func(op *graph.Op) bool {
			hasOwnDefault := Loaded(op) && op.Inputs() != nil
			return known[op] || !opinfo.Named(op.Type()).Is(opinfo.Placeholder) || hasOwnDefault
		})
	}
	used, wasUsed := setOf(graph.Needed(outputs, nil)), setOf(graph.Needed(Nodes(s.Outputs), nil))
	for i, port := range s.Inputs {
		node := inputs[i]
		if e.swaps[port.Node] != nil {
			node = port.Node
			if others := fresh(inputs[i]); !used[node.Op()] && len(others) == 1 {
				node = others[0].Node()
				known[others[0]] = true
			}
		}
		// Clients go on sending an input that nothing read before either.
		wasIdle := !port.Required || !wasUsed[port.Node.Op()]
		if used[node.Op()] || wasIdle && e.swaps[port.Node] == nil {
			copied.Inputs = append(copied.Inputs, moved(port, node))
		}
	}
	for _, op := range fresh(outputs...) {
		key := op.Node().Name()
		for old, node := range e.swaps {
			if node == op.Node() && !node.Named() {
				key = PlainName(old)
			}
		}
		if slices.Contains(keysOf(copied.Inputs), key) {
			e.b.Failf("the model would have two inputs called %q; give the new placeholder another name", key)
		}
		copied.Inputs = append(copied.Inputs, newPort(key, op.Node().Name()+":0", op.Node()))
	}
	return copied
}
