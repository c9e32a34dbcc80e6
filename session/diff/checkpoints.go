package diff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/diff/measure"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/diff/proof"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// IsCheckpoint reports whether path names a checkpoint and not a model.
func IsCheckpoint(path string) bool { return checkpoint.Is(path) }

// Checkpoints compares two checkpoints, a tensor at a time. Of the options it takes the tolerances.
// Tensors are paired by key, which is also that of their [Output]. A [Change] has the variable's stored name.
func Checkpoints(ctx context.Context, pathA, pathB string, options Options) (*Difference, error) {
	if options.Signature != "" || options.Data != nil || len(options.Inputs) > 0 {
		return nil, errors.New("a checkpoint has no signatures, and takes no inputs")
	}
	if err := cmp.Or(checkBoth(pathA, pathB), checkBoth(pathB, pathA)); err != nil {
		return nil, err
	}
	tolerance, err := options.tolerance()
	a, errA := checkpoint.Open(pathA)
	b, errB := checkpoint.Open(pathB)
	if err := cmp.Or(err, errA, errB); err != nil {
		return nil, err
	}
	namesA, errA := tensorNames(ctx, a)
	namesB, errB := tensorNames(ctx, b)
	if err := cmp.Or(errA, errB); err != nil {
		return nil, err
	}
	c := checkpoints{a: a, b: b, tolerance: tolerance, found: &Difference{A: pathA, B: pathB, Checkpoints: true}}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(namesA)), maps.Keys(namesB))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		nameA, isInA := namesA[key]
		nameB, isInB := namesB[key]
		name := cmp.Or(nameA, nameB, key)
		switch {
		case !isInB:
			c.onlyIn(0, proof.Removed, name)
		case !isInA:
			c.onlyIn(1, proof.Added, name)
		default:
			err = c.compareKey(ctx, key, name)
		}
		if err != nil {
			return nil, err
		}
	}
	slices.SortStableFunc(c.changes, func(x, y sizedChange) int { return cmp.Compare(y.size, x.size) })
	for _, change := range c.changes {
		c.found.Changes = append(c.found.Changes, change.Change)
	}
	return c.found, nil
}

func checkBoth(path, other string) error {
	if _, err := os.Stat(other); err == nil && IsCheckpoint(path) && !IsCheckpoint(other) {
		return fmt.Errorf("%s is a checkpoint, and %s is not; compare two models, or two checkpoints", path, other)
	}
	return nil
}

// tensorNames gives, for each key to compare, the name that TensorFlow 2 stores for its variable, or "".
// A name that several have gets the key added.
func tensorNames(ctx context.Context, c *checkpoint.Checkpoint) (map[string]string, error) {
	objects, err := c.Objects()
	stored := map[string]string{}
	for _, object := range objects {
		for _, attribute := range object.GetAttributes() {
			stored[attribute.GetCheckpointKey()] = attribute.GetFullName()
		}
	}
	keys := map[string][]string{}
	for _, key := range c.Keys() {
		keys[stored[key]] = append(keys[stored[key]], key)
	}
	names := map[string]string{}
	for name, named := range keys {
		distinct := slices.DeleteFunc(slices.Clone(named), func(key string) bool {
			return isKerasCopy(ctx, c, key, named)
		})
		for _, key := range distinct {
			names[key] = name
			if name != "" && len(distinct) > 1 {
				names[key] = name + " (" + strings.TrimSuffix(key, "/.ATTRIBUTES/VARIABLE_VALUE") + ")"
			}
		}
	}
	return names, err
}

// isKerasCopy reports whether a tensor only repeats one of its namesakes. Keras 3 stores each variable of an export
// a second time, in an order that changes with each export, so those keys would pair unrelated weights.
func isKerasCopy(ctx context.Context, c *checkpoint.Checkpoint, key string, namesakes []string) bool {
	const copies = "_all_variables/"
	if !strings.HasPrefix(key, copies) {
		return false
	}
	value, err := c.Read(ctx, key) // whatever cannot be read is kept, and comparing it gives the error
	return err == nil && slices.ContainsFunc(namesakes, func(other string) bool {
		if strings.HasPrefix(other, copies) || c.Size(other) != c.Size(key) {
			return false
		}
		original, err := c.Read(ctx, other)
		if err != nil {
			return false
		}
		inequality, err := proof.Inequality(ctx, original, value)
		return err == nil && inequality == ""
	})
}

// checkpoints is a comparison of two on its way.
type checkpoints struct {
	a, b      *checkpoint.Checkpoint
	tolerance compare.Tolerance
	found     *Difference
	changes   []sizedChange
}

// sizedChange has the largest distance between two elements as its size. That is infinite for a tensor that
// is missing or has another shape, and 0 for integers, so that a count of steps does not come before the weights.
type sizedChange struct {
	Change
	size float64
}

func (c *checkpoints) compareKey(ctx context.Context, key, name string) error {
	_, _, readableA := c.a.Type(key)
	_, _, readableB := c.b.Type(key)
	if !readableA || !readableB {
		unread := Finding{Name: name, Detail: "its dtype cannot be read"}
		c.found.Unproved = append(c.found.Unproved, unread)
		c.found.NotCompared = append(c.found.NotCompared, unread)
		return nil
	}
	first, errA := c.a.Read(ctx, key)
	second, errB := c.b.Read(ctx, key)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	detail, errA := proof.Inequality(ctx, first, second)
	mismatch, result, errB := compare.Describe(ctx, first, second, c.tolerance.For(first.DType(), second.DType()))
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	output := Output{Key: key, Elements: result.Total, MaxError: result.MaxGap, Mismatch: mismatch}
	change := sizedChange{Change{Kind: proof.ChangedWeight, Name: name, Detail: detail}, result.MaxGap}
	if compare.Comparable(first, second) {
		output.NaN = measure.CountNaN(first, second)
		if !first.DType().IsFloat() || !second.DType().IsFloat() {
			change.size = 0
		} else if detail != "" {
			change.Detail += relativeChange(first, second)
		}
	}
	c.found.Weights++
	c.found.Outputs = append(c.found.Outputs, output)
	if detail != "" {
		c.changes = append(c.changes, change)
	}
	return nil
}

func (c *checkpoints) onlyIn(side int, kind proof.ChangeKind, name string) {
	c.changes = append(c.changes, sizedChange{Change{Kind: kind, Name: name, Detail: "tensor"}, math.Inf(1)})
	c.found.NotCompared = append(c.found.NotCompared, pair.OnlyIn(side, name))
}

// relativeChange gives a clause on the norm of the difference against that of the first weight, if there is a ratio.
func relativeChange(first, second *tensor.Tensor) string {
	var signal compare.Signal
	signal.Add(first, second)
	ratio := math.Sqrt(signal.Noise / signal.Power)
	switch {
	case !(ratio > 0) || math.IsInf(ratio, 1):
		return ""
	case ratio >= 2:
		return fmt.Sprintf("; it moved by %.3g times its size", ratio)
	default:
		return fmt.Sprintf("; it moved by %.3g%% of its size", 100*ratio)
	}
}
