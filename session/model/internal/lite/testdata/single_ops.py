"""Writes TFLite files of one op each, in every form, beside what TFLite's interpreter gives for them.

Usage: single_ops.py FOLDER SEED ROUNDS. Each NAME.tflite has a NAME.npz of its inputs and outputs, in which tensor number 7 is "t7".
"""

import copy
import itertools
import sys
from dataclasses import dataclass
from pathlib import Path

import flatbuffers
import numpy as np
from flatbuffers import flexbuffers
from tensorflow.lite.python import schema_py_generated as schema
from tensorflow.lite.python.interpreter import Interpreter, OpResolverType

folder, rng, numbers = Path(sys.argv[1]), np.random.default_rng(int(sys.argv[2])), itertools.count()
failures = []

FLOAT = "float32"
BYTES = "float32 int8 uint8"
SIGNED = "float32 int8 int16"
ALL = "float32 int8 uint8 int16"


@dataclass
class Tensor:
    """The role says what a form does to it: activations, weights and biases are quantised, and the rest is plain."""

    value: np.ndarray
    role: str
    constant: bool = False
    axis: int = 0
    scale: np.ndarray | None = None
    zero: np.ndarray | None = None
    sparsity: object = None
    stored: bytes | None = None
    int4: bool = False


def normal(*shape):
    return rng.normal(rng.uniform(-0.5, 0.5), rng.uniform(0.5, 2), shape).astype(np.float32)


def x(*shape):
    return Tensor(normal(*shape), "activation")


def positive(*shape):
    return Tensor(np.abs(normal(*shape)) + np.float32(0.3), "activation")


def weights(*shape, axis=0):
    return Tensor(normal(*shape) * np.float32(0.3), "weights", True, axis)


def bias(size):
    return Tensor(normal(size), "bias", True)


def fed(value, dtype=np.int32):
    return Tensor(np.asarray(value, dtype), "plain")


def const(value, dtype=np.int32):
    return Tensor(np.asarray(value, dtype), "plain", True)


def bools(*shape):
    return fed(rng.random(shape) > 0.5, bool)


def size(low=2, high=7):
    return int(rng.integers(low, high))


def pick(*choices):
    return choices[rng.integers(len(choices))]


def flag():
    return pick(False, True)


def activation():
    return pick(0, 1, 2, 3)


def type_code(dtype):
    return getattr(schema.TensorType, "STRING" if dtype.kind == "S" else dtype.name.upper())


def operator_code(op):
    code = schema.OperatorCodeT()
    code.builtinCode = getattr(schema.BuiltinOperator, op, schema.BuiltinOperator.CUSTOM)
    code.deprecatedBuiltinCode = min(code.builtinCode, 127)
    code.version = 2 if op == "BROADCAST_TO" else 1
    return code


def wrap_in_composite(model):
    model.subgraphs.append(copy.deepcopy(model.subgraphs[0]))
    model.operatorCodes.append(operator_code("STABLEHLO_COMPOSITE"))
    operator = model.subgraphs[0].operators[0]
    operator.opcodeIndex, operator.builtinOptions2Type = 1, schema.BuiltinOptions2.StableHLOCompositeOptions
    operator.builtinOptions2 = stated = schema.StableHLOCompositeOptionsT()
    stated.name, stated.decompositionSubgraphIndex, stated.compositeAttributes = "test.minus", 1, []


