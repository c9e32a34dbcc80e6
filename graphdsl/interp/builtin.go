package interp

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Builtin is a function written in Go. Binding, help, completion and the reference page all read it.
type Builtin struct {
	Name string
	// Params is a parameter list as in a def: "x, axis=None, dtype=float32, *rest, key=1, **attrs".
	Params  string
	Doc     string // a sentence; further lines appear in help only
	Example string // code that runs by itself in an empty folder
	Group   string
	Wrapped Value                        // the function that it calls, if it was made from one, as by jit
	Fn      func(c *Call) (Value, error) // nil in some of this package's own

	receiver Value // of a method that has been taken from its value
	parsed   atomic.Pointer[signature]
	borrows  bool // Fn keeps neither the Call nor its Args, so they can be reused
	// unboxed stands in place of Fn in the host builtins that loops call most.
	// It takes numbers in bits, and *rest as a [row].
	// The Call has no Args until [Call.box].
	unboxed func(c *Call, args []val) (val, error)
}

// TypeName implements [Object].
func (*Builtin) TypeName() string { return "function" }

// Builtin implements [Callable].
func (b *Builtin) Builtin() *Builtin { return b }

// Call is one use of a builtin, operator or index.
type Call struct {
	*Thread
	// Name is the builtin's, the operator's spelling, or "[]" for an index.
	Name string
	// Args has one value for each parameter, defaults filled in. *rest is a Tuple and **attrs a *Dict.
	Args []Value

	site      *site
	signature *signature
	receiver  Value
	inline    [4]Value

	fresh       Value // see [Call.MarkFresh]
	temporaries temporaries
}

func (t *Thread) call(at *site, args ...Value) *Call {
	c := t.spareCalls.take()
	c.Thread, c.site = t, at
	c.Args = append(c.inline[:0], args...)
	t.current = at
	return c
}

// CallFunction calls a function from outside any code.
func (t *Thread) CallFunction(function Value, args ...Value) (Value, error) {
	return t.call(new(site)).Invoke(function, args...)
}

// Invoke calls any function value.
func (c *Call) Invoke(function Value, args ...Value) (Value, error) {
	return c.invoke(function, args, nil)
}

// InvokeWith is [Call.Invoke] with keyword arguments, as a **parameter holds them.
func (c *Call) InvokeWith(function Value, args []Value, named *Dict) (Value, error) {
	keywords, err := appendKeywords(nil, named)
	if err != nil {
		return nil, err
	}
	return c.invoke(function, args, keywords)
}

func (c *Call) invoke(function Value, args []Value, keywords []Field) (Value, error) {
	at, in := c.site.withoutText(), c.spareInvocations.take()
	in.add(args)
	v, err := c.dispatch(at, at, function, in, keywords)
	return v.value(), err
}

// Accepts reports whether function is one, and can be called with so many positional arguments.
func (t *Thread) Accepts(function Value, positional int) bool {
	s := t.signatureOf(function)
	return s != nil && s.bind("", blankInvocation(positional), nil) == nil
}

// Keywords lists the parameters of a function that can be given by name.
func (t *Thread) Keywords(function Value) (names []string) {
	if s := t.signatureOf(function); s != nil {
		for i, name := range s.names {
			if i != s.rest && i != s.named {
				names = append(names, name)
			}
		}
	}
	return names
}

// Positional lists the parameters of a function that can be given by position.
func (t *Thread) Positional(function Value) []string {
	if s := t.signatureOf(function); s != nil {
		return slices.Clone(s.names[:s.positional])
	}
	return nil
}

func (t *Thread) signatureOf(function Value) *signature {
	if fn, ok := function.(*Function); ok {
		return fn.signature
	}
	if b := builtinOf(function); b != nil {
		return b.signature(t.Host)
	}
	return nil
}

func (c *Call) recycle() {
	t := c.Thread
	*c = Call{}
	t.spareCalls.put(c)
}

func (c *Call) notCallable() error {
	err, name := Errorf("cannot call %s: it is not a function", c.Label(0)), c.Text(0)
	if _, hides := c.Host.Predeclared(name); hides && c.Lookup(name) != nil {
		err.Hint("your %[1]s, defined at %[2]v, hides the builtin; del %[1]s brings that back",
			name, c.Lookup(name).Pos)
	} else if strings.Contains(name, ".") {
		err.Hint("leave out the parentheses")
	}
	return c.fail(err)
}

// fail lets the host explain an error that has no place yet, and places it at this call.
func (c *Call) fail(err error) error {
	if err == nil {
		return nil
	}
	if AsError(err).Pos.File == nil && !Stops(err) {
		err = c.Host.Explain(c, err)
	}
	return c.site.place(err)
}

// InPlace reports whether the call is of += or its kin.
func (c *Call) InPlace() bool { return c.site.inPlace }

// Pos is where the call is written.
func (c *Call) Pos() *syntax.Pos { return &c.site.pos }

// Traced runs work as if it were a function of this name called here, which an error's trace then shows.
func (c *Call) Traced(name string, work func() error) error {
	c.depth += closuresPerCall
	if c.depth > MaxCallDepth {
		c.depth -= closuresPerCall
		return Errorf("recursion is too deep: %s within %[1]s, again and again", name)
	}
	err := work()
	c.depth -= closuresPerCall
	if err != nil {
		return c.site.trace(name, err)
	}
	return nil
}

// Arg is the argument for the named parameter.
func (c *Call) Arg(name string) Value { return c.Args[slices.Index(c.signature.names, name)] }

// Param names the parameter of Args[i]. It is "" for an operator.
func (c *Call) Param(i int) string {
	if c.signature == nil {
		return ""
	}
	return c.signature.names[i]
}

// Text is Args[i] as it is written, or "" if that is long or unknown.
func (c *Call) Text(i int) string {
	written := c.site.args
	firstKeyword := len(written) - len(c.site.keywords)
	if i >= firstKeyword || c.signature != nil && i >= c.signature.positional {
		k := slices.Index(c.site.keywords, c.Param(i))
		if k < 0 {
			return ""
		}
		i = firstKeyword + k
	}
	if syntax.Abbreviate(written[i]) != written[i] {
		return ""
	}
	return written[i]
}

// IsIntermediate reports whether this operator's result goes straight to another binary operator, and nowhere else.
// If it is an [Operand], only a Binary method will see it.
func (c *Call) IsIntermediate() bool { return c.site.result == resultOperatedOn }

// Label describes Args[i] in the user's words: "w float32[4, 2]".
func (c *Call) Label(i int) string {
	text, described := c.Text(i), Describe(c.Args[i])
	_, object := As[Describer](c.Args[i])
	switch {
	case text == "" || text == described || "the function "+text == described:
		return described
	case object && strings.Contains(text[:strings.IndexAny(text+"(", "([")], " "):
		return "(" + text + ") " + described
	case object:
		return text + " " + described
	case !syntax.IsName(text[:strings.IndexAny(text+" ", ".[( ")]): // a literal speaks for itself
		return described
	}
	return text + " (" + described + ")"
}

// ArgError says that Args[i] must be what want says, such as "a list of nodes".
func (c *Call) ArgError(i int, want string) *Error {
	if c.signature == nil {
		return Errorf("expected %s, not %s", want, c.Label(i))
	}
	return Errorf("%s: %s must be %s, not %s", c.Name, c.Param(i), want, c.Label(i))
}

// Omitted reports whether Args[i] is None and that is its default.
func (c *Call) Omitted(i int) bool {
	return c.Args[i] == nil && c.signature != nil && c.signature.defaults[i].ref == nil
}
