package lite

import (
	"math"

	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
)

// table has the translation of each op. Most are a formula in one of three wrappers, which see to quantisation:
//
//   - onReals gives the formula real values, then applies the fused activation and quantises the result.
//   - onStored leaves the integers as they are, for ops that only move or pick elements.
//   - weighted is for a product of an input and weights, with a bias.
var table map[string]translation

// The table is filled here because loops and branches lead back to it.
func init() {
	table = map[string]translation{
		"CONV_2D":           weighted(convolution),
		"DEPTHWISE_CONV_2D": weighted(depthwiseConvolution),
		"TRANSPOSE_CONV":    weighted(transposedConvolution),
		"CONV_3D":           weighted(convolution3D),
		"CONV_3D_TRANSPOSE": weighted(transposedConvolution3D),
		"FULLY_CONNECTED":   weighted(fullyConnected),
		"BATCH_MATMUL":      weighted(batchProduct),

		"AVERAGE_POOL_2D":         onStored(averaging(averagePool)),
		"MAX_POOL_2D":             onStored(averaging(maxPool)),
		"L2_POOL_2D":              onReals(l2Pool),
		"RESIZE_BILINEAR":         onStored(averaging(resizeBilinear)),
		"RESIZE_NEAREST_NEIGHBOR": onStored(same("ResizeNearestNeighbor", "align_corners", "half_pixel_centers")),

		"RELU":                         onReals(same("Relu")),
		"RELU6":                        onReals(same("Relu6")),
		"RELU_N1_TO_1":                 onReals(clipTo(-1, 1)),
		"RELU_0_TO_1":                  onReals(clipTo(0, 1)),
		"LEAKY_RELU":                   onReals(same("LeakyRelu", "alpha")),
		"PRELU":                        onReals(parametricRelu),
		"ELU":                          onReals(same("Elu")),
		"GELU":                         onReals(gelu),
		"HARD_SWISH":                   onReals(hardSwish),
		"LOGISTIC":                     onReals(same("Sigmoid")),
		"TANH":                         orInt16(onReals(same("Tanh")), tanh16),
		"SOFTMAX":                      orInt16(onReals(softmax), softmax16),
		"LOG_SOFTMAX":                  onReals(same("LogSoftmax")),
		"L2_NORMALIZATION":             onReals(l2Normalization),
		"LOCAL_RESPONSE_NORMALIZATION": onReals(same("LRN", "depth_radius", "bias", "alpha", "beta")),

		"ADD":                onReals(same("AddV2")),
		"ADD_N":              onReals(func(o *op) *graph.Node { return o.Op("AddN", o.all()) }),
		"SUB":                onReals(same("Sub")),
		"MUL":                onReals(same("Mul")),
		"DIV":                onReals(divide),
		"FLOOR_DIV":          onReals(same("FloorDiv")),
		"FLOOR_MOD":          onReals(same("FloorMod")),
		"POW":                onReals(same("Pow")),
		"SQUARED_DIFFERENCE": onReals(same("SquaredDifference")),
		"ATAN2":              onReals(same("Atan2")),
		"MAXIMUM":            onStored(same("Maximum")),
		"MINIMUM":            onStored(same("Minimum")),
		"ABS":                onReals(same("Abs")),
		"NEG":                onReals(same("Neg")),
		"SIGN":               onReals(same("Sign")),
		"SQUARE":             onReals(same("Square")),
		"SQRT":               onReals(same("Sqrt")),
		"RSQRT":              orInt16(onReals(same("Rsqrt")), interpolated(rsqrtOfPositive)),
		"EXP":                orInt16(onReals(same("Exp")), interpolated(math.Exp)),
		"LOG":                orInt16(onReals(same("Log")), interpolated(logOfPositive)),
		"SIN":                onReals(same("Sin")),
		"COS":                onReals(same("Cos")),
		"FLOOR":              onReals(same("Floor")),
		"CEIL":               onReals(same("Ceil")),
		"ROUND":              onReals(same("Round")),
		"REAL":               onStored(complexPart("Real")),
		"IMAG":               onStored(complexPart("Imag")),
		"COMPLEX_ABS":        onStored(complexPart("ComplexAbs")),
		"RFFT2D":             onStored(fourierTransform),

		"EQUAL":         onReals(same("Equal")),
		"NOT_EQUAL":     onReals(same("NotEqual")),
		"LESS":          onReals(same("Less")),
		"LESS_EQUAL":    onReals(same("LessEqual")),
		"GREATER":       onReals(same("Greater")),
		"GREATER_EQUAL": onReals(same("GreaterEqual")),
		"LOGICAL_AND":   onStored(same("LogicalAnd")),
		"LOGICAL_OR":    onStored(same("LogicalOr")),
		"LOGICAL_NOT":   onStored(same("LogicalNot")),
		"BITWISE_XOR":   onStored(same("BitwiseXor")),
		"RIGHT_SHIFT":   onStored(same("RightShift")),
		"SELECT":        onStored(same("Select")),
		"SELECT_V2":     onStored(same("SelectV2")),
		"WHERE":         onStored(same("Where")),

		"SUM":                   orInt16(onReals(same("Sum", "keep_dims")), sum16),
		"MEAN":                  onReals(same("Mean", "keep_dims")),
		"REDUCE_PROD":           onReals(same("Prod", "keep_dims")),
		"REDUCE_MAX":            onStored(same("Max", "keep_dims")),
		"REDUCE_MIN":            onStored(same("Min", "keep_dims")),
		"REDUCE_ALL":            onStored(same("All", "keep_dims")),
		"REDUCE_ANY":            onStored(same("Any", "keep_dims")),
		"ARG_MAX":               onStored(alongScalar("ArgMax")),
		"ARG_MIN":               onStored(alongScalar("ArgMin")),
		"CUMSUM":                onReals(alongScalar("Cumsum", "exclusive", "reverse")),
		"SEGMENT_SUM":           onReals(same("SegmentSum")),
		"UNSORTED_SEGMENT_SUM":  onReals(unsortedSegments("UnsortedSegmentSum")),
		"UNSORTED_SEGMENT_PROD": onReals(unsortedSegments("UnsortedSegmentProd")),
		"UNSORTED_SEGMENT_MAX":  onReals(unsortedSegments("UnsortedSegmentMax")),
		"UNSORTED_SEGMENT_MIN":  onReals(unsortedSegments("UnsortedSegmentMin")),
		"TOPK_V2":               func(o *op) []*graph.Node { return o.Apply("TopKV2", o.in(0), o.scalar(1)).Outputs() },
		"UNIQUE":                func(o *op) []*graph.Node { return o.Apply("Unique", o.in(0)).Outputs() },
		"BUCKETIZE":             onReals(same("Bucketize", "boundaries")),

		"QUANTIZE":   onReals(first),
		"DEQUANTIZE": onReals(convert),
		"FAKE_QUANT": onReals(same("FakeQuantWithMinMaxArgs", "min", "max", "num_bits", "narrow_range")),
		"CAST":       onStored(convert),
		"BITCAST":    onStored(bitcast),
		"DENSIFY":    onStored(first), // a sparse constant is already dense

		"SHAPE":          onStored(same("Shape")),
		"RANK":           onStored(same("Rank")),
		"BROADCAST_ARGS": onStored(same("BroadcastArgs")),
		"RESHAPE":        onStored(reshape),
		"SQUEEZE":        onStored(same("Squeeze", "squeeze_dims")),
		"EXPAND_DIMS":    onStored(alongScalar("ExpandDims")),
		"TRANSPOSE":      onStored(transpose),
		"BROADCAST_TO":   onStored(same("BroadcastTo")),
		"TILE":           onStored(same("Tile")),
		"REVERSE_V2":     onStored(same("ReverseV2")),
		"CONCATENATION":  onStored(concatenate),
		"PACK":           onStored(func(o *op) *graph.Node { return o.Op("Pack", o.all(), o.attrs("axis")) }),
		"UNPACK":         unpack,
		"SPLIT":          split,
		"SPLIT_V":        splitBySizes,

		"PAD":               onStored(pad),
		"PADV2":             onStored(pad),
		"MIRROR_PAD":        onStored(mirrorPad),
		"SPACE_TO_DEPTH":    onStored(same("SpaceToDepth", "block_size")),
		"DEPTH_TO_SPACE":    onStored(same("DepthToSpace", "block_size")),
		"SPACE_TO_BATCH_ND": onReals(same("SpaceToBatchND")), // which pads with real zeros
		"BATCH_TO_SPACE_ND": onStored(same("BatchToSpaceND")),

		"SLICE":                onStored(same("Slice")),
		"STRIDED_SLICE":        onStored(stridedSlice),
		"GATHER":               onStored(gather),
		"GATHER_ND":            onStored(same("GatherNd")),
		"EMBEDDING_LOOKUP":     onStored(lookUpEmbeddings),
		"REVERSE_SEQUENCE":     onStored(same("ReverseSequence", "seq_dim", "batch_dim")),
		"SCATTER_ND":           onStored(same("ScatterNd")),
		"DYNAMIC_UPDATE_SLICE": onStored(updateSlice),

		"FILL":            onStored(same("Fill")),
		"ZEROS_LIKE":      onStored(same("ZerosLike")),
		"RANGE":           onStored(same("Range")),
		"ONE_HOT":         onStored(oneHot),
		"MATRIX_DIAG":     onStored(same("MatrixDiag")),
		"MATRIX_SET_DIAG": onStored(same("MatrixSetDiag")),
		"SPARSE_TO_DENSE": onStored(sparseToDense),

		"RANDOM_UNIFORM":         onStored(random("RandomUniform")),
		"RANDOM_STANDARD_NORMAL": onStored(random("RandomStandardNormal")),
		"MULTINOMIAL":            onStored(same("Multinomial", "seed", "seed2")),

		"UNIDIRECTIONAL_SEQUENCE_LSTM": onStored(sequenceLSTM),

		"NON_MAX_SUPPRESSION_V4":       suppress,
		"NON_MAX_SUPPRESSION_V5":       suppressSoftly,
		"TFLite_Detection_PostProcess": detectObjects,

		"IF":                  branch,
		"WHILE":               loop,
		"STABLEHLO_COMPOSITE": decompose,
		"CALL_ONCE":           callOnce,
		"VAR_HANDLE":          variableHandle,
		"READ_VARIABLE":       readVariable,
		"ASSIGN_VARIABLE":     assignVariable,
		"HASHTABLE":           tableHandle,
		"HASHTABLE_IMPORT":    fillTable,
		"HASHTABLE_FIND":      findInTable,
		"HASHTABLE_SIZE":      onStored(tableSize),
	}
}

// translationOf gives nil for an op that has none.
func translationOf(op *tflite.Operator) translation {
	if op.IsFlex() {
		return borrowed
	}
	return table[op.Type]
}

func onReals(f formula) translation {
	return func(o *op) []*graph.Node {
		reals := *o
		reals.inputs = make([]*graph.Node, len(o.inputs))
		for i := range o.inputs {
			if o.has(i) {
				reals.inputs[i] = o.real(i)
			}
		}
		return []*graph.Node{o.store(o.activate(f(&reals)))}
	}
}

func onStored(f formula) translation {
	return func(o *op) []*graph.Node { return []*graph.Node{f(o)} }
}

// same is the formula of an op that TensorFlow has, with the same inputs and the named options.
func same(opType string, options ...string) formula {
	return func(o *op) *graph.Node { return o.apply(opType, o.attrs(options...)).Node() }
}

// apply gives all the inputs to one of TensorFlow's ops.
func (o *op) apply(opType string, attrs graph.Attrs) *graph.Op {
	var args []any
	for _, input := range o.all() {
		args = append(args, input)
	}
	return o.Apply(opType, append(args, attrs)...)
}

func first(o *op) *graph.Node { return o.in(0) }
