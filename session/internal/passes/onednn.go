package passes

import (
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/internal/opinfo"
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
		Compilation: c, users: c.users(), fusions: map[*graph.Node]fusion{},
		speculates: !c.Careful && !c.Once && c.Estimate.Heavy() && c.OnlyReads(),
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
	scale, bias *graph.Node // for each channel, or nil
	activation  string
}

func (f fusion) isSpeculative() bool { return f.scale != nil || f.activation != "" }

func (f *fuser) rule(b *graph.Builder, old, op *graph.Op) []*graph.Node {
	if !isFree(op) || op.NumOutputs() != 1 || op.Node().DType() != tensor.Float32 || op.Node().Shape().Len() <= 0 {
		return nil
	}
	next, found := fusion{op: op}, suitsOneDNN(op)
	if _, topLevel := f.Position(old); !found && topLevel {
		next, found = f.extend(b, old, op)
	}
	if !found {
		return nil
	}
	result := next.build(b)
	if !result.Shape().Equal(op.Node().Shape()) {
		result = b.Op("Reshape", result, []int(op.Node().Shape()))
	}
	f.fusions[result] = next
	return one(result)
}

func suitsOneDNN(op *graph.Op) bool {
	if kernelsFor[op.Type()].plain == "" || slices.ContainsFunc(op.Inputs(), func(n *graph.Node) bool { return n.Shape().Len() <= 0 }) {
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

// extend gives the fusion whose next step op is.
func (f *fuser) extend(b *graph.Builder, old, op *graph.Op) (fusion, bool) {
	if name, before := f.activationEndingAt(old); before != nil {
		// Every such pattern ends in an op that reads the value before it, or a multiple of that.
		inner, found := f.fusions[unscaled(op.Inputs()[0])]
		if !found && len(op.Inputs()) > 1 {
			inner, found = f.fusions[unscaled(op.Inputs()[1])]
		}
		if found && f.speculates && inner.activation == "" && inner.bias != nil && slices.Contains(activationsOf[inner.op.Type()], name) {
			inner.activation = name
			return inner, true
		}
	}
	for i, input := range op.Inputs() {
		inner, found := f.fusions[input]
		if !found || len(f.users[old.Inputs()[i]]) != 1 || inner.activation != "" || kernelsFor[inner.op.Type()].fused == "" || len(op.Inputs()) != 2 {
			continue
		}
		isConvolution, shape := work.Is(inner.op, opinfo.Convolution), input.Shape()
		channels := shape[len(shape)-1]
		if op.Type() == "Reshape" && !isConvolution && lastSize(op.Node()) == channels {
			return inner, true
		}
		other := op.Inputs()[1-i]
		if !op.Node().Shape().Equal(shape) || other.Shape().Len() != channels || lastSize(other) != channels {
			continue
		}
		vector := func() *graph.Node {
			if len(other.Shape()) == 1 {
				return other
			}
			return b.Op("Reshape", other, []int{channels})
		}
		switch isSum := op.Type() == "AddV2" || op.Type() == "Add" || op.Type() == "BiasAdd" && op.StringAttr("data_format") == "NHWC"; {
		case isSum && inner.bias == nil:
			inner.bias = vector()
			return inner, true
		case isSum && inner.scale != nil:
			inner.bias = b.Op("AddV2", inner.bias, vector())
			return inner, true
		case op.Type() == "Mul" && inner.scale == nil && isConvolution && f.speculates && f.isSteady(other):
			if inner.scale = vector(); inner.bias != nil {
				inner.bias = b.Op("Mul", inner.bias, inner.scale)
			}
			return inner, true
		}
	}
	return fusion{}, false
}

var activationsOf = map[string][]string{"Conv2D": {"Relu6", "_MklSwish"}, "DepthwiseConv2dNative": {"Relu6", "_MklSwish"}, "MatMul": {"GeluExact"}}

func lastSize(n *graph.Node) int {
	if shape := n.Shape(); len(shape) > 0 {
		return shape[len(shape)-1]
	}
	return tensor.Unknown
}

// isSteady reports whether n needs no feed, so that folding it into a filter is work that can be kept.
func (f *fuser) isSteady(n *graph.Node) bool {
	return !slices.ContainsFunc(graph.Needed(one(n), nil), func(op *graph.Op) bool { return work.Is(op, opinfo.Placeholder) })
}

func (f fusion) build(b *graph.Builder) *graph.Node {
	kernels, inputs := kernelsFor[f.op.Type()], slices.Clone(f.op.Inputs())
	if f.scale != nil {
		scale := f.scale
		if filter := inputs[1].Shape(); f.op.Type() != "Conv2D" {
			scale = b.Op("Reshape", scale, []int(filter[2:]))
		}
		inputs[1] = b.Op("Mul", inputs[1], scale)
	}
	// A matrix product's fused kernel is slower than the plain one and a sum.
	if f.bias == nil || f.op.Type() == "MatMul" && f.activation == "" {
		result := addKernel(b, f.op, kernels.plain, inputs, nil)
		if f.bias != nil {
			return b.Op("BiasAdd", result, f.bias)
		}
		return result
	}
	if f.op.Type() == "DepthwiseConv2dNative" && f.activation == "_MklSwish" { // which its kernel lacks
		f.activation = ""
		return b.Op("_MklSwish", f.build(b))
	}
	attrs := graph.Attrs{"num_args": 1, "fused_ops": slices.DeleteFunc([]string{"BiasAdd", f.activation}, func(s string) bool { return s == "" })}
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
	return b.For(op).Add(graph.OpSpec{Type: kernel, Inputs: inputs, Attrs: attrs, Outputs: []graph.Type{op.Node().Type()}}).Node()
}
