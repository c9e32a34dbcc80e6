package edits

import (
	"bytes"
	"iter"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// mostCopied bounds the work of remembering a value, which may hold itself.
const mostCopied = 200_000

// copyOf copies the lists, tuples and dicts in v, with any nodes swapped for those of other ops.
// It gives nil if they hold more than mostCopied items.
func copyOf(v interp.Value, swap map[*graph.Op]*graph.Op) interp.Value {
	c := copier{swap: swap}
	if duplicate := c.copy(v); c.copied <= mostCopied {
		return duplicate
	}
	return nil
}

type copier struct {
	swap   map[*graph.Op]*graph.Op
	copied int
}

func (c *copier) copy(v interp.Value) interp.Value {
	switch x := v.(type) {
	case *graph.Node:
		if op := c.swap[x.Op()]; op != nil {
			return outputOf(op, x.Index())
		}
	case *interp.List:
		return interp.NewList(c.items(x.Items)...)
	case interp.Tuple:
		return interp.Tuple(c.items(x))
	case interp.Rebuilder:
		return x.WithElements(c.items(x.Elements()))
	case *interp.Dict:
		duplicate := new(interp.Dict)
		if c.copied += x.Len(); c.copied <= mostCopied {
			for key, item := range x.All() {
				_ = duplicate.Set(c.copy(key), c.copy(item)) // it was a key before
			}
		}
		return duplicate
	}
	return v
}

func (c *copier) items(items []interp.Value) []interp.Value {
	if c.copied += len(items); c.copied > mostCopied {
		return nil
	}
	duplicate := make([]interp.Value, len(items))
	for i, item := range items {
		duplicate[i] = c.copy(item)
	}
	return duplicate
}

func outputOf(op *graph.Op, index int) *graph.Node {
	if index < 0 {
		return op.Done()
	}
	return op.Output(index)
}

// alike reports whether v has the lists, tuples and dicts of a copy, with leaves that same accepts.
func alike(v, duplicate interp.Value, same func(a, b interp.Value) bool) bool {
	switch x := v.(type) {
	case *interp.Dict:
		y, ok := duplicate.(*interp.Dict)
		if !ok || x.Len() != y.Len() {
			return false
		}
		next, stop := iter.Pull2(y.All())
		defer stop()
		for key, item := range x.All() {
			if otherKey, other, _ := next(); !alike(key, otherKey, same) || !alike(item, other, same) {
				return false
			}
		}
		return true
	case sequence:
		y, ok := duplicate.(sequence)
		if !ok || interp.TypeName(x) != interp.TypeName(y) || len(x.Elements()) != len(y.Elements()) {
			return false
		}
		others := y.Elements()
		for i, item := range x.Elements() {
			if !alike(item, others[i], same) {
				return false
			}
		}
		return true
	}
	return same(v, duplicate)
}

type sequence interface{ Elements() []interp.Value }

func identical(a, b interp.Value) bool {
	if x, ok := a.(interp.Slice); ok {
		y, ok := b.(interp.Slice)
		return ok && identical(x.Start, y.Start) && identical(x.Stop, y.Stop) && identical(x.Step, y.Step)
	}
	return interp.Same(a, b)
}

// sameBits tells apart what == does not, such as 0.0 and -0.0, and takes a NaN for itself.
func sameBits(a, b *tensor.Tensor) (same bool) {
	switch {
	case a == b:
		return true
	case a.DType() != b.DType() || !a.Shape().Equal(b.Shape()) || a.DType().IsOpaque():
		return false
	case a.DType() == tensor.String:
		return interp.Equal(a, b)
	}
	a.ReadBytes(func(x []byte) { b.ReadBytes(func(y []byte) { same = bytes.Equal(x, y) }) })
	return same
}

func isTensor(v interp.Value) bool {
	_, ok := v.(*tensor.Tensor)
	return ok
}

// isGraph reports whether a leaf is a node, or an object such as a model or callable that may stand for some.
func isGraph(leaf interp.Value) bool {
	switch leaf.(type) {
	case *tensor.Tensor, tensor.DType, interp.Bytes, interp.Range, interp.Ellipsis, complex128:
		return false
	}
	return true
}

func holdsGraph(v interp.Value) bool { return interp.Walk(v, isGraph) }

func graphIn(v interp.Value) (leaves []interp.Value) {
	interp.Walk(v, func(leaf interp.Value) bool {
		if isGraph(leaf) {
			leaves = append(leaves, leaf)
		}
		return false
	})
	return leaves
}

// isHeavy reports whether a value may be too large to keep once its name has gone to another.
func (c *contents) isHeavy() bool {
	const mostElements = 1 << 16
	elements := 0
	return c.isVast() || interp.Walk(c.original, func(leaf interp.Value) bool {
		if t, ok := leaf.(*tensor.Tensor); ok {
			elements += t.Len()
		}
		_, isNode := leaf.(*graph.Node)
		return elements > mostElements || !isNode && isGraph(leaf)
	})
}

// ownOps lists the ops that were built for c's nodes. It reports whether c holds no other kind of graph, which would hide some.
func (c *contents) ownOps() (ops []*graph.Op, all bool) {
	var roots []*graph.Node
	leaves := graphIn(c.value)
	for _, leaf := range leaves {
		if n, ok := leaf.(*graph.Node); ok {
			roots = append(roots, n)
		}
	}
	return graph.Needed(roots, func(n *graph.Node) bool { return !c.owns(n.Op()) }), len(roots) == len(leaves)
}

func (c *contents) owns(op *graph.Op) bool {
	return op.ID() > uint64(c.from) && op.ID() <= uint64(c.to)
}
