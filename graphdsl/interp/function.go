package interp

import (
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Function is a def or a lambda.
type Function struct {
	*functionCode
	signature *signature
	parent    *frame
}

// functionCode is what all closures made from one def share.
type functionCode struct {
	Name   string
	Params string // as written
	Doc    string
	Source string
	Pos    syntax.Pos

	// For an [Observer]:
	Tokens string // the same for functions that differ only in comments and spacing
	Code   Code

	body         expr
	locals       []string // the name of each slot
	stackCost    int
	captured     bool
	hasNonlocals bool
}

// TypeName implements [Object].
func (*Function) TypeName() string { return "function" }

// Attr implements [HasAttrs].
func (fn *Function) Attr(name string) (Value, error) {
	return Fields{{Name: "__name__", Value: fn.Name}}.Attr(name)
}

// AttrNames implements [HasAttrs].
func (*Function) AttrNames() []string { return []string{"__name__"} }

// closuresPerCall is how deep a function's closures may nest before a call of it counts as two
// against MaxCallDepth. Together they keep Go's stack well under its limit.
const closuresPerCall = 100

func (c *compiler) heading(e *syntax.Function) *functionCode {
	code := &functionCode{Name: e.Name, Pos: c.pos(e.Start), Doc: docstring(e.Body[0]), Source: c.text(e)}
	written := make([]string, len(e.Params))
	for i, param := range e.Params {
		written[i] = c.text(param)
	}
	code.Params = strings.Join(written, ", ")
	return code
}

// Outline gives a function as help and completion see it, without evaluating its defaults. It cannot be called.
func Outline(program *resolve.Program, e *syntax.Function) *Function {
	return &Function{functionCode: (&compiler{program: program}).heading(e), signature: newSignature(e.Params)}
}

func (c *compiler) function(e *syntax.Function) expr {
	code, makeSignature := c.heading(e), c.signature(e.Params)
	scope := c.program.Scopes[e]
	inner := &compiler{thread: c.thread, program: c.program, scope: scope}
	if c.thread.Observer != nil {
		code.Code, code.Tokens = c.codeOf(e), c.tokensOf(e)
	}
	code.body = inner.body(e.Body)
	for _, local := range scope.Locals {
		code.locals = append(code.locals, local.Name)
	}
	code.captured, code.hasNonlocals = scope.Captured, scope.HasNonlocals
	code.stackCost = 1 + inner.deepest/closuresPerCall

	return func(f *frame) (val, error) {
		signature, err := makeSignature(f)
		if !scope.UsesParent {
			f = nil
		}
		return valOf(&Function{code, signature, f}), err
	}
}

// body compiles the statements of a function. A return at their end needs no jump.
func (c *compiler) body(statements []syntax.Stmt) expr {
	result := constant(nil)
	if last, ok := statements[len(statements)-1].(*syntax.ReturnStmt); ok {
		statements, result = statements[:len(statements)-1], c.rowOrValue(last.Value)
	}
	if len(statements) == 0 {
		return result
	}
	block := c.block(statements)
	return func(f *frame) (val, error) {
		err := block(f)
		if is(err, errReturn) {
			return f.result, nil
		}
		if err != nil {
			return val{}, err
		}
		return result(f)
	}
}

func docstring(first syntax.Stmt) string {
	if s, ok := first.(*syntax.ExprStmt); ok {
		if literal, ok := s.X.(*syntax.Literal); ok {
			text, _ := literal.Value.(string)
			return text
		}
	}
	return ""
}

func (fn *Function) call(t *Thread, at *site, in *invocation, keywords []Field) (val, error) {
	if err := fn.signature.bind(fn.Name, in, keywords); err != nil {
		return val{}, at.place(err.Hint("%s(%s) was defined at %v", fn.Name, fn.Params, fn.Pos))
	}
	f := newFrame(t, len(fn.locals), fn.parent, fn.functionCode)
	for i, arg := range in.args.items {
		f.slots[i] = arg.settled()
	}
	t.recycleInvocation(in)
	return fn.run(f, at)
}

// run executes the body in a frame whose parameters are bound.
func (fn *Function) run(f *frame, at *site) (val, error) {
	t := f.thread
	if t.depth+fn.stackCost > MaxCallDepth {
		return val{}, at.place(Errorf("recursion is too deep: more than %d calls within calls", MaxCallDepth))
	}
	if err := t.Tick(); err != nil {
		return val{}, at.place(err)
	}
	t.depth += fn.stackCost
	f.calledAt = at
	f.caller, t.running = t.running, f
	result, err := fn.body(f)
	f.caller, t.running = nil, f.caller
	t.depth -= fn.stackCost
	if err != nil {
		return val{}, at.trace(fn.Name, err)
	}
	if !fn.captured {
		f.recycle()
	}
	if r, ok := result.ref.(*row); ok && at.result != resultUnpacked {
		result = valOf(r.tuple())
		t.recycleRow(r)
	}
	return result, nil
}

// trace records that err came out of a function called here.
func (s *site) trace(function string, err error) error {
	e := AsError(err)
	if s.pos.File != nil {
		e.trace = append(e.trace, tracedCall{function, s.pos})
	}
	return e
}

// Caller is a call of one of the user's functions.
type Caller struct {
	Function string
	Pos      syntax.Pos
}

// Callers lists the calls under way, innermost first, up to a limit.
func (t *Thread) Callers(limit int) (callers []Caller) {
	for f := t.running; f != nil && len(callers) < limit; f = f.caller {
		callers = append(callers, Caller{f.code.Name, f.calledAt.pos})
	}
	return callers
}
