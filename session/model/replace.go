package model

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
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
		for _, s := range m.allSignatures() {
			e.extendTo(s, keys)
		}
		e.apply(&edited)
	})
	if misfit, ok := errors.AsType[*graph.BuildError](err); ok {
		// It is one of the model's ops that failed, and none that the caller built.
		return nil, errors.New("the edit does not suit " + misfit.Error() + "\nreplace that too, or what it takes")
	} else if err != nil {
		return nil, err
	}
	edited.takeStock()
	edited.Unset = slices.DeleteFunc(
		slices.Clone(m.Unset),
		func(v *graph.Variable) bool { return !slices.Contains(edited.Variables, v) },
	)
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
	isOurs := func(known *entry) bool { return known.op == old.Op() || v != nil && known.op == v.Handle.Op() }
	switch {
	case !slices.ContainsFunc(e.model.names().entries, isOurs):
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
	if e.swaps[old] = node; v == nil {
		return
	}
	// Loops and lookups take a variable itself, and not its value, so only another variable can stand for it there.
	if known := node.Constant(); known != nil {
		node = e.variableLike(ctx, v, known).Value
	}
	if e.swaps[old] = node; node.Variable() != nil {
		e.swaps[v.Handle] = node.Variable().Handle
		return
	}
	for _, s := range e.model.allSignatures() {
		for _, op := range s.needed {
			if op != old.Op() && slices.Contains(op.Inputs(), v.Handle) {
				b.Failf(
					"%s takes the variable %s itself, so only a tensor or another variable can replace that",
					op.Node().Name(),
					old.Name(),
				)
			}
		}
	}
}

func (e *edit) variableLike(ctx context.Context, old *graph.Variable, value *tensor.Tensor) *graph.Variable {
	b := e.b.In(graph.Scope{Device: old.Handle.Op().Device(), Origin: old.Handle.Op().Origin()})
	attrs := graph.Attrs{"dtype": value.DType(), "shape": value.Shape()}
	v := b.Add(graph.OpSpec{Type: "VarHandleOp", Name: old.Value.Name(), Attrs: attrs}).Node().Variable()
	v.Trainable = old.Trainable
	b.Check(stored.Assign(ctx, e.model.session, []*graph.Variable{v}, []*tensor.Tensor{value}))
	return v
}

// twinKey is the same for an op and for its copies in other signatures: those that come from the same
// node of the same function, or that have the same name in the same layer.
func twinKey(op *graph.Op) (key [3]string, ok bool) {
	o := originOf(op)
	if o == nil || o.function == "" {
		return key, false
	} else if o.layer != nil {
		return [3]string{"", o.plain, op.Type()}, true
	}
	return [3]string{o.function, o.plain, op.Type()}, true
}

// extendTo repeats, in signature s, the swaps of the keys that it has copies of.
func (e *edit) extendTo(s *Signature, keys []*graph.Node) {
	own, twins := map[*graph.Op]bool{}, map[[3]string][]*graph.Op{}
	for op := range graph.WithBodies(s.Ops()) {
		if key, ok := twinKey(op); ok {
			twins[key] = append(twins[key], op)
		}
		own[op] = true
	}
	// An input's copy is the input of the same key, if the same ops go on to use it.
	twinOf := func(n *graph.Node) *graph.Node {
		if key, ok := twinKey(n.Op()); ok && len(twins[key]) == 1 {
			return twins[key][0].Output(n.Index())
		} else if ok && len(twins[key]) > 1 {
			e.b.Failf("the signature %s has several copies of %s; replace the ones that you mean too", s.Name, n.Name())
		}
		for _, other := range e.model.allSignatures() {
			port := firstWhere(other.Inputs, func(p Port) bool { return p.Node == n })
			twin := firstWhere(s.Inputs, func(p Port) bool { return p.Key == port.Key && p.DType == port.DType })
			usesAlike := func(op *graph.Op) bool {
				key, ok := twinKey(op)
				return ok && slices.Contains(op.Inputs(), n) &&
					slices.ContainsFunc(
						twins[key],
						func(copied *graph.Op) bool { return slices.Contains(copied.Inputs(), twin.Node) },
					)
			}
			if port.Node != nil && twin.Node != nil && slices.ContainsFunc(other.needed, usesAlike) {
				return twin.Node
			}
		}
		return nil
	}
	isEdited := func(op *graph.Op) bool {
		return slices.ContainsFunc(keys, func(key *graph.Node) bool { return key.Op() == op })
	}
	for _, old := range keys {
		if key, _ := twinKey(old.Op()); own[old.Op()] || slices.ContainsFunc(twins[key], isEdited) {
			continue
		}
		twin := twinOf(old)
		if twin == nil || e.swaps[twin] != nil {
			continue
		}
		moved := map[*graph.Node]*graph.Node{}
		graph.Needed([]*graph.Node{e.swaps[old]}, func(n *graph.Node) bool {
			if Of(n.Op()) == Of(old.Op()) && !own[n.Op()] && n.Index() >= 0 && moved[n] == nil {
				moved[n] = twinOf(n)
			}
			return own[n.Op()] || moved[n] != nil
		})
		maps.DeleteFunc(moved, func(_, to *graph.Node) bool { return to == nil })
		e.swaps[twin] = e.b.Rewrite([]*graph.Node{e.swaps[old]}, moved)[0]
	}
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
		if nodes = nodes[len(s.Inputs)+len(s.Outputs):]; s == m.Default {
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
			return known[op] || !opinfo.Named(op.Type()).Is(opinfo.Placeholder) || Loaded(op) && op.Inputs() != nil
		})
	}
	used, wasUsed := setOf(graph.Needed(outputs, nil)), setOf(graph.Needed(Nodes(s.Outputs), nil))
	for i, port := range s.Inputs {
		node := inputs[i]
		if e.swaps[port.Node] != nil {
			node = port.Node
			if others := fresh(inputs[i]); !used[node.Op()] && len(others) == 1 {
				node, known[others[0]] = others[0].Node(), true
			}
		}
		// Clients go on sending an input that nothing read before either.
		if used[node.Op()] || (!port.Required || !wasUsed[port.Node.Op()]) && e.swaps[port.Node] == nil {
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
