package interp

import (
	"cmp"
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Builtins gives the functions on host values, which the host predeclares with its own.
func Builtins() []*Builtin { return slices.Clone(hostBuiltins()) }

var hostBuiltins = sync.OnceValue(func() []*Builtin {
	builtins := []*Builtin{
		{Name: "print", Params: `*values, sep=" ", end="\n", flush=False`, Fn: printValues,
			Doc: "Writes the values alone, with no dtype or summary.", Example: `print("loss", 0.25)`},
		{Name: "len", Params: "x", unboxed: length,
			Doc: "The number of items; of a tensor or node, the size of its first axis.", Example: `len([1, 2, 3])`},
		{
			Name:    "range",
			Params:  "start, stop=None, step=1",
			Fn:      makeRange,
			Doc:     "The ints from start up to stop; range(n) counts from 0. For a tensor use arange.",
			Example: `list(range(0, 10, 3))`,
		},
		{Name: "enumerate", Params: "iterable, start=0", Fn: enumerate,
			Doc: "Pairs of a count and an item.", Example: `list(enumerate("ab"))`},
		{Name: "zip", Params: "*iterables", Fn: zip,
			Doc: "Tuples of one item from each, until the shortest ends.", Example: `dict(zip("ab", [1, 2]))`},
		{Name: "reversed", Params: "iterable", Fn: reversed,
			Doc: "The items, last first.", Example: `reversed([1, 2, 3])`},
		{Name: "sorted", Params: "iterable, *, key=None, reverse=False", Fn: sorted,
			Doc: "A new list in rising order. For a tensor use sort.", Example: `sorted(["bb", "a"], key=len)`},
		{Name: "min", Params: "*values, key=None, default=...", unboxed: extreme(-1),
			Doc: "The least of several values, or of one list. For a tensor use reduce_min.", Example: `min(3, 1, 2)`},
		{
			Name:    "max",
			Params:  "*values, key=None, default=...",
			unboxed: extreme(1),
			Doc:     "The greatest of several values, or of one list. For a tensor use reduce_max.",
			Example: `max([3, 1, 2])`,
		},
		{Name: "sum", Params: "iterable, start=0", Fn: sum,
			Doc: "Adds the items with +. For a tensor use reduce_sum.", Example: `sum([1, 2, 3])`},
		{Name: "any", Params: "iterable", Fn: reaches(true),
			Doc: "Whether some item is true.", Example: `any(n > 2 for n in [1, 2, 3])`},
		{Name: "all", Params: "iterable", Fn: reaches(false),
			Doc: "Whether every item is true.", Example: `all(n > 2 for n in [1, 2, 3])`},
		{Name: "list", Params: "iterable=()", Fn: collect(new(List)),
			Doc: "The items as a new list.", Example: `list("abc")`},
		{Name: "tuple", Params: "iterable=()", Fn: collect(Tuple{}),
			Doc: "The items as a tuple.", Example: `tuple([1, 2])`},
		{Name: "dict", Params: "entries=(), **named", Fn: makeDict,
			Doc: "A new dict from a dict, from pairs or from keywords.", Example: `dict([("a", 1)], b=2)`},
		ToStr,
		ToInt,
		ToFloat,
		ToBool,
		{Name: "repr", Params: "x", Fn: func(c *Call) (Value, error) { return c.repr(c.Args[0]) },
			Doc: "A value as it is written in code.", Example: `repr("a")`},
		{Name: "format", Params: `x, spec=""`, Fn: formatValue,
			Doc: "A value as an f-string would write it.", Example: `format(0.5, ".1%")`},
		{
			Name:    "isinstance",
			Params:  "x, kind",
			unboxed: isInstance,
			Doc:     "Whether x is an int, float, bool, str, list, tuple, dict, range, tensor or node, or one of a tuple of those.",
			Example: `isinstance([1], (list, tuple))`,
		},
		{Name: "divmod", Params: "x, y", Fn: divmod,
			Doc: "The pair x // y and x % y.", Example: `divmod(7, 2)`},
		{Name: "chr", Params: "code", Fn: chr,
			Doc: "The character with a Unicode number.", Example: `chr(97)`},
		{Name: "ord", Params: "char", Fn: ord,
			Doc: "The Unicode number of a character.", Example: `ord("a")`},
	}
	for _, b := range builtins {
		b.Group, b.borrows = "host", true
	}
	return builtins
})

func printValues(c *Call) (Value, error) {
	var separator, end string
	if err := c.unpackHost(nil, &separator, &end); err != nil {
		return nil, err
	}
	var line strings.Builder
	for i, v := range c.Args[0].(Tuple) {
		text, err := c.Str(v)
		if err != nil {
			return nil, err
		}
		if i > 0 {
			line.WriteString(separator)
		}
		line.WriteString(text)
	}
	line.WriteString(end)
	c.Out.Print(line.String())
	return nil, nil
}

func length(c *Call, args []val) (val, error) {
	n, err := c.length(args[0].value())
	return intVal(n), err
}

func makeRange(c *Call) (Value, error) {
	var start, stop, step int
	if err := c.unpackHost(&start, &stop, &step); err != nil {
		return nil, err
	}
	if c.Omitted(1) {
		start, stop = 0, start
	}
	return newRange(start, stop, step)
}

func checkIterable(values ...Value) error {
	for _, v := range values {
		if !isIterable(v) {
			return Errorf("cannot loop over %s", Describe(v))
		}
	}
	return nil
}

func enumerate(c *Call) (Value, error) {
	source, start := c.Args[0], 0
	if err := cmp.Or(c.unpackHost(nil, &start), checkIterable(source)); err != nil {
		return nil, err
	}
	return newLazy("enumerate", []Value{source}, 2, func(c *Call, row []val, yield func() error) error {
		count := start - 1
		return c.each(source, nil, func(_ *frame, item val) error {
			count++
			row[0], row[1] = intVal(count), item
			return yield()
		})
	}), nil
}

func zip(c *Call) (Value, error) {
	sources := c.Args[0].(Tuple)
	return newLazy("zip", sources, len(sources), func(c *Call, row []val, yield func() error) error {
		pulls := make([]func() (val, error, bool), len(sources))
		for i, source := range sources {
			var stop func()
			pulls[i], stop = c.pull(source)
			defer stop()
		}
		for len(pulls) > 0 {
			for i, pull := range pulls {
				item, err, more := pull()
				row[i] = item
				if !more || err != nil {
					return err
				}
			}
			if err := yield(); err != nil {
				return err
			}
		}
		return nil
	}), checkIterable(sources...)
}

// pull gives the items of an iterable one call at a time.
func (c *Call) pull(source Value) (next func() (val, error, bool), stop func()) {
	i := -1
	items, ok := Items(source)
	if ok {
		return func() (item val, _ error, more bool) {
			i++
			if i < len(items) {
				return valOf(items[i]), nil, true
			}
			return val{}, nil, false
		}, func() {}
	}
	if r, ok := source.(Range); ok {
		return func() (val, error, bool) {
			i++
			return intVal(r.at(i)), nil, i < r.Count
		}, func() {}
	}
	return iter.Pull2(func(yield func(val, error) bool) {
		err := c.each(source, nil, func(_ *frame, item val) error {
			if !yield(item, nil) {
				return errBreak
			}
			return nil
		})
		if err != nil && !is(err, errBreak) {
			yield(val{}, err)
		}
	})
}

func reversed(c *Call) (Value, error) {
	if r, ok := c.Args[0].(Range); ok {
		return Range{r.at(r.Count - 1), -r.Step, r.Count}, nil
	}
	items, err := c.Collect(c.Args[0])
	slices.Reverse(items)
	return &List{Items: items}, err
}

// extreme is min for the order -1 and max for 1.
func extreme(wanted int) func(*Call, []val) (val, error) {
	return func(c *Call, args []val) (_ val, err error) {
		given := args[0].ref.(*row).items
		var leader leader
		leader.wanted, leader.key, leader.item = wanted, args[1].value(), args[2]
		if len(given) == 1 {
			leader, err = leader.ofAll(c.box(args), given[0].value())
		}
		for i := 0; len(given) > 1 && i < len(given) && err == nil; i++ {
			err = leader.challenge(c, given[i])
		}
		if _, noDefault := leader.item.ref.(Ellipsis); err == nil && noDefault {
			return val{}, Errorf("%s of no values", c.Name).Hint("default= gives a result for that case")
		}
		return leader.item, err
	}
}

// leader is the least or greatest item so far.
type leader struct {
	wanted        int
	key           Value
	item, itemKey val
	found         bool
}

func (l leader) ofAll(c *Call, iterable Value) (leader, error) {
	err := c.each(iterable, nil, func(_ *frame, item val) error { return l.challenge(c, item) })
	return l, err
}

func (l *leader) challenge(c *Call, item val) error {
	itemKey, err := c.sortKey(l.key, item)
	order := l.wanted
	if err != nil && l.key == nil {
		return AsError(err).Hint("%[1]simum(a, b) and reduce_%[1]s(t) work on whole tensors and nodes", c.Name)
	}
	if err == nil && l.found {
		order, err = c.order(itemKey, l.itemKey, 0)
	}
	if order == l.wanted {
		l.item, l.itemKey, l.found = item, itemKey, true
	}
	return err
}

func divmod(c *Call) (Value, error) {
	quotient, err := c.Binary(syntax.SlashSlash, c.Args[0], c.Args[1])
	if err != nil {
		return nil, err
	}
	remainder, err := c.Binary(syntax.Percent, c.Args[0], c.Args[1])
	return Tuple{quotient, remainder}, err
}

func sum(c *Call) (Value, error) {
	total, at := valOf(c.Args[1]), c.site.withoutText()
	err := c.each(c.Args[0], nil, func(_ *frame, item val) (err error) {
		total, err = c.binary(at, syntax.Plus, total, item)
		return err
	})
	return total.value(), err
}

// reaches is any for true and all for false: it stops at the first item of that truth.
func reaches(decisive bool) func(*Call) (Value, error) {
	return func(c *Call) (Value, error) {
		err := c.Each(c.Args[0], func(item Value) error {
			holds, err := Truth(item)
			if err != nil {
				return AsError(err).Hint("reduce_%s(t) works on whole tensors and nodes", c.Name)
			}
			if holds == decisive {
				return errBreak
			}
			return nil
		})
		if is(err, errBreak) {
			return decisive, nil
		}
		return !decisive, err
	}
}

func collect(kind Value) func(*Call) (Value, error) {
	return func(c *Call) (Value, error) {
		items, err := c.Collect(c.Args[0])
		return sameKind(kind, items), err
	}
}

func makeDict(c *Call) (Value, error) {
	d := new(Dict)
	return d, c.updateDict(d)
}

// updateDict adds Args[0], a dict or pairs, and then the keywords in Args[1].
func (c *Call) updateDict(d *Dict) (err error) {
	if other, ok := c.Args[0].(*Dict); ok {
		d.merge(other)
	} else {
		err = c.Each(c.Args[0], func(item Value) error {
			pair, err := c.unpack(c.site, item, 2, -1)
			if err != nil {
				return Errorf("%s takes pairs of a key and a value, not %s", c.Name, Describe(item))
			}
			return d.Set(pair[0], pair[1])
		})
	}
	d.merge(c.Args[1].(*Dict))
	return err
}

func formatValue(c *Call) (Value, error) {
	var spec string
	if err := c.unpackHost(nil, &spec); err != nil {
		return nil, err
	}
	return c.formatField(c.Args[0], 0, spec)
}

var kindNames = strings.Fields("int float bool str list tuple dict range tensor node")

// isInstance knows a kind by the name of the function that makes it.
func isInstance(c *Call, args []val) (val, error) {
	kinds, several := args[1].ref.(Tuple)
	if !several {
		kinds = Tuple{args[1].value()}
	}
	actual, matches := args[0].typeName(), false
	for _, kind := range kinds {
		maker := builtinOf(kind)
		if maker == nil || !slices.Contains(kindNames, maker.Name) {
			return val{}, c.box(args).ArgError(1, "a kind such as int, list, tensor or node")
		}
		matches = matches || maker.Name == actual || maker == ToInt && actual == "bool"
	}
	return valOf(matches), nil
}

func chr(c *Call) (Value, error) {
	code, ok := AsInt(c.Args[0])
	if !ok || code != int(rune(code)) || !utf8.ValidRune(rune(code)) {
		return nil, c.ArgError(0, "the number of a Unicode character")
	}
	return string(rune(code)), nil
}

func ord(c *Call) (Value, error) {
	text, _ := AsString(c.Args[0])
	char, size := utf8.DecodeRuneInString(text)
	if len(text) == 1 {
		return int(text[0]), nil
	}
	if size == 0 || size != len(text) {
		return nil, c.ArgError(0, "one character")
	}
	return int(char), nil
}
