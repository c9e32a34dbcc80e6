package tflite

import (
	"strings"

	"github.com/tfrepl/tfrepl/tensor"
)

// This file has what is needed of TFLite's schema.fbs, as of TensorFlow 2.19.

const schemaVersion = 3

// The positions of the fields of each table.
const (
	modelVersion       = 0
	modelOperatorCodes = 1
	modelSubgraphs     = 2
	modelBuffers       = 4
	modelSignatures    = 7

	codeOldBuiltin = 0
	codeCustom     = 1
	codeBuiltin    = 3

	subgraphTensors   = 0
	subgraphInputs    = 1
	subgraphOutputs   = 2
	subgraphOperators = 3
	subgraphName      = 4

	tensorShape          = 0
	tensorType           = 1
	tensorBuffer         = 2
	tensorName           = 3
	tensorQuantization   = 4
	tensorIsVariable     = 5
	tensorSparsity       = 6
	tensorShapeSignature = 7
	tensorHasRank        = 8

	quantizationScale       = 2
	quantizationZeroPoint   = 3
	quantizationDetailsType = 4
	quantizationAxis        = 6

	sparsityOrder    = 0
	sparsityBlockMap = 1
	sparsityLevels   = 2

	levelIsSparse     = 0
	levelSize         = 1
	levelSegmentsType = 2
	levelSegments     = 3
	levelIndicesType  = 4
	levelIndices      = 5

	bufferData   = 0
	bufferOffset = 1
	bufferSize   = 2

	operatorCode          = 0
	operatorInputs        = 1
	operatorOutputs       = 2
	operatorOptionsType   = 3
	operatorOptions       = 4
	operatorCustom        = 5
	operatorIntermediates = 8
	operatorCustomOffset  = 9
	operatorCustomSize    = 10
	operatorOptions2Type  = 11
	operatorOptions2      = 12

	signatureInputs   = 0
	signatureOutputs  = 1
	signatureKey      = 2
	signatureSubgraph = 4

	portKey    = 0
	portTensor = 1
)

// typeInt4 is the type whose elements are packed two to a byte. They are read as int8.
const typeInt4 = 17

// dtypes go by the numbers of TensorType.
var dtypes = []tensor.DType{
	tensor.Float32, tensor.Float16, tensor.Int32, tensor.Uint8, tensor.Int64, tensor.String, tensor.Bool, tensor.Int16,
	tensor.Complex64, tensor.Int8, tensor.Float64, tensor.Complex128, tensor.Uint64, tensor.Resource, tensor.Variant,
	tensor.Uint32, tensor.Uint16, tensor.Int8, tensor.BFloat16,
}

