package diff

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// style is one way to make inputs up.
type style struct {
	batch  int
	signed bool // else floats are between 0 and 1, which suits logarithms and probabilities
	ids    int  // integers are below this
}

var styles = []style{{batch: 2, signed: true, ids: 2}, {batch: 2, ids: 10}, {batch: 1, ids: 1}}

// generator makes the same inputs every time.
type generator struct {
	style
	signature *model.Signature
	random    *rand.Rand
}

func newGenerator(s *model.Signature, style style) generator {
	return generator{style, s, rand.New(rand.NewPCG(1, 2))}
}

func (g generator) input(ctx context.Context, port model.Port) (*tensor.Tensor, error) {
	sample := g.signature.Sample(port, g.batch)
	shape := sample.Shape
	if sample.Indices != nil {
		return tensor.Convert(tensor.Of(shape, sample.Indices), port.Node.DType())
	} else if port.Node.DType() != tensor.String {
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

func (g generator) numbers(dtype tensor.DType, shape tensor.Shape) (*tensor.Tensor, error) {
	if _, err := tensor.Zeros(tensor.Float32, shape); err != nil {
		return nil, err
	}
	values := make([]float32, shape.Len())
	for i := range values {
		switch {
		case dtype == tensor.Uint8:
			values[i] = float32(g.random.IntN(256))
		case dtype == tensor.Bool: // often a flag for training
		case dtype.IsInteger():
			values[i] = float32(g.random.IntN(g.ids))
		case len(shape) == 0 && g.batch == 1:
			values[i] = 1 // as a probability of keeping, it turns dropout off
		case g.signed:
			values[i] = float32(g.random.NormFloat64())
		default:
			values[i] = 1 - g.random.Float32()
		}
	}
	if dtype == tensor.Bool {
		return tensor.Zeros(dtype, shape)
	}
	return tensor.Convert(tensor.Of(shape, values), dtype)
}

func (g generator) example(sample model.Sample) (_ string, err error) {
	features, lists := map[string]any{}, map[string][]any{}
	for _, feature := range sample.Features {
		if features[feature.Name], err = g.feature(feature); err != nil {
			return "", err
		}
	}
	if len(sample.FeatureLists) == 0 {
		return model.Example(features)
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
	} else if _, err := tensor.Zeros(tensor.String, shape); err != nil {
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
