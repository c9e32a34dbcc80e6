package diff

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// mismatch says how two tensors differ beyond a tolerance, or gives "".
func mismatch(ctx context.Context, a, b *tensor.Tensor, tolerance compare.Tolerance) (string, compare.Result, error) {
	if !a.Shape().Equal(b.Shape()) || (a.DType() == tensor.String) != (b.DType() == tensor.String) {
		return a.Type() + " against " + b.Type(), compare.Result{MaxGap: infinity}, nil
	}
	result, err := compare.Tensors(ctx, a, b, tolerance)
	if err != nil || result.Same() {
		return "", result, err
	}
	values := element(a, result.Worst) + " against " + element(b, result.Worst)
	if a.Len() == 1 {
		return values, result, nil
	}
	return fmt.Sprintf(
		"%d of %d differ; worst at %v: %s",
		result.Differing,
		result.Total,
		tensor.Shape(a.Shape().Index(result.Worst)),
		values,
	), result, nil
}

// inequality says how two stored values differ in any bit, or gives "". A variable that has no value is nil.
func inequality(ctx context.Context, a, b *tensor.Tensor) (string, error) {
	const mostSpelled = 6
	switch {
	case identical(a, b):
		return "", nil
	case a == nil || b == nil:
		return "it has a value in one model only", nil
	case a.DType() != b.DType():
		return a.Type() + " against " + b.Type(), nil
	case a.DType().IsInteger() && a.Rank() == 1 && b.Rank() == 1 && max(a.Len(), b.Len()) <= mostSpelled: // sizes or axes
		return strings.ReplaceAll(
			fmt.Sprint(a.List()),
			" ",
			", ",
		) + " against " + strings.ReplaceAll(
			fmt.Sprint(b.List()),
			" ",
			", ",
		), nil
	}
	detail, _, err := mismatch(ctx, a, b, compare.Tolerance{EqualNaN: true})
	return cmp.Or(detail, "the sign of a zero, or the bits of a NaN, differ"), err
}

func element(t *tensor.Tensor, offset int) string {
	if t.DType() == tensor.String {
		return brief(strconv.Quote(t.At(offset).(string)))
	}
	return strings.NewReplacer(
		"NaN",
		"nan",
		"+Inf",
		"inf",
		"Inf",
		"inf",
	).Replace(
		t.Reshape(tensor.Shape{t.Len()}).Row(offset).String(),
	)
}

// brief gives the first line of a text, cut to a length that suits a table.
func brief(text string) string {
	const mostBytes = 200
	if line, _, _ := strings.Cut(text, "\n"); len(line) <= mostBytes {
		return line
	}
	return strings.ToValidUTF8(text[:mostBytes], "") + "…"
}

func entriesOf(ctx context.Context, s *session.Session, table *graph.Node) (map[string]string, error) {
	entries := map[string]string{}
	return entries, s.Build(graph.Scope{}, func(b *graph.Builder) {
		lists, err := s.Compute(ctx, stored.Entries(b, table)...)
		b.Check(err)
		spell := func(t *tensor.Tensor) string {
			if t.DType() == tensor.String {
				return fmt.Sprintf("%q", t.List())
			}
			return fmt.Sprint(t.List())
		}
		for i := range lists[0].Shape()[0] {
			entries[spell(lists[0].Row(i))] = spell(lists[1].Row(i))
			b.Check(ctx.Err())
		}
	})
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
	return brief(
		fmt.Sprintf(
			"it differs at %s, such as %s: %s against %s",
			words.Count(len(keys), "key"),
			key,
			cmp.Or(a[key], "none"),
			cmp.Or(b[key], "none"),
		),
	)
}