def serialize(op, inputs, outputs, options, intermediates):
    model, graph, operator = schema.ModelT(), schema.SubGraphT(), schema.OperatorT()
    model.version, model.subgraphs, model.buffers = 3, [graph], [schema.BufferT()]
    graph.tensors, graph.operators, graph.inputs = [], [operator], []

    def add(t):
        if t is None:
            return -1
        stated = schema.TensorT()
        stated.name, stated.shape, stated.hasRank = f"t{len(graph.tensors)}", list(t.value.shape), True
        if t.role == "output":  # the interpreter works out its shape
            stated.shapeSignature = [-1]
        stated.type = schema.TensorType.INT4 if t.int4 else type_code(t.value.dtype)
        stated.isVariable, stated.sparsity = t.role == "state", t.sparsity
        if t.scale is not None:
            stated.quantization = q = schema.QuantizationParametersT()
            q.scale, q.zeroPoint = np.ravel(t.scale).tolist(), np.ravel(t.zero).astype(int).tolist()
            q.quantizedDimension = t.axis if len(q.scale) > 1 else 0
        if t.constant:
            stated.buffer = len(model.buffers)
            model.buffers.append(schema.BufferT())
            model.buffers[-1].data = np.frombuffer(t.stored or t.value.tobytes(), np.uint8)
        elif t.role in ("activation", "plain"):
            graph.inputs.append(len(graph.tensors))
        graph.tensors.append(stated)
        return len(graph.tensors) - 1

    operator.inputs = [add(t) for t in inputs]
    operator.outputs = graph.outputs = [add(t) for t in outputs]
    operator.intermediates = [add(t) for t in intermediates]
    code = operator_code("SUB" if op == "STABLEHLO_COMPOSITE" else op)
    model.operatorCodes = [code]
    if code.builtinCode == schema.BuiltinOperator.CUSTOM:
        code.customCode, operator.customOptions = op, list(flexbuffers.Dumps(options))
    elif options:
        kind, fields = options
        operator.builtinOptionsType = getattr(schema.BuiltinOptions, kind + "Options")
        operator.builtinOptions = getattr(schema, kind + "OptionsT")()
        for name, value in fields.items():
            assert hasattr(operator.builtinOptions, name), (kind, name)
            setattr(operator.builtinOptions, name, value)
    if op == "STABLEHLO_COMPOSITE":
        wrap_in_composite(model)
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


def record(op, form, inputs, outputs, options=None, intermediates=()):
    """Runs the op, saves the case, and gives its outputs."""
    content = serialize(op, inputs, outputs, options, intermediates)
    # The optimised kernel of CONV_3D is wrong for some dilations.
    kernels = OpResolverType.BUILTIN_REF if op == "CONV_3D" else OpResolverType.BUILTIN_WITHOUT_DEFAULT_DELEGATES
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=kernels)
    interpreter.allocate_tensors()
    given = [t for t in inputs if t and not t.constant and t.role != "state"]
    arrays = {}
    for detail, t in zip(interpreter.get_input_details(), given, strict=True):
        interpreter.set_tensor(detail["index"], t.value)
        arrays[f"t{detail['index']}"] = t.value
    interpreter.invoke()
    results = {f"t{port['index']}": interpreter.get_tensor(port["index"]) for port in interpreter.get_output_details()}
    name = f"{op}-{form}-{next(numbers)}"
    (folder / f"{name}.tflite").write_bytes(content)
    np.savez(folder / f"{name}.npz", **arrays, **results)
    return list(results.values())


def calibrate(form, *values):
    low, high = min(0, *(v.min() for v in values)), max(1e-3, *(v.max() for v in values))
    if form == "int16":
        return np.float32(max(high, -low) / 32767), 0
    scale = np.float32((high - low) / 255)
    return scale, round(-low / scale) + np.iinfo(form).min


def quantised(t, dtype, scale, zero):
    limits = np.iinfo(dtype)
    stored = np.clip(np.round(t.value / scale) + zero, limits.min, limits.max).astype(dtype)
    return Tensor(np.asarray(stored), t.role, t.constant, t.axis, scale, zero + np.zeros_like(scale, int))


def quantised_weights(t, per_channel, top=127):
    axes = tuple(a for a in range(t.value.ndim) if a != t.axis or not per_channel)
    return quantised(t, np.int8, (np.abs(t.value).max(axes, keepdims=True) / top).astype(np.float32), 0)


def blank(dtype, scale=None, zero=0):
    return Tensor(np.zeros(1, dtype), "output", scale=scale, zero=zero)


def case(op, forms, inputs, options=None, out=(np.float32,), shared=False, fixed=None, per_channel=True):
    """Records the op in float32, and then in each other form, calibrated on that.

    With shared, all activations have one scale. Fixed gives the output's scale and zero point for int8 and for int16.
    """
    for form in forms.split():
        try:
            if form == FLOAT:
                reals = record(op, form, inputs, [blank(dtype) for dtype in out], options)
            elif form == "dynamic":
                stored = [quantised_weights(t, per_channel) if t and t.role == "weights" else t for t in inputs]
                record(op, form, stored, [blank(dtype) for dtype in out], options)
            else:
                record(op, form, *in_integers(form, inputs, reals, shared, fixed, per_channel), options)
        except (RuntimeError, ValueError) as error:
            failures.append(f"{op} {form}: {error}")


