package passes

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// fusion is a product or convolution and the ops that it has taken in, as nodes of the graph before the pass.
type fusion struct {
	head          *graph.Op // the product or convolution
	input, filter *graph.Node
	padsItself    bool // in the place of a Pad
	steps         []step
	activation    string   // oneDNN's name for it
	rules         []string // that made it, for tests
}

// step is an op that shifts or scales each channel.
type step struct {
	kind     stepKind
	op       *graph.Op
	operands []*graph.Node
}

type stepKind int

const (
	shiftStep stepKind = iota
	scaleStep
	batchNormStep
)

func (u *fusion) isWorthwhile() bool {
	if u.head.Type() == matMul {
		return u.activation != "" // the fused kernel is slower than the plain one and a sum
	}
	return len(u.steps) > 0 || u.padsItself
}

func (u *fusion) add(s step) { u.steps = append(slices.Clip(u.steps), s) }

func (u *fusion) shifts() bool {
	return slices.ContainsFunc(u.steps, func(s step) bool { return s.kind != scaleStep })
}

func (u *fusion) scales() bool {
	return slices.ContainsFunc(u.steps, func(s step) bool { return s.kind != shiftStep })
}

func (u *fusion) endsInShift() bool {
	return len(u.steps) > 0 && u.steps[len(u.steps)-1].kind != scaleStep
}

// kernel is a fusion as nodes of the graph after the pass. It computes
//
//	activation((input ∗ filter + before) * scale + after)
//
// of which any part but the first two may be missing.
type kernel struct {
	op         *graph.Op // the product or convolution by itself, on those nodes
	before     []*graph.Node
	scale      *graph.Node
	after      []*graph.Node
	activation string
	speculates bool
}

func (u *fusion) assemble(b *graph.Builder, became map[*graph.Node]*graph.Node) *kernel {
	k := &kernel{activation: u.activation, speculates: u.padsItself || u.scales() || u.activation != ""}
	spec := u.head.Spec()
	if u.padsItself {
		spec.Attrs["padding"] = "SAME"
	}
	spec.Inputs, spec.Outputs = []*graph.Node{became[u.input], became[u.filter]}, []graph.Type{u.head.Node().Type()}
	k.op = b.Add(spec)
	if needsAnotherShape(k.op) {
		k.op = k.inAnotherShape(b)
	}

	for _, s := range u.steps {
		vector := func(i int) *graph.Node {
			n := became[s.operands[i]]
			if len(n.Shape()) == 1 {
				return n
			}
			return b.Op("Reshape", n, []int{lastSize(n)})
		}
		switch s.kind {
		case shiftStep:
			k.shift(vector(0))
		case scaleStep:
			k.scale = vector(0)
		case batchNormStep:
			gain, offset, mean, variance := vector(0), vector(1), vector(2), vector(3)
			k.shift(b.Op("Neg", mean))
			k.scale = b.Op("Mul", b.Op("Rsqrt", b.Op("AddV2", variance, s.op.FloatAttr("epsilon"))), gain)
			k.shift(offset)
		}
	}
	return k
}

// inAnotherShape prefers strips where the 3-D kernel lacks the activation, or is slow at strides.
func (k *kernel) inAnotherShape(b *graph.Builder) *graph.Op {
	if slices.Contains(missingActivations[conv3D], k.activation) || slices.Max(k.op.IntsAttr("strides")) > 1 {
		if strips := asStrips(b, k.op); strips != nil {
			return strips
		}
	}
	return asVolume(b, k.op)
}

func (k *kernel) shift(by *graph.Node) {
	if k.scale == nil {
		k.before = append(k.before, by)
	} else {
		k.after = append(k.after, by)
	}
}

var fusedOps = map[string]string{
	conv2D:    "_MklNativeFusedConv2D",
	conv3D:    "_MklNativeFusedConv3D",
	depthwise: "_MklNativeFusedDepthwiseConv2dNative",
	matMul:    "_MklNativeFusedMatMul",
}

// missingActivations are those that a fused kernel lacks. They follow it as ops of their own.
var missingActivations = map[string][]string{conv3D: {swish, hardSwish}, depthwise: {swish}}

// build moves the scale into the filter, and makes one bias of the shifts.
func (k *kernel) build(b *graph.Builder) *graph.Node {
	sum := func(terms []*graph.Node) *graph.Node {
		total := terms[0]
		for _, term := range terms[1:] {
			total = b.Op("AddV2", total, term)
		}
		return total
	}
	opType, input, filter, shifts := k.op.Type(), k.op.Inputs()[0], k.op.Inputs()[1], k.before
	if k.scale != nil {
		scale := k.scale
		if opType == depthwise {
			scale = b.Op("Reshape", scale, []int(filter.Shape()[2:]))
		}
		filter, shifts = b.Op("Mul", filter, scale), k.after
		if k.before != nil {
			shifts = append(one(b.Op("Mul", sum(k.before), k.scale)), k.after...)
		}
	}
	if shifts == nil {
		return addOneDNN(b, oneDNNOps[opType], k.op, []*graph.Node{input, filter}, nil)
	}
	inputs := []*graph.Node{input, filter, sum(shifts)}
	attrs := graph.Attrs{"num_args": 1, "fused_ops": strings.Fields("BiasAdd " + k.activation)}
	if opType == conv2D {
		attrs["TArgs"] = []tensor.DType{tensor.Float32}
	}
	if !slices.Contains(missingActivations[opType], k.activation) {
		return addOneDNN(b, fusedOps[opType], k.op, inputs, attrs)
	}
	attrs["fused_ops"] = []string{"BiasAdd"}
	y := addOneDNN(b, fusedOps[opType], k.op, inputs, attrs)
	if k.activation == swish {
		return b.Op(swish, y)
	}
	return b.Op("Mul", y, b.Op("Mul", b.Op("Relu6", b.Op("AddV2", y, 3.0)), 1.0/6))
}
