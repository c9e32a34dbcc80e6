package passes

import (
	"cmp"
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

// hasOneDNN reports whether the library has the kernels, whether or not it would choose them itself.
var hasOneDNN = sync.OnceValue(func() bool {
	kernels, _ := capi.Kernels(kernelsFor["Conv2D"].fused) // a library without them has none to list
	return len(kernels) > 0 && runtime.GOARCH == "amd64"
})

var kernelsFor = map[string]struct{ plain, fused string }{
	"Conv2D":                {"_MklNativeConv2D", "_MklNativeFusedConv2D"},
	"DepthwiseConv2dNative": {"_MklNativeDepthwiseConv2dNative", "_MklNativeFusedDepthwiseConv2dNative"},
	"MatMul":                {"_MklMatMul", "_MklNativeFusedMatMul"},
	"BatchMatMulV2":         {plain: "_MklBatchMatMulV2"},
	"Einsum":                {plain: "_MklEinsum"},
}

// useOneDNN gives products and convolutions to oneDNN's kernels, with the steps that follow them.
//
// A bias can always be taken in. A scale or an activation cannot: the kernels turn some NaNs into
// zeros, and overflow elsewhere. So those are speculation, under a check that no value came near infinity.
func useOneDNN(c *Compilation) work.Request {
	f := &fuser{
		Compilation: c, fusions: map[*graph.Node]fusion{},
		speculates: !c.Careful && !c.Once && c.Estimate.Heavy() && c.OnlyReads(),
	}
	if f.speculates || c.Traits.Is(opinfo.Convolution) { // or there is nothing to take in
		f.users = c.users()
	}
	request := c.rewrite(f.rule)
	if check := f.check(request); check != nil {
		request.Fetches, c.Speculative = append(request.Fetches, check), true
	}
	return request
}

type fuser struct {
	*Compilation
	speculates bool
	users      map[*graph.Node][]*graph.Op
	fusions    map[*graph.Node]fusion // by the nodes that give their results
}

// fusion is a product or convolution, and the steps taken into it so far.
type fusion struct {
	op          *graph.Op
	unpadded    *graph.Node // its input before a Pad that it can do itself, or nil
	scale, bias *graph.Node // for each channel, or nil
	activation  string
}

func (f fusion) isSpeculative() bool {
	return f.scale != nil || f.activation != "" || f.unpadded != nil
}

func (f fusion) input() *graph.Node { return cmp.Or(f.unpadded, f.op.Inputs()[0]) }

func (f *fuser) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	switch sizes := sizesOf(op); {
	case op.NumOutputs() == 0 || op.Node().DType() != tensor.Float32 || slices.Contains(sizes, 0):
		return nil
	case isFree(op) && !slices.Contains(sizes, tensor.Unknown):
	case work.Is(op, opinfo.Convolution) && suitsOneDNN(op):
		// One kernel must serve whatever is known of the sizes: Eigen's multiplies its padding by an infinite weight, and oneDNN's does not.
		return one(fusion{op: op}.build(b))
	default:
		return nil
	}
	if f.Careful {
		if suitsOneDNN(op) {
			return one(fusion{op: op}.build(b))
		}
		return nil
	}
	if gated := f.gateByConvolution(b, old, op); gated != nil {
		return one(gated)
	}
	next, found := fusion{op: op}, suitsOneDNN(op)
	if _, topLevel := f.Position(old); topLevel && !found {
		next, found = f.extend(b, old, op)
	} else if topLevel && f.speculates {
		next.unpadded = beforeSamePadding(op)
	}
	if !found {
		return nil
	}
	result := next.build(b)
	if !result.Shape().Equal(op.Node().Shape()) {
		result = b.Op("Reshape", result, []int(op.Node().Shape()))
	}
	f.fusions[result] = next
	return append(one(result), op.Outputs()[1:]...)
}

