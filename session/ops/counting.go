package ops

import (
	"cmp"

	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Unique gives a vector's distinct values, in the order that they first occur, and for each element
// the place of its value among them, as int32 unless indexType is given.
func Unique(b *graph.Builder, x any, indexType tensor.DType) (values, places *graph.Node) {
	n := node(b, x)
	if rank(n) != tensor.Unknown && rank(n) != 1 {
		refuse(b, "Unique", "x must be a vector, not %v; x.flatten() makes one", n.Type())
	}
	op := b.Apply("Unique", n, graph.Attrs{"out_idx": cmp.Or(indexType, tensor.Int32)})
	return op.Output(0), op.Output(1)
}

// UnsortedSegmentSum adds each slice of data to the one of so many segments that ids names. A negative id drops it.
func UnsortedSegmentSum(b *graph.Builder, data, ids, segments any) *graph.Node {
	const opType = "UnsortedSegmentSum"
	return b.Op(opType, node(b, data), integers(b, opType, "segment_ids", ids),
		count(b, opType, "num_segments", segments))
}

// BincountOptions are the optional arguments of [Bincount].
type BincountOptions struct {
	Weights              any // added up in place of ones; they give the dtype
	MinLength, MaxLength any // bound the number of bins; values beyond the last are dropped
	DType                tensor.DType
	ByRow                bool // count each row of a matrix by itself
	Binary               bool // give 1 for any count above 0
}

// Bincount counts how often each whole number from 0 occurs in x.
func Bincount(b *graph.Builder, x any, o BincountOptions) *graph.Node {
	const function = "Bincount"
	values := Cast(b, x, tensor.Int64)
	values = Checked(b, values, GreaterEqual(b, values, 0), "a negative number has no bin")
	bins := Maximum(b, Add(b, ReduceMax(b, values, nil, false), 1),
		Cast(b, count(b, function, "minlength", orElse(o.MinLength, 0)), tensor.Int64))
	if o.MaxLength != nil {
		bins = Minimum(b, bins, Cast(b, count(b, function, "maxlength", o.MaxLength), tensor.Int64))
	}
	var weights *graph.Node
	switch {
	case o.Weights == nil:
		weights = OnesLike(b, values, cmp.Or(o.DType, tensor.Int32))
	case o.Binary:
		refuse(b, function, "binary_output takes no weights")
	default:
		weights = node(b, o.Weights)
		weights = matchSizes(b, function, weights, shapeOf(b, weights), shapeOf(b, values),
			"weights and arr differ in shape")
	}
	// TensorFlow's own kernel adds weights in an order that changes from run to run, and has no gradient.
	inRange, shape := Less(b, values, bins), []any{bins}
	if o.ByRow && rank(values) != 1 {
		if rank(values) != 2 {
			refuse(b, function, "axis=-1 needs arr to be a vector or matrix of known rank")
		}
		rows := Cast(b, sizeOf(b, values, 0), tensor.Int64)
		values, shape = Add(b, values, ExpandDims(b, Mul(b, Range(b, rows, nil, nil, tensor.Int64), bins), 1)), []any{
			rows,
			bins,
		}
	}
	counts := Reshape(b,
		b.Op("UnsortedSegmentSum", weights, Where(b, inRange, values, -1), ReduceProd(b, shape, 0, false)), shape)
	if o.Binary {
		return Minimum(b, counts, 1)
	}
	return counts
}

// ConfusionMatrix counts, with a row for each true class and a column for each predicted one, how often the two
// occur together. The number of classes and the weights may be nil, and the dtype is int32 unless given.
func ConfusionMatrix(b *graph.Builder, labels, predictions, classes, weights any, dtype tensor.DType) *graph.Node {
	const function = "ConfusionMatrix"
	pair := []*graph.Node{Cast(b, labels, tensor.Int64), Cast(b, predictions, tensor.Int64)}
	for i, n := range pair {
		if rank(n) == tensor.Unknown || rank(n) == 2 && !differ(knownSize(n, 1), 1) {
			pair[i] = Reshape(b, n, []any{sizeOf(b, n, 0)})
		} else if rank(n) != 1 {
			refuse(b, function,
				"labels and predictions must be vectors of class numbers, not %v; argmax(scores, 1) gives one",
				n.Shape())
		}
	}
	truth := matchSizes(b, function, pair[0], shapeOf(b, pair[0]), shapeOf(b, pair[1]),
		"labels and predictions differ in length")
	cells := Stack(b, []any{truth, pair[1]}, 1)
	var side *graph.Node
	if classes == nil {
		side = Maximum(b, Add(b, ReduceMax(b, cells, nil, false), 1), 0)
	} else {
		side = Cast(b, count(b, function, "num_classes", classes), tensor.Int64)
	}
	cells = Checked(b, cells, And(b, GreaterEqual(b, cells, 0), Less(b, cells, side)),
		"labels and predictions must be at least 0 and below num_classes")
	dtype = cmp.Or(dtype, tensor.Int32)
	added := OnesLike(b, truth, dtype)
	if weights != nil {
		added = Cast(b, weights, dtype)
		added = matchSizes(b, function, added, shapeOf(b, added), shapeOf(b, truth),
			"weights and labels differ in length")
	}
	places := Add(b, Mul(b, Index(b, cells, Slice{}, 0), side), Index(b, cells, Slice{}, 1))
	return Reshape(b, b.Op("UnsortedSegmentSum", added, places, Square(b, side)), []any{side, side})
}

// InTopK gives, for each row of scores, whether fewer than k of them are above that of its target class.
// It is false for a row with a score that is not finite.
func InTopK(b *graph.Builder, targets, scores, k any) *graph.Node {
	const opType = "InTopKV2"
	classes, n := integers(b, opType, "targets", targets), floats(b, scores)
	if rank(n) != tensor.Unknown && rank(n) != 2 {
		refuse(b, opType, "predictions need 2 axes, for the batch and the classes, not %d", rank(n))
	}
	return b.Op(opType, n, classes, Cast(b, count(b, opType, "k", k), classes.DType()))
}

// CountDistinct gives the distinct numbers in x in rising order, and as int64 how often each occurs.
func CountDistinct(b *graph.Builder, x any) (values, counts *graph.Node) {
	sorted := Sort(b, Reshape(b, x, -1), 0, false)
	op := b.Apply("UniqueWithCounts", sorted, graph.Attrs{"out_idx": tensor.Int64})
	return op.Output(0), op.Output(2)
}
