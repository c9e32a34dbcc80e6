package model

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// The sizes of made-up inputs.
const (
	SampleSide = 64    // of an image; most networks can halve it often enough
	SampleRate = 16000 // and so the length, of a second of sound
)

// SampleLen is how many values a made-up tf.Example gives the feature.
func (f Feature) SampleLen() int {
	n := 1
	for _, size := range f.Shape {
		n *= max(size, -size)
	}
	return n
}

// Sample describes a value that an input is likely to accept, going by what the graph does with it.
type Sample struct {
	Shape tensor.Shape
	// Indices are the elements, where only certain ones will do: row splits, sparse indices and sizes.
	Indices []int64
	// Features are those of each tf.Example, or with FeatureLists those of each tf.SequenceExample.
	Features, FeatureLists []Feature
}

// Sample has a batch of the given size if that is open.
func (s *Signature) Sample(input Port, batch int) Sample {
	if sample, isPart := s.samplePart(input, batch); isPart {
		return sample
	}
	sample := Sample{Shape: slices.Clone(input.Shape), Features: input.Features}
	if input.DType == tensor.String && len(input.Features) == 0 {
		sample.Features, sample.FeatureLists = s.sequenceFeatures(input)
	}
	if shape := sample.Shape; shape == nil || !shape[min(1, len(shape)):].Known() {
		wanted := s.shapeWanted(input)
		switch {
		case shape == nil:
			sample.Shape = wanted
		case len(wanted) == len(shape) && len(shape) > 1 && shape[len(shape)-1] < 0:
			shape[len(shape)-1] = wanted[len(shape)-1]
		}
	}
	// On its own, the dense shape of a sparse tensor still must not hold zeros.
	if input.DType == tensor.Int64 && len(input.Shape) == 1 && input.Shape.Known() && input.Shape[0] <= tensor.MaxRank {
		sample.Indices = slices.Repeat([]int64{int64(batch)}, input.Shape[0])
	}
	for axis, size := range sample.Shape {
		if size < 0 && axis == 0 {
			sample.Shape[axis] = batch
		} else if size < 0 {
			sample.Shape[axis] = SampleSide
		}
	}
	return sample
}

// partsWith gives, in TensorFlow's order, the inputs that may make up a sparse or ragged tensor with input.
// TensorFlow 2 marks them only by their keys: x, x_1, x_2.
func (s *Signature) partsWith(input Port) (parts []Port) {
	take := func(key string) bool {
		i := slices.IndexFunc(s.Inputs, func(p Port) bool { return p.Key == key })
		if i >= 0 {
			parts = append(parts, s.Inputs[i])
		}
		return i >= 0
	}
	prefix := input.Key + "_"
	stem := withoutNumber(input.Key)
	switch {
	case input.Whole != nil:
		prefix = input.Whole.Key + "/"
		for _, part := range []string{"indices", "values", "dense_shape"} {
			take(prefix + part)
		}
	case stem != input.Key && take(stem):
		prefix = stem + "_"
	default:
		take(input.Key)
	}
	for more := true; more; {
		more = take(prefix + strconv.Itoa(len(parts)))
	}
	return parts
}

// PartName says which part of a sparse or ragged tensor an input seems to be, such as "row splits of x". It may be "".
func (s *Signature) PartName(input Port) string {
	if _, isPart := s.samplePart(input, 1); !isPart {
		return ""
	}
	parts := s.partsWith(input)
	whole, position := parts[0].Key, slices.IndexFunc(parts, func(p Port) bool { return p.Key == input.Key })
	if input.Whole != nil {
		whole = input.Whole.Key
	}
	if isSparse(parts) {
		return []string{"indices", "values", "dense shape"}[position] + " of sparse " + whole
	}
	return []string{"values", "row splits"}[min(position, 1)] + " of ragged " + whole
}

func holdsIndices(p Port, rank int) bool {
	return (p.DType == tensor.Int64 || p.DType == tensor.Int32) &&
		(len(p.Shape) == rank || p.Shape == nil && p.Whole != nil)
}

func isSparse(parts []Port) bool {
	return len(parts) == 3 && holdsIndices(parts[0], 2) && len(parts[1].Shape) <= 1 && holdsIndices(parts[2], 1)
}

func isRagged(parts []Port) bool {
	isNoSplits := func(p Port) bool { return !holdsIndices(p, 1) }
	return slices.Index(parts[0].Shape, tensor.Unknown) == 0 && !slices.ContainsFunc(parts[1:], isNoSplits)
}

