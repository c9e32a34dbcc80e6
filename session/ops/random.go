package ops

import (
	"context"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// RandomRole is the Role of the variable in which a random op keeps its place in its stream.
//
// The variable holds a Philox counter and key as int64[3], and RngReadAndSkip steps it. So each
// run, and each turn of a loop, makes one new draw, and a checkpoint holds all that later draws depend on.
const RandomRole = "random"

const philox = 1

// draw adds a stateless random op that is fed from a new stream. The context serves to set its variable.
func draw(ctx context.Context, b *session.Builder, seed *int64, opType string, shape *session.Node, rest ...any) *session.Node {
	key, counter := b.Session().Seeds(seed)
	state := b.Variable(ctx, tensor.Vector(0, counter, key))
	state.Trainable, state.Role = false, RandomRole

	// Skipping as far as TensorFlow's stateful ops do gives their values in later draws too.
	var elements *session.Node
	if known, ok := knownInts(shape); ok {
		elements = b.Const(tensor.Shape(known).Len(), tensor.Uint64)
	} else {
		elements = Cast(b, b.Op("Prod", Cast(b, shape, tensor.Int64), 0), tensor.Uint64)
	}
	place := b.Op("Bitcast", b.Op("RngReadAndSkip", state.Handle, philox, elements), session.Attrs{"type": tensor.Uint64})
	parts := b.Apply("SplitV", place, []int{2, 1}, 0, session.Attrs{"num_split": 2})
	return b.Op(opType, append([]any{shape, parts.Output(1), parts.Output(0), philox}, rest...)...)
}

// isLiteral reports whether x is a Go number with this value.
func isLiteral(x any, value int) bool { return x == any(value) || x == any(float64(value)) }

// RandomNormal draws from a normal distribution, anew in each run. A nil seed takes the session's next.
func RandomNormal(ctx context.Context, b *session.Builder, shape, mean, stddev any, dtype tensor.DType, seed *int64) *session.Node {
	if dtype = orFloat32(dtype); !dtype.IsFloat() {
		refuse(b, "RandomNormal", "dtype must be a floating-point type, not %v", dtype)
	}
	values := draw(ctx, b, seed, "StatelessRandomNormalV2", sizes(b, "RandomNormal", "the shape", shape), session.Attrs{"dtype": dtype})
	return stretch(b, values, stddev, mean)
}

func stretch(b *session.Builder, x *session.Node, scale, offset any) *session.Node {
	if scale != nil && !isLiteral(scale, 1) {
		x = Mul(b, x, scale)
	}
	if offset != nil && !isLiteral(offset, 0) {
		x = Add(b, x, offset)
	}
	return x
}

// RandomUniform draws from minval up to, but not including, maxval, anew in each run. The bounds
// are 0 and 1 unless given, but integers need a maxval. A nil seed takes the session's next.
func RandomUniform(ctx context.Context, b *session.Builder, shape, minval, maxval any, dtype tensor.DType, seed *int64) *session.Node {
	dims := sizes(b, "RandomUniform", "the shape", shape)
	if minval == nil {
		minval = 0
	}
	switch dtype = orFloat32(dtype); {
	case dtype.IsFloat():
	case dtype != tensor.Int32 && dtype != tensor.Int64:
		refuse(b, "RandomUniform", "dtype must be a floating-point type, int32 or int64, not %v", dtype)
	case maxval == nil:
		refuse(b, "RandomUniform", "drawing integers needs a maxval")
	default:
		return draw(ctx, b, seed, "StatelessRandomUniformIntV2", dims, b.Node(minval, dtype), b.Node(maxval, dtype), session.Attrs{"dtype": dtype})
	}
	width := maxval
	if !isLiteral(minval, 0) {
		if maxval == nil {
			maxval = 1
		}
		width = Sub(b, b.Node(maxval, dtype), b.Node(minval, dtype))
	}
	return stretch(b, draw(ctx, b, seed, "StatelessRandomUniformV2", dims, session.Attrs{"dtype": dtype}), width, minval)
}

// Dropout zeroes each element of x with probability rate, and scales up the rest to keep the
// mean. One choice serves all the elements that noiseShape, if given, is broadcast over.
func Dropout(ctx context.Context, b *session.Builder, x, rate, noiseShape any, seed *int64) *session.Node {
	const rateRule = "rate must be at least 0 and less than 1"
	n := needFloats(b, "Dropout", "x", x)
	threshold := alike(b, "Dropout", n, rate)[1]
	if rank(threshold) > 0 {
		refuse(b, "Dropout", "rate must be a scalar, not %v", threshold.Type())
	}
	var scaled *session.Node
	if threshold.Constant() == nil {
		threshold = checked(b, threshold, And(b, GreaterEqual(b, threshold, 0), Less(b, threshold, 1)), rateRule)
		scaled = Div(b, n, Sub(b, 1, threshold))
	} else {
		switch known := b.Node(rate, tensor.Float64).Constant(); {
		case known.Float(0) == 0:
			return n
		case known.Float(0) > 0 && known.Float(0) < 1:
			scaled = Mul(b, n, 1/(1-known.Float(0)))
		default:
			refuse(b, "Dropout", rateRule+", not %v", known)
		}
	}
	if noiseShape == nil {
		noiseShape = fullShape(b, n)
	}
	keep := GreaterEqual(b, RandomUniform(ctx, b, noiseShape, nil, nil, n.DType(), seed), threshold)
	return sameShape(b, "Dropout", "noise_shape", Where(b, keep, scaled, 0), n)
}
