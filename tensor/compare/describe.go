package compare

import (
	"context"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/tensor"
)

// Comparable reports whether [Tensors] can compare a and b element by element.
func Comparable(a, b *tensor.Tensor) bool {
	return a.Shape().Equal(b.Shape()) && (a.DType() == tensor.String) == (b.DType() == tensor.String)
}

// Describe is [Tensors], and also says how a and b differ, or gives "" if they are within the tolerance.
// Tensors that are not [Comparable] are infinitely far apart.
func Describe(ctx context.Context, a, b *tensor.Tensor, tolerance Tolerance) (string, Result, error) {
	if !Comparable(a, b) {
		return a.Type() + " against " + b.Type(), Result{MaxGap: math.Inf(1), WorstGap: math.Inf(1)}, nil
	}
	result, err := Tensors(ctx, a, b, tolerance)
	if err != nil || result.Same() {
		return "", result, err
	}
	values := Elements(a, b, result.Worst)
	if a.Len() == 1 {
		return values, result, nil
	}
	place := tensor.Shape(a.Shape().Index(result.Worst))
	return fmt.Sprintf("%d of %d differ; worst at %v: %s", result.Differing, result.Total, place, values), result, nil
}

// Elements spells what two tensors hold at a row-major offset, as in "1 against 1.5".
func Elements(a, b *tensor.Tensor, offset int) string {
	return element(a, offset) + " against " + element(b, offset)
}

var asInTheLanguage = strings.NewReplacer("NaN", "nan", "+Inf", "inf", "Inf", "inf")

func element(t *tensor.Tensor, offset int) string {
	if t.DType() == tensor.String {
		return words.Brief(strconv.Quote(t.At(offset).(string)))
	}
	return asInTheLanguage.Replace(t.Reshape(tensor.Shape{t.Len()}).Row(offset).String())
}
