package autodiff

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

func init() {
	maps.Copy(cases, listCases)
	// Reading a variable inside a body makes its op stateful, and so its values are kept rather than computed again.
	for name, body := range flowCases {
		cases[name] = func(c *trial) node {
			w := c.real(2, 2)
			return body(c, c.real(2, 2), func() node { return w })
		}
		cases[name+" with a variable"] = func(c *trial) node {
			w := c.variable(2, 2)
			return body(c, c.real(2, 2), func() node { return c.op("ReadVariableOp", w) })
		}
	}
}

func (c *trial) either(pred node, yes, no func() node) node {
	return flow.Cond(c.b, pred, func() []any { return []any{yes()} }, func() []any { return []any{no()} })[0]
}

// repeat gives the values after some iterations of step, which is also given their number so far.
func (c *trial) repeat(times any, step func(i node, values []node) []node, start ...node) []node {
	return flow.While(c.b, append([]node{c.b.Const(0, 0)}, start...),
		func(values []node) node { return c.op("Less", values[0], times) },
		func(values []node) []node {
			return append([]node{c.plus(values[0], 1)}, step(values[0], values[1:])...)
		})[1:]
}

func (c *trial) layer(x, w node) node { return c.op("Tanh", c.op("MatMul", x, w)) }

// functions closes over what each body uses, and gives the arguments for them.
func functions(bodies ...func() node) (made []*graph.Func, args []node, stateful bool) {
	start := graph.Now()
	results := lists.Map(bodies, func(body func() node) node { return body() })
	args = graph.Captures(start, results...)
	made = lists.Map(
		results,
		func(result node) *graph.Func { return &graph.Func{Params: args, Results: []node{result}} },
	)
	return made, args, slices.ContainsFunc(made[0].Ops(), (*graph.Op).Stateful)
}

var oneDouble = []tensor.DType{tensor.Float64}

var flowCases = map[string]func(c *trial, x node, w func() node) node{
	"If": func(c *trial, x node, w func() node) node {
		return c.either(
			c.fed(tensor.Scalar(c.coin())),
			func() node { return c.layer(c.layer(x, w()), w()) },
			func() node { return x },
		)
	},
	"Case": func(c *trial, x node, w func() node) node {
		branches, args, stateful := functions(func() node { return c.layer(x, w()) }, w, func() node {
			return c.square(x)
		})
		opType := map[bool]string{true: "Case", false: "StatelessCase"}[stateful]
		return c.op(opType, c.ints(c.IntN(3)), args, attrs{"branches": branches, "Tout": oneDouble})
	},
	"a call": func(c *trial, x node, w func() node) node {
		f, args, stateful := functions(func() node { return c.layer(c.layer(x, w()), w()) })
		opType := map[bool]string{true: "StatefulPartitionedCall", false: "PartitionedCall"}[stateful]
		return c.op(opType, args, attrs{"f": f[0], "Tout": oneDouble})
	},
	"While": func(c *trial, x node, w func() node) node {
		return c.repeat(c.ints(c.IntN(4)), func(_ node, v []node) []node { return []node{c.layer(v[0], w())} }, x)[0]
	},
	"While that passes values round": func(c *trial, x node, w func() node) node {
		still := c.b.Const(c.random(-1, 1, []int{2, 2}), 0)
		return c.repeat(4, func(_ node, v []node) []node {
			return []node{c.mul(v[1], v[0]), v[2], c.layer(x, w()), c.op("Exp", v[0])}
		}, still, still, still, x)[0]
	},
	"While that needs none of its values": func(c *trial, x node, w func() node) node {
		return c.repeat(3, func(_ node, v []node) []node { return []node{c.op("AddN", []node{v[0], w()})} }, x)[0]
	},
	"While that takes items": func(c *trial, x node, _ func() node) node {
		return c.repeat(2, func(i node, v []node) []node {
			item := c.op("StridedSlice", x, []node{i}, []int{0}, []int{1}, attrs{"shrink_axis_mask": 1})
			return []node{c.mul(c.op("Sin", v[0]), item, c.op("GatherV2", x, i, 0))}
		}, x)[0]
	},
	"While that grows a value": func(c *trial, x node, w func() node) node {
		return c.repeat(2, func(_ node, v []node) []node { return []node{c.join(v[0], c.layer(v[0], w()))} }, x)[0]
	},
	"While within While": func(c *trial, x node, w func() node) node {
		c.orders = 2
		return c.repeat(3, func(i node, v []node) []node {
			return c.repeat(i, func(_ node, u []node) []node { return []node{c.plus(c.layer(u[0], w()), v[0])} }, v[0])
		}, x)[0]
	},
	"If within While": func(c *trial, x node, w func() node) node {
		c.orders = 2
		return c.repeat(3, func(i node, v []node) []node {
			return []node{c.either(c.op("Equal", i, 1), func() node { return c.mul(v[0], x) }, func() node { return c.layer(v[0], w()) })}
		}, x)[0]
	},
	"While within If": func(c *trial, x node, w func() node) node {
		c.orders = 2
		return c.either(c.fed(tensor.Scalar(c.IntN(4) > 0)), func() node {
			return c.repeat(2, func(_ node, v []node) []node { return []node{c.layer(v[0], w())} }, x)[0]
		}, func() node { return c.mul(x, w()) })
	},
	"a gradient within While": func(c *trial, x node, w func() node) node {
		c.orders = 2
		return c.repeat(2, func(_ node, v []node) []node {
			return []node{c.minus(v[0], Gradients(c.t.Context(), c.b, []node{c.layer(v[0], w())}, v)[0])}
		}, x)[0]
	},
	"a recurrent layer on lists": func(c *trial, x node, w func() node) node {
		inputs := c.listOf(3, 2, 2)
		results := c.repeat(3, func(i node, v []node) []node {
			h := c.layer(c.plus(v[0], c.item(inputs, i)), w())
			return []node{h, c.op("TensorListSetItem", v[1], i, h)}
		}, x, c.op("TensorListReserve", []int{2, 2}, 3, doubles))
		return c.stacked(results[1])
	},
}

