package passes

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// RowsAreIndependent reports whether each row of whole's fetches follows from that row of its feeds alone,
// so that tile can give them a few at a time. The two are one request, shaped for different numbers of rows.
//
// Side by side, they show which axis of each tensor holds the rows: the one whose size differs. What is
// left to prove is that no op moves values along that axis, or takes the number of rows for a value.
func RowsAreIndependent(whole, tile *work.Run, rows, tileRows int) bool {
	p := &proof{rows: rows, tileRows: tileRows, places: map[*graph.Node]place{}}
	for i, feed := range whole.Feeds {
		p.places[feed] = p.placeOf(feed, tile.Feeds[i])
	}
	if len(whole.Targets) > 0 || !whole.OnlyReads() ||
		!p.holds(whole.Subgraph, tile.Subgraph, whole.Fetches, tile.Fetches) {
		return false
	}
	return !slices.ContainsFunc(whole.Fetches, func(n *graph.Node) bool {
		return n.DType().Size() == 0 || p.places[n] != place{kind: byRow, size: rows}
	})
}

// place says how a value depends on the rows.
type place struct {
	kind       kind
	axis, size int // for byRow; the size is a multiple of the rows, which vary slowest within it
}

type kind int

const (
	same     kind = iota // for all rows
	byRow                // along one axis, or one of its items' for a list
	counting             // a constant that has the number of rows in it
	mixed
)

type proof struct {
	rows, tileRows int
	places         map[*graph.Node]place
}

func shapeWithin(n *graph.Node) tensor.Shape {
	if item, isList := n.Type().Contents(); isList && n.DType() == tensor.Variant {
		return item.Shape
	}
	if n.DType() == tensor.Variant {
		return nil
	}
	return n.Shape()
}

func (p *proof) placeOf(whole, tile *graph.Node) (found place) {
	a, b := shapeWithin(whole), shapeWithin(tile)
	if !a.Known() || !b.Known() || len(a) != len(b) {
		return place{kind: mixed}
	}
	for axis := range a {
		if a[axis] == b[axis] {
			continue
		}
		if found.kind != same || a[axis]*p.tileRows != b[axis]*p.rows || a[axis]%p.rows != 0 {
			return place{kind: mixed}
		}
		found = place{byRow, axis, a[axis]}
	}
	return found
}

// holds walks both graphs at once from their roots.
func (p *proof) holds(whole, tile *graph.Subgraph, roots, tileRoots []*graph.Node) bool {
	twins := map[*graph.Op]*graph.Op{}
	pair := func(nodes, others []*graph.Node) bool {
		return slices.EqualFunc(nodes, others, func(a, b *graph.Node) bool {
			if a.Constant() != nil || whole.IsCut(a) { // which two graphs may share in different ways
				return (a.Constant() != nil) == (b.Constant() != nil)
			}
			twins[a.Op()] = cmp.Or(twins[a.Op()], b.Op())
			return twins[a.Op()] == b.Op() && a.Index() == b.Index() && !tile.IsCut(b) && a.Op().Type() == b.Op().Type()
		})
	}
	if !pair(roots, tileRoots) {
		return false
	}
	for _, op := range slices.Backward(whole.Ops) {
		twin := twins[op]
		if twin == nil && op.Node().Constant() != nil {
			continue
		}
		if twin == nil || !isFree(op) || !pair(op.Inputs(), twin.Inputs()) {
			return false
		}
	}
	for _, op := range whole.Ops {
		if twin := twins[op]; twin != nil && !p.holdsFor(op, twin) {
			return false
		}
	}
	return true
}

func (p *proof) placesOf(nodes, twins []*graph.Node) []place {
	places := make([]place, len(nodes))
	for i, n := range nodes {
		if a, b := n.Constant(), twins[i].Constant(); a == nil {
			places[i] = p.places[n]
		} else if a != b && (a.Len() > maxFoldedElements || a.String() != b.String()) {
			places[i].kind = counting
		}
	}
	return places
}