// builtins go by the numbers of BuiltinOperator.
var builtins = strings.Fields(`
	ADD AVERAGE_POOL_2D CONCATENATION CONV_2D DEPTHWISE_CONV_2D DEPTH_TO_SPACE DEQUANTIZE EMBEDDING_LOOKUP FLOOR
	FULLY_CONNECTED HASHTABLE_LOOKUP L2_NORMALIZATION L2_POOL_2D LOCAL_RESPONSE_NORMALIZATION LOGISTIC
	LSH_PROJECTION LSTM MAX_POOL_2D MUL RELU RELU_N1_TO_1 RELU6 RESHAPE RESIZE_BILINEAR RNN SOFTMAX SPACE_TO_DEPTH
	SVDF TANH CONCAT_EMBEDDINGS SKIP_GRAM CALL CUSTOM EMBEDDING_LOOKUP_SPARSE PAD UNIDIRECTIONAL_SEQUENCE_RNN GATHER
	BATCH_TO_SPACE_ND SPACE_TO_BATCH_ND TRANSPOSE MEAN SUB DIV SQUEEZE UNIDIRECTIONAL_SEQUENCE_LSTM STRIDED_SLICE
	BIDIRECTIONAL_SEQUENCE_RNN EXP TOPK_V2 SPLIT LOG_SOFTMAX DELEGATE BIDIRECTIONAL_SEQUENCE_LSTM CAST PRELU MAXIMUM
	ARG_MAX MINIMUM LESS NEG PADV2 GREATER GREATER_EQUAL LESS_EQUAL SELECT SLICE SIN TRANSPOSE_CONV SPARSE_TO_DENSE
	TILE EXPAND_DIMS EQUAL NOT_EQUAL LOG SUM SQRT RSQRT SHAPE POW ARG_MIN FAKE_QUANT REDUCE_PROD REDUCE_MAX PACK
	LOGICAL_OR ONE_HOT LOGICAL_AND LOGICAL_NOT UNPACK REDUCE_MIN FLOOR_DIV REDUCE_ANY SQUARE ZEROS_LIKE FILL
	FLOOR_MOD RANGE RESIZE_NEAREST_NEIGHBOR LEAKY_RELU SQUARED_DIFFERENCE MIRROR_PAD ABS SPLIT_V UNIQUE CEIL
	REVERSE_V2 ADD_N GATHER_ND COS WHERE RANK ELU REVERSE_SEQUENCE MATRIX_DIAG QUANTIZE MATRIX_SET_DIAG ROUND
	HARD_SWISH IF WHILE NON_MAX_SUPPRESSION_V4 NON_MAX_SUPPRESSION_V5 SCATTER_ND SELECT_V2 DENSIFY SEGMENT_SUM
	BATCH_MATMUL PLACEHOLDER_FOR_GREATER_OP_CODES CUMSUM CALL_ONCE BROADCAST_TO RFFT2D CONV_3D IMAG REAL COMPLEX_ABS
	HASHTABLE HASHTABLE_FIND HASHTABLE_IMPORT HASHTABLE_SIZE REDUCE_ALL CONV_3D_TRANSPOSE VAR_HANDLE READ_VARIABLE
	ASSIGN_VARIABLE BROADCAST_ARGS RANDOM_STANDARD_NORMAL BUCKETIZE RANDOM_UNIFORM MULTINOMIAL GELU
	DYNAMIC_UPDATE_SLICE RELU_0_TO_1 UNSORTED_SEGMENT_PROD UNSORTED_SEGMENT_MAX UNSORTED_SEGMENT_SUM ATAN2
	UNSORTED_SEGMENT_MIN SIGN BITCAST BITWISE_XOR RIGHT_SHIFT STABLEHLO_LOGISTIC STABLEHLO_ADD STABLEHLO_DIVIDE
	STABLEHLO_MULTIPLY STABLEHLO_MAXIMUM STABLEHLO_RESHAPE STABLEHLO_CLAMP STABLEHLO_CONCATENATE
	STABLEHLO_BROADCAST_IN_DIM STABLEHLO_CONVOLUTION STABLEHLO_SLICE STABLEHLO_CUSTOM_CALL STABLEHLO_REDUCE
	STABLEHLO_ABS STABLEHLO_AND STABLEHLO_COSINE STABLEHLO_EXPONENTIAL STABLEHLO_FLOOR STABLEHLO_LOG
	STABLEHLO_MINIMUM STABLEHLO_NEGATE STABLEHLO_OR STABLEHLO_POWER STABLEHLO_REMAINDER STABLEHLO_RSQRT
	STABLEHLO_SELECT STABLEHLO_SUBTRACT STABLEHLO_TANH STABLEHLO_SCATTER STABLEHLO_COMPARE STABLEHLO_CONVERT
	STABLEHLO_DYNAMIC_SLICE STABLEHLO_DYNAMIC_UPDATE_SLICE STABLEHLO_PAD STABLEHLO_IOTA STABLEHLO_DOT_GENERAL
	STABLEHLO_REDUCE_WINDOW STABLEHLO_SORT STABLEHLO_WHILE STABLEHLO_GATHER STABLEHLO_TRANSPOSE DILATE
	STABLEHLO_RNG_BIT_GENERATOR REDUCE_WINDOW STABLEHLO_COMPOSITE STABLEHLO_SHIFT_LEFT STABLEHLO_CBRT STABLEHLO_CASE`)

