package interp

import "slices"

// changingMethods change their list or dict in place.
var changingMethods = []string{
	"append", "extend", "insert", "pop", "remove", "sort", "reverse", "clear", "setdefault", "update",
}

// addMethod defines a method of lists or of dicts.
func addMethod[T Mutable](m *methods, name, params, doc string, fn func(*Call, T) (Value, error)) {
	changes := slices.Contains(changingMethods, name)
	m.add(name, params, doc, func(c *Call) (Value, error) {
		receiver := c.receiver.(T)
		if changes {
			if err := c.willChange(receiver, *receiver.Stamp()); err != nil {
				return nil, err
			}
		}
		return fn(c, receiver)
	})
}

func defineCollectionMethods() {
	for _, m := range []*methods{&listMethods, &tupleMethods} {
		m.add("index", "value", "The position of the first item equal to value.", func(c *Call) (Value, error) {
			return c.findInReceiver()
		})
		m.add("count", "value", "How many items equal value.", countItems)
	}
	list := func(name, params, doc string, fn func(*Call, *List) (Value, error)) {
		addMethod(&listMethods, name, params, doc, fn)
	}
	listMethods.define(&Builtin{Name: "append", Params: "item", Doc: "Adds an item at the end.", unboxed: appendItem})
	list("extend", "iterable", "Adds the items at the end.", extendList)
	list("insert", "index, item", "Adds an item before an index.", insertItem)
	list("pop", "index=-1", "Removes the item at an index and gives it.", popItem)
	list("remove", "value", "Removes the first item equal to value.", removeItem)
	list(
		"sort",
		"*, key=None, reverse=False",
		"Puts the items in rising order.",
		func(c *Call, l *List) (Value, error) {
			return nil, c.sort(l.Items, c.Args[0], c.Args[1])
		},
	)
	list("reverse", "", "Turns the order round.", func(_ *Call, l *List) (Value, error) {
		slices.Reverse(l.Items)
		return nil, nil
	})
	list("clear", "", "Removes every item.", func(_ *Call, l *List) (Value, error) {
		l.Items = nil
		return nil, nil
	})
	list("copy", "", "A new list of the same items.", func(c *Call, l *List) (Value, error) {
		items, err := c.Collect(l)
		return &List{Items: items}, err
	})

	dict := func(name, params, doc string, fn func(*Call, *Dict) (Value, error)) {
		addMethod(&dictMethods, name, params, doc, fn)
	}
	dict("keys", "", "A list of the keys.", listEntries(func(e entry) val { return e.key }))
	dict("values", "", "A list of the values.", listEntries(func(e entry) val { return e.value }))
	dict("items", "", "A list of (key, value) pairs.", listPairs)
	dictMethods.define(
		&Builtin{Name: "get", Params: "key, default=None", Doc: "The value for a key, or default.", unboxed: getEntry},
	)
	dictMethods.define(&Builtin{Name: "setdefault", Params: "key, default=None", unboxed: setDefault,
		Doc: "The value for a key, which is first set to default if it is missing."})
	dict("pop", "key, default=...", "Removes a key and gives its value, or default.", popEntry)
	dict("update", "entries=(), **named", "Adds or replaces entries.", func(c *Call, d *Dict) (Value, error) {
		return nil, c.updateDict(d)
	})
	dict("clear", "", "Removes every entry.", func(_ *Call, d *Dict) (Value, error) {
		clear(d.entries)
		*d = Dict{stamp: d.stamp}
		return nil, nil
	})
	dict("copy", "", "A new dict of the same entries.", func(_ *Call, d *Dict) (Value, error) { return d.clone(), nil })
}

func (c *Call) findInReceiver() (int, error) {
	position, err := c.find(c.receiver, valOf(c.Args[0]))
	if err == nil && position < 0 {
		err = Errorf("%s is not in the %s", Brief(c.Args[0]), TypeName(c.receiver))
	}
	return position, err
}

func countItems(c *Call) (Value, error) {
	count := 0
	err := c.Each(c.receiver, func(item Value) error {
		equal, err := c.equal(valOf(item), valOf(c.Args[0]), 0)
		count += boolToInt(equal)
		return err
	})
	return count, err
}

func appendItem(c *Call, args []val) (val, error) {
	l := c.receiver.(*List)
	if err := c.willChange(l, l.stamp); err != nil {
		return val{}, err
	}
	return val{}, l.append(args[0].value())
}

func extendList(c *Call, l *List) (Value, error) {
	items, err := c.extend(l.Items, c.Args[0])
	if err == nil {
		l.Items = items
	}
	return nil, err
}

func insertItem(c *Call, l *List) (Value, error) {
	var index int
	if err := c.unpackHost(&index); err != nil {
		return nil, err
	}
	return nil, c.setItem(l, Slice{index, index, nil}, Tuple{c.Args[1]})
}

func popItem(c *Call, l *List) (Value, error) {
	if len(l.Items) == 0 {
		return nil, Errorf("cannot pop from an empty list")
	}
	indexing := c.call(c.site.withoutText(), l)
	i, err := indexing.position(c.Args[0], len(l.Items))
	indexing.recycle()
	if err != nil {
		return nil, err
	}
	item := l.Items[i]
	if i == 0 { // a list used as a queue
		l.Items[0], l.Items = nil, l.Items[1:]
	} else {
		l.Items = slices.Delete(l.Items, i, i+1)
	}
	return item, nil
}

func removeItem(c *Call, l *List) (Value, error) {
	i, err := c.findInReceiver()
	if err == nil {
		l.Items = slices.Delete(l.Items, i, i+1)
	}
	return nil, err
}

func listEntries(pick func(entry) val) func(*Call, *Dict) (Value, error) {
	return func(c *Call, d *Dict) (Value, error) {
		items := make([]Value, 0, d.Len())
		err := d.each(func(e entry) error {
			items = append(items, pick(e).value())
			return c.Tick()
		})
		return &List{Items: items}, err
	}
}

// listPairs makes no list, and no tuples, for a loop that would only take them apart.
func listPairs(c *Call, d *Dict) (Value, error) {
	entries := slices.Clone(d.entries)
	pairs := newLazy("list", []Value{d}, 2, func(_ *Call, row []val, yield func() error) (err error) {
		for i := 0; i < len(entries) && err == nil; i++ {
			row[0], row[1] = entries[i].key, entries[i].value
			if !isUnbound(row[0].ref) {
				err = yield()
			}
		}
		return err
	})
	if c.site.result == resultLoopedOver {
		return pairs, nil
	}
	items, err := c.Collect(pairs)
	return &List{Items: items}, err
}

func getEntry(c *Call, args []val) (val, error) {
	d := c.receiver.(*Dict)
	at, _, err := d.locate(args[0])
	if at < 0 {
		return args[1], err
	}
	return d.entries[at].value, nil
}

func setDefault(c *Call, args []val) (val, error) {
	d := c.receiver.(*Dict)
	if _, found := d.entryOf(args[0]); found != nil {
		return found.value, nil
	}
	if err := c.willChange(d, d.stamp); err != nil {
		return val{}, err
	}
	return args[1], d.set(args[0], args[1])
}

func popEntry(c *Call, d *Dict) (Value, error) {
	at, _, err := d.locate(valOf(c.Args[0]))
	if at >= 0 {
		v := d.entries[at].value.value()
		d.removeAt(at)
		return v, nil
	}
	if _, noDefault := c.Args[1].(Ellipsis); noDefault {
		return nil, c.missingKey(d, c.Args[0])
	}
	return c.Args[1], err
}
