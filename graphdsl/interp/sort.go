package interp

import (
	"cmp"
	"math"
	"math/bits"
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
		item, err = c.dispatch(at, at, key, in, nil)
		if err != nil {
			return val{}, err
		}
	}
	return item.host()
}

// ranked is an item's position, with the number that its key is or starts with. Those numbers settle most of the order.
type ranked struct {
	lead  uint64 // see [sortableBits]
	index int
}

// sortableBits are in the order of the numbers, or if falling in the opposite one.
func sortableBits(f float64, falling bool) uint64 {
	if falling {
		f = -f
	}
	if f < 0 {
		return ^math.Float64bits(f)
	}
	return math.Float64bits(f) | 1<<63 // which also makes one of 0.0 and -0.0
}

// leadOf gives NaN for a key of another kind than the first, so that comparing the two still fails.
func leadOf(key, first val) float64 {
	if _, inTuples := first.ref.(Tuple); inTuples {
		items, _ := key.ref.(Tuple)
		key = (val{})
		if len(items) > 0 {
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
	const itemsPerRank, fewestByLead = 5, 32
	falling, err := Truth(reverse)
	err = cmp.Or(err, checkBytes(itemsPerRank*len(items)*itemBytes))
	if err != nil {
		return err
	}
	unsorted, keys, ranks := slices.Clone(items), make([]val, len(items)), make([]ranked, len(items))
	byLead := len(items) >= fewestByLead
	for i, item := range unsorted {
		keys[i], err = c.sortKey(key, valOf(item))
		err = cmp.Or(err, c.Tick())
		if err != nil {
			return err
		}
		lead := leadOf(keys[i], keys[0])
		ranks[i], byLead = ranked{sortableBits(lead, falling), i}, byLead && !math.IsNaN(lead)
	}
	if byLead {
		ranks, err = c.sortLeads(ranks)
	}
	for start, end := 0, 1; start < len(ranks) && err == nil; start, end = end, end+1 {
		for end < len(ranks) && (!byLead || ranks[end].lead == ranks[start].lead) {
			end++
		}
		if end-start > 1 {
			err = c.sortRanks(ranks[start:end], keys, falling)
		}
	}
	if err != nil {
		return err
	}
	for i, rank := range ranks {
		items[i] = unsorted[rank.index]
	}
	return nil
}

// sortLeads is a radix sort, a byte at a time.
func (c *Call) sortLeads(ranks []ranked) ([]ranked, error) {
	var varying uint64
	for _, rank := range ranks {
		varying |= rank.lead ^ ranks[0].lead
	}
	sorted := make([]ranked, len(ranks))
	for shift := bits.TrailingZeros64(varying); varying>>shift != 0; shift += 8 {
		var next [256]int
		for _, rank := range ranks {
			next[byte(rank.lead>>shift)]++
		}
		for digit, start := 0, 0; digit < len(next); digit++ {
			next[digit], start = start, start+next[digit]
		}
		for _, rank := range ranks {
			digit := byte(rank.lead >> shift)
			sorted[next[digit]] = rank
			next[digit]++
		}
		if err := c.Tick(); err != nil {
			return nil, err
		}
		ranks, sorted = sorted, ranks
	}
	return ranks, nil
}

// sortRanks compares whole keys.
func (c *Call) sortRanks(ranks []ranked, keys []val, falling bool) (err error) {
	defer func() {
		if err != nil {
			_ = recover() // the panic below, which is the only way out of a sort
		}
	}()
	slices.SortFunc(ranks, func(a, b ranked) (order int) {
		order, err = c.order(keys[a.index], keys[b.index], 0)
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
