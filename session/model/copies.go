package model

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
)

// Calls are inlined, so each signature has its own copy of the nodes of a function that several of them call.
// Python may also have traced one model again for another signature, which then has a copy of each layer.

// source is what an op is a copy of: a node of a function, or one of a layer.
type source struct{ within, node, opType string }

// functionSource is the zero source for an op of the top level, and for those that inlining adds.
func functionSource(op *graph.Op) source {
	o := originOf(op)
	if o == nil || o.function == "" || op.Node().GivenName() != o.name {
		return source{}
	}
	return source{o.function, o.node, op.Type()}
}

func layerSource(op *graph.Op) source {
	if o := originOf(op); functionSource(op) != (source{}) && o.layer != nil {
		return source{o.layer.scope, cmp.Or(o.inLayer, o.plain), op.Type()}
	}
	return source{}
}

// copies has a signature's ops by what they are copies of, oldest first.
type copies struct {
	*Signature
	has        map[*graph.Op]bool
	ofFunction map[source][]*graph.Op
	ofLayer    map[source][]*graph.Op
	added      map[*graph.Node]*graph.Node // the answers of copyOfAdded so far
}

func copiesIn(s *Signature) *copies {
	c := &copies{
		Signature:  s,
		has:        map[*graph.Op]bool{},
		ofFunction: map[source][]*graph.Op{},
		ofLayer:    map[source][]*graph.Op{},
		added:      map[*graph.Node]*graph.Node{},
	}
	for _, op := range byAge(slices.Collect(graph.WithBodies(s.needed))) {
		c.has[op] = true
		if key := functionSource(op); key != (source{}) {
			c.ofFunction[key] = append(c.ofFunction[key], op)
		}
		if key := layerSource(op); key != (source{}) {
			c.ofLayer[key] = append(c.ofLayer[key], op)
		}
	}
	return c
}

// unclearCopyError reports ops that may or may not be copies of a node.
type unclearCopyError struct {
	node       *graph.Node
	signature  *Signature
	candidates []*graph.Op
}

func (e *unclearCopyError) Error() string {
	return fmt.Sprintf(
		"the file does not tell whether %s of the signature %s is a copy of %s\n"+
			"replace that too, or give it as its own replacement to leave that signature alone",
		e.signature.model.NameOf(e.candidates[0].Output(e.node.Index())), e.signature.Name, e.node.Name(),
	)
}

// copyIn gives the node of other that stands for n, which is one of c's. It is nil if there is none.
func (c *copies) copyIn(other *copies, n *graph.Node) (*graph.Node, error) {
	if other.has[n.Op()] {
		return n, nil
	}
	if copied, err := c.copyOfOp(other, n); copied != nil || err != nil {
		return copied, err
	}
	if slices.Contains(Nodes(c.Inputs), n) {
		return c.copyOfInput(other, n), nil
	}
	return c.copyOfOutput(other, n)
}

// copyOfOp pairs the calls of a function or layer in order, if both signatures make as many. Two layers of one name
// are known to be the same only in signatures that share a variable or table.
func (c *copies) copyOfOp(other *copies, n *graph.Node) (*graph.Node, error) {
	op := n.Op()
	if !Loaded(op) {
		return c.copyOfAdded(other, n)
	}
	ours, theirs := c.ofFunction[functionSource(op)], other.ofFunction[functionSource(op)]
	if len(theirs) > 0 && len(theirs) == len(ours) {
		return theirs[slices.Index(ours, op)].Output(n.Index()), nil
	}
	ours, namesakes := c.ofLayer[layerSource(op)], other.ofLayer[layerSource(op)]
	sharesState := func(op *graph.Op) bool { return op.HoldsState() && other.has[op] }
	if len(namesakes) > 0 && len(namesakes) == len(ours) && slices.ContainsFunc(c.needed, sharesState) {
		return namesakes[slices.Index(ours, op)].Output(n.Index()), nil
	}
	if candidates := slices.Concat(namesakes, theirs); len(candidates) > 0 {
		return nil, &unclearCopyError{n, other.Signature, candidates}
	}
	return nil, nil
}

// copyOfAdded is for what an earlier edit added. Its copy does the same to the copies of its inputs.
func (c *copies) copyOfAdded(other *copies, n *graph.Node) (*graph.Node, error) {
	if copied, known := other.added[n]; known {
		return copied, nil
	}
	inputs := make([]*graph.Node, len(n.Op().Inputs()))
	for i, input := range n.Op().Inputs() {
		var err error
		inputs[i], err = c.copyIn(other, input.Source())
		if err != nil {
			return nil, err
		}
	}
	other.added[n] = nil
	passes := func(given, value *graph.Node) bool { return value != nil && given.Source() == value.Source() }
	for op := range graph.WithBodies(other.needed) {
		if slices.EqualFunc(op.Inputs(), inputs, passes) && areCopies(n.Op(), op) {
			other.added[n] = op.Output(n.Index())
		}
	}
	return other.added[n], nil
}

