package interp

import (
	"iter"
	"math"
	"slices"
)

// Dict is a mapping that keeps the order of insertion. The zero Dict is empty and ready to use.
type Dict struct {
	entries []entry
	index   map[any]int // from identity to entry; nil while a scan is quicker
	deleted int
}

type entry struct {
	identity   any // what Go compares; deletedEntry{} for a gap
	key, value Value
}

type deletedEntry struct{}

const mostScannedEntries = 8

// TypeName implements [Object].
func (*Dict) TypeName() string { return "dict" }

// Len is the number of keys.
func (d *Dict) Len() int { return len(d.entries) - d.deleted }

// All yields the keys and values in order.
func (d *Dict) All() iter.Seq2[Value, Value] {
	return func(yield func(Value, Value) bool) {
		for i := 0; i < len(d.entries); i++ { //nolint:intrange // yield may change the length
			if e := d.entries[i]; e.identity != (deletedEntry{}) && !yield(e.key, e.value) {
				return
			}
		}
	}
}

// Get looks a key up. What cannot be a key is never found.
func (d *Dict) Get(key Value) (Value, bool) {
	at, err := d.locate(key)
	if err != nil || at < 0 {
		return nil, false
	}
	return d.entries[at].value, true
}

// Set stores a value. It fails if key is mutable.
func (d *Dict) Set(key, value Value) error {
	identity, err := identityOf(key, new(int))
	if err == nil {
		d.store(identity, key, value)
	}
	return err
}

// Put stores a value under a string, which cannot fail.
func (d *Dict) Put(key string, value Value) {
	var boxed Value = key
	d.store(boxed, boxed, value)
}

func (d *Dict) store(identity any, key, value Value) {
	if at := d.find(identity); at >= 0 {
		d.entries[at].value = value
		return
	}
	d.entries = append(d.entries, entry{identity, key, value})
	if d.index != nil {
		d.index[identity] = len(d.entries) - 1
	} else if len(d.entries) > mostScannedEntries {
		d.compact()
	}
}

func (d *Dict) merge(other *Dict) {
	for _, e := range other.entries {
		if e.identity != (deletedEntry{}) {
			d.store(e.identity, e.key, e.value)
		}
	}
}

// locate gives the position of key's entry, or -1.
func (d *Dict) locate(key Value) (int, error) {
	identity, err := identityOf(key, new(int))
	if err != nil {
		return -1, err
	}
	return d.find(identity), nil
}

func (d *Dict) find(identity any) int {
	if d.index == nil {
		for i := range d.entries {
			if d.entries[i].identity == identity {
				return i
			}
		}
	} else if at, ok := d.index[identity]; ok {
		return at
	}
	return -1
}

func (d *Dict) removeAt(at int) {
	delete(d.index, d.entries[at].identity)
	d.entries[at] = entry{identity: deletedEntry{}}
	if d.deleted++; d.deleted > len(d.entries)/2 {
		d.compact()
	}
}

// compact closes the gaps and rebuilds the index.
func (d *Dict) compact() {
	d.entries = slices.DeleteFunc(d.entries, func(e entry) bool { return e.identity == deletedEntry{} })
	d.deleted, d.index = 0, nil
	if len(d.entries) > mostScannedEntries {
		d.index = make(map[any]int, len(d.entries))
		for i, e := range d.entries {
			d.index[e.identity] = i
		}
	}
}

// tupleIdentity chains the identities of a tuple's items.
type tupleIdentity struct{ before, last any }

type nanIdentity struct{}

const mostKeyItems = 10_000

// identityOf gives a Go-comparable value that is the same for equal keys, such as 1, 1.0 and True.
// It adds the tuple items that it meets to *items.
func identityOf(key Value, items *int) (any, error) {
	switch k := key.(type) {
	case nil, int, string, Bytes:
		return key, nil
	case bool:
		return boolToInt(k), nil
	case float64:
		if whole, ok := exactInt(k); ok {
			return whole, nil
		} else if math.IsNaN(k) {
			return nanIdentity{}, nil
		}
		return key, nil
	case Tuple:
		if *items += len(k); *items > mostKeyItems {
			return nil, Errorf("a tuple of more than %d items cannot be a dict key", mostKeyItems)
		}
		var chain any = tupleIdentity{}
		for _, item := range k {
			last, err := identityOf(item, items)
			if err != nil {
				return nil, err
			}
			chain = tupleIdentity{chain, last}
		}
		return chain, nil
	case *List, *Dict, Slice:
		return nil, Errorf("a %s cannot be a dict key", TypeName(key)).Hint("keys are numbers, strings, nodes and tuples of them")
	}
	if byValue, ok := As[interface {
		Equaler
		Scalar
	}](key); ok {
		host, err := byValue.Scalar()
		if err != nil {
			return nil, Errorf("%s cannot be a dict key: only a tensor of one element can", Describe(key))
		}
		return identityOf(host, items)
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
