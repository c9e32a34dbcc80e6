package passes

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/jit"
	"github.com/tfrepl/tfrepl/tensor"
)

// windowOf gives nil for any op but a float32 convolution over the height and width of images.
// TensorFlow's own kernels refuse other strides, and are left to say so.
func windowOf(op *graph.Op) *jit.Window {
	isDepthwise := op.Type() == "DepthwiseConv2dNative"
	if !isDepthwise && op.Type() != "Conv2D" || op.Node().DType() != tensor.Float32 ||
		op.StringAttr("data_format") != "NHWC" || !isSpatial(op, "strides") || !isSpatial(op, "dilations") {
		return nil
	}
	strides, dilations := op.IntsAttr("strides"), op.IntsAttr("dilations")
	w := &jit.Window{
		Strides:   [2]int(strides[1:]),
		Dilations: [2]int(dilations[1:]),
		Same:      op.StringAttr("padding") == "SAME",
		Depthwise: isDepthwise,
	}
	if op.StringAttr("padding") == "EXPLICIT" && !setPadding(w, op.IntsAttr("explicit_paddings")) {
		return nil
	}
	if len(strides) != 4 || len(dilations) != 4 || !w.Suits() ||
		isDepthwise && (strides[1] != strides[2] || slices.Max(dilations) > 1) {
		return nil
	}
	return w
}

// setPadding takes the sizes before and after each of four axes, unless they pad the batch or the channels.
func setPadding(w *jit.Window, sizes []int) bool {
	if len(sizes) != 8 || [4]int{sizes[0], sizes[1], sizes[6], sizes[7]} != [4]int{} {
		return false
	}
	w.Before, w.After = [2]int{sizes[2], sizes[4]}, [2]int{sizes[3], sizes[5]}
	return true
}

// takePadding lets a window that has no padding do that of a Pad before it. It gives the image to convolve.
func takePadding(w *jit.Window, image *graph.Node) *graph.Node {
	pad := image.Op()
	if pad.Type() != "Pad" || !isFree(pad) || pad.Inputs()[1].Constant() == nil || !image.Shape().Known() ||
		w.Same || w.Before != [2]int{} || w.After != [2]int{} {
		return image
	}
	paddings := pad.Inputs()[1].Constant()
	sizes := make([]int, paddings.Len())
	for i := range sizes {
		sizes[i] = int(paddings.Int(i))
	}
	padded := *w
	if !setPadding(&padded, sizes) || !padded.Suits() {
		return image
	}
	*w = padded
	return pad.Inputs()[0]
}

// equation is a product's, with its inputs in the order that suits a kernel.
type equation struct {
	jit.Equation
	isSwapped bool
}

// equationOf takes an op whose shapes are known. It gives nil for any but a product that a kernel computes well.
func equationOf(op *graph.Op) *equation {
	var e jit.Equation
	switch op.Type() {
	case "MatMul":
		e = matrixEquation(op, "transpose_a", "transpose_b")
	case "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3":
		e = matrixEquation(op, "adj_x", "adj_y")
	case "Einsum":
		inputs, result, _ := strings.Cut(op.StringAttr("equation"), "->")
		e.Left, e.Right, _ = strings.Cut(inputs, ",")
		e.Result = result
	}
	if e.Suits() && beatsOneDNN(&e, op.Node().Shape(), op.Inputs()[1].Shape()) {
		return &equation{e, false}
	}
	e.Left, e.Right = e.Right, e.Left
	if e.Suits() && beatsOneDNN(&e, op.Node().Shape(), op.Inputs()[0].Shape()) {
		return &equation{e, true}
	}
	return nil
}

func matrixEquation(op *graph.Op, transposesLeft, transposesRight string) jit.Equation {
	const batchAxes = "abcdefgh"
	letters := func(n *graph.Node, matrix string, isTransposed bool) string {
		if isTransposed {
			matrix = matrix[1:] + matrix[:1]
		}
		return batchAxes[len(batchAxes)+2-len(n.Shape()):] + matrix
	}
	return jit.Equation{
		Left:   letters(op.Inputs()[0], "mk", op.BoolAttr(transposesLeft)),
		Right:  letters(op.Inputs()[1], "kn", op.BoolAttr(transposesRight)),
		Result: letters(op.Node(), "mn", false),
	}
}

// beatsOneDNN leaves out the products that oneDNN has better ways for: it cuts large ones into parts that
// fit in the cache, and goes along the terms where there are few columns, or few rows for a transposed matrix.
func beatsOneDNN(e *jit.Equation, result, right tensor.Shape) bool {
	const maxTerms, maxWeights, minColumns, minTransposingRows = 4 << 10, 4 << 20, 4, 64
	size := func(shape tensor.Shape, letters, without string) int {
		size := 1
		for i, letter := range letters {
			if !strings.ContainsRune(without, letter) {
				size *= shape[i]
			}
		}
		return size
	}
	terms, columns, rows := size(
		right,
		e.Right,
		e.Result,
	), size(
		right,
		e.Right,
		e.Left,
	), size(
		result,
		e.Result,
		e.Right,
	)
	isTransposed := e.Right[len(e.Right)-1] != e.Result[len(e.Result)-1]
	return terms <= maxTerms && terms*columns <= maxWeights && columns >= minColumns &&
		(!isTransposed || rows >= minTransposingRows)
}
