package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"io"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// JPEG is the content of a JPEG file, for TensorFlow to decode. Decoders differ in the
// pixels that they give, and a model should see the same ones as in Python.
type JPEG string

// readImage goes by the content, since pictures are often misnamed.
func readImage(ctx context.Context, file *input) (any, error) {
	content, err := readAll(file, file.size)
	switch {
	case err != nil:
		return nil, err
	case strings.HasPrefix(content, "\xff\xd8\xff"):
		return JPEG(content), nil
	case strings.HasPrefix(content, "\x89PNG"):
		return readPNG(ctx, content)
	}
	return nil, errors.New("it is neither a PNG nor a JPEG image")
}

// readPNG gives [height, width, channels] in the file's own channels and depth.
func readPNG(ctx context.Context, content string) (*tensor.Tensor, error) {
	config, err := png.DecodeConfig(strings.NewReader(content))
	if err != nil {
		return nil, fmt.Errorf("it is damaged (%w)", err)
	}
	const depthAt, colorTypeAt, hasColor = 24, 25, 2
	dtype := tensor.Uint8
	if content[depthAt] == 16 {
		dtype = tensor.Uint16
	}
	if err := checkExpansion(int64(len(content)), float64(config.Width)*float64(config.Height)*float64(8*dtype.Size())); err != nil {
		return nil, fmt.Errorf("it is %d by %d pixels: %w", config.Width, config.Height, err)
	}
	decoded, err := png.Decode(interruptibleReader{ctx, strings.NewReader(content)})
	if err != nil {
		return nil, fmt.Errorf("it is damaged (%w)", err)
	}
	pixels, stored, channels := samples(decoded)
	if content[colorTypeAt]&hasColor == 0 && len(channels) == 4 {
		channels = []int{0, 3} // the decoder widens grey with alpha to four channels
	}
	return tensor.Fill(dtype, tensor.Shape{config.Height, config.Width, len(channels)}, func(data []byte) error {
		if dtype == tensor.Uint8 {
			pickChannels(data, pixels, stored, channels)
		} else {
			pickChannels(view[uint16](data), view[uint16](pixels), stored, channels)
			swapBytes(data, 2)
		}
		return nil
	})
}

// samples gives a decoded PNG's samples, how many there are to a pixel, and which of them the file had.
func samples(decoded image.Image) (pixels []byte, stored int, channels []int) {
	rgb, rgba := []int{0, 1, 2}, []int{0, 1, 2, 3}
	switch m := decoded.(type) {
	case *image.Gray:
		return m.Pix, 1, rgb[:1]
	case *image.Gray16:
		return m.Pix, 1, rgb[:1]
	case *image.RGBA:
		return m.Pix, 4, rgb
	case *image.RGBA64:
		return m.Pix, 4, rgb
	case *image.NRGBA:
		return m.Pix, 4, rgba
	case *image.NRGBA64:
		return m.Pix, 4, rgba
	}
	paletted := decoded.(*image.Paletted)
	var palette [256][4]byte
	channels = rgb
	for i, entry := range paletted.Palette {
		if _, transparent := entry.(color.NRGBA); transparent {
			channels = rgba
		}
		c := color.NRGBAModel.Convert(entry).(color.NRGBA)
		palette[i] = [4]byte{c.R, c.G, c.B, c.A}
	}
	pixels = make([]byte, 4*len(paletted.Pix))
	for i, index := range paletted.Pix {
		*(*[4]byte)(pixels[4*i:]) = palette[index]
	}
	return pixels, 4, channels
}

func pickChannels[T any](target, pixels []T, stored int, channels []int) {
	if len(channels) == stored {
		copy(target, pixels)
		return
	}
	for to, from := 0, 0; to < len(target); from += stored {
		for _, channel := range channels {
			target[to] = pixels[from+channel]
			to++
		}
	}
}

func writePNG(w io.Writer, t *tensor.Tensor) (err error) {
	shape := t.Shape()
	if len(shape) == 2 {
		shape = append(slices.Clone(shape), 1)
	}
	if len(shape) != 3 || t.Len() == 0 || !slices.Contains([]int{1, 3, 4}, shape[2]) {
		return fmt.Errorf("an image is [height, width] or [height, width, 1, 3 or 4 channels], not %v", t.Shape())
	}
	if !t.DType().IsInteger() {
		return fmt.Errorf("an image holds integers, not %v; for values from 0 to 1 save cast(round(t * 255), uint8)", t.DType())
	}
	if t.DType() != tensor.Uint16 {
		if t, err = tensor.Convert(t, tensor.Uint8); err != nil {
			return err
		}
	}
	encoder := png.Encoder{CompressionLevel: png.BestSpeed}
	return encoder.Encode(w, toImage(t, image.Rect(0, 0, shape[1], shape[0]), shape[2]))
}

func toImage(t *tensor.Tensor, bounds image.Rectangle, channels int) image.Image {
	size := t.DType().Size()
	var pixels []byte
	t.ReadBytes(func(data []byte) {
		if channels != 3 {
			pixels = slices.Clone(data)
			return
		}
		pixels = slices.Repeat([]byte{0xff}, len(data)/3*4)
		for i := range len(data) / (3 * size) {
			copy(pixels[4*size*i:], data[3*size*i:][:3*size])
		}
	})
	swapBytes(pixels, size)
	stride := len(pixels) / bounds.Dy()
	var m interface {
		image.Image
		Opaque() bool
	}
	switch {
	case channels == 1 && size == 1:
		return &image.Gray{Pix: pixels, Stride: stride, Rect: bounds}
	case channels == 1:
		return &image.Gray16{Pix: pixels, Stride: stride, Rect: bounds}
	case size == 1:
		m = &image.NRGBA{Pix: pixels, Stride: stride, Rect: bounds}
	default:
		m = &image.NRGBA64{Pix: pixels, Stride: stride, Rect: bounds}
	}
	if channels == 4 && m.Opaque() {
		return keepAlpha{m}
	}
	return m
}

// keepAlpha stops the encoder from dropping a fourth channel that is full everywhere.
type keepAlpha struct{ image.Image }

func (keepAlpha) Opaque() bool { return false }
