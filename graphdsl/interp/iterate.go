package interp

import (
	"unicode/utf8"
)

func isIterable(v Value) bool {
	if _, isLazy := v.(*lazy); isLazy || isHostIterable(v) {
		return true
	}
	_, ok := As[Iterable](v)
	return ok
}

// isHostIterable reports whether v is looped over and indexed here, by code that does not keep the [Call].
func isHostIterable(v Value) bool {
	switch v.(type) {
	case *List, Tuple, *Dict, Range, string, Bytes:
		return true
	}
	return false
}

// Each loops over any iterable value. It stops at an interrupt or at the first error from yield.
func (c *Call) Each(iterable Value, yield func(Value) error) error {
	return c.each(iterable, nil, func(_ *frame, item val) error { return yield(item.value()) })
}

// each is [Call.Each] for a compiled loop, whose turn gets f with each item.
func (c *Call) each(iterable Value, f *frame, turn binder) (err error) {
	step := func(item val) error {
		if err := c.Tick(); err != nil {
			return err
		}
		return turn(f, item)
	}
	switch x := iterable.(type) {
	case Range:
		for i := 0; i < x.Count && err == nil; i++ {
			err = step(intVal(x.at(i)))
		}
	case *List:
		for i := 0; i < len(x.Items) && err == nil; i++ {
			err = step(valOf(x.Items[i]))
		}
	case Tuple:
		for i := 0; i < len(x) && err == nil; i++ {
			err = step(valOf(x[i]))
		}
	case Bytes:
		for i := 0; i < len(x) && err == nil; i++ {
			err = step(intVal(int(x[i])))
		}
	case string:
		for x != "" && err == nil {
			_, size := utf8.DecodeRuneInString(x)
			err, x = step(valOf(character(x[:size]))), x[size:]
		}
	case *Dict:
		return x.each(func(e entry) error { return step(e.key) })
	default:
		return c.eachOfObject(iterable, f, turn)
	}
	return err
}

func (c *Call) eachOfObject(v Value, f *frame, turn binder) error {
	if !isIterable(v) {
		err := Errorf("cannot loop over %s", Describe(v))
		if n, isInt := v.(int); isInt {
			err.Hint("range(%d) counts up to it", n)
		}
		return err
	}
	// Iterables can wrap one another without end, as in x = enumerate(x).
	if c.depth >= MaxCallDepth {
		return TooDeep()
	}
	c.depth++
	defer func() { c.depth-- }()
	if rows, ok := v.(*lazy); ok {
		return rows.each(c, f, turn)
	}
	iterable, _ := As[Iterable](v)
	return iterable.Each(c, func(item Value) error {
		if err := c.Tick(); err != nil {
			return err
		}
		return turn(f, valOf(item))
	})
}

func (d *Dict) each(yield func(entry) error) error {
	size := d.Len()
	for e := range d.live() {
		if err := yield(e); err != nil {
			return err
		}
		if d.Len() != size {
			return Errorf("the dict changed size during the loop over it").Hint("loop over list(d) to change d")
		}
	}
	return nil
}

// Collect gives the items of any iterable value in a new slice.
func (c *Call) Collect(iterable Value) ([]Value, error) { return c.extend(nil, iterable) }

func (c *Call) extend(items []Value, iterable Value) ([]Value, error) {
	if more, ok := Items(iterable); ok {
		return appendItems(items, more...)
	}
	if length, err := Len(iterable); err == nil && items == nil {
		if err := checkItems(length); err != nil {
			return nil, err
		}
		items = make([]Value, 0, length)
	}
	err := c.Each(iterable, func(item Value) (err error) {
		items, err = appendItems(items, item)
		return err
	})
	return items, err
}

func (l *List) append(item Value) (err error) {
	if len(l.Items) < min(cap(l.Items), MaxItems) { // which spares the general copy
		l.Items = append(l.Items, item)
		return nil
	}
	l.Items, err = appendItems(l.Items, item)
	return err
}

// Len is Python's len.
func Len(v Value) (int, error) {
	switch x := v.(type) {
	case *List:
		return len(x.Items), nil
	case Tuple:
		return len(x), nil
	case *Dict:
		return x.Len(), nil
	case string:
		return utf8.RuneCountInString(x), nil
	case Bytes:
		return len(x), nil
	case Range:
		return x.Count, nil
	}
	if sized, ok := As[Sized](v); ok {
		return sized.Len()
	}
	return 0, noLength{v}
}

// noLength puts off its wording, since asking for a length that is not there is common.
type noLength struct{ v Value }

func (e noLength) Error() string { return Describe(e.v) + " has no length" }

func (r Range) at(i int) int { return r.Start + i*r.Step }

func newRange(start, stop, step int) (Range, error) {
	var distance, stride uint
	switch {
	case step == 0:
		return Range{}, Errorf("the step cannot be zero")
	case step > 0 && start < stop:
		distance, stride = uint(stop-start), uint(step)
	case step < 0 && start > stop:
		distance, stride = uint(start-stop), uint(-step)
	default:
		return Range{start, step, 0}, nil
	}
	count := int((distance-1)/stride + 1)
	if count < 0 {
		return Range{}, Errorf("integer overflow: this range is too long")
	}
	return Range{start, step, count}, nil
}

// lazy is an iterable of tuples, such as enumerate and zip give.
type lazy struct {
	kind    string
	sources []Value
	width   int // of each tuple
	length  int // or -1
	// fill calls yield each time that it has put the next items in row.
	fill      func(c *Call, row []val, yield func() error) error
	givesRows bool
}

func (l *lazy) TypeName() string { return l.kind }

func (l *lazy) each(c *Call, f *frame, turn binder) error {
	r := &row{make([]val, l.width)}
	return l.fill(c, r.items, func() error {
		if err := c.Tick(); err != nil {
			return err
		}
		if l.givesRows {
			return turn(f, valOf(r))
		}
		return turn(f, valOf(r.tuple()))
	})
}

// inRows is l for a loop that only unpacks each tuple, and so can be given the same row again and again.
func (l lazy) inRows() *lazy {
	l.givesRows = true
	return &l
}

func (l *lazy) Len() (int, error) {
	if l.length < 0 {
		return 0, noLength{l}
	}
	return l.length, nil
}

// newLazy makes an iterable as long as the shortest of its sources.
func newLazy(kind string, sources []Value, width int, fill func(c *Call, row []val, yield func() error) error) *lazy {
	l := &lazy{kind: kind, sources: sources, width: width, fill: fill}
	for i, source := range sources {
		length, err := Len(source)
		if err != nil {
			length = -1
		}
		if i == 0 || length < l.length {
			l.length = length
		}
	}
	return l
}
