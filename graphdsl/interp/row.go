package interp

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// row stands in for a tuple that is about to be taken apart, as in "a, b = f()" or "for i, x in enumerate(xs)",
// and spares the making of it. It is no [Value]: only code that asks for rows is given one.
type row struct{ items []val }

// longestRow keeps spare rows small.
const longestRow = 8

func (r *row) tuple() Tuple {
	items := make(Tuple, len(r.items))
	for i, item := range r.items {
		items[i] = item.value()
	}
	return items
}

func (r *row) empty() {
	for i := range r.items {
		r.items[i].ref = nil
	}
	r.items = r.items[:0]
}

// settled makes a tuple of a row, and leaves anything else.
func (v val) settled() val {
	if r, ok := v.ref.(*row); ok {
		return valOf(r.tuple())
	}
	return v
}

func (t *Thread) recycleRow(r *row) {
	r.empty()
	t.spareRows.put(r)
}

// rowOrValue compiles an expression whose user takes a row, and recycles it.
func (c *compiler) rowOrValue(expression syntax.Expr) expr {
	switch e := expression.(type) {
	case *syntax.CallExpr:
		return c.call(e, resultUnpacked)
	case *syntax.TupleExpr:
		if len(e.Items) <= longestRow && !slices.ContainsFunc(e.Items, isStarred) {
			return c.row(e.Items)
		}
	}
	return c.optional(expression)
}

func (c *compiler) row(items []syntax.Expr) expr {
	parts := c.operands(items, resultKept)
	return func(f *frame) (_ val, err error) {
		r := f.thread.spareRows.take()
		r.items, err = parts.appendTo(r.items, f)
		return valOf(r), err
	}
}
