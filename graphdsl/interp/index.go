package interp

import (
	"errors"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
)

func (t *Thread) index(at *site, x, key val) (val, error) {
	if d, ok := x.ref.(*Dict); ok {
		if found, _, _ := d.locate(key); found >= 0 {
			return d.entries[found].value, nil
		}
	} else if item := itemAt(x.ref, key); item != nil {
		return valOf(*item), nil
	}
	c := t.call(at, x.value(), key.value())
	c.Name = "[]"
	v, err := c.Item(c.Args[0], c.Args[1])
	if err == nil && isHostIterable(x.ref) {
		c.recycle()
		return valOf(v), nil
	}
	return valOf(v), c.fail(err)
}

// itemAt finds x[key] if it is plainly there in a list or tuple, and otherwise gives nil.
func itemAt(x Value, key val) *Value {
	items, _ := Items(x)
	i, ok := key.int()
	if i < 0 {
		i += len(items)
	}
	if ok && uint(i) < uint(len(items)) {
		return &items[i]
	}
	return nil
}

// Item gives x[key] from outside any code.
func (t *Thread) Item(x, key Value) (Value, error) { return t.call(new(site), x, key).Item(x, key) }

// Item gives x[key]. Messages speak of x as Args[0].
func (c *Call) Item(x, key Value) (Value, error) {
	switch container := x.(type) {
	case *Dict:
		if v, ok := container.Get(key); ok {
			return v, nil
		}
		return nil, c.missingKey(container, key)
	case *List, Tuple, string, Bytes, Range:
		length, _ := c.length(x)
		if slice, ok := key.(Slice); ok {
			picked, err := slice.over(length)
			if err != nil {
				return nil, err
			}
			return c.pick(x, picked), nil
		}
		i, err := c.position(key, length)
		if err != nil {
			return nil, err
		}
		return c.element(x, i), nil
	}
	if indexable, ok := As[Indexable](x); ok {
		return indexable.Index(c, key)
	}
	err := Errorf("cannot index %s", c.Label(0))
	if isIterable(x) {
		err.Hint("list(...) gives its items")
	} else if TypeName(x) == "function" {
		err.Hint("a call takes parentheses: %s(...)", c.Text(0))
	}
	return nil, err
}

// length is Len, quick for a string that is asked about again and again.
func (t *Thread) length(v Value) (int, error) {
	if text, ok := v.(string); ok {
		return t.text.length(text), nil
	}
	return Len(v)
}

func (t *Thread) element(sequence Value, i int) Value {
	switch x := sequence.(type) {
	case string:
		return character(t.text.substring(x, i, i+1))
	case Bytes:
		return int(x[i])
	case Range:
		return x.at(i)
	}
	items, _ := Items(sequence)
	return items[i]
}

// pick gives the elements at the given positions, as a sequence of the same kind.
func (t *Thread) pick(sequence Value, positions Range) Value {
	switch x := sequence.(type) {
	case Range:
		return Range{x.at(positions.Start), x.Step * positions.Step, positions.Count}
	case Bytes:
		return Bytes(pickFrom([]byte(x), positions))
	case string:
		if positions.Step == 1 {
			return t.text.substring(x, positions.Start, positions.Start+positions.Count)
		}
		var picked strings.Builder
		for i := range positions.Count {
			picked.WriteString(t.text.substring(x, positions.at(i), positions.at(i)+1))
		}
		return picked.String()
	}
	items, _ := Items(sequence)
	return sameKind(sequence, pickFrom(items, positions))
}

func pickFrom[T any](items []T, positions Range) []T {
	picked := make([]T, positions.Count)
	if positions.Step == 1 {
		copy(picked, items[positions.Start:])
		return picked
	}
	for i := range picked {
		picked[i] = items[positions.at(i)]
	}
	return picked
}

// position checks an index into Args[0], counting a negative one from the end.
func (c *Call) position(key Value, length int) (int, error) {
	i, ok := AsInt(key)
	switch {
	case !ok:
		err := Errorf("an index into %s must be an int, not %s", c.Label(0), Describe(key))
		if _, several := key.(Tuple); several {
			err.Hint("write x[i][j], or make it a tensor with tensor(x)")
		} else if _, isFloat := key.(float64); isFloat {
			err.Hint("// divides and gives an int")
		}
		return 0, err
	case i < -length || i >= length:
		return 0, Errorf("index %d is out of range for %s", i, c.Label(0))
	case i < 0:
		return i + length, nil
	}
	return i, nil
}

