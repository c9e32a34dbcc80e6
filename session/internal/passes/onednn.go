package passes

import (
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

var oneDNNOps = map[string]string{
	"Conv2D":                "_MklNativeConv2D",
	"Conv3D":                "_MklNativeConv3D", // only for [asVolume]
	"DepthwiseConv2dNative": "_MklNativeDepthwiseConv2dNative",
	"MatMul":                "_MklMatMul",
	"BatchMatMulV2":         "_MklBatchMatMulV2",
	"Einsum":                "_MklEinsum",
}

const maxOneDNNRank = 5

// hasOneDNN reports whether the library has the kernels, whether or not it would choose them itself.
var hasOneDNN = sync.OnceValue(func() bool {
	kernels, _ := capi.Kernels(oneDNNOps["Conv2D"]) // a library without them has none to list
	return len(kernels) > 0 && runtime.GOARCH == "amd64"
})

// useOneDNN gives each float32 product, convolution and max pool to oneDNN's kernel for that op alone. That
// is faster, and gives one answer whether or not TensorFlow would choose those kernels itself.
func useOneDNN(c *Compilation) work.Request {
	return c.rewrite(func(b *graph.Builder, _, op *graph.Op) []*graph.Node {
		switch {
		case suitsOneDNN(op) && needsAnotherShape(op):
			volume := asVolume(b, op)
			y := addOneDNN(b, oneDNNOps[conv3D], volume, volume.Inputs(), nil)
			return one(b.Op("Squeeze", y, graph.Attrs{"squeeze_dims": []int{1}}))
		case suitsOneDNN(op):
			return one(addOneDNN(b, oneDNNOps[op.Type()], op, op.Inputs(), nil))
		case poolSuitsOneDNN(op):
			return one(maxPoolByOneDNN(b, op))
		}
		return nil
	})
}

// oneDNNMaxPools has the ops whose two kernels differ at a NaN or a tie, and oneDNN's forward op for each.
var oneDNNMaxPools = map[string]string{
	"MaxPoolGrad":   "_MklNativeMaxPool",
	"MaxPool3D":     "_MklNativeMaxPool3D",
	"MaxPool3DGrad": "_MklNativeMaxPool3D",
}

func poolSuitsOneDNN(op *graph.Op) bool {
	if oneDNNMaxPools[op.Type()] == "" || op.Node().DType() != tensor.Float32 || slices.Contains(sizesOf(op), 0) {
		return false
	}
	isChannelsLast := strings.HasSuffix(op.StringAttr("data_format"), "C")
	return isChannelsLast && op.StringAttr("padding") != "EXPLICIT" && isSpatial(op, "ksize") &&
		isSpatial(op, "strides")
}

// maxPoolByOneDNN pools again for a gradient, whose kernel takes the places of the maxima from the forward one.
func maxPoolByOneDNN(b *graph.Builder, op *graph.Op) *graph.Node {
	opType, image := oneDNNMaxPools[op.Type()], op.Inputs()[0]
	if len(op.Inputs()) == 1 {
		return addOneDNN(b, opType, op, one(image), nil)
	}
	attrs := graph.Attrs{"workspace_enabled": true}
	places := addOneDNN(b, opType, op, one(image), attrs).Op().Output(1)
	return addOneDNN(b, opType+"Grad", op, append(slices.Clone(op.Inputs()), places), attrs)
}

// addOneDNN adds one of oneDNN's ops in the place of op, with those of op's attributes that it knows.
func addOneDNN(b *graph.Builder, opType string, op *graph.Op, inputs []*graph.Node, extra graph.Attrs) *graph.Node {
	def, err := b.Graph().OpDef(opType)
	b.Check(err)
	attrs := graph.Attrs{"_kernel": "MklNameChangeOp"}
	for _, attr := range def.GetAttr() {
		attrs[attr.GetName()] = op.Attr(attr.GetName())
	}
	maps.Copy(attrs, extra)
	outputs := []graph.Type{op.Node().Type()}
	if len(def.GetOutputArg()) > 1 { // a pool and its workspace
		outputs = []graph.Type{{DType: tensor.Float32}, {DType: tensor.Uint8}}
	}
	return b.Add(graph.OpSpec{Type: opType, Inputs: inputs, Attrs: attrs, Outputs: outputs}).Node()
}

func suitsOneDNN(op *graph.Op) bool {
	if oneDNNOps[op.Type()] == "" || op.Node().DType() != tensor.Float32 {
		return false
	}
	sizes := sizesOf(op)
	if slices.Contains(sizes, 0) {
		return false
	}
	if !work.Is(op, opinfo.Convolution) {
		return isFree(op) && !slices.Contains(sizes, tensor.Unknown)
	}
	// One kernel must serve whatever is known of the sizes: Eigen's multiplies its padding by an
	// infinite weight, and oneDNN's does not.
	if op.Type() != "Conv2D" && (op.StringAttr("padding") == "EXPLICIT" || isDilated(op)) {
		return false
	}
	return slidesOverImage(op)
}

// sizesOf lists the elements in op's first output and in its inputs.
func sizesOf(op *graph.Op) []int {
	sizes := []int{op.Node().Shape().Len()}
	for _, input := range op.Inputs() {
		sizes = append(sizes, input.Shape().Len())
	}
	return sizes
}

// slidesOverImage reports whether a convolution is NHWC, and has no stride or dilation over the batch or
// the channels. TensorFlow's own kernels refuse those, and must be left to say so.
func slidesOverImage(op *graph.Op) bool {
	return op.StringAttr("data_format") == "NHWC" && isSpatial(op, "strides") && isSpatial(op, "dilations")
}

// isSpatial reports whether an attribute has 1 for the batch and for the channels, which come last.
func isSpatial(op *graph.Op, attr string) bool {
	sizes := op.IntsAttr(attr)
	return len(sizes) >= 4 && sizes[0] == 1 && sizes[len(sizes)-1] == 1
}

func isDilated(op *graph.Op) bool { return slices.Max(op.IntsAttr("dilations")) > 1 }