func (p *proof) holdsFor(op, twin *graph.Op) bool {
	inputs := p.placesOf(op.Inputs(), twin.Inputs())
	if work.Is(op, opinfo.Loops) {
		return p.holdsInLoop(op, twin, inputs)
	}
	for i, input := range inputs {
		at, takesShape := shapeInputs[op.Type()]
		if input.kind == mixed ||
			input.kind == counting && (!takesShape || at != i) {
			return false
		}
	}
	isListOfRows := op.Type() == "TensorListReserve" && p.placeOf(op.Node(), twin.Node()).kind == byRow
	if !isListOfRows && !slices.ContainsFunc(inputs, func(input place) bool { return input.kind != same }) {
		return len(op.Funcs()) == 0
	}
	for i, output := range op.Outputs() {
		out := p.placeOf(output, twin.Output(i))
		p.places[output] = out
		if i > 0 && isBatchNormAtRest(op) {
			p.places[output] = place{kind: mixed} // which is harmless while nothing reads it
			continue
		}
		if out.kind != byRow {
			return false
		}
		for j, in := range inputs {
			if in.kind == byRow && !keepsRows(op, j, in, out) {
				return false
			}
		}
	}
	return true
}

// shapeInputs gives the input that an op reads only as a shape.
var shapeInputs = map[string]int{
	"Reshape":              1,
	"BroadcastTo":          1,
	"Fill":                 0,
	"TensorListReserve":    0,
	"TensorListFromTensor": 1,
	"TensorListGetItem":    2,
	"TensorListStack":      1,
}

// keepsRows reports whether the rows of input i become those of the output, each by itself.
func keepsRows(op *graph.Op, i int, in, out place) bool {
	from, to := shapeWithin(op.Inputs()[i]), shapeWithin(op.Node())
	if op.Type() == "Reshape" {
		return from[:in.axis].Len() == to[:out.axis].Len()
	}
	if in.size != out.size {
		return false
	}
	switch op.Type() {
	case "Softmax", "LogSoftmax":
		return in.axis != len(from)-1
	case "StridedSlice":
		strides := op.Inputs()[3].Constant()
		return i == 0 && strides != nil &&
			(in.axis == 0 && out.axis == 0 && strides.Int(0) > 0 && op.IntAttr("ellipsis_mask")&1 == 0 || isPositive(strides))
	case "Einsum":
		operands, result, _ := strings.Cut(op.StringAttr("equation"), "->")
		return !strings.Contains(operands, ".") && strings.Split(operands, ",")[i][in.axis] == result[out.axis]
	case "GatherV2", "ResourceGather":
		return i == 1 && op.IntAttr("batch_dims") == 0
	case "TensorListSetItem":
		return i != 1
	case "MatMul", "BatchMatMulV2", "AddN", "BiasAdd", "ClipByValue", "OneHot",
		"ConcatV2", "Pack", "Split", "SplitV", "Unpack", "Slice", "Pad", "PadV2",
		"Transpose", "Squeeze", "ExpandDims", "BroadcastTo", "Tile",
		"Sum", "Mean", "Prod", "Max", "Min", "All", "Any", "ArgMax", "ArgMin",
		"TensorListFromTensor", "TensorListGetItem", "TensorListStack":
		// Any use of the rows' axis but to pass it on would have changed its size.
		return i == 0 || !op.Inputs()[i].DType().IsInteger() ||
			op.Inputs()[i].DType() == op.Node().DType() && work.Is(op, opinfo.Product)
	}
	if work.Is(op, opinfo.HasLayout) && !op.BoolAttr("is_training") {
		window := op.IntsAttr("ksize")
		return i == 0 && in.axis == 0 && out.axis == 0 && len(opinfo.Images(op.Type()).Inputs) == 1 &&
			(window == nil || window[0] == 1)
	}
	return work.Is(op, opinfo.Elementwise|opinfo.PassesOn)
}

func isPositive(t *tensor.Tensor) bool {
	for i := range t.Len() {
		if t.Int(i) <= 0 {
			return false
		}
	}
	return true
}

// holdsInLoop needs every row to take the same turns, and each value to keep its place from turn to turn.
func (p *proof) holdsInLoop(loop, twin *graph.Op, inputs []place) bool {
	if _, isWhile := loop.Arguments(); !isWhile {
		return false
	}
	results := func(name string) []place {
		f, other := loop.FuncAttr(name), twin.FuncAttr(name)
		for i, param := range f.Arguments() {
			p.places[param] = inputs[i]
		}
		if !p.holds(f.Body(), other.Body(), f.Results, other.Results) {
			return []place{{kind: mixed}}
		}
		return p.placesOf(f.Results, other.Results)
	}
	for i, output := range loop.Outputs() {
		p.places[output] = inputs[i]
	}
	return slices.Equal(results("cond"), []place{{kind: same}}) && slices.Equal(results("body"), inputs) &&
		!slices.ContainsFunc(inputs, func(input place) bool { return input.kind == mixed })
}
