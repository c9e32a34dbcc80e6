package interp

import (
	"hash/maphash"
	"iter"
	"math"
	"math/bits"
	"slices"
)

// Dict is a mapping that keeps the order of insertion. The zero Dict is empty and ready to use.
//
// It has a hash table of its own because Go's map cannot take a tuple as a key, nor 1 and 1.0 as the same one.
type Dict struct {
	entries []entry
	table   []int32 // positions in entries, counted from 1; nil while a scan is quicker
	deleted int32
	stamp   Stamp
}

// entry keeps numbers in bits. The bits of its key are the hash, which for an int is the int itself.
type entry struct {
	key, value val // the key is unbound{} in the gap that a deletion leaves
}

const maxScannedEntries = 8

// TypeName implements [Object].
func (*Dict) TypeName() string { return "dict" }

// Len is the number of keys.
func (d *Dict) Len() int { return len(d.entries) - int(d.deleted) }

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for e := range d.live() {
			if !yield(e.key.value(), e.value.value()) {
				return
			}
		}
	}
}

func (d *Dict) live() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for i := 0; i < len(d.entries); i++ { //nolint:intrange // yield may change the length
			if e := d.entries[i]; !isUnbound(e.key.ref) && !yield(e) {
				return
			}
		}
	}
}

// Get looks a key up. What cannot be a key is never found.
func (d *Dict) Get(key Value) (Value, bool) {
	if at, _, _ := d.locate(valOf(key)); at >= 0 {
		return d.entries[at].value.value(), true
	}
	return nil, false
}

// Set stores a value. It fails if key is mutable.
func (d *Dict) Set(key, value Value) error { return d.set(valOf(key), valOf(value)) }

// Put stores a value under a string, which cannot fail.
func (d *Dict) Put(key string, value Value) { _ = d.Set(key, value) }

func (d *Dict) set(key, value val) error {
	at, key, err := d.locate(key)
	if at >= 0 {
		d.entries[at].value = value
	} else if err == nil {
		d.add(entry{key, value})
	}
	return err
}

// dictWith is a dict and its entries in one allocation.
type dictWith[Room any] struct {
	Dict
	room Room
}

func (d *Dict) clone() *Dict {
	var duplicate *Dict
	switch len(d.entries) {
	case 2:
		both := &dictWith[[2]entry]{room: [2]entry(d.entries)}
		duplicate, both.entries = &both.Dict, both.room[:]
	case 3:
		both := &dictWith[[3]entry]{room: [3]entry(d.entries)}
		duplicate, both.entries = &both.Dict, both.room[:]
	case 4:
		both := &dictWith[[4]entry]{room: [4]entry(d.entries)}
		duplicate, both.entries = &both.Dict, both.room[:]
	default:
		duplicate = &Dict{entries: slices.Clip(slices.Clone(d.entries)), table: slices.Clone(d.table)}
	}
	duplicate.deleted = d.deleted
	return duplicate
}

func (d *Dict) merge(other *Dict) {
	for e := range other.live() {
		_ = d.set(e.key, e.value) // it is a key already
	}
}

// locate gives the position of key's entry, or -1, and the key as an entry would hold it.
func (d *Dict) locate(key val) (at int, hashed val, err error) {
	switch k := key.ref.(type) {
	case intInBits:
	case int:
		key = intVal(k)
	case string:
		if key.bits == 0 {
			key.bits = hashText(k)
		}
	default:
		items := 0
		key.ref = key.value()
		key.bits, err = hashOf(key.ref, &items)
		if err != nil {
			return -1, key, err
		}
	}
	if d.table == nil {
		for at := range d.entries {
			if other := &d.entries[at].key; other.bits == key.bits && (identical(key, other) || sameKey(key, *other)) {
				return at, key, nil
			}
		}
		return -1, key, nil
	}
	for p := newProbe(key.bits); ; p = p.next() {
		at := int(*d.place(p)) - 1
		if at < 0 {
			return at, key, nil
		}
		if other := &d.entries[at].key; other.bits == key.bits && (identical(key, other) || sameKey(key, *other)) {
			return at, key, nil
		}
	}
}

// entryOf gives nil if key is not there, or d is nil.
func (d *Dict) entryOf(key val) (at int, found *entry) {
	if d != nil {
		at, _, _ = d.locate(key)
		if at >= 0 {
			found = &d.entries[at]
		}
	}
	return at, found
}

// stillHas reports whether an entry has been neither moved nor deleted since it was found.
func (d *Dict) stillHas(at int, found *entry) bool {
	return at < len(d.entries) && &d.entries[at] == found && !isUnbound(found.key.ref)
}

// identical is a quick, inlined yes for the commonest keys, given that their hashes are equal.
func identical(key val, other *val) bool {
	if a, ok := key.ref.(string); ok {
		b, ok := other.ref.(string)
		return ok && a == b
	}
	return key.isIntInBits() && other.isIntInBits()
}

