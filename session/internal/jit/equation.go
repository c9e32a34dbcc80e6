package jit

import (
	"fmt"
	"slices"
	"strings"
)

// Equation is a product as Einsum writes it, with a letter for each axis.
// An axis that is not summed over may have size 1 in one tensor, and is then broadcast.
type Equation struct{ Left, Right, Result string }

// summed gives the letters that are not in the result.
func (e *Equation) summed(letters string) string {
	return strings.Map(func(letter rune) rune {
		if strings.ContainsRune(e.Result, letter) {
			return -1
		}
		return letter
	}, letters)
}

// Suits reports whether a kernel can compute the product: its sums run along the left tensor's last axes, which
// are together in the right tensor too, and the result's last axis is the right tensor's alone.
func (e *Equation) Suits() bool {
	summed := e.summed(e.Left)
	isUnknown := func(letter rune) bool { return !strings.ContainsRune(e.Left+e.Right, letter) }
	return areLetters(e.Left) && areLetters(e.Right) && areLetters(e.Result) &&
		summed != "" && summed == e.summed(e.Right) &&
		strings.HasSuffix(e.Left, summed) && strings.Contains(e.Right, summed) &&
		!strings.ContainsFunc(e.Result, isUnknown) && !strings.Contains(e.Left, e.Result[len(e.Result)-1:])
}

// areLetters wants at least one, and none twice.
func areLetters(letters string) bool {
	return letters != "" && !strings.ContainsFunc(letters, func(letter rune) bool {
		return letter < 'A' || letter > 'z' || strings.Count(letters, string(letter)) > 1
	})
}

func (e *Equation) nest(leftShape, rightShape []int) (*nest, error) {
	mismatch := fmt.Errorf("the shapes %v and %v do not suit the product %v", leftShape, rightShape, *e)
	if len(leftShape) != len(e.Left) || len(rightShape) != len(e.Right) {
		return nil, mismatch
	}
	summed := e.summed(e.Left)
	start := strings.Index(e.Right, summed)
	sizes := rightShape[start : start+len(summed)]
	if !slices.Equal(sizes, leftShape[len(leftShape)-len(summed):]) || elements(sizes) == 0 {
		return nil, mismatch
	}

	shapes := [][]int{e.inResultOrder(e.Left, leftShape, 1), e.inResultOrder(e.Right, rightShape, 1)}
	n := nestOver(broadcast(shapes))
	if !n.takes(shapes[left]) {
		return nil, mismatch
	}
	n.place(left, shapes[left], e.inResultOrder(e.Left, stridesOf(leftShape), 0))
	n.place(right, shapes[right], e.inResultOrder(e.Right, stridesOf(rightShape), 0))
	n.terms, n.termStride = []level{{elements(sizes), 1}}, elements(rightShape[start+len(summed):])
	return n, nil
}

// inResultOrder takes a number for each of a tensor's axes, and gives one for each of the result's.
func (e *Equation) inResultOrder(letters string, numbers []int, missing int) []int {
	ordered := slices.Repeat([]int{missing}, len(e.Result))
	for i, letter := range e.Result {
		if at := strings.IndexRune(letters, letter); at >= 0 {
			ordered[i] = numbers[at]
		}
	}
	return ordered
}
