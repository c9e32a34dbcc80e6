package autodiff

import (
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// The gradient of a loop is a loop that runs as many times. The original is extended to push
// the values that this needs onto lists, and it pops them.
func (rules table) addLoop() {
	rules["While"], rules["StatelessWhile"] = throughLoop, throughLoop
}

// loopBody is the body of a While, seen as its variables.
type loopBody struct {
	*graph.Func
	params []node
	index  map[node]int // of each param
	fixed  []bool       // whether a variable is the same in every iteration
}

func newLoopBody(f *graph.Func) loopBody {
	body := loopBody{Func: f, params: f.Arguments()}
	body.index = positions(body.params)
	isParam := setOf(body.params)
	for i, param := range body.params {
		body.fixed = append(body.fixed,
			param.DType() == tensor.Resource || behindIdentities(f.Results[i], isParam) == param)
	}
	return body
}

// loopPaths finds the nodes of the body that vary with the op's inputs and bear on its
// outputs' gradients, after any number of iterations.
func loopPaths(g *step, body loopBody) paths {
	var varying, seeded []node
	feeds := map[node][]node{}
	for i, param := range body.params {
		feeds[body.Results[i]] = append(feeds[body.Results[i]], param)
		if g.wants(i) {
			varying = append(varying, param)
		}
		if g.dys[i] != nil {
			seeded = append(seeded, param)
		}
	}
	found := traceLoop(body.Results, varying, body.Params, feeds)
	useful, visited := map[node]bool{}, map[*graph.Op]bool{}
	flood(useful, seeded, func(n node) []node {
		if i, isParam := body.index[n]; isParam {
			return body.Results[i : i+1]
		}
		if op := n.Op(); found.active[n] && !visited[op] && found.passesThrough(op) {
			visited[op] = true
			return op.Inputs()
		}
		return nil
	})
	for n := range found.active {
		found.active[n] = useful[n]
	}
	return found
}

// loopVariables are those of a loop that is being built.
type loopVariables struct {
	start, params, next []node
}

func (l *loopVariables) carry(start, param, next node) {
	l.start, l.params, l.next = append(l.start, start), append(l.params, param), append(l.next, next)
}

func throughLoop(g *step) []node {
	body := newLoopBody(g.FuncAttr("body"))
	begin := graph.Now()
	var loop loopVariables
	reached := loop.carryGradients(g, body)
	if len(reached) == 0 {
		return nil
	}
	var changing []node
	for _, n := range borrowed(body.Func, begin, loop.next, func(n node) bool { return n.Constant() == nil }) {
		if i, isParam := body.index[n]; isParam && body.fixed[i] {
			loop.carry(g.in[i], n, n)
		} else {
			changing = append(changing, n)
		}
	}
	if changing == nil {
		changing = []node{g.b.Const(false, tensor.Bool)} // its list counts the iterations
	}
	stacks := histories(g, changing)
	loop.popEach(g, changing, stacks)
	left := g.b.Param(graph.Type{DType: tensor.Int32, Shape: tensor.Shape{}})
	loop.carry(g.op("TensorListLength", stacks[0]), left, g.minus(left, 1))

	op := g.b.Add(callLike(g.Op, attrs{
		"cond": &graph.Func{Name: "cond_gradient", Params: loop.params, Results: []node{g.op("Greater", left, 0)}},
		"body": &graph.Func{Name: "body_gradient", Params: loop.params, Results: loop.next},
	}, loop.start, lists.Map(loop.params, node.Type)))
	gradients := make([]node, len(g.in))
	for j, i := range reached {
		gradients[i] = op.Output(j)
	}
	return gradients
}

// carryGradients adds a variable for each of the original's that has a gradient, and lists those.
func (l *loopVariables) carryGradients(g *step, body loopBody) (reached []int) {
	inner := g.within(loopPaths(g, body))
	carried := make([]node, len(body.params))
	for i, param := range body.params {
		switch {
		case !inner.active[param] || param.DType() == tensor.Resource: // only its reads tell a variable's dtype
		case body.fixed[i]:
			carried[i] = g.b.Param(gradientType(param, param.DType()))
			inner.add(param, carried[i])
		default:
			carried[i] = g.b.Param(gradientType(param, param.DType()))
			inner.add(body.Results[i], carried[i])
		}
	}
	for i, next := range inner.backward(body.params) {
		param := body.params[i]
		switch {
		case carried[i] != nil && next == nil:
			next = inner.zeros(param, param.DType())
		case carried[i] == nil && next != nil:
			carried[i] = g.b.Param(gradientType(g.in[i], next.DType()))
			next = g.plus(carried[i], next)
		case carried[i] == nil:
			if body.fixed[i] {
				g.add(g.in[i], g.dys[i])
			}
			continue
		}
		start := g.dys[i]
		if start == nil && body.fixed[i] {
			start = g.zeros(g.in[i], next.DType())
		} else if start == nil {
			start = g.zeros(g.Output(i), next.DType())
		}
		l.carry(start, carried[i], next)
		reached = append(reached, i)
	}
	return reached
}

// popEach makes the loop take the values of nodes from the ends of lists.
func (l *loopVariables) popEach(g *step, nodes, lists []node) {
	popped := make(map[node]node, len(nodes))
	shape := g.b.Const(anyShape, tensor.Int32)
	for i, n := range nodes {
		list := g.b.Param(listType)
		pop := g.pop(list, shape, gradientType(n, n.DType()))
		l.carry(lists[i], list, pop.Output(0))
		popped[n] = pop.Output(1)
	}
	// The params map to themselves, so that nothing behind one that was captured is copied.
	for _, param := range l.params {
		popped[param] = param
	}
	l.next = g.b.Rewrite(l.next, popped)
}

// histories gives, for each of some nodes in the body, a list of its values in all iterations.
func histories(g *step, nodes []node) []node {
	for {
		op := fullest(g.Op)
		body := op.FuncAttr("body")
		kept := map[node]node{}
		for i, param := range body.Arguments() {
			push := body.Results[i].Op()
			growsEachPass := push.Type() == "TensorListPushBack" && push.Inputs()[0] == param
			if growsEachPass && op.Inputs()[i].Op().Type() == "EmptyTensorList" {
				kept[push.Inputs()[1]] = op.Output(i)
			}
		}
		var grown loopVariables
		for _, n := range nodes {
			if kept[n] == nil {
				list := g.b.Param(listType)
				grown.carry(g.emptyList(n.DType()), list, g.push(list, n))
			}
		}
		if grown.params == nil {
			return lists.Map(nodes, func(n node) node { return kept[n] })
		}
		g.extend(op, attrs{
			"cond": extended(op.FuncAttr("cond"), grown.params, nil),
			"body": extended(body, grown.params, grown.next),
		}, grown.start, lists.Map(grown.params, node.Type))
	}
}