// probe is one of the places where a hash is looked for. As in CPython, the first is the hash's low bits,
// which keeps neighbouring ints together, and each later one stirs in more of the rest.
type probe struct{ place, rest uint64 }

func newProbe(hash uint64) probe { return probe{hash, hash} }

func (p probe) next() probe { return probe{5*p.place + p.rest>>5 + 1, p.rest >> 5} }

func (d *Dict) place(p probe) *int32 { return &d.table[p.place&uint64(len(d.table)-1)] }

func (d *Dict) add(e entry) {
	if len(d.entries) == cap(d.entries) {
		d.rebuild()
	}
	d.entries = append(d.entries, e)
	if d.table != nil {
		d.enter(len(d.entries) - 1)
	}
}

func (d *Dict) enter(at int) {
	p := newProbe(d.entries[at].key.bits)
	for *d.place(p) != 0 {
		p = p.next()
	}
	*d.place(p) = int32(at + 1)
}

func (d *Dict) removeAt(at int) {
	d.entries[at] = entry{key: valOf(unbound{})}
	d.deleted++
	if int(d.deleted) > len(d.entries)/2 {
		d.rebuild()
	}
}

// rebuild closes the gaps, and makes room for as many entries again.
func (d *Dict) rebuild() {
	kept := slices.DeleteFunc(d.entries, func(e entry) bool { return isUnbound(e.key.ref) })
	room := newDict(max(2*len(kept), maxScannedEntries/2))
	d.entries, d.table, d.deleted = room.entries, room.table, 0
	d.entries = append(d.entries, kept...)
	for at := 0; d.table != nil && at < len(kept); at++ {
		d.enter(at)
	}
	if len(kept) <= maxScannedEntries { // they may lie in the dict's own allocation, and would keep their values alive
		clear(kept)
	}
}

// newDict has room for so many entries, which fill at most half of its table.
func newDict(room int) Dict {
	d := Dict{entries: make([]entry, 0, room)}
	if room > maxScannedEntries {
		d.table = make([]int32, 2<<bits.Len(uint(room-1)))
	}
	return d
}

const maxKeyItems = 10_000

var keySeed = maphash.MakeSeed()

func hashText(text string) uint64 { return maphash.String(keySeed, text) }

// hashOf is the same for equal keys, such as 1, 1.0 and True. It adds the tuple items that it meets to *items.
func hashOf(key Value, items *int) (hash uint64, err error) {
	switch k := key.(type) {
	case string:
		return hashText(k), nil
	case int:
		return uint64(k), nil
	case Tuple:
		*items += len(k)
		if *items > maxKeyItems {
			return 0, Errorf("a tuple of more than %d items cannot be a dict key", maxKeyItems)
		}
		const goldenRatio = 0x9e3779b97f4a7c15
		for _, item := range k {
			last, err := hashOf(item, items)
			if err != nil {
				return 0, err
			}
			hash = bits.RotateLeft64((hash+last+1)*goldenRatio, 32)
		}
		return hash, nil
	}
	identity, err := identityOf(key)
	switch identity.(type) {
	case string, int:
		return hashOf(identity, items)
	}
	return maphash.Comparable(keySeed, identity), err
}

// sameKey compares a key that [hashOf] takes with an entry's.
func sameKey(key, other val) bool {
	if a, ok := key.int(); ok {
		if b, ok := other.int(); ok {
			return a == b
		}
	}
	switch b := other.ref.(type) {
	case string:
		if a, ok := key.ref.(string); ok {
			return a == b
		}
	case Tuple:
		a, ok := key.ref.(Tuple)
		return ok && slices.EqualFunc(a, b, func(x, y Value) bool { return sameKey(valOf(x), valOf(y)) })
	}
	a, _ := identityOf(key.value())
	b, _ := identityOf(other.value())
	return a == b // never two tuples, on which == would panic
}

type nanIdentity struct{}

// identityOf gives a Go-comparable value that is the same for equal keys that are no tuples.
func identityOf(key Value) (any, error) {
	switch k := key.(type) {
	case bool:
		return boolToInt(k), nil
	case float64:
		if whole, ok := exactInt(k); ok {
			return whole, nil
		}
		if math.IsNaN(k) {
			return nanIdentity{}, nil
		}
	case *List, *Dict, Slice:
		return nil, Errorf("a %s cannot be a dict key", TypeName(key)).
			Hint("keys are numbers, strings, nodes and tuples of them")
	}
	if byValue, ok := As[interface {
		Equaler
		Scalar
	}](key); ok {
		host, err := byValue.Scalar()
		if err != nil {
			return nil, Errorf("%s cannot be a dict key: only a tensor of one element can", Describe(key))
		}
		return identityOf(host)
	}
	return key, nil
}

func boolToInt(b bool) int {
	if b {
		return 1
	}
	return 0
}

func exactInt(f float64) (int, bool) {
	return int(f), f == math.Trunc(f) && f >= math.MinInt64 && f < math.MaxInt64
}
