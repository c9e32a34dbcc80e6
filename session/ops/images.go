package ops

import (
	"cmp"
	"math"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// DecodeImage reads the bytes of a PNG, JPEG, BMP or GIF file as [height, width, channels], in
// uint8 unless dtype is given. Floats run from 0 to 1, and integers over their whole range.
// With 0 channels it gives those of the file. With allFrames a GIF has its frames as a first axis.
func DecodeImage(b *graph.Builder, contents any, channels int, dtype tensor.DType, allFrames bool) *graph.Node {
	if channels != 0 && channels != 1 && channels != 3 && channels != 4 {
		refuse(b, "DecodeImage", "channels must be 1, 3 or 4, not %d", channels)
	}
	decode := func(dtype tensor.DType) *graph.Node {
		return b.Op("DecodeImage",
			contents, graph.Attrs{"channels": channels, "dtype": dtype, "expand_animations": allFrames})
	}
	dtype = cmp.Or(dtype, tensor.Uint8)
	switch {
	case dtype == tensor.Uint8 || dtype == tensor.Uint16 || dtype == tensor.Float32:
		return decode(dtype)
	case dtype.IsFloat():
		return Mul(b, Cast(b, decode(tensor.Uint16), dtype), 1.0/math.MaxUint16)
	case !dtype.IsInteger():
		refuse(b, "DecodeImage", "dtype must be a type of real numbers, not %v", dtype)
	}
	extraBits := 8*dtype.Size() - 16
	if !dtype.IsUnsigned() {
		extraBits--
	}
	if extraBits < 0 {
		return Cast(b, FloorDiv(b, decode(tensor.Uint16), 1<<-extraBits), dtype)
	}
	return Mul(b, Cast(b, decode(tensor.Uint16), dtype), 1<<extraBits)
}

// ResizeOptions are the optional arguments of [Resize].
type ResizeOptions struct {
	// Method is "bilinear", which is the default, "nearest", "bicubic", "area", "lanczos3", "lanczos5", "gaussian" or "mitchellcubic".
	Method              string
	PreserveAspectRatio bool // fit within the size, rather than fill it
	Antialias           bool
}

// Resize scales an image or a batch of them to size, a height and a width. The result is float32, but for "nearest".
func Resize(b *graph.Builder, images, size any, o ResizeOptions) *graph.Node {
	x, target := node(b, images), int32s(b, sizes(b, "Resize", "size", size))
	if rank(x) != tensor.Unknown && rank(x) != 3 && rank(x) != 4 {
		refuse(b, "Resize", "images need the axes [height, width, channels], perhaps after a batch axis, not %s",
			axesText(rank(x)))
	}
	if differ(knownSize(target, 0), 2) {
		refuse(b, "Resize", "size must be [height, width]")
	}
	x, split := mergeBatch(b, x, 3)
	current := func() *graph.Node { return Cast(b, sizesOf(b, x, 1, 3), tensor.Float32) }
	scale := func() *graph.Node { return Div(b, Cast(b, target, tensor.Float32), current()) }
	if o.PreserveAspectRatio {
		target = Cast(b, Round(b, Mul(b, ReduceMin(b, scale(), nil, false), current())), tensor.Int32)
	}
	withKernel := func(kernel string) *graph.Node {
		return b.Op("ScaleAndTranslate",
			x, target, scale(), []float32{0, 0}, graph.Attrs{"kernel_type": kernel, "antialias": o.Antialias})
	}
	centred := graph.Attrs{"half_pixel_centers": true}
	method := cmp.Or(o.Method, "bilinear")
	switch {
	case method == "bilinear" && o.Antialias:
		x = withKernel("triangle")
	case method == "bicubic" && o.Antialias:
		x = withKernel("keyscubic")
	case method == "bilinear":
		x = b.Op("ResizeBilinear", x, target, centred)
	case method == "bicubic":
		x = b.Op("ResizeBicubic", x, target, centred)
	case method == "nearest":
		x = b.Op("ResizeNearestNeighbor", x, target, centred)
	case method == "area":
		x = b.Op("ResizeArea", x, target)
	case method == "lanczos3" || method == "lanczos5" || method == "gaussian" || method == "mitchellcubic":
		x = withKernel(method)
	default:
		refuse(b, "Resize",
			"method must be bilinear, nearest, bicubic, area, lanczos3, lanczos5, gaussian or mitchellcubic, not %q",
			method)
	}
	return split(x)
}
