package autodiff

func (rules table) addActivation() {
	byOutput := func(g *step) node { return g.op(g.Type()+"Grad", g.dy, g.y) }
	byInput := func(g *step) node { return g.op(g.Type()+"Grad", g.dy, g.x, g.same("alpha")) }
	// The kernels take the upstream gradient first, and are linear in it.
	again := func(g *step) node { return g.op(g.Type(), g.dy, g.in[1], g.same("alpha")) }
	// Zeros rather than nil, so that the second derivative of leaky_relu(x) is 0 and not None.
	straight := func(g *step) node { return g.zeros(g.in[1], g.x.DType()) }
	exponential := func(g *step) node { return g.where(g.op("Less", g.in[1], 0), g.mul(g.dy, g.x), 0) }
	rules.define(table{
		// ReluGrad is not vectorised on the CPU, and takes several times as long as these two ops.
		"Relu":      slope(func(g *step) node { return g.op("Sign", g.y) }),
		"Relu6":     each(byOutput),
		"Elu":       each(byOutput),
		"Selu":      each(byOutput),
		"LeakyRelu": each(byInput),
		"Softplus":  each(byInput),
		"Softsign":  each(byInput),

		"ReluGrad":      each(again, straight),
		"Relu6Grad":     each(again, straight),
		"LeakyReluGrad": each(again, straight),
		"EluGrad":       each(again, exponential),
		"SeluGrad":      each(again, exponential),
		"SoftplusGrad": each(again, func(g *step) node {
			return g.op("SigmoidGrad", g.op("Sigmoid", g.in[1]), g.mul(g.dy, g.x))
		}),
		"SoftsignGrad": each(again, func(g *step) node {
			return g.div(g.mul(g.dy, g.y, g.op("Sign", g.in[1]), -2), g.plus(g.op("Abs", g.in[1]), 1))
		}),

		"Softmax":    each(func(g *step) node { return g.throughSoftmax(g.y, g.dy) }),
		"LogSoftmax": each(func(g *step) node { return g.minus(g.dy, g.mul(g.op("Exp", g.y), g.sum(g.dy, -1, true))) }),

		"SoftmaxCrossEntropyWithLogits":       crossEntropy,
		"SparseSoftmaxCrossEntropyWithLogits": each(crossEntropyByLogits),
	})
}

func (a algebra) throughSoftmax(probabilities, d node) node {
	return a.mul(a.minus(d, a.sum(a.mul(d, probabilities), -1, true)), probabilities)
}

// crossEntropy is for dense labels. Its kernel broadcasts them, though few callers let it.
func crossEntropy(g *step) []node {
	if g.x.Shape() != nil && g.x.Shape().Equal(g.in[1].Shape()) {
		return each(crossEntropyByLogits, crossEntropyByLabels)(g)
	}
	return broadcasting(crossEntropyByLogits, crossEntropyByLabels)(g)
}

// crossEntropyByLogits uses the op's second output, which is softmax(logits) - labels.
func crossEntropyByLogits(g *step) node {
	var terms []node
	if g.dy != nil {
		terms = append(terms, g.mul(g.op("ExpandDims", g.dy, -1), g.Output(1)))
	}
	if d := g.dys[1]; d != nil {
		terms = append(terms, g.throughSoftmax(g.op("Softmax", g.x), d))
	}
	if len(terms) == 1 {
		return terms[0]
	}
	return g.op("AddN", terms)
}

func crossEntropyByLabels(g *step) node {
	dys := g.allDys()
	return g.neg(g.plus(g.mul(g.op("ExpandDims", dys[0], -1), g.op("LogSoftmax", g.x)), dys[1]))
}