func (s *Signature) samplePart(input Port, batch int) (sample Sample, isPart bool) {
	parts := s.partsWith(input)
	position := slices.IndexFunc(parts, func(p Port) bool { return p.Key == input.Key })
	switch {
	case position < 0 || len(parts) < 2:
		return sample, false
	case isSparse(parts):
		return s.sparseSamples(parts, batch)[position], true
	case isRagged(parts):
		return raggedSamples(parts, batch)[position], true
	}
	return sample, false
}

// sparseSamples has one value at the start of each row.
func (s *Signature) sparseSamples(parts []Port, rows int) []Sample {
	rank := 2
	stated := slices.Concat(parts[2].Shape, parts[0].Shape[min(1, len(parts[0].Shape)):])
	if len(stated) > 0 && slices.Max(stated) > 0 {
		rank = min(slices.Max(stated), tensor.MaxRank)
	}
	indices, sizes := make([]int64, rows*rank), slices.Repeat([]int64{1}, rank)
	for row := range rows {
		indices[row*rank] = int64(row)
	}
	if wanted := s.shapeWanted(parts[2]); len(wanted) == rank {
		sizes[rank-1] = int64(max(wanted[rank-1], 1))
	}
	sizes[0] = int64(rows)
	return []Sample{
		{Shape: tensor.Shape{rows, rank}, Indices: indices},
		{Shape: tensor.Shape{rows}},
		{Shape: tensor.Shape{rank}, Indices: sizes},
	}
}

// raggedSamples has two items in the last row of each level, and one in the others. So there are as many
// values as innermost splits, which also suits two plain inputs whose keys only look like a ragged tensor's.
func raggedSamples(parts []Port, rows int) []Sample {
	const maxRows = 1 << 20
	samples := make([]Sample, len(parts))
	if stated := parts[1].Shape; len(stated) == 1 && stated[0] > 1 {
		rows = min(stated[0]-1, maxRows)
	}
	for level := 1; level < len(parts); level++ {
		splits := make([]int64, rows+1)
		for i := range splits {
			splits[i] = int64(i)
		}
		splits[rows]++
		rows++
		samples[level] = Sample{Shape: tensor.Shape{rows}, Indices: splits}
	}
	samples[0].Shape = append(tensor.Shape{rows}, parts[0].Shape[1:]...)
	for axis, size := range samples[0].Shape {
		samples[0].Shape[axis] = max(size, -size)
	}
	return samples
}

// SampleCode is tfs for a value that suits the input.
func (s *Signature) SampleCode(input Port) string {
	sample, dtype := s.Sample(input, 1), input.DType
	var element string
	switch {
	case sample.Indices != nil:
		return fmt.Sprintf("tensor(%s, %v)",
			strings.ReplaceAll(tensor.Of(sample.Shape, sample.Indices).String(), " ", ", "), dtype)
	case len(sample.FeatureLists) > 0:
		element = fmt.Sprintf("example(%s, %s)",
			featuresCode(sample.Features, "%q: %s"), featuresCode(sample.FeatureLists, "%q: [%s]"))
	case len(sample.Features) > 0:
		element = fmt.Sprintf("example(%s)", featuresCode(sample.Features, "%q: %s"))
	case input.Decoder == "DecodeWav":
		element = fmt.Sprintf("raw_ops.EncodeWav(zeros([%d, 1]), %[1]d)", SampleRate)
	case input.Decoder != "":
		element = fmt.Sprintf("raw_ops.EncodeJpeg(zeros([%d, %[1]d, 3], uint8))", SampleSide)
	case dtype == tensor.String:
		element = `"text"`
	case dtype == tensor.Float32:
		return fmt.Sprintf("ones(%v)", sample.Shape)
	case dtype.IsFloat() || dtype.IsComplex():
		return fmt.Sprintf("ones(%v, %v)", sample.Shape, dtype)
	default:
		return fmt.Sprintf("zeros(%v, %v)", sample.Shape, dtype)
	}
	if sample.Shape.Len() != 1 {
		return fmt.Sprintf("fill(%v, %s)", sample.Shape, element)
	}
	return strings.Repeat("[", len(sample.Shape)) + element + strings.Repeat("]", len(sample.Shape))
}

func featuresCode(features []Feature, entry string) string {
	entries := make([]string, len(features))
	for i, feature := range features {
		value := map[tensor.DType]string{tensor.String: `["text"]`, tensor.Float32: "[1.0]", tensor.Int64: "[0]"}[feature.DType]
		if n := feature.SampleLen(); n != 1 {
			value += " * " + strconv.Itoa(n)
		}
		entries[i] = fmt.Sprintf(entry, feature.Name, value)
	}
	return "{" + strings.Join(entries, ", ") + "}"
}