def in_integers(form, inputs, reals, shared, fixed, per_channel):
    floats = [t.value for t in inputs if t and t.role == "activation"] + [r for r in reals if r.dtype == np.float32]
    stored, factors = [], {}
    for t in inputs:
        if t and t.role == "activation":
            t = quantised(t, form, *calibrate(form, *(floats if shared else [t.value])))
        elif t and t.role == "weights":
            t = quantised(t, form, *calibrate(form, t.value)) if form == "uint8" else quantised_weights(t, per_channel)
        elif t and t.role == "bias":
            scale = np.ravel(factors["activation"] * factors["weights"])
            t = quantised(t, np.int64 if form == "int16" else np.int32, scale, 0)
        if t:
            factors[t.role] = t.scale
        stored.append(t)
    outputs = []
    for real in reals:
        if real.dtype != np.float32:
            outputs.append(blank(real.dtype))
        elif fixed:
            scale, zero = fixed[form == "int16"]
            outputs.append(blank(form, np.float32(scale), zero + 128 * (form == "uint8")))
        else:  # a little too narrow, so that some values are clipped
            outputs.append(blank(form, *calibrate(form, *(floats if shared else [real * 0.9]))))
    return stored, outputs


def options(kind, **fields):
    return kind, fields


def window(kind, **fields):
    return options(
        kind, padding=pick(0, 1), strideW=size(1, 3), strideH=size(1, 3), fusedActivationFunction=activation(), **fields
    )


def products():
    n, c, k = size(1, 4), size(), size()
    rates = {"dilationWFactor": size(1, 3), "dilationHFactor": size(1, 3)}
    image = x(n, size(7, 11), size(7, 11), c)
    for per_channel in (False, True):
        forms = ALL + " dynamic"
        taps = size(1, 4), size(1, 4)
        case(
            "CONV_2D", forms, [image, weights(k, *taps, c), bias(k)], window("Conv2D", **rates), per_channel=per_channel
        )
        dense = options(
            "FullyConnected", fusedActivationFunction=activation(), keepNumDims=flag(), asymmetricQuantizeInputs=flag()
        )
        inputs = [x(*pick([n], [n, 3]), 16), weights(k, 16), pick(bias(k), None)]
        case("FULLY_CONNECTED", forms, inputs, dense, per_channel=per_channel)
    embedded = Tensor(rng.integers(-9, 10, (20, 32)) * np.float32(rng.random()), "activation")  # with many ties
    embedded.value = embedded.value.astype(np.float32)
    settings = options("FullyConnected", asymmetricQuantizeInputs=flag())
    case("FULLY_CONNECTED", "float32 dynamic", [embedded, weights(k, 32), None], settings)
    case("CONV_2D", "float32 int8", [x(n, 6, 6, 4), weights(6, 2, 2, 2), bias(6)], window("Conv2D"))
    for more in ({}, rates):
        times = size(1, 3)
        inputs = [image, weights(1, 3, 2, c * times, axis=3), bias(c * times)]
        settings = window("DepthwiseConv2D", depthMultiplier=times, **more)
        case("DEPTHWISE_CONV_2D", ALL + " dynamic", inputs, settings)
        settings[1].update(strideW=1, strideH=1)
        case("DEPTHWISE_CONV_2D", "float32 int8", inputs, settings)
    settings = window("TransposeConv")
    valid = settings[1]["padding"]
    height, width = (4 * s + valid * (3 - s) for s in (settings[1]["strideH"], settings[1]["strideW"]))
    inputs = [const([n, height, width, k]), weights(k, 3, 3, c), x(n, 4, 4, c), bias(k)]
    case("TRANSPOSE_CONV", ALL + " dynamic", inputs, settings)
    dilated = options("Conv3D", padding=pick(0, 1), strideD=1, strideH=1, strideW=1, dilationDFactor=2, **rates)
    case("CONV_3D", FLOAT, [x(n, 5, 6, 7, c), weights(2, 3, 2, c, k), bias(k)], window("Conv3D", strideD=size(1, 3)))
    case("CONV_3D", FLOAT, [x(n, 5, 6, 7, c), weights(2, 3, 2, c, k), bias(k)], dilated)
    settings = options("Conv3D", padding=0, strideD=1, strideH=2, strideW=2, fusedActivationFunction=activation())
    case(
        "CONV_3D_TRANSPOSE",
        FLOAT,
        [const([n, 3, 6, 8, k]), weights(2, 3, 3, k, c), x(n, 3, 3, 4, c), bias(k)],
        settings,
    )
    left, right = flag(), flag()
    settings = options("BatchMatMul", adjX=left, adjY=right, asymmetricQuantizeInputs=flag())
    first, second = x(n, *((c, 5) if left else (5, c))), (k, c) if right else (c, k)
    case("BATCH_MATMUL", SIGNED, [first, x(n, *second)], settings)
    case("BATCH_MATMUL", "float32 dynamic", [first, weights(*second)], settings, per_channel=False)