// over gives the positions that a slice picks from a sequence of this length.
func (s Slice) over(length int) (Range, error) {
	var parts [3]int
	for i, part := range []Value{s.Start, s.Stop, s.Step} {
		if part == nil {
			continue
		}
		var ok bool
		parts[i], ok = AsInt(part)
		if !ok {
			return Range{}, Errorf("the bounds of a slice must be ints, not %s", Describe(part))
		}
	}
	step, low, high := parts[2], 0, length
	if s.Step == nil {
		step = 1
	}
	first, last := low, high
	if step < 0 {
		low, high = -1, length-1
		first, last = high, low
	}
	bound := func(part Value, given, omitted int) int {
		if part == nil {
			return omitted
		}
		if given < 0 {
			given += length
		}
		return min(max(given, low), high)
	}
	return newRange(bound(s.Start, parts[0], first), bound(s.Stop, parts[1], last), step)
}

func (c *Call) missingKey(d *Dict, key Value) error {
	if _, _, err := d.locate(valOf(key)); err != nil {
		return err
	}
	const maxListed = 12
	var names, listed []string
	for other := range d.All() {
		if name, ok := other.(string); ok {
			names = append(names, name)
		}
		if len(listed) < maxListed {
			listed = append(listed, Brief(other))
		} else if len(listed) == maxListed {
			listed = append(listed, "...")
		}
	}
	owner := c.Text(0)
	if owner == "" || c.receiver != nil {
		owner = "the dict"
	}
	err := Errorf("%s has no key %s", owner, Brief(key))
	if name, ok := key.(string); ok {
		err.Suggest(name, names)
	}
	if d.Len() == 0 {
		return err.Hint("it is empty")
	}
	return err.Hint("its keys are %s", strings.Join(listed, ", "))
}

// ErrImmutable is the cause of an error about changing an item of what cannot change.
var ErrImmutable = errors.New("its items cannot be changed")

func (t *Thread) setIndex(at *site, x Value, key, v val) error {
	switch container := x.(type) {
	case *Dict:
		if err := t.willChange(container, container.stamp); err != nil {
			return at.place(err)
		}
		return at.place(container.set(key, v))
	case *List:
		if err := t.willChange(container, container.stamp); err != nil {
			return at.place(err)
		}
		if item := itemAt(x, key); item != nil {
			*item = v.value()
			return nil
		}
	}
	c := t.call(at, x, key.value())
	return c.fail(c.setItem(x, c.Args[1], v.value()))
}

func (c *Call) setItem(x, key, v Value) error {
	list, ok := x.(*List)
	if !ok {
		return Errorf("cannot assign into %s: %w", c.Label(0), ErrImmutable)
	}
	slice, ok := key.(Slice)
	if !ok {
		i, err := c.position(key, len(list.Items))
		if err == nil {
			list.Items[i] = v
		}
		return err
	}
	items, err := c.Collect(v)
	if err != nil {
		return err
	}
	positions, err := slice.over(len(list.Items))
	switch {
	case err != nil:
		return err
	case positions.Step == 1:
		if err := checkItems(len(list.Items) + len(items) - positions.Count); err != nil {
			return err
		}
		list.Items = slices.Replace(list.Items, positions.Start, positions.Start+positions.Count, items...)
	case positions.Count != len(items):
		return Errorf("cannot assign %s to a slice of %d with a step",
			words.Count(len(items), "value"), positions.Count)
	default:
		for i, item := range items {
			list.Items[positions.at(i)] = item
		}
	}
	return nil
}

// deleteIndex removes Args[0][Args[1]].
func (c *Call) deleteIndex() error {
	x, key := c.Args[0], c.Args[1]
	if m, ok := x.(Mutable); ok {
		if err := c.willChange(m, *m.Stamp()); err != nil {
			return err
		}
	}
	switch container := x.(type) {
	case *Dict:
		at, _, _ := container.locate(valOf(key))
		if at < 0 {
			return c.missingKey(container, key)
		}
		container.removeAt(at)
		return nil
	case *List:
		var err error
		positions := Range{Step: 1, Count: 1}
		if slice, ok := key.(Slice); ok {
			positions, err = slice.over(len(container.Items))
		} else {
			positions.Start, err = c.position(key, len(container.Items))
		}
		if err != nil {
			return err
		}
		for i := range positions.Count {
			container.Items[positions.at(i)] = unbound{}
		}
		container.Items = slices.DeleteFunc(container.Items, isUnbound)
		return nil
	}
	return Errorf("cannot delete from %s: %w", c.Label(0), ErrImmutable)
}
