package lite

import (
	"math"

	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// suppress translates a non-max suppression, whose outputs TFLite always pads with zeros.
func suppress(o *op) []*graph.Node {
	return o.apply("NonMaxSuppressionV4", graph.Attrs{"pad_to_max_output_size": true}).Outputs()
}

// suppressSoftly lowers the scores of the boxes that overlap a chosen one. TFLite also drops those that reach the
// threshold of overlap, which TensorFlow's op does not.
func suppressSoftly(o *op) []*graph.Node {
	boxes, most, maxOverlap, minScore, sigma := o.in(0), o.scalar(2), o.scalar(3), o.scalar(4), o.scalar(5)
	firstCorners, secondCorners := o.twoColumns(boxes, 0), o.twoColumns(boxes, 2)
	lows, highs := o.Op("Minimum", firstCorners, secondCorners), o.Op("Maximum", firstCorners, secondCorners)
	area := func(lows, highs *graph.Node) *graph.Node {
		return o.Op("Prod", o.Op("Relu", o.Op("Sub", highs, lows)), 1)
	}
	areas, decay := area(lows, highs), o.Op("DivNoNan", -0.5, sigma)
	positions := o.Op("Range", 0, o.Op("Size", areas), 1)
	dropped := float32(math.Inf(-1))

	// The state is the scores that are left, and the last box to be chosen with its score.
	start := []*graph.Node{o.in(1), o.Const(0, tensor.Int32), o.Const(0, tensor.Float32)}
	turns := []*graph.Node{o.Op("Range", 0, most, 1)}
	states := flow.Scan(o.Builder, turns, start, false, func(state, _ []*graph.Node) []*graph.Node {
		scores := state[0]
		best := o.Op("ArgMax", scores, 0, graph.Attrs{"output_type": tensor.Int32})
		ofBest := func(x *graph.Node) *graph.Node { return o.Op("GatherV2", x, best, 0) }
		shared := area(o.Op("Maximum", lows, ofBest(lows)), o.Op("Minimum", highs, ofBest(highs)))
		overlap := o.Op("DivNoNan", shared, o.Op("Sub", o.Op("AddV2", areas, ofBest(areas)), shared))
		lowered := o.Op("Mul", scores, o.Op("Exp", o.Op("Mul", decay, o.Op("Square", overlap))))
		stays := o.Op("LogicalAnd", o.Op("Less", overlap, maxOverlap), o.Op("NotEqual", positions, best))
		stays = o.Op("LogicalAnd", stays, o.Op("Greater", scores, minScore))
		return []*graph.Node{o.Op("SelectV2", stays, lowered, dropped), best, ofBest(scores)}
	})
	isValid := o.Op("Greater", states[2], minScore)
	return []*graph.Node{
		o.Op("SelectV2", isValid, states[1], 0),
		o.Op("SelectV2", isValid, states[2], 0),
		o.Op("Sum", o.cast(isValid, tensor.Int32), 0),
	}
}

func (o *op) twoColumns(x *graph.Node, start int) *graph.Node {
	return o.Op("Slice", x, []int{0, start}, []int{-1, 2})
}

// detector is the op that ends an SSD model.
type detector struct {
	*op
	options tflite.Options
	boxes   *graph.Node // [anchors, 4]
	scores  *graph.Node // [anchors, classes]
}

// detections have a row each. Those past count are to be ignored.
type detections struct {
	anchors, classes, scores *graph.Node
	isValid, count           *graph.Node
}

// detectObjects decodes boxes against their anchors, and gives the boxes, classes, scores and number of the best.
func detectObjects(o *op) []*graph.Node {
	options, err := o.CustomOptions()
	o.Check(err)
	d := detector{op: o, options: options}
	classes, most := options.Int("num_classes"), options.Int("max_detections")
	perBox := options.Int("max_classes_per_detection")
	const maxRows = 1 << 20
	if classes <= 0 || most <= 0 || perBox <= 0 || most > maxRows/perBox {
		o.Failf("its numbers of classes and detections are impossible")
	}
	d.boxes = d.decodeBoxes()
	// Any column before the classes is the background's.
	columns := o.Op("Squeeze", o.real(1), graph.Attrs{"squeeze_dims": []int{0}})
	d.scores = ops.Index(o.Builder, columns, ops.Slice{}, ops.Slice{Start: -classes})
	var found detections
	if options.Bool("use_regular_nms") {
		found = d.byClass(most)
	} else {
		found = d.byBestClass(most, min(perBox, classes), perBox)
	}
	// fit zeroes the rows that are not valid, and pads them to the output's size.
	fit := func(rows, isValid *graph.Node, shape ...int) *graph.Node {
		flat := o.Op("Reshape", o.Op("SelectV2", isValid, o.cast(rows, tensor.Float32), 0), []int{-1})
		missing := o.Op("Sub", tensor.Shape(shape).Len(), o.Op("Size", flat))
		return o.Op("Reshape", o.Op("Pad", flat, []any{[]any{0, missing}}), shape)
	}
	rows := most * perBox
	return []*graph.Node{
		fit(o.Op("GatherV2", d.boxes, found.anchors, 0), o.Op("ExpandDims", found.isValid, -1), 1, rows, 4),
		fit(found.classes, found.isValid, 1, rows),
		fit(found.scores, found.isValid, 1, rows),
		o.Op("Reshape", o.cast(found.count, tensor.Float32), []int{1}),
	}
}

// decodeBoxes turns each anchor's offset and logarithmic size into corners.
func (d detector) decodeBoxes() *graph.Node {
	scales := func(y, x string) []float32 { return []float32{d.options.Float(y), d.options.Float(x)} }
	codes, anchors := d.Op("Squeeze", d.real(0), graph.Attrs{"squeeze_dims": []int{0}}), d.real(2)
	offset := d.Op("RealDiv", d.twoColumns(codes, 0), scales("y_scale", "x_scale"))
	growth := d.Op("Exp", d.Op("RealDiv", d.twoColumns(codes, 2), scales("h_scale", "w_scale")))
	centre := d.Op("AddV2", d.Op("Mul", offset, d.twoColumns(anchors, 2)), d.twoColumns(anchors, 0))
	half := d.Op("Mul", d.Op("Mul", growth, d.twoColumns(anchors, 2)), 0.5)
	return d.Op("ConcatV2", []*graph.Node{d.Op("Sub", centre, half), d.Op("AddV2", centre, half)}, 1)
}

// choose gives this many anchors, best first, and which of them survive.
func (d detector) choose(scores *graph.Node, most int) (anchors, isValid, count *graph.Node) {
	// TFLite keeps a score that equals the threshold, and TensorFlow does not.
	threshold := d.options.Float("nms_score_threshold")
	threshold = math.Nextafter32(threshold-smallestNormal, float32(math.Inf(-1)))
	chosen := d.Apply("NonMaxSuppressionV4", d.boxes, scores, most, d.options.Float("nms_iou_threshold"), threshold,
		graph.Attrs{"pad_to_max_output_size": true})
	return chosen.Output(0), d.Op("Less", d.Op("Range", 0, most, 1), chosen.Output(1)), chosen.Output(1)
}

// smallestNormal matters because TensorFlow takes any smaller float32 for zero.
const smallestNormal = 0x1p-126

// byBestClass suppresses boxes by their best score. Each that is left has perBox rows, the first of which have its best classes.
func (d detector) byBestClass(most, best, perBox int) detections {
	anchors, isValid, count := d.choose(d.Op("Max", d.scores, 1), most)
	top := d.Apply("TopKV2", d.Op("GatherV2", d.scores, anchors, 0), best)
	widen := func(x *graph.Node) *graph.Node { return d.Op("Pad", x, [][]int{{0, 0}, {0, perBox - best}}) }
	repeat := func(x *graph.Node) *graph.Node { return widen(d.Op("Tile", d.Op("ExpandDims", x, 1), []int{1, best})) }
	return detections{
		anchors: repeat(anchors),
		classes: widen(top.Output(1)),
		scores:  widen(top.Output(0)),
		isValid: repeat(isValid),
		count:   count,
	}
}

// byClass suppresses boxes within each class, and keeps the best of all classes.
func (d detector) byClass(most int) detections {
	perClass := 100
	if d.options["detections_per_class"] != nil {
		perClass = d.options.Int("detections_per_class")
	}
	if perClass <= 0 {
		d.Failf("it keeps %d detections for each class", perClass)
	}
	perClass = min(perClass, most) // no more could be among the best
	lowest := float32(math.Inf(-1))
	eachClass := []*graph.Node{d.Op("Transpose", d.scores, []int{1, 0})}
	kept := flow.Map(d.Builder, eachClass, func(scores []*graph.Node) []*graph.Node {
		anchors, isValid, _ := d.choose(scores[0], perClass)
		return []*graph.Node{anchors, d.Op("SelectV2", isValid, d.Op("GatherV2", scores[0], anchors, 0), lowest)}
	})
	anchors, scores := d.Op("Reshape", kept[0], []int{-1}), d.Op("Reshape", kept[1], []int{-1})
	top := d.Apply("TopKV2", scores, d.Op("Minimum", d.Op("Size", scores), most))
	isValid := d.Op("Greater", top.Output(0), lowest)
	return detections{
		anchors: d.Op("GatherV2", anchors, top.Output(1), 0),
		classes: d.Op("FloorDiv", top.Output(1), perClass),
		scores:  top.Output(0),
		isValid: isValid,
		count:   d.Op("Sum", d.cast(isValid, tensor.Int32), 0),
	}
}