var doubles = attrs{"element_dtype": tensor.Float64}

func (c *trial) listOf(shape ...int) node {
	return c.op("TensorListFromTensor", c.real(shape...), shape[1:])
}

func (c *trial) item(list node, i any) node {
	return c.op("TensorListGetItem", list, i, anyShape, doubles)
}

func (c *trial) stacked(list node) node { return c.op("TensorListStack", list, anyShape, doubles) }

var listCases = map[string]func(*trial) node{
	"TensorListGetItem": func(c *trial) node {
		list := c.listOf(3, 2)
		return c.mul(c.item(list, c.IntN(3)), c.item(list, c.IntN(3)), c.stacked(list))
	},
	"TensorListSetItem": func(c *trial) node {
		return c.stacked(
			c.op("TensorListSetItem",
				c.listOf(3, 2), c.IntN(5), c.real(2), attrs{"resize_if_index_out_of_bounds": true}),
		)
	},
	"TensorListPushBack": func(c *trial) node { return c.stacked(c.op("TensorListPushBack", c.listOf(3, 2), c.real(2))) },
	"TensorListPopBack": func(c *trial) node {
		return c.b.Apply("TensorListPopBack", c.listOf(3, 2), anyShape, doubles).Output(1)
	},
	"TensorListResize": func(c *trial) node { return c.stacked(c.op("TensorListResize", c.listOf(3, 2), 1+c.IntN(5))) },
	"TensorListGather": func(c *trial) node {
		return c.op("TensorListGather", c.listOf(3, 2), c.indices(0, 3, 4), anyShape, doubles)
	},
	"TensorListScatter": func(c *trial) node { return c.stacked(c.op("TensorListScatter", c.real(3, 2), c.Perm(3), []int{2})) },
	"TensorListScatterV2": func(c *trial) node {
		return c.stacked(c.op("TensorListScatterV2", c.real(3, 2), c.Perm(3), []int{2}, 4))
	},
}
