package interp

import (
	"unsafe"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// quickInt is arithmetic on names and literals alone, such as i % 3 == 0. That has no effects, so it
// is first tried on bare ints, with no closures and no boxing, and evaluated in full only if that fails.
type quickInt struct {
	op          syntax.Kind
	left, right *quickInt // nil for a leaf
	place       *Value    // of a literal or a global; nil for a local
	slot        int
}

// quickInt gives nil for any other expression.
func (c *compiler) quickInt(expression syntax.Expr, depth int) *quickInt {
	const deepest = 4
	switch e := expression.(type) {
	case *syntax.Literal:
		if n, ok := e.Value.(int); ok {
			return &quickInt{place: new(Value(n))}
		}
	case *syntax.Ident:
		if slot, hops, local := c.scope.resolve(e.Name); !local {
			return &quickInt{place: &c.thread.global(e.Name).Value}
		} else if hops == 0 {
			return &quickInt{slot: slot}
		}
	case *syntax.Binary:
		if depth < deepest && e.Op != syntax.Slash && e.Op != syntax.And && e.Op != syntax.Or {
			return quickPair(e.Op, c.quickInt(e.X, depth+1), c.quickInt(e.Y, depth+1))
		}
	}
	return nil
}

// quickTest is quickInt for one comparison.
func (c *compiler) quickTest(expression syntax.Expr) *quickInt {
	e, ok := expression.(*syntax.Comparison)
	if !ok || len(e.Operators) > 1 || !e.Operators[0].Op.IsComparison() {
		return nil
	}
	return quickPair(e.Operators[0].Op, c.quickInt(e.Operands[0], 1), c.quickInt(e.Operands[1], 1))
}

func quickPair(op syntax.Kind, left, right *quickInt) *quickInt {
	if left == nil || right == nil {
		return nil
	}
	return &quickInt{op: op, left: left, right: right}
}

func (q *quickInt) leaf(f *frame) (n int, ok bool) {
	place := q.place
	if place == nil {
		place = &f.slots[q.slot]
	}
	n, ok = (*place).(int)
	return n, ok
}

// eval gives the result of an operator, with 1 or 0 for a comparison.
func (q *quickInt) eval(f *frame) (result int, ok bool) {
	var x, y int
	if q.left.left == nil {
		x, ok = q.left.leaf(f)
	} else {
		x, ok = q.left.eval(f)
	}
	if !ok {
		return 0, false
	}
	if q.right.left == nil {
		y, ok = q.right.leaf(f)
	} else {
		y, ok = q.right.eval(f)
	}
	if !ok {
		return 0, false
	}
	return intOperation(q.op, x, y)
}

// boxes turns numbers into Values with one allocation for many, where Go's conversion makes one for each.
type boxes[T int | float64] struct {
	block *[32]T
	used  int
}

func (b *boxes[T]) box(number T) Value {
	if b.block == nil || b.used == len(b.block) {
		b.block, b.used = new([32]T), 0
	}
	b.block[b.used] = number
	// An interface is a type and a pointer to a value that never changes, as reflect also knows.
	boxed := Value(T(0))
	(*[2]unsafe.Pointer)(unsafe.Pointer(&boxed))[1] = unsafe.Pointer(&b.block[b.used])
	b.used++
	return boxed
}

func (t *Thread) boxInt(n int) Value {
	if uint(n) <= 0xff { // Go keeps these ready
		return n
	}
	return t.ints.box(n)
}
