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

	body      stmt
	locals    []string // the name of each slot
	stackCost int
	captured  bool
}

// TypeName implements [Object].
func (*Function) TypeName() string { return "function" }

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
	code.body = inner.block(e.Body)
	for _, local := range scope.Locals {
		code.locals = append(code.locals, local.Name)
	}
	code.captured, code.stackCost = scope.Captured, 1+inner.deepest/closuresPerCall

	return func(f *frame) (Value, error) {
		signature, err := makeSignature(f)
		if !scope.UsesParent {
			f = nil
		}
		return &Function{code, signature, f}, err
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

func (fn *Function) call(t *Thread, at *site, args []Value, keywords []Field) (Value, error) {
	f := newFrame(t, len(fn.locals), fn.parent)
	if err := fn.signature.bind(fn.Name, f.slots, args, keywords); err != nil {
		return nil, at.place(err.Hint("%s(%s) was defined at %v", fn.Name, fn.Params, fn.Pos))
	}
	return fn.run(f, at)
}

// run executes the body in a frame whose parameters are bound.
func (fn *Function) run(f *frame, at *site) (Value, error) {
	t := f.thread
	if t.depth+fn.stackCost > MaxCallDepth {
		return nil, at.place(Errorf("recursion is too deep: more than %d calls within calls", MaxCallDepth))
	} else if err := t.Tick(); err != nil {
		return nil, at.place(err)
	}
	t.depth += fn.stackCost
	f.code, f.caller, t.running = fn.functionCode, t.running, f
	err := fn.body(f)
	f.caller, t.running = nil, f.caller
	t.depth -= fn.stackCost
	if err != nil && !is(err, errReturn) {
		return nil, at.trace(fn.Name, err)
	}
	result := f.result
	if !fn.captured {
		f.recycle()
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

func (c *compiler) call(e *syntax.CallExpr) expr {
	at := c.site(e.Start, e.Args...)
	if method, ok := e.Function.(*syntax.Attribute); ok {
		at.pos.Offset = method.Name.Start
	}
	callee, calleeAt := c.callee(e.Function), c.site(at.pos.Offset, e.Function)
	direct := len(e.Keywords) == 0
	var plain []expr
	for _, arg := range e.Args {
		direct = direct && !isStarred(arg)
	}
	if !direct {
		return c.generalCall(e, callee, calleeAt, at)
	}
	for _, arg := range e.Args {
		plain = append(plain, c.expr(arg))
	}
	return func(f *frame) (Value, error) {
		function, receiver, err := callee(f)
		if err != nil {
			return nil, err
		}
		// The commonest calls evaluate their arguments straight into place.
		if fn, ok := function.(*Function); ok && fn.signature.takesExactly(len(plain)) {
			inner := newFrame(f.thread, len(fn.locals), fn.parent)
			for i, arg := range plain {
				if inner.slots[i], err = arg(f); err != nil {
					return nil, err
				}
			}
			return fn.run(inner, at)
		}
		call := f.thread.call(at)
		for _, arg := range plain {
			v, err := arg(f)
			if err != nil {
				return nil, err
			}
			call.Args = append(call.Args, v)
		}
		call.receiver = receiver
		return call.dispatch(function, calleeAt, nil)
	}
}

// callee gives the function of a call, and for a method of a host value its receiver.
type callee func(*frame) (function, receiver Value, err error)

func (c *compiler) callee(e syntax.Expr) callee {
	attribute, ok := e.(*syntax.Attribute)
	if !ok {
		function := c.expr(e)
		return func(f *frame) (Value, Value, error) {
			v, err := function(f)
			return v, nil, err
		}
	}
	owner, name, at := c.owner(attribute, c.text(e)), attribute.Name.Name, c.site(attribute.Name.Start, attribute.X)
	var method *Builtin // the one found last time, and where
	var table *methods
	return func(f *frame) (Value, Value, error) {
		x, err := owner(f)
		if err != nil {
			return nil, nil, err
		}
		if now := methodsOf(x); now != table {
			table, method = now, now.named[name]
		}
		if method != nil {
			return method, x, nil
		}
		v, err := f.thread.attr(at, x, name)
		return v, nil, err
	}
}

// generalCall compiles a call with keywords or stars.
func (c *compiler) generalCall(e *syntax.CallExpr, callee callee, calleeAt, at *site) expr {
	positional, values := c.items(e.Args), make([]expr, len(e.Keywords))
	for i, arg := range e.Args {
		if isStarred(arg) {
			at.args = at.args[:i] // the rest no longer line up with the parameters
			break
		}
	}
	names := make([]string, len(e.Keywords))
	for i, keyword := range e.Keywords {
		if values[i] = c.expr(keyword.Value); keyword.Name != nil {
			names[i] = keyword.Name.Name
		}
		at.args, at.keywords = append(at.args, c.text(keyword.Value)), names
	}
	return func(f *frame) (Value, error) {
		function, receiver, err := callee(f)
		if err != nil {
			return nil, err
		}
		call := f.thread.call(at)
		if call.Args, err = positional(f); err != nil {
			return nil, err
		}
		keywords := make([]Field, 0, len(values))
		for i, value := range values {
			v, err := value(f)
			if err != nil {
				return nil, err
			}
			if names[i] != "" {
				keywords = append(keywords, Field{names[i], v})
			} else if keywords, err = appendKeywords(keywords, v); err != nil {
				return nil, at.place(err)
			}
		}
		call.receiver = receiver
		return call.dispatch(function, calleeAt, keywords)
	}
}

func appendKeywords(keywords []Field, v Value) ([]Field, error) {
	d, ok := v.(*Dict)
	if !ok {
		return nil, Errorf("** takes a dict, not %s", Describe(v))
	}
	for key, value := range d.All() {
		name, ok := key.(string)
		if !ok {
			return nil, Errorf("** takes a dict whose keys are strings, not %s", Describe(key))
		}
		keywords = append(keywords, Field{name, value})
	}
	return keywords, nil
}
