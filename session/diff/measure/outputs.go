package measure

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"math/cmplx"
	"slices"

	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/compare"
)

// Output is how one output compared over all the inputs tried.
type Output struct {
	Key      string  // after its signature's name and a slash, unless that is the default or chosen one
	Elements int     // how many were compared
	MaxError float64 // the largest distance between two; infinite for unequal shapes, text or NaNs
	Mismatch string  // the worst that is outside the tolerance, or ""
	NaN      int     // how many elements are NaN in either model

	// Differing lists the rows of the data set that are outside the tolerance, worst first.
	Differing []int
	// Resembles is the key of another output of the second model, if that and not its own has this one's values.
	Resembles string

	// Rows counts the rows that could be class scores, which are floats with several in their last axis,
	// and SameClass those whose best class is the same. A row with a NaN has none.
	Rows, SameClass int
	// Probabilities reports that each of those rows of the first model adds up to 1, so that they are scores.
	Probabilities bool
}

// Agrees reports that the output is within the tolerance, and has no NaN.
func (o Output) Agrees() bool { return o.Mismatch == "" && o.NaN == 0 }

// Top1 is the share of rows with the same best class, if the output could hold class scores.
func (o Output) Top1() (share float64, ok bool) {
	return float64(o.SameClass) / float64(o.Rows), o.Rows > 0
}

// tally is an [Output] on its way.
type tally struct {
	Output
	worstGap  float64 // of the element that Mismatch names
	outside   int     // how many elements are outside the tolerance
	dataRows  int     // how many rows of the data set it has had a row for
	differing []rowGap
	isRandom  bool
}

// rowGap is a row, and the largest distance in it that is outside the tolerance.
type rowGap struct {
	row int
	gap float64
}

// severity ranks how an output came out on one batch.
type severity struct {
	outside float64 // the distance of the element that is furthest outside the tolerance
	largest float64 // of any element
}

func (s severity) compare(other severity) int {
	return cmp.Or(cmp.Compare(s.outside, other.outside), cmp.Compare(s.largest, other.largest))
}

func (t *tally) result(signature string) Output {
	o := t.Output
	if signature != "" {
		o.Key = signature + "/" + o.Key
	}
	slices.SortStableFunc(t.differing, func(a, b rowGap) int { return cmp.Compare(b.gap, a.gap) })
	for _, d := range t.differing {
		o.Differing = append(o.Differing, d.row)
	}
	if len(o.Differing) > 0 {
		counts := fmt.Sprintf("%d of %d differ", t.outside, t.Elements)
		if 1 < t.dataRows && t.dataRows < t.Elements {
			counts += fmt.Sprintf(", in %d of %d rows", len(o.Differing), t.dataRows)
		}
		o.Mismatch = counts + "; " + o.Mismatch
	}
	return o
}

// add takes the real values of one batch.
func (t *tally) add(
	ctx context.Context,
	first, second *tensor.Tensor,
	tolerance compare.Tolerance,
	b *batch,
) (severity, error) {
	if first == nil || second == nil { // an op that is run for its effect
		return severity{}, nil
	}
	tolerance = tolerance.For(first.DType(), second.DType())
	var detail string
	var result compare.Result
	var err error
	if !b.generated && compare.Comparable(first, second) && hasRows(first, b.rows) {
		detail, result, err = t.compareRows(ctx, first, second, tolerance, b)
	} else {
		detail, result, err = compare.Describe(ctx, first, second, tolerance)
		if detail != "" {
			detail = b.locate(detail)
		}
	}
	if err != nil {
		return severity{}, err
	}
	t.Elements += result.Total
	t.outside += result.Differing
	t.MaxError = max(t.MaxError, result.MaxGap)
	if detail != "" && result.WorstGap > t.worstGap {
		t.Mismatch, t.worstGap = detail, result.WorstGap
	}
	if compare.Comparable(first, second) {
		t.NaN += CountNaN(first, second)
		t.addClasses(first, second)
	}
	return severity{result.WorstGap, result.MaxGap}, nil
}

// compareRows is for an output that has a row for each of the batch's.
func (t *tally) compareRows(
	ctx context.Context,
	first, second *tensor.Tensor,
	tolerance compare.Tolerance,
	b *batch,
) (string, compare.Result, error) {
	t.dataRows += b.rows
	result, err := compare.Each(ctx, first, second, tolerance, func(offset int, gap float64) {
		row := b.start + offset/(first.Len()/b.rows)
		if len(t.differing) == 0 || t.differing[len(t.differing)-1].row != row {
			t.differing = append(t.differing, rowGap{row: row})
		}
		last := &t.differing[len(t.differing)-1]
		last.gap = max(last.gap, gap)
	})
	if err != nil || result.Same() {
		return "", result, err
	}
	place := tensor.Shape(first.Shape().Index(result.Worst))
	place[0] += b.start
	return fmt.Sprintf("worst at %v: %s", place, compare.Elements(first, second, result.Worst)), result, nil
}

// CountNaN counts the places at which either of two tensors of one shape has a NaN.
func CountNaN(first, second *tensor.Tensor) (count int) {
	if first.DType().IsComplex() || second.DType().IsComplex() {
		for i := range first.Len() {
			if cmplx.IsNaN(first.Complex(i)) || cmplx.IsNaN(second.Complex(i)) {
				count++
			}
		}
		return count
	}
	eachNaN(first, func(int) { count++ })
	eachNaN(second, func(offset int) {
		if !math.IsNaN(first.Float(offset)) {
			count++
		}
	})
	return count
}

func eachNaN(t *tensor.Tensor, visit func(offset int)) {
	if !t.DType().IsFloat() {
		return
	}
	for start, values := range t.Floats(0, t.Len()) {
		for i, value := range values {
			if math.IsNaN(value) {
				visit(start + i)
			}
		}
	}
}

func hasNaN(t *tensor.Tensor) bool { return t != nil && CountNaN(t, t) > 0 }

func (t *tally) addClasses(first, second *tensor.Tensor) {
	areFloats := first.DType().IsFloat() && second.DType().IsFloat()
	if !areFloats || first.Rank() < 2 || first.Shape()[first.Rank()-1] < 2 {
		return
	}
	firstBest, probabilities := bestClasses(first)
	secondBest, _ := bestClasses(second)
	t.Probabilities = probabilities && (t.Probabilities || t.Rows == 0)
	t.Rows += len(firstBest)
	for row, class := range firstBest {
		if class != noClass && class == secondBest[row] {
			t.SameClass++
		}
	}
}

const noClass = -1

// bestClasses is argmax over the last axis, in which the first of equals wins.
// It also reports whether each row is probabilities.
func bestClasses(scores *tensor.Tensor) (best []int, probabilities bool) {
	const slack = 0.05 // for scores that were rounded
	row := make([]float64, 0, scores.Shape()[scores.Rank()-1])
	probabilities, sum := true, 0.0
	for _, chunk := range scores.Floats(0, scores.Len()) {
		for _, score := range chunk {
			row = append(row, score)
			sum += score
			if len(row) < cap(row) {
				continue
			}
			// Max is NaN if any score is, and Index then finds nothing, which is noClass.
			best = append(best, slices.Index(row, slices.Max(row)))
			if math.Abs(sum-1) > slack || slices.Min(row) < 0 {
				probabilities = false
			}
			row, sum = row[:0], 0
		}
	}
	return best, probabilities
}
