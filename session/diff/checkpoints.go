package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/checkpoint"
)

// Checkpoints compares two checkpoints, a tensor at a time. Of the options it takes the tolerances.
func Checkpoints(ctx context.Context, pathA, pathB string, options Options) (*Difference, error) {
	if options.Signature != "" || len(options.Inputs) > 0 {
		return nil, errors.New("a checkpoint has no signatures, and takes no inputs")
	}
	for _, paths := range [][2]string{{pathA, pathB}, {pathB, pathA}} {
		if _, err := os.Stat(paths[1]); err == nil && IsCheckpoint(paths[0]) && !IsCheckpoint(paths[1]) {
			return nil, fmt.Errorf(
				"%s is a checkpoint, and %s is not; compare two models, or two checkpoints",
				paths[0],
				paths[1],
			)
		}
	}
	tolerance, err := options.tolerance()
	a, errA := checkpoint.Open(pathA)
	b, errB := checkpoint.Open(pathB)
	if err := cmp.Or(err, errA, errB); err != nil {
		return nil, err
	}
	d := &Difference{A: pathA, B: pathB, Checkpoints: true}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(a.Keys(), b.Keys())))) {
		if !a.Has(key) || !b.Has(key) {
			kind, side := Removed, 0
			if b.Has(key) {
				kind, side = Added, 1
			}
			d.Changes, d.NotCompared = append(
				d.Changes,
				Change{Kind: kind, Name: key, Detail: "tensor"},
			), append(
				d.NotCompared,
				Finding{key, "it is " + onlyIn[side]},
			)
			continue
		}
		_, _, readableA := a.Type(key)
		if _, _, readableB := b.Type(key); !readableA || !readableB {
			unread := Finding{key, "its dtype cannot be read"}
			d.Unproved, d.NotCompared = append(d.Unproved, unread), append(d.NotCompared, unread)
			continue
		}
		first, errA := a.Read(ctx, key)
		second, errB := b.Read(ctx, key)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		detail, errA := inequality(ctx, first, second)
		outside, result, errB := mismatch(ctx, first, second, tolerance)
		if err := cmp.Or(errA, errB); err != nil {
			return nil, err
		}
		if d.Weights++; detail != "" {
			d.Changes = append(d.Changes, Change{Kind: ChangedWeight, Name: key, Detail: detail})
		}
		d.Outputs = append(
			d.Outputs,
			Output{Key: key, Elements: result.Total, MaxError: result.MaxGap, Mismatch: outside},
		)
	}
	return d, nil
}

// IsCheckpoint reports whether path names a checkpoint and not a model.
func IsCheckpoint(path string) bool { return checkpoint.Is(path) }