def pools():
    image = x(size(1, 3), size(6, 10), size(6, 10), size())
    for op, forms in {"AVERAGE_POOL_2D": ALL, "MAX_POOL_2D": ALL, "L2_POOL_2D": FLOAT}.items():
        case(op, forms, [image], window("Pool2D", filterWidth=size(1, 5), filterHeight=size(1, 5)), shared=True)
    for op, kind in {"RESIZE_BILINEAR": "ResizeBilinear", "RESIZE_NEAREST_NEIGHBOR": "ResizeNearestNeighbor"}.items():
        settings = options(kind, **pick({}, {"alignCorners": True}, {"halfPixelCenters": True}))
        case(op, ALL, [image, const([size(3, 20), pick(size(3, 20), size(100, 300))])], settings, shared=True)


def elementwise():
    shape = size(), size(), size(8, 20)
    for op, forms in {
        "RELU": ALL,
        "RELU6": ALL,
        "RELU_N1_TO_1": BYTES,
        "RELU_0_TO_1": BYTES,
        "ELU": "float32 int8",
        "HARD_SWISH": BYTES,
        "ABS": SIGNED,
        "EXP": SIGNED,
    }.items():
        case(op, forms, [x(*shape)])
    for op in "NEG SIGN SQUARE SIN COS FLOOR CEIL ROUND ZEROS_LIKE".split():
        case(op, FLOAT, [x(*shape)])
    for op, forms in {"SQRT": FLOAT, "RSQRT": SIGNED, "LOG": SIGNED}.items():
        case(op, forms, [positive(*shape)])
    probability = (1 / 256, -128), (2**-15, 0)
    unit = (1 / 128, 0), (2**-15, 0)
    case("LOGISTIC", ALL, [x(*shape)], fixed=probability)
    case("TANH", ALL, [x(*shape)], fixed=unit)
    for logits in (x(*shape), x(2, 500)):
        case("SOFTMAX", ALL, [logits], options("Softmax", beta=pick(1.0, 0.5, 3.0)), fixed=probability)
    case("LOG_SOFTMAX", BYTES, [x(*shape)], fixed=[(1 / 16, 127)])
    case("L2_NORMALIZATION", BYTES, [x(*shape)], options("L2Norm"), fixed=unit)
    case("LEAKY_RELU", ALL, [x(*shape)], options("LeakyRelu", alpha=pick(0.2, 1.5)))
    case("GELU", BYTES, [x(*shape)], options("Gelu", approximate=flag()))
    case("PRELU", BYTES, [x(*shape), x(1, shape[2])])
    settings = options("LocalResponseNormalization", radius=size(1, 4), bias=1.5, alpha=0.3, beta=0.6)
    case("LOCAL_RESPONSE_NORMALIZATION", FLOAT, [x(2, *shape)], settings)
    case("FAKE_QUANT", FLOAT, [x(*shape)], options("FakeQuant", min=-1.3, max=2.1, numBits=pick(4, 8)))
    case("BUCKETIZE", FLOAT, [x(*shape)], options("Bucketize", boundaries=[-1.0, 0.0, 0.5]), out=[np.int32])

    other = pick(shape, shape[1:], (shape[0], 1, 1))
    for op, forms in {"ADD": ALL, "SUB": ALL, "MUL": ALL, "DIV": "float32 uint8"}.items():
        settings = options(op.title(), fusedActivationFunction=activation())
        # The interpreter's uint8 division overflows on a quotient near zero.
        case(op, forms, [(positive if op == "DIV" else x)(*shape), positive(*other)], settings)
    case("SQUARED_DIFFERENCE", "float32 int8", [x(*shape), x(*other)])
    case("STABLEHLO_COMPOSITE", FLOAT, [x(*shape), x(*shape)])
    case("ATAN2", FLOAT, [x(*shape), x(*shape)])
    case("ADD_N", FLOAT, [x(*shape), x(*shape), x(*shape)])
    for op in "FLOOR_DIV FLOOR_MOD POW".split():
        case(op, FLOAT, [positive(*shape), x(*other)])
    for op in "MAXIMUM MINIMUM".split():
        case(op, ALL, [x(*shape), x(*other)], shared=True)
    for op in "EQUAL NOT_EQUAL LESS LESS_EQUAL GREATER GREATER_EQUAL".split():
        case(op, BYTES, [x(*shape), x(*other)], out=[bool], shared=True)
    whole = fed(rng.integers(-20, 20, shape))
    for op in "ADD SUB MUL DIV FLOOR_DIV FLOOR_MOD POW BITWISE_XOR RIGHT_SHIFT MAXIMUM".split():
        settings = (
            options(op.title(), fusedActivationFunction=pick(0, 1)) if op in ("ADD", "SUB", "MUL", "DIV") else None
        )
        record(op, "int32", [whole, fed(rng.integers(1, 5, other))], [blank(np.int32)], settings)
    for op in "LOGICAL_AND LOGICAL_OR".split():
        case(op, FLOAT, [bools(*shape), bools(*other)], out=[bool])
    case("LOGICAL_NOT", FLOAT, [bools(*shape)], out=[bool])
    case("SELECT", ALL, [bools(*pick(shape, shape[:1])), x(*shape), x(*shape)], shared=True)
    case("SELECT_V2", ALL, [bools(*other), x(*shape), x(1)], shared=True)
    case("WHERE", FLOAT, [bools(*shape)], out=[np.int64])
    for op in "REAL IMAG COMPLEX_ABS".split():
        case(op, FLOAT, [fed(normal(*shape) + 1j * normal(*shape), np.complex64)])
    case("RFFT2D", FLOAT, [x(2, 5, 12), const([pick(4, 8), pick(8, 16)])], out=[np.complex64])


