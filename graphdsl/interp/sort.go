package interp

import (
	"cmp"
	"math"
	"slices"
)

func sorted(c *Call) (Value, error) {
	items, err := c.Collect(c.Args[0])
	if err != nil {
		return nil, err
	}
	return &List{Items: items}, c.sort(items, c.Args[1], c.Args[2])
}

func (c *Call) sortKey(key Value, item val) (_ val, err error) {
	if key != nil {
		at, in := c.site.withoutText(), c.spareInvocations.take()
		in.args.items = append(in.args.items, item)
		if item, err = c.dispatch(at, at, key, in, nil); err != nil {
			return val{}, err
		}
	}
	return item.host()
}

// ranked is an item's position, with the number that its key is or starts with, or else NaN.
// Most comparisons need look no further than that.
type ranked struct {
	lead  float64
	index int
}

// leadOf gives NaN for a key of another kind than the first, so that comparing the two still fails.
func leadOf(key, first val) float64 {
	if _, inTuples := first.ref.(Tuple); inTuples {
		items, _ := key.ref.(Tuple)
		if key = (val{}); len(items) > 0 {
			key = valOf(items[0])
		}
	}
	if lead, ok := key.float(); ok {
		return lead
	}
	return math.NaN()
}

// sort is stable, and leaves items as they were if it fails.
func (c *Call) sort(items []Value, key, reverse Value) error {
	const itemsPerRank = 4
	falling, err := Truth(reverse)
	if err = cmp.Or(err, checkBytes(itemsPerRank*len(items)*itemBytes)); err != nil {
		return err
	}
	unsorted, keys, ranks := slices.Clone(items), make([]val, len(items)), make([]ranked, len(items))
	for i, item := range unsorted {
		keys[i], err = c.sortKey(key, valOf(item))
		if err = cmp.Or(err, c.Tick()); err != nil {
			return err
		}
		ranks[i] = ranked{leadOf(keys[i], keys[0]), i}
	}
	if err := c.sortRanks(ranks, keys, falling); err != nil {
		return err
	}
	for i, rank := range ranks {
		items[i] = unsorted[rank.index]
	}
	return nil
}

func (c *Call) sortRanks(ranks []ranked, keys []val, falling bool) (err error) {
	defer func() {
		if err != nil {
			_ = recover() // the panic below, which is the only way out of a sort
		}
	}()
	slices.SortFunc(ranks, func(a, b ranked) (order int) {
		if a.lead < b.lead || a.lead > b.lead {
			order = 2*boolToInt(a.lead > b.lead) - 1
		} else {
			order, err = c.order(keys[a.index], keys[b.index], 0)
		}
		if err == nil {
			err = c.Tick()
		}
		switch {
		case err != nil:
			panic(err)
		case order == 0 || order == unordered:
			return a.index - b.index
		case falling:
			return -order
		}
		return order
	})
	return nil
}
