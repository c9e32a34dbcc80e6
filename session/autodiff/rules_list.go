package autodiff

import (
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// The gradient of a tensor list is a list of the same length. An element that has never been set stands for zeros.

const anyShape = -1

func (rules table) addList() {
	scattered := each(func(g *step) node { return g.op("TensorListGather", g.dy, g.in[1], rowShape(g), elements(g)) })
	rules.define(table{
		"TensorListFromTensor": each(func(g *step) node {
			return g.op("TensorListStack", g.dy, rowShape(g), elements(g))
		}),
		"TensorListStack":     each(func(g *step) node { return g.op("TensorListFromTensor", g.dy, anyShape) }),
		"TensorListScatter":   scattered,
		"TensorListScatterV2": scattered,
		"TensorListGather": each(func(g *step) node {
			return g.op("TensorListFromTensor", g.op("UnsortedSegmentSum", g.dy, g.in[1], listLength(g)), anyShape)
		}),
		"TensorListResize":  each(func(g *step) node { return g.op("TensorListResize", g.dy, listLength(g)) }),
		"TensorListGetItem": each(listItemRead),
		"TensorListSetItem": listItemWritten,
		"TensorListPushBack": func(g *step) []node {
			return g.pop(g.dy, g.shape(g.in[1]), gradientType(g.in[1], g.in[1].DType())).Outputs()
		},
		"TensorListPopBack": each(func(g *step) node {
			dys := g.allDys()
			return g.push(dys[0], dys[1])
		}),
	})
}

func elements(g *step) attrs { return g.same("element_dtype") }

func rowShape(g *step) node { return g.tail(g.shape(g.x), 1) }

func listLength(g *step) node { return g.op("TensorListLength", g.x) }

func listItemRead(g *step) node {
	soFar, item := g.takeRunningTotal(), g.dy
	if soFar == nil {
		soFar = g.op("TensorListReserve", anyShape, listLength(g), elements(g))
	} else {
		item = g.op("AddN", []node{item, g.op("TensorListGetItem", soFar, g.in[1], g.shape(g.dy), elements(g))})
	}
	return g.op("TensorListSetItem", soFar, g.in[1], item)
}

func listItemWritten(g *step) []node {
	item := g.op("TensorListGetItem", g.dy, g.in[1], g.shape(g.in[2]), elements(g))
	rest := g.op("TensorListSetItem", g.dy, g.in[1], g.op("ZerosLike", item))
	if g.BoolAttr("resize_if_index_out_of_bounds") {
		rest = g.op("TensorListResize", rest, listLength(g))
	}
	return []node{rest, nil, item}
}

func (a algebra) emptyList(dtype tensor.DType) node {
	const noLimit = -1
	return a.op("EmptyTensorList", anyShape, noLimit, attrs{"element_dtype": dtype})
}

// listType says nothing of the elements, since TensorFlow's inference goes wrong on lists of lists.
var listType = graph.Type{DType: tensor.Variant, Shape: tensor.Shape{}}

func (a algebra) push(list, item node) node {
	return a.b.Add(graph.OpSpec{
		Type: "TensorListPushBack", Inputs: []node{list, item},
		Attrs: attrs{"element_dtype": item.DType()}, Outputs: []graph.Type{listType},
	}).Node()
}

// pop gives the op whose outputs are the rest of the list, and its last item.
func (a algebra) pop(list, shape node, item graph.Type) *graph.Op {
	return a.b.Add(graph.OpSpec{
		Type: "TensorListPopBack", Inputs: []node{list, shape},
		Attrs: attrs{"element_dtype": item.DType}, Outputs: []graph.Type{listType, item},
	})
}