// copyOfInput gives the input of other that goes to the copy of an op that input goes to.
func (c *copies) copyOfInput(other *copies, input *graph.Node) *graph.Node {
	for _, op := range c.needed {
		i := slices.IndexFunc(op.Inputs(), func(n *graph.Node) bool { return n.Source() == input })
		if i < 0 || op.NumOutputs() == 0 || !Loaded(op) {
			continue
		}
		copied, _ := c.copyOfOp(other, op.Node()) // another of its users may be clear
		if copied != nil && i < len(copied.Op().Inputs()) {
			if taken := copied.Op().Inputs()[i].Source(); slices.Contains(Nodes(other.Inputs), taken) {
				return taken
			}
		}
	}
	// Where only an edit's ops take it, its copy is known if the signatures are the same.
	key := firstWhere(c.Inputs, func(p Port) bool { return p.Node == input }).Key
	if c.SameAs(other.Signature) {
		return firstWhere(other.Inputs, func(p Port) bool { return p.Key == key }).Node
	}
	return nil
}

// copyOfOutput is for the ops by which a signature's own wrapper passes a result on. Their copy is the
// output of other that passes on the same result: of several, the one with the same key.
func (c *copies) copyOfOutput(other *copies, n *graph.Node) (*graph.Node, error) {
	output := firstWhere(c.Outputs, func(p Port) bool { return slices.Contains(passedOn(p.Node), n) })
	if output.Node == nil {
		return nil, nil
	}
	for _, result := range passedOn(n)[1:] {
		copied, err := c.copyOfOp(other, result)
		if err != nil {
			return nil, err
		}
		var found *graph.Node
		for _, port := range other.Outputs {
			if slices.Contains(passedOn(port.Node), copied) && (found == nil || port.Key == output.Key) {
				found = port.Node
			}
		}
		if found != nil {
			return found, nil
		}
	}
	return nil, nil
}

// passedOn lists n and the nodes behind it for as long as each is an Identity of the next.
func passedOn(n *graph.Node) []*graph.Node {
	chain := []*graph.Node{n}
	for n.Op().Type() == "Identity" && len(n.Op().Inputs()) == 1 {
		n = n.Op().Inputs()[0]
		chain = append(chain, n)
	}
	return chain
}

// SameAs reports whether s only repeats other under another name, as Keras's serve does serving_default:
// it has the same keys, and makes the same calls on them.
func (s *Signature) SameAs(other *Signature) bool {
	samePort := func(a, b Port) bool { return a.Key == b.Key && a.DType == b.DType && a.Shape.Equal(b.Shape) }
	if s.Method != other.Method || len(s.needed) != len(other.needed) ||
		!slices.EqualFunc(s.Inputs, other.Inputs, samePort) || !slices.EqualFunc(s.Outputs, other.Outputs, samePort) {
		return false
	}
	paired := map[*graph.Node]*graph.Node{}
	for i, port := range s.Inputs {
		paired[port.Node] = other.Inputs[i].Node
	}
	ours, theirs := Nodes(s.Outputs), Nodes(other.Outputs)
	for ; len(ours) > 0; ours, theirs = ours[1:], theirs[1:] {
		a, b := ours[0].Source(), theirs[0].Source()
		switch {
		case paired[a] == b || paired[a] == nil && a == b:
		case paired[a] != nil || a.Index() != b.Index() || !areCopies(a.Op(), b.Op()):
			return false
		default:
			paired[a] = b
			ours = append(ours, a.Op().Inputs()...)
			theirs = append(theirs, b.Op().Inputs()...)
		}
	}
	return true
}

// areCopies is true for two ops from one node of a function, and for two that an edit added alike.
func areCopies(a, b *graph.Op) bool {
	switch {
	case a.Type() != b.Type() || len(a.Inputs()) != len(b.Inputs()):
		return false
	case !Loaded(a) && !Loaded(b):
		return len(a.Inputs()) > 0 && len(a.Funcs()) == 0 && reflect.DeepEqual(a.Attrs(), b.Attrs())
	}
	return functionSource(a) != (source{}) && functionSource(a) == functionSource(b)
}