def conversions():
    values = x(size(), 40)
    for form in ("int8", "uint8", "int16"):
        stored = quantised(values, form, *calibrate(form, values.value))
        record("QUANTIZE", form, [values], [blank(form, *calibrate(form, values.value * 0.7))])
        record("DEQUANTIZE", form, [stored], [blank(np.float32)])
        record("QUANTIZE", form, [stored], [blank("int8", *calibrate("int8", values.value * 1.3))])
    record("DEQUANTIZE", "float16", [const(normal(3, 4), np.float16)], [blank(np.float32)])
    record("DEQUANTIZE", "dynamic", [quantised_weights(weights(3, 4, 5, axis=size(0, 3)), True)], [blank(np.float32)])
    for dtype in (np.int32, np.int64, bool, np.float16, np.complex64):
        case("CAST", FLOAT, [values], out=[dtype])
    case("BITCAST", FLOAT, [values], out=[pick(np.int32, np.uint8)])

    narrow = quantised_weights(weights(6, 8), False, top=7)
    nibbles = narrow.value.ravel().view(np.uint8) & 15
    narrow.int4, narrow.stored = True, (nibbles[::2] | nibbles[1::2] << 4).tobytes()
    rows = quantised(x(3, 8), "int8", np.float32(0.03), -3)
    record(
        "FULLY_CONNECTED", "int4", [rows, narrow, None], [blank("int8", np.float32(0.04), 5)], options("FullyConnected")
    )

    for block in ((1, 1), (1, 4), (2, 2)):
        record("DENSIFY", FLOAT, [sparse(6, 8, block)], [blank(np.float32)])
    record(
        "FULLY_CONNECTED",
        "sparse",
        [x(3, 8), sparse(6, 8, (1, 4)), bias(6)],
        [blank(np.float32)],
        options("FullyConnected"),
    )