// gateByConvolution multiplies each channel of one image by a number as a depthwise convolution does, five
// times faster than Mul broadcasts. That loses the sign of a zero, which no sum can tell.
func (f *fuser) gateByConvolution(b *graph.Builder, old, op *graph.Op) *graph.Node {
	const leastElements = 1 << 13
	shape := op.Node().Shape()
	if op.Type() != "Mul" || len(shape) != 4 || shape[0] != 1 || shape.Len() < leastElements ||
		!f.isOnlySummed(old.Node()) ||
		!op.Inputs()[0].Shape().Equal(shape) ||
		!op.Inputs()[1].Shape().Equal(tensor.Shape{1, 1, 1, shape[3]}) {
		return nil
	}
	filter := b.Op("Reshape", op.Inputs()[1], []int{1, 1, shape[3], 1})
	convolution := b.Apply(
		"DepthwiseConv2dNative",
		op.Inputs()[0],
		filter,
		graph.Attrs{"strides": []int{1, 1, 1, 1}, "padding": "VALID"},
	)
	return fusion{op: convolution}.build(b)
}

// sizesOf lists the elements in op's first output and in its inputs.
func sizesOf(op *graph.Op) []int {
	sizes := []int{op.Node().Shape().Len()}
	for _, input := range op.Inputs() {
		sizes = append(sizes, input.Shape().Len())
	}
	return sizes
}

func suitsOneDNN(op *graph.Op) bool {
	if kernelsFor[op.Type()].plain == "" {
		return false
	}
	if !work.Is(op, opinfo.Convolution) {
		return true
	}
	// Its kernels take some settings that TensorFlow's refuse, and ignore them.
	acrossImage := func(name string) bool { n := op.IntsAttr(name); return len(n) == 4 && n[0] == 1 && n[3] == 1 }
	isDilated := slices.Max(op.IntsAttr("dilations")) > 1
	return op.StringAttr("data_format") == "NHWC" && acrossImage("strides") && acrossImage("dilations") &&
		(op.Type() == "Conv2D" || op.StringAttr("padding") != "EXPLICIT" && !isDilated)
}

func (f fusion) build(b *graph.Builder) *graph.Node {
	kernels, inputs, attrs := kernelsFor[f.op.Type()], slices.Clone(f.op.Inputs()), graph.Attrs{}
	if inputs[0] = f.input(); f.unpadded != nil {
		attrs["padding"] = "SAME"
	}
	if f.scale != nil {
		scale := f.scale
		if filter := inputs[1].Shape(); f.op.Type() != "Conv2D" {
			scale = b.Op("Reshape", scale, []int(filter[2:]))
		}
		inputs[1] = b.Op("Mul", inputs[1], scale)
	}
	// A matrix product's fused kernel is slower than the plain one and a sum.
	if f.bias == nil || f.op.Type() == "MatMul" && f.activation == "" {
		result := addKernel(b, f.op, kernels.plain, inputs, attrs)
		if f.bias != nil {
			return b.Op("BiasAdd", result, f.bias)
		}
		return result
	}
	if f.op.Type() == "DepthwiseConv2dNative" && f.activation == "_MklSwish" { // which its kernel lacks
		f.activation = ""
		return b.Op("_MklSwish", f.build(b))
	}
	attrs["num_args"], attrs["fused_ops"] = 1, strings.Fields("BiasAdd "+f.activation)
	if f.op.Type() == "Conv2D" {
		attrs["TArgs"] = []tensor.DType{tensor.Float32}
	}
	return addKernel(b, f.op, kernels.fused, append(inputs, f.bias), attrs)
}

// addKernel adds one of oneDNN's ops in the place of op, with those of its attributes that it knows.
func addKernel(b *graph.Builder, op *graph.Op, kernel string, inputs []*graph.Node, extra graph.Attrs) *graph.Node {
	def, err := b.Graph().OpDef(kernel)
	b.Check(err)
	attrs := graph.Attrs{"_kernel": "MklNameChangeOp"}
	for _, attr := range def.GetAttr() {
		attrs[attr.GetName()] = op.Attr(attr.GetName())
	}
	maps.Copy(attrs, extra)
	return b.For(
		op,
	).Add(
		graph.OpSpec{Type: kernel, Inputs: inputs, Attrs: attrs, Outputs: []graph.Type{op.Node().Type()}},
	).Node()
}
