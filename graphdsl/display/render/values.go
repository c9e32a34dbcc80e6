package render

import (
	"context"
	"strings"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/tensor"
)

// Values is what print and str make of a tensor: every digit of its values, in nested
// brackets, cut at the edges above a thousand. A scalar string is its own text, unescaped.
func Values(t *tensor.Tensor) string {
	if t.Rank() == 0 && t.DType() == tensor.String {
		return t.At(0).(string)
	}
	if text, ok := withoutGrid(t); ok {
		return text
	}
	const maxElements = 1000
	most := extentOf(t)
	if t.Len() > maxElements {
		most = extent{4, 6, 6}
	}
	p := newPage(context.Background(), Format{Width: unlimited})
	g := gridOf(p, t, most, spellExactly)
	var lines []string
	for _, slice := range g.slices {
		if len(lines) > 0 {
			lines = append(lines, "")
		}
		if slice == gap {
			lines = append(lines, " "+ellipsis)
		} else {
			lines = append(lines, g.nestedMatrix(slice)...)
		}
	}
	return joinLines(lines)
}

// Line gives a tensor's values on one short line, for messages and the insides of lists.
func Line(t *tensor.Tensor) string {
	if text, ok := withoutGrid(t); ok {
		return text
	}
	const maxElements = 24
	most := maxElements
	if t.Len() > maxElements {
		most = max(8-2*t.Rank(), 1)
	}
	return nestedLine(t, most)
}

func nestedLine(t *tensor.Tensor, most int) string {
	if t.Rank() == 0 {
		if t.DType() == tensor.String {
			const maxCharacters = 60
			return quote(t.At(0).(string), maxCharacters)
		}
		return Element(t, 0)
	}
	parts := lists.Map(edges(t.Shape()[0], most), func(i int) string {
		if i == gap {
			return ellipsis
		}
		return nestedLine(t.Row(i), most)
	})
	return "[" + strings.Join(parts, " ") + "]"
}

// withoutGrid gives the values of a tensor that has no rows and columns to lay out.
func withoutGrid(t *tensor.Tensor) (text string, ok bool) {
	switch {
	case t.DType().IsOpaque():
		return "<" + t.Type() + ">", true
	case t.Len() == 0:
		return "[]", true
	case t.Rank() == 0:
		return Element(t, 0), true
	}
	return "", false
}

// nestedMatrix is a matrix with the brackets of the leading axes that begin or end at it.
func (g grid) nestedMatrix(slice int) []string {
	index := g.sliceIndex(slice)
	var opening, closing int
	for axis := len(index) - 1; axis >= 0 && index[axis] == 0; axis-- {
		opening++
	}
	for axis := len(index) - 1; axis >= 0 && index[axis] == g.t.Shape()[axis]-1; axis-- {
		closing++
	}
	return bracketed(g.matrix(slice), len(index), opening, closing)
}