def sparse(rows, columns, block):
    """Gives weights stored as compressed rows of blocks."""
    blocks = normal(rows // block[0], columns // block[1], *block)
    kept = rng.random(blocks.shape[:2]) > 0.5
    kept[0, 0] = True

    def level(length, segments=None, indices=None):
        stated = schema.DimensionMetadataT()
        stated.denseSize = length
        if segments is not None:
            stated.format = schema.DimensionType.SPARSE_CSR
            stated.arraySegmentsType, stated.arraySegments = schema.SparseIndexVector.Int32Vector, schema.Int32VectorT()
            stated.arrayIndicesType, stated.arrayIndices = schema.SparseIndexVector.Uint8Vector, schema.Uint8VectorT()
            stated.arraySegments.values, stated.arrayIndices.values = segments, indices
        return stated

    sparsity = schema.SparsityParametersT()
    sparsity.blockMap = [axis for axis in (0, 1) if block[axis] > 1]
    sparsity.traversalOrder = list(range(2 + len(sparsity.blockMap)))
    compressed = level(0, [0, *np.cumsum(kept.sum(1)).tolist()], np.nonzero(kept)[1].tolist())
    sparsity.dimMetadata = [level(len(blocks)), compressed, *(level(block[axis]) for axis in sparsity.blockMap)]
    return Tensor(
        np.zeros((rows, columns), np.float32), "plain", True, sparsity=sparsity, stored=blocks[kept].tobytes()
    )


def reductions():
    shape = size(), size(), size(), size()
    for op, forms in {"SUM": BYTES, "MEAN": ALL, "REDUCE_PROD": FLOAT, "REDUCE_MAX": ALL, "REDUCE_MIN": ALL}.items():
        axes = const(pick([1, 2], [-1], [0, 3]))
        case(
            op, forms, [x(*shape), axes], options("Reducer", keepDims=flag()), shared=op in ("REDUCE_MAX", "REDUCE_MIN")
        )
    large = quantised(x(3, 40), "int16", np.float32(2**-13), 0)
    record("SUM", "int16", [large, const([1])], [blank("int16", large.scale)], options("Reducer"))
    for op in "REDUCE_ALL REDUCE_ANY".split():
        case(op, FLOAT, [bools(*shape), const([1])], options("Reducer", keepDims=flag()), out=[bool])
    for op, kind in {"ARG_MAX": "ArgMax", "ARG_MIN": "ArgMin"}.items():
        dtype = np.dtype(pick(np.int32, np.int64))
        case(op, BYTES, [x(*shape), const(pick([1], -1))], options(kind, outputType=type_code(dtype)), out=[dtype])
    case("CUMSUM", FLOAT, [x(*shape), const(size(0, 4))], options("Cumsum", exclusive=flag(), reverse=flag()))
    case("SEGMENT_SUM", FLOAT, [x(5, 3), fed([0, 0, 1, 2, 2])])
    for op in "SUM PROD MAX MIN".split():
        case("UNSORTED_SEGMENT_" + op, FLOAT, [x(5, 3), fed([2, 0, -1, 2, 0]), const(pick(4, [4]))])
    case("TOPK_V2", ALL, [x(3, 30), const(size())], out=[np.float32, np.int32], shared=True)
    case("UNIQUE", FLOAT, [fed(rng.integers(0, 6, 12))], options("Unique", idxOutType=4), out=[np.int32, np.int64])


def moves():
    a, b, c = size(3, 7), size(3, 7), size(3, 7)

    def move(op, inputs, settings=None, forms=ALL, outputs=1):
        case(op, forms, inputs, settings, out=[np.float32] * outputs, shared=True)

    case("SHAPE", BYTES, [x(a, b)], options("Shape", outType=4), out=[np.int64])
    case("RANK", FLOAT, [x(a, b)], out=[np.int32])
    case("BROADCAST_ARGS", FLOAT, [fed([a, 1, c]), fed([b, 1])], out=[np.int32])
    move("RESHAPE", [x(a, b, c), const([-1, c])])
    move("RESHAPE", [x(a, b, c)], options("Reshape", newShape=[a, -1]))
    move("SQUEEZE", [x(1, a, 1, b)], options("Squeeze", squeezeDims=pick([], [-2], [0, 2])))
    move("EXPAND_DIMS", [x(a, b), const(pick(-1, [1]))])
    move("TRANSPOSE", [x(a, b, c), const(pick([2, 0, 1], [0, -1, 1]))])
    move("BROADCAST_TO", [x(a, 1), const([c, a, b])])
    move("TILE", [x(a, b), const([2, 3])], forms=BYTES)
    move("REVERSE_V2", [x(a, b, c), const([size(0, 3)])])
    move("CONCATENATION", [x(a, b), x(a, c), x(a, 1)], options("Concatenation", axis=pick(1, -1)))
    case("CONCATENATION", "float32 uint8", [x(a, b), x(c, b)], options("Concatenation", axis=0))
    move("PACK", [x(a, b), x(a, b)], options("Pack", valuesCount=2, axis=size(-1, 3)))
    move("UNPACK", [x(a, 3, b)], options("Unpack", num=3, axis=pick(1, -2)), outputs=3)
    move("SPLIT", [const(pick(1, [-1])), x(a, 6)], options("Split", numSplits=3), outputs=3)
    move("SPLIT_V", [x(a, 6), const([1, -1, 2]), const(1)], options("SplitV", numSplits=3), outputs=3)
    margins = const(rng.integers(0, 3, (3, 2)))
    move("PAD", [x(a, b, c), margins])
    move("PADV2", [x(a, b, c), margins, x(1)])
    move("MIRROR_PAD", [x(a, b, c), margins], options("MirrorPad", mode=pick(0, 1)))
    move("SPACE_TO_DEPTH", [x(2, 4, 6, c)], options("SpaceToDepth", blockSize=2), BYTES)
    move("DEPTH_TO_SPACE", [x(2, a, b, 8)], options("DepthToSpace", blockSize=2), BYTES)
    move("SPACE_TO_BATCH_ND", [x(2, 5, 4, c), const([2, 3]), const([[1, 0], [1, 1]])])
    move("BATCH_TO_SPACE_ND", [x(6, a, b, c), const([2, 3]), const([[1, 0], [1, 1]])])
    move("SLICE", [x(a, b, c), const([1, 0, 2]), const([2, -1, 1])])
    masks = pick({"beginMask": 1, "endMask": 4}, {"shrinkAxisMask": 1}, {"newAxisMask": 2}, {"ellipsisMask": 1})
    move(
        "STRIDED_SLICE",
        [x(a, b, c), const([1, -1, 0]), const([3, 0, 3]), const([1, -1, 2])],
        options("StridedSlice", **masks),
    )
    move("STRIDED_SLICE", [x(a, b), const([1, 0]), const([2, 2]), const([1, 1])], options("StridedSlice", offset=True))
    move(
        "GATHER",
        [x(a, b, c), fed(rng.integers(0, 3, (a, 2)))],
        options("Gather", axis=pick(1, -1), batchDims=pick(0, 1)),
    )
    move("GATHER_ND", [x(a, b, c), fed(rng.integers(0, 3, (4, 2)), pick(np.int32, np.int64))])
    case("EMBEDDING_LOOKUP", "float32 dynamic", [fed([2, 0, 2]), weights(a, b)], per_channel=flag())
    move(
        "REVERSE_SEQUENCE",
        [x(3, a, b), fed([1, 3, 2])],
        options("ReverseSequence", seqDim=1, batchDim=0),
        "float32 uint8",
    )
    move("SCATTER_ND", [fed([[3], [0], [3]]), x(3, b), const([5, b])], forms=FLOAT)
    move("DYNAMIC_UPDATE_SLICE", [x(a, b), x(2, 2), fed([size(-1, 8), size(-1, 8)])], forms="float32 int8")
    move("FILL", [fed([a, b]), x()], forms=SIGNED)
    move("RANGE", [fed(0.5, np.float32), fed(a, np.float32), fed(0.75, np.float32)], forms=FLOAT)
    inputs = [fed([[0, 3], [7, 1]]), const(5), const(2, np.float32), const(-1, np.float32)]
    move("ONE_HOT", inputs, options("OneHot", axis=size(-1, 2)), FLOAT)
    move("MATRIX_DIAG", [x(a, b)], forms=BYTES)
    move("MATRIX_SET_DIAG", [x(a, 3, 4), x(a, 3)], forms=BYTES)
    move("SPARSE_TO_DENSE", [fed([[2, 1], [0, 2]]), const([a, b]), x(2), x()], options("SparseToDense"), BYTES)


def draws():
    seeds = options("Random", seed=size(1, 99), seed2=size(1, 99))
    case("RANDOM_UNIFORM", FLOAT, [const([3, 4])], seeds)
    case("RANDOM_STANDARD_NORMAL", FLOAT, [const([3, 4])], seeds)
    case("MULTINOMIAL", FLOAT, [x(1, 6), const(8)], seeds, out=[np.int64])


def lstm(coupled=False, peephole=False, projection=False, norm=False):
    rows, steps, width, cells, time_major = size(1, 4), size(3, 9), size(), size(4, 9), flag()
    outputs = 3 if projection else cells

    def gates(make, count=4, wanted=True):
        return [make() if wanted and not (coupled and gate == 0) else None for gate in range(count)]

    def state(length):
        return Tensor(np.zeros((rows, length), np.float32), "state")

    inputs = [
        x(*((steps, rows) if time_major else (rows, steps)), width),
        *gates(lambda: weights(cells, width)),
        *gates(lambda: weights(cells, outputs)),
        *gates(lambda: weights(cells), 3, peephole),
        *gates(lambda: bias(cells)),
        *([weights(outputs, cells), bias(outputs)] if projection else [None, None]),
        state(outputs),
        state(cells),
        *gates(lambda: bias(cells), wanted=norm),
    ]
    op = "UNIDIRECTIONAL_SEQUENCE_LSTM"
    # A state that is clipped at both ends has its zero point exactly between two steps.
    either = pick({"projClip": 0.8}, {"asymmetricQuantizeInputs": True})
    fields = {"fusedActivationFunction": 4, "cellClip": pick(0.0, 1.0, 10.0), "timeMajor": time_major}
    settings = options("UnidirectionalSequenceLSTM", **fields, **either)
    case(op, "float32 dynamic", inputs, settings, per_channel=False)
    if peephole or projection or norm:
        return
    hidden = np.float32(2 / 255), -1
    stored = [quantised_weights(t, False) if t and t.role == "weights" else t for t in inputs]
    stored[0] = quantised(inputs[0], "int8", *calibrate("int8", inputs[0].value))
    for gate in range(coupled, 4):
        stored[12 + gate] = quantised(
            inputs[12 + gate], np.int32, np.ravel(stored[0].scale * stored[1 + gate].scale), 0
        )
    stored[18], stored[19] = (
        quantised(inputs[18], "int8", *hidden),
        quantised(inputs[19], "int16", np.float32(2**-11), 0),
    )
    record(op, "int8", stored, [blank("int8", *hidden)], settings, [blank(np.float32)] * 4 + [blank("int8", *hidden)])


def detection():
    corners = rng.random((40, 2))
    boxes = fed(np.hstack([corners, corners + rng.uniform(0.2, 0.6, (40, 2))]), np.float32)
    limits = [
        boxes,
        fed(rng.random(40), np.float32),
        const(pick(5, 30)),
        const(0.4, np.float32),
        const(0.3, np.float32),
    ]
    case("NON_MAX_SUPPRESSION_V4", FLOAT, limits, out=[np.int32, np.int32])
    case(
        "NON_MAX_SUPPRESSION_V5",
        FLOAT,
        [*limits, const(pick(0, 0.5), np.float32)],
        out=[np.int32, np.float32, np.int32],
    )

    anchors = Tensor(np.hstack([corners, rng.uniform(0.2, 0.5, (40, 2))]).astype(np.float32), "activation")
    for regular in (False, True):
        per_box, columns = 1 if regular else pick(1, 2), pick(3, 4)
        # The interpreter lists a box's classes in no fixed order if their scores are equal.
        scores = rng.choice(200, (1, 40, columns), replace=per_box == 1) / np.float32(200)
        inputs = [x(1, 40, 4), Tensor(scores.astype(np.float32), "activation"), anchors]
        settings = {
            "max_detections": pick(4, 10),
            "max_classes_per_detection": per_box,
            "num_classes": 3,
            "use_regular_nms": regular,
            "detections_per_class": pick(4, 100),
            "nms_score_threshold": pick(0.0, 0.3),
            "nms_iou_threshold": 0.5,
            "y_scale": 10.0,
            "x_scale": 9.0,
            "h_scale": 5.0,
            "w_scale": 4.0,
        }
        stored = [quantised(t, "uint8", *calibrate("uint8", t.value)) for t in inputs]
        for form, given in {FLOAT: inputs, "uint8": stored}.items():
            record("TFLite_Detection_PostProcess", form, given, [blank(np.float32)] * 4, settings)


for _ in range(int(sys.argv[3])):
    for family in (products, pools, elementwise, conversions, reductions, moves, draws, lstm, detection):
        family()
    lstm(coupled=True)
    lstm(coupled=flag(), peephole=True, projection=flag(), norm=flag())
    lstm(projection=True, norm=True)
if failures:
    sys.exit("the interpreter refused:\n" + "\n".join(failures))
