package proof

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Inequality says how two stored values differ in any bit, or gives "". A variable that has no value is nil.
func Inequality(ctx context.Context, a, b *tensor.Tensor) (string, error) {
	switch {
	case compare.Identical(a, b):
		return "", nil
	case a == nil || b == nil:
		return "it has a value in one model only", nil
	case a.DType() == b.DType() && isSizesOrAxes(a) && isSizesOrAxes(b):
		return spellList(a.List()) + " against " + spellList(b.List()), nil
	}
	detail, _, err := compare.Describe(ctx, a, b, compare.Tolerance{EqualNaN: true})
	if a.DType() != b.DType() && compare.Comparable(a, b) {
		return a.Type() + " against " + b.Type() + "; " + cmp.Or(detail, "the values are equal"), err
	}
	return cmp.Or(detail, "the sign of a zero, or the bits of a NaN, differ"), err
}

func isSizesOrAxes(t *tensor.Tensor) bool {
	const maxRank = 6
	return t.DType().IsInteger() && t.Rank() == 1 && t.Len() <= maxRank
}

// spellList writes a list of numbers as the language does.
func spellList(list any) string { return strings.ReplaceAll(fmt.Sprint(list), " ", ", ") }

// entriesOf spells the keys and values of a table.
func entriesOf(ctx context.Context, s *session.Session, table *graph.Node) (map[string]string, error) {
	spell := func(t *tensor.Tensor) string {
		if t.DType() == tensor.String {
			return fmt.Sprintf("%q", t.List())
		}
		return fmt.Sprint(t.List())
	}
	entries := map[string]string{}
	err := s.Build(graph.Scope{}, func(b *graph.Builder) {
		lists, err := s.Compute(ctx, stored.Entries(b, table)...)
		b.Check(err)
		keys, values := lists[0], lists[1]
		for i := range keys.Shape()[0] {
			entries[spell(keys.Row(i))] = spell(values.Row(i))
			b.Check(ctx.Err())
		}
	})
	return entries, err
}

func tableInequality(a, b map[string]string) string {
	var keys []string
	for key, value := range a {
		if b[key] != value {
			keys = append(keys, key)
		}
	}
	for key := range b {
		if a[key] == "" {
			keys = append(keys, key)
		}
	}
	if keys == nil {
		return ""
	}
	key := slices.Min(keys)
	example := fmt.Sprintf("%s: %s against %s", key, cmp.Or(a[key], "none"), cmp.Or(b[key], "none"))
	return words.Brief("it differs at " + words.Count(len(keys), "key") + ", such as " + example)
}