// optionFields lists, by the numbers of BuiltinOptions, the leading fields of each table of options as name:kind.
// A field that nothing needs is "-". See [decoder.readOptions] for the kinds.
var optionFields = map[int]string{
	1:   "padding:enum stride_w:int stride_h:int activation:enum dilation_w:rate dilation_h:rate",   // CONV_2D
	2:   "padding:enum stride_w:int stride_h:int - activation:enum dilation_w:rate dilation_h:rate", // DEPTHWISE_CONV_2D
	5:   "padding:enum stride_w:int stride_h:int filter_w:int filter_h:int activation:enum",         // pools
	8:   "activation:enum weights_format:enum keep_num_dims:bool asymmetric_inputs:bool",            // FULLY_CONNECTED
	9:   "beta:float",                                                                               // SOFTMAX
	10:  "axis:int activation:enum",                                                                 // CONCATENATION
	11:  "activation:enum",                                                                          // ADD
	12:  "activation:enum",                                                                          // L2_NORMALIZATION
	13:  "depth_radius:int bias:float alpha:float beta:float",                                       // LOCAL_RESPONSE_NORMALIZATION
	15:  "- - align_corners:bool half_pixel_centers:bool",                                           // RESIZE_BILINEAR
	17:  "new_shape:ints",                                                                           // RESHAPE
	19:  "block_size:int",                                                                           // SPACE_TO_DEPTH
	21:  "activation:enum",                                                                          // MUL
	23:  "axis:int batch_dims:int",                                                                  // GATHER
	27:  "keep_dims:bool",                                                                           // reductions
	28:  "activation:enum",                                                                          // SUB
	29:  "activation:enum",                                                                          // DIV
	30:  "squeeze_dims:ints",                                                                        // SQUEEZE
	32:  "begin_mask:int end_mask:int ellipsis_mask:int new_axis_mask:int shrink_axis_mask:int offset:bool",
	49:  "padding:enum stride_w:int stride_h:int activation:enum", // TRANSPOSE_CONV
	58:  "min:float max:float num_bits:int narrow_range:bool",     // FAKE_QUANT
	59:  "- axis:int",                                             // PACK
	61:  "axis:int",                                               // ONE_HOT
	64:  "num:int axis:int",                                       // UNPACK
	71:  "cell_activation:enum cell_clip:float projection_clip:float time_major:bool asymmetric_inputs:bool diagonal:bool",
	74:  "align_corners:bool half_pixel_centers:bool",   // RESIZE_NEAREST_NEIGHBOR
	75:  "alpha:float",                                  // LEAKY_RELU
	77:  "mode:enum",                                    // MIRROR_PAD
	87:  "seq_dim:int batch_dim:int",                    // REVERSE_SEQUENCE
	92:  "then:subgraph else:subgraph",                  // IF
	93:  "cond:subgraph body:subgraph",                  // WHILE
	94:  "block_size:int",                               // DEPTH_TO_SPACE
	101: "adj_x:bool adj_y:bool asymmetric_inputs:bool", // BATCH_MATMUL
	102: "exclusive:bool reverse:bool",                  // CUMSUM
	103: "init:subgraph",                                // CALL_ONCE
	106: "padding:enum stride_d:int stride_w:int stride_h:int activation:enum " +
		"dilation_d:rate dilation_w:rate dilation_h:rate", // CONV_3D and its transpose
	107: "table_id:int key_dtype:dtype value_dtype:dtype", // HASHTABLE
	111: "container:text shared_name:text",                // VAR_HANDLE
	114: "seed:long seed2:long",                           // random ops
	115: "boundaries:floats",                              // BUCKETIZE
	116: "approximate:bool",                               // GELU
}

// optionFields2 is the same for BuiltinOptions2.
var optionFields2 = map[int]string{
	21: "name:text decomposition:subgraph", // STABLEHLO_COMPOSITE
}
