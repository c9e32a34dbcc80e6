package interp

import (
	"cmp"
	"slices"
)

func sorted(c *Call) (Value, error) {
	items, err := c.Collect(c.Args[0])
	if err != nil {
		return nil, err
	}
	return &List{Items: items}, c.sort(items, c.Args[1], c.Args[2])
}

func (c *Call) sortKey(key, item Value) (v Value, err error) {
	if v = item; key != nil {
		if v, err = c.Invoke(key, item); err != nil {
			return nil, err
		}
	}
	return HostValue(v)
}

type ranked struct {
	key, item Value
	index     int
}

// sort is stable, and leaves items as they were if it fails.
func (c *Call) sort(items []Value, key, reverse Value) error {
	const itemsPerRank = 3
	falling, err := Truth(reverse)
	if err = cmp.Or(err, checkBytes(itemsPerRank*len(items)*itemBytes)); err != nil {
		return err
	}
	ranks := make([]ranked, len(items))
	for i, item := range items {
		itemKey, err := c.sortKey(key, item)
		if err = cmp.Or(err, c.Tick()); err != nil {
			return err
		}
		ranks[i] = ranked{itemKey, item, i}
	}
	if err := c.sortRanks(ranks, falling); err != nil {
		return err
	}
	for i, rank := range ranks {
		items[i] = rank.item
	}
	return nil
}

func (c *Call) sortRanks(ranks []ranked, falling bool) (err error) {
	defer func() {
		if err != nil {
			_ = recover() // the panic below, which is the only way out of a sort
		}
	}()
	slices.SortFunc(ranks, func(a, b ranked) (order int) {
		if order, err = c.order(a.key, b.key, 0); err == nil {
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
