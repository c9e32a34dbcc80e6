package ops

import (
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// broadcastLabel stands for "..." while an equation is worked on, so that every label is one byte.
const broadcastLabel = "*"

// term is an operand of an einsum, with a label for each axis.
type term struct {
	labels string
	node   *graph.Node
}

// Einsum sums products as an equation such as "ij,jk->ik" says. Without "->" the result has the
// labels that occur once, in alphabetical order. Of three or more inputs, the pair with the
// smallest product is taken first.
func Einsum(b *graph.Builder, equation string, inputs ...any) *graph.Node {
	labels, output := parseEquation(b, equation)
	if len(labels) != len(inputs) {
		refuse(b, "Einsum", "the equation has %s, but %d came with it", words.Count(len(labels), "input"), len(inputs))
	}
	terms := make([]term, len(inputs))
	for i, n := range Arithmetic(b, "Einsum", inputs...) {
		terms[i] = term{labels[i], n}
	}
	sizes := labelSizes(b, terms)
	for len(terms) > 2 {
		i, j, kept := cheapestPair(terms, output, sizes)
		terms[i] = term{kept, contract(b, kept, terms[i], terms[j])}
		terms = slices.Delete(terms, j, j+1)
	}
	return contract(b, output, terms...)
}

func parseEquation(b *graph.Builder, equation string) (inputs []string, output string) {
	const maxInputs = 256
	text := strings.Join(strings.Fields(equation), "")
	left, output, explicit := strings.Cut(strings.ReplaceAll(text, "...", broadcastLabel), "->")
	inputs = strings.Split(left, ",")
	for _, labels := range append(slices.Clip(inputs), output) {
		isOther := func(r rune) bool { return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') }
		if strings.Contains(text, broadcastLabel) ||
			strings.ContainsFunc(strings.Replace(labels, broadcastLabel, "", 1), isOther) {
			refuse(b, "Einsum", `%q is not an equation such as "ij,jk->ik" or "...i,...i->..."`, equation)
		}
	}
	if len(inputs) > maxInputs {
		refuse(b, "Einsum", "there can be at most %d inputs", maxInputs)
	}
	if !explicit {
		for label := byte(0); label <= 'z'; label++ {
			n := strings.Count(left, string(label))
			if label != ',' && n == 1 ||
				n > 1 && string(label) == broadcastLabel {
				output += string(label)
			}
		}
	}
	for _, label := range strings.Split(output, "") {
		if strings.Count(output, label) > 1 {
			refuse(b, "Einsum", "the result has the label %s twice", label)
		}
		if label != broadcastLabel && !strings.Contains(left, label) {
			refuse(b, "Einsum", "the result has the label %s, which no input has", label)
		}
	}
	if !strings.Contains(left, broadcastLabel) {
		output = strings.Replace(output, broadcastLabel, "", 1)
	}
	return inputs, output
}

// labelSizes gives the sizes that are known, and refuses terms that disagree with their labels or each other.
func labelSizes(b *graph.Builder, terms []term) map[rune]int {
	sizes := map[rune]int{}
	for _, t := range terms {
		before, after, broadcasts := strings.Cut(t.labels, broadcastLabel)
		r, named := rank(t.node), len(before)+len(after)
		if r != tensor.Unknown && (r < named || r > named && !broadcasts) {
			refuse(b, "Einsum", "%q names %s, but its input has %d", spell(t.labels), axesText(named), r)
		}
		for axis, label := range before + after {
			if axis >= len(before) {
				axis -= len(before) + len(after)
			}
			size := knownSize(t.node, axis)
			if other, seen := sizes[label]; seen && differ(size, other) {
				refuse(b, "Einsum", "the label %c stands for both size %d and size %d", label, other, size)
			}
			if size != tensor.Unknown {
				sizes[label] = size
			}
		}
	}
	return sizes
}

// cheapestPair chooses two terms, i before j, and the labels that their product must keep.
func cheapestPair(terms []term, output string, sizes map[rune]int) (i, j int, kept string) {
	const guessedSize = 64
	uses := map[rune]int{}
	for _, t := range append(slices.Clip(terms), term{labels: output}) {
		for _, label := range t.labels {
			uses[label]++
		}
	}
	least := math.Inf(1)
	for second := range terms {
		for first := range second {
			both, labels, cost := terms[first].labels+terms[second].labels, "", 1.0
			for _, label := range both {
				needed := uses[label] > strings.Count(both, string(label)) || string(label) == broadcastLabel
				if needed && !strings.ContainsRune(labels, label) {
					size, known := sizes[label]
					if !known {
						size = guessedSize
					}
					labels, cost = labels+string(label), cost*float64(size)
				}
			}
			if cost < least || j == 0 {
				i, j, kept, least = first, second, labels, cost
			}
		}
	}
	return i, j, kept
}

func contract(b *graph.Builder, output string, terms ...term) *graph.Node {
	var labels []string
	var nodes []*graph.Node
	for _, t := range terms {
		labels, nodes = append(labels, t.labels), append(nodes, t.node)
	}
	return b.Op("Einsum", nodes, graph.Attrs{"equation": spell(strings.Join(labels, ",") + "->" + output)})
}

func spell(labels string) string { return strings.ReplaceAll(labels, broadcastLabel, "...") }
