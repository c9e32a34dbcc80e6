package dataset

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// imageLayout is how an input takes its pixels. A size is negative where it takes any.
type imageLayout struct {
	height, width, channels int
	channelsFirst           bool
	noChannelAxis           bool
}

// layoutOf reads the shape of an input, with or without a batch axis.
func layoutOf(shape tensor.Shape) (layout imageLayout, ok bool) {
	isChannels := func(size int) bool { return size == 1 || size == 3 || size == 4 }
	if shape == nil {
		return imageLayout{height: -1, width: -1, channels: 3}, true
	}
	if len(shape) != 3 && len(shape) != 4 {
		return layout, false
	}
	last := shape[len(shape)-3:]
	switch {
	case isChannels(last[2]):
		return imageLayout{height: last[0], width: last[1], channels: last[2]}, true
	case len(shape) == 3:
		return imageLayout{height: last[1], width: last[2], channels: 1, noChannelAxis: true}, true
	case isChannels(last[0]):
		return imageLayout{height: last[1], width: last[2], channels: last[0], channelsFirst: true}, true
	}
	return imageLayout{height: last[0], width: last[1], channels: 3}, last[2] < 0
}

func (l imageLayout) hasSize() bool { return l.height > 0 && l.width > 0 }

const brightest = 255

// pixelRange gives the real values of black and white. They are 0 and 255, except for a
// quantised input that cannot hold those. It gets them spread over the range that it has.
func pixelRange(port model.Port) (black, white float64) {
	if quantization := model.QuantizationOf(port.Node); quantization != nil {
		if low, high := quantization.Range(); high < brightest/2 {
			return low, high
		}
	}
	return 0, brightest
}

func (l imageLayout) colors() string {
	return map[int]string{1: "grey", 3: "RGB", 4: "RGBA"}[l.channels]
}

func (l imageLayout) describe(black, white float64) string {
	text := fmt.Sprintf("%s values from %.3g to %.3g", l.colors(), black, white)
	if l.hasSize() {
		text += fmt.Sprintf(", resized to %d by %d", l.height, l.width)
	}
	return text
}

// imageDecoder gives the pixels that Keras's image_dataset_from_directory gives, rounded for an input of integers.
type imageDecoder struct {
	session         *session.Session
	content, pixels *graph.Node
	asStored        *graph.Node // in the file's own channels
	colors          string
}

func newImageDecoder(s *session.Session, layout imageLayout, port model.Port) (*imageDecoder, error) {
	dtype := port.DType
	if model.QuantizationOf(port.Node) != nil {
		dtype = tensor.Float32
	}
	d := &imageDecoder{session: s, colors: layout.colors()}
	err := s.Build(graph.Scope{}, func(b *graph.Builder) {
		d.content = b.Op("Placeholder", graph.Attrs{"dtype": tensor.String, "shape": tensor.Shape{}})
		d.asStored = ops.DecodeImage(b, d.content, 0, tensor.Uint8, false)
		image := b.Op("ExpandDims", ops.DecodeImage(b, d.content, layout.channels, tensor.Uint8, false), 0)
		if layout.hasSize() {
			size := []int32{int32(layout.height), int32(layout.width)}
			image = b.Op("ResizeBilinear", image, size, graph.Attrs{"half_pixel_centers": true})
			if dtype.IsInteger() {
				image = b.Op("Round", image)
			}
		}
		switch {
		case layout.channelsFirst:
			image = b.Op("Transpose", image, []int32{0, 3, 1, 2})
		case layout.noChannelAxis:
			image = b.Op("Squeeze", image, graph.Attrs{"squeeze_dims": []int{3}})
		}
		if dtype == tensor.Int8 {
			dtype = tensor.Int16 // a cast would wrap; the conversion that follows refuses
		}
		d.pixels = ops.Cast(b, image, dtype)
		if black, white := pixelRange(port); white != brightest {
			d.pixels = ops.Add(b, ops.Mul(b, d.pixels, (white-black)/brightest), black)
		}
	})
	return d, err
}

// decode takes a vector of the contents of files. It warns of those that have a flaw, and are decoded all the same.
func (d *imageDecoder) decode(ctx context.Context, contents *tensor.Tensor, warn func(error)) (*tensor.Tensor, error) {
	if contents.Len() != contents.Shape()[0] {
		return nil, &arrayfile.RowError{Err: errors.New("it has several images")}
	}
	complaints := make([]string, contents.Len())
	decodeRow := func(row int) (image *tensor.Tensor, err error) {
		complaints[row] = capi.Overhear(func() { image, err = d.decodeOne(ctx, contents.At(row).(string)) })
		return image, err
	}
	first, err := decodeRow(0)
	if err != nil {
		return nil, &arrayfile.RowError{Err: err}
	}
	rowShape := first.Shape()[1:]
	return tensor.Fill(first.DType(), append(tensor.Shape{contents.Len()}, rowShape...), func(batch []byte) error {
		errs := make([]error, contents.Len())
		place := func(row int, image *tensor.Tensor) error {
			if shape := image.Shape()[1:]; !shape.Equal(rowShape) {
				return fmt.Errorf("the image is %v, and an earlier one %v; images that differ need a batch of 1",
					shape, rowShape)
			}
			image.ReadBytes(func(pixels []byte) { copy(batch[row*len(pixels):], pixels) })
			// The next image can then be decoded into memory that is still in the cache.
			image.Discard()
			return nil
		}
		errs[0] = place(0, first)
		var group errgroup.Group
		group.SetLimit(max(runtime.GOMAXPROCS(0)/2, 1)) // the model is running too
		for row := 1; row < len(errs); row++ {
			group.Go(func() error {
				image, err := decodeRow(row)
				if err == nil {
					err = place(row, image)
				}
				errs[row] = err // the first row to fail is reported, not the quickest
				return nil
			})
		}
		_ = group.Wait()
		if row := slices.IndexFunc(errs, func(err error) bool { return err != nil }); row >= 0 {
			return &arrayfile.RowError{Row: row, Err: errs[row]}
		}
		for row, complaint := range complaints {
			if complaint != "" {
				warn(&arrayfile.RowError{Row: row, Err: errors.New(complaint)})
			}
		}
		return nil
	})
}

func (d *imageDecoder) decodeOne(ctx context.Context, content string) (*tensor.Tensor, error) {
	feeds := session.Feeds{d.content: tensor.Scalar(content)}
	results, err := d.session.Run(ctx, []*graph.Node{d.pixels}, feeds)
	if _, failed := errors.AsType[*graph.RunError](err); failed {
		if _, err := d.session.Run(ctx, []*graph.Node{d.asStored}, feeds); err == nil {
			return nil, fmt.Errorf("the model takes %s images, and TensorFlow cannot convert this one; save it as PNG",
				d.colors)
		}
		return nil, errors.New("the image is damaged or cut off, or is no PNG, JPEG, BMP or GIF")
	}
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
