package measure

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/quant"
)

// style is one way to make inputs up.
type style struct {
	batch  int  // 0 for as many rows as the data has
	signed bool // else floats are between 0 and 1, which suits logarithms and probabilities
	ids    int  // integers are below this
}

var styles = []style{{batch: 2, signed: true, ids: 2}, {batch: 2, ids: 10}, {batch: 1, ids: 1}}

// likeTheData is the last resort, since the first axis of the data may be long and hold no rows.
var likeTheData = style{signed: true, ids: 2}

// beside gives the style for inputs that go with so many rows of data.
func (s style) beside(rows int) style {
	s.batch = cmp.Or(s.batch, rows, 1)
	return s
}

// generate makes up the inputs that the data lacks. Paired inputs get the same real values.
func (in *Inputs) generate(ctx context.Context, style style) (feeds [2]session.Feeds, err error) {
	made := map[string]*tensor.Tensor{}
	for side, signature := range in.pair.Sides {
		g := generator{style, signature, rand.New(rand.NewPCG(1, 2))}
		for _, port := range in.pair.Inputs.All(side) {
			if !port.Required || in.gives(side, port) || made[port.Key] != nil {
				continue
			}
			made[port.Key], err = g.input(ctx, port, in.quantizationOf(port.Key))
			if err != nil {
				return feeds, err
			}
		}
	}
	for side := range feeds {
		feeds[side] = session.Feeds{}
		for _, port := range in.pair.Inputs.All(side) {
			if made[port.Key] == nil {
				continue
			}
			feeds[side][port.Node], err = model.ToStored(port.Node, made[port.Key])
			if err != nil {
				return feeds, err
			}
		}
	}
	return feeds, nil
}

// quantizationOf gives that of an input on either side, or nil.
func (in *Inputs) quantizationOf(key string) *quant.Params {
	for _, port := range slices.Concat(in.pair.Inputs.All(0), in.pair.Inputs.All(1)) {
		if q := model.QuantizationOf(port.Node); q != nil && port.Key == key {
			return q
		}
	}
	return nil
}

// generator makes the same inputs every time.
type generator struct {
	style
	signature *model.Signature
	random    *rand.Rand
}

// input makes one up. For one that is quantised, it gives real values that can be stored.
func (g generator) input(ctx context.Context, port model.Port, q *quant.Params) (*tensor.Tensor, error) {
	sample := g.signature.Sample(port, g.batch)
	shape := sample.Shape
	switch {
	case sample.Indices != nil:
		return tensor.Convert(tensor.Of(shape, sample.Indices), port.Node.DType())
	case q != nil:
		low, high := q.Range()
		return g.floats(shape, func() float32 {
			share := (g.random.Float64() + g.random.Float64() + g.random.Float64()) / 3 // real data is rare at the ends
			return float32(low + (high-low)*share)
		})
	case port.Node.DType() != tensor.String:
		return g.numbers(port.Node.DType(), shape)
	}
	if _, err := tensor.Zeros(tensor.String, shape); err != nil {
		return nil, err
	}
	texts := make([]string, shape.Len())
	for i := range texts {
		var err error
		switch {
		case len(sample.Features)+len(sample.FeatureLists) > 0:
			texts[i], err = g.example(sample)
		case port.Decoder != "":
			texts[i], err = g.media(ctx, port.Decoder)
		default:
			texts[i] = g.text()
		}
		if err != nil {
			return nil, err
		}
	}
	return tensor.Of(shape, texts), nil
}

func (g generator) text() string {
	texts := []string{"the quick brown fox", "A", "1", "hello"}
	return texts[g.random.IntN(len(texts))]
}

func (g generator) floats(shape tensor.Shape, draw func() float32) (*tensor.Tensor, error) {
	if _, err := tensor.Zeros(tensor.Float32, shape); err != nil { // the shape may be too large
		return nil, err
	}
	values := make([]float32, shape.Len())
	for i := range values {
		values[i] = draw()
	}
	return tensor.Of(shape, values), nil
}

func (g generator) numbers(dtype tensor.DType, shape tensor.Shape) (*tensor.Tensor, error) {
	if dtype == tensor.Bool { // often a flag for training
		return tensor.Zeros(dtype, shape)
	}
	values, err := g.floats(shape, func() float32 {
		switch {
		case dtype == tensor.Uint8:
			return float32(g.random.IntN(256))
		case dtype.IsInteger():
			return float32(g.random.IntN(g.ids))
		case len(shape) == 0 && g.batch == 1:
			return 1 // as a probability of keeping, it turns dropout off
		case g.signed:
			return float32(g.random.NormFloat64())
		}
		return 1 - g.random.Float32()
	})
	if err != nil {
		return nil, err
	}
	return tensor.Convert(values, dtype)
}

func (g generator) example(sample model.Sample) (_ string, err error) {
	features, lists := map[string]any{}, map[string][]any{}
	for _, feature := range sample.Features {
		features[feature.Name], err = g.feature(feature)
		if err != nil {
			return "", err
		}
	}
	if len(sample.FeatureLists) == 0 {
		record, err := model.Example(features)
		return string(record), err
	}
	const steps = 3
	for _, feature := range slices.Repeat(sample.FeatureLists, steps) {
		step, err := g.feature(feature)
		if err != nil {
			return "", err
		}
		lists[feature.Name] = append(lists[feature.Name], step)
	}
	return model.SequenceExample(features, lists)
}

func (g generator) feature(feature model.Feature) (*tensor.Tensor, error) {
	shape := tensor.Shape{feature.SampleLen()}
	if feature.DType != tensor.String {
		return g.numbers(feature.DType, shape)
	}
	if _, err := tensor.Zeros(tensor.String, shape); err != nil {
		return nil, err
	}
	return tensor.Vector(slices.Repeat([]string{g.text()}, shape[0])...), nil
}

// media gives a file of noise for a decoding op.
func (g generator) media(ctx context.Context, decoder string) (file string, err error) {
	s := g.signature.Model().Session()
	err = s.Build(graph.Scope{}, func(b *graph.Builder) {
		noise := func(dtype tensor.DType, shape ...int) *tensor.Tensor {
			t, err := g.numbers(dtype, shape)
			b.Check(err)
			return t
		}
		var encoded *graph.Node
		if decoder == "DecodeWav" {
			encoded = b.Op("EncodeWav", noise(tensor.Float32, model.SampleRate, 1), model.SampleRate)
		} else {
			encoded = b.Op("EncodeJpeg", noise(tensor.Uint8, model.SampleSide, model.SampleSide, 3))
		}
		values, err := s.Compute(ctx, encoded)
		b.Check(err)
		file = tensor.Values[string](values[0])[0]
	})
	return file, err
}
