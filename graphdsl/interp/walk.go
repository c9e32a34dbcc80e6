package interp

import "slices"

// Walk visits everything within v that is neither plain nor a container: through lists, tuples,
// dict keys and values, and what functions have captured. It reports whether visit, by returning
// true, stopped it. It ends on any value, since it goes at most MaxValueDepth deep and soon stops
// entering a container twice.
func Walk(v Value, visit func(Value) bool) bool {
	w := walker{visit: visit}
	return w.value(v, 0)
}

type walker struct {
	visit   func(Value) bool
	entered int
	seen    map[any]bool
}

// repeats reports whether a container has been entered before. Small values are not worth remembering.
func (w *walker) repeats(container any) bool {
	const unremembered = 32
	w.entered++
	if w.entered <= unremembered {
		return false
	}
	if w.seen == nil {
		w.seen = map[any]bool{}
	}
	seen := w.seen[container]
	w.seen[container] = true
	return seen
}

func (w *walker) value(v Value, depth int) bool {
	if isPlain(v) || depth > MaxValueDepth {
		return false
	}
	switch x := v.(type) {
	case *List:
		return !w.repeats(x) && w.values(x.Items, depth)
	case Tuple:
		return len(x) > 0 && !w.repeats(&x[0]) && w.values(x, depth)
	case Slice:
		return w.values([]Value{x.Start, x.Stop, x.Step}, depth)
	case *Dict:
		return !w.repeats(x) && w.dict(x, depth)
	case *Function:
		return !w.repeats(x) && w.captured(x, depth)
	case interface{ Elements() []Value }:
		return w.values(x.Elements(), depth)
	}
	return w.visit(v)
}

func (w *walker) values(values []Value, depth int) bool {
	for _, v := range values {
		if w.value(v, depth+1) {
			return true
		}
	}
	return false
}

func (w *walker) vals(depth int, values ...val) bool {
	return slices.ContainsFunc(values, func(v val) bool { return !v.isPlain() && w.value(v.ref, depth+1) })
}

func (w *walker) dict(d *Dict, depth int) bool {
	for _, e := range d.entries {
		if w.vals(depth, e.key, e.value) {
			return true
		}
	}
	return false
}

func (w *walker) captured(fn *Function, depth int) bool {
	for f := fn.parent; f != nil; f = f.parent {
		if w.vals(depth, f.slots...) {
			return true
		}
	}
	return w.vals(depth, fn.signature.defaults...)
}

// Map rebuilds lists, tuples and dicts with change(leaf) in place of everything else, in order.
func (t *Thread) Map(v Value, change func(leaf Value) (Value, error)) (Value, error) {
	return t.mapLeaves(v, change, 0)
}

// Rebuilder is a sequence defined elsewhere that [Thread.Map] goes into.
type Rebuilder interface {
	Elements() []Value
	WithElements(elements []Value) Value
}

func (t *Thread) mapLeaves(v Value, change func(Value) (Value, error), depth int) (_ Value, err error) {
	if depth > MaxValueDepth {
		return nil, TooDeep()
	}
	if err := t.Tick(); err != nil {
		return nil, err
	}
	if d, ok := v.(*Dict); ok {
		mapped := new(Dict)
		mapped.merge(d)
		for i := 0; i < len(mapped.entries) && err == nil; i++ {
			mapped.entries[i].value, err = valOr(t.mapLeaves(mapped.entries[i].value.value(), change, depth+1))
		}
		return mapped, err
	}
	sequence, ok := v.(interface{ Elements() []Value })
	if !ok {
		return change(v)
	}
	items := sequence.Elements()
	mapped := make([]Value, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		mapped[i], err = t.mapLeaves(items[i], change, depth+1)
	}
	if rebuilder, ok := v.(Rebuilder); ok && err == nil {
		return rebuilder.WithElements(mapped), nil
	}
	return sameKind(v, mapped), err
}
