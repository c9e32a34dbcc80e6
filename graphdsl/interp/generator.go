package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// generator is a generator expression whose items are computed as they are asked for. Only what may stop early
// is given one: a loop, the operator in, any and all. Everywhere else the expression makes a list.
type generator struct {
	run   func() error
	yield func(Value) error
}

func (*generator) TypeName() string { return "generator" }

// Each implements [Iterable]. It is called once.
func (g *generator) Each(_ *Call, yield func(Value) error) error {
	g.yield = yield
	return g.run()
}

// stream marks an expression that is about to be compiled as one that is only looped over, whenever when says so.
func (c *compiler) stream(e syntax.Expr, when func() bool) {
	if comprehension, ok := e.(*syntax.Comprehension); ok && comprehension.Generator {
		if c.streamed == nil {
			c.streamed = map[*syntax.Comprehension]func() bool{}
		}
		c.streamed[comprehension] = when
	}
}

func always() bool { return true }

// streamArgument marks the argument of any or all, for as long as the user has not given that name another value.
func (c *compiler) streamArgument(e *syntax.CallExpr) {
	name, isName := e.Function.(*syntax.Ident)
	if !isName || len(e.Args) != 1 || name.Name != "any" && name.Name != "all" {
		return
	}
	if _, _, local := c.local(name); !local {
		g := c.thread.global(name.Name)
		c.stream(e.Args[0], func() bool { return g.Order == 0 })
	}
}

// streamContainer marks what stands after the in of a comparison.
func (c *compiler) streamContainer(e *syntax.Comparison) {
	last := len(e.Operators) - 1
	if op := e.Operators[last].Op; op == syntax.In || op == syntax.NotIn {
		c.stream(e.Operands[last+1], always)
	}
}
