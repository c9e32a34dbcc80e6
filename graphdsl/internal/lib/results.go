package lib

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/tensor"
)

// Results is Out: the results of the prompt's latest entries, by number.
type Results struct {
	Entry int // the number of the entry under way, or 0

	kept  []result
	bytes int
}

type result struct {
	entry, bytes int
	value        Value
}

// Out forgets its oldest results beyond these, so that it cannot fill the memory.
const maxResults, maxResultBytes = 100, 256 << 20

// Keep records the result of the entry under way.
func (r *Results) Keep(v Value) {
	if r.Entry == 0 {
		return
	}
	latest := result{entry: r.Entry, value: v}
	interp.Walk(v, func(leaf Value) bool {
		if t, ok := leaf.(*tensor.Tensor); ok {
			latest.bytes += t.Len() * max(t.DType().Size(), 1)
		}
		return false
	})
	r.kept, r.bytes = append(r.kept, latest), r.bytes+latest.bytes
	for len(r.kept) > maxResults || r.bytes > maxResultBytes && len(r.kept) > 1 {
		r.bytes -= r.kept[0].bytes
		r.kept = slices.Delete(r.kept, 0, 1)
	}
}

// TypeName implements [interp.Object].
func (*Results) TypeName() string { return "results" }

// Repr implements [interp.Reprer].
func (r *Results) Repr() string {
	entries := make([]int, len(r.kept))
	for i, kept := range r.kept {
		entries[i] = kept.entry
	}
	return "<the results of entries " + interp.Repr(interp.ListOf(entries)) + ">"
}

// Index implements [interp.Indexable].
func (r *Results) Index(_ *interp.Call, key Value) (Value, error) {
	if i := slices.IndexFunc(r.kept, func(kept result) bool { return interp.Same(kept.entry, key) }); i >= 0 {
		return r.kept[i].value, nil
	}
	return nil, interp.Errorf("Out has no result of entry %s", interp.Brief(key)).
		Hint("at the prompt it keeps the last %d results, up to %d MiB of tensors", maxResults, maxResultBytes>>20)
}
