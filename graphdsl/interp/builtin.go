package interp

import "github.com/tfrepl/tfrepl/graphdsl/syntax"

// Builtin is a function written in Go. Binding, help, completion and the reference page all read it.
type Builtin struct {
	Name string
	// Params is a parameter list as in a def: "x, axis=None, dtype=float32, *rest, key=1, **attrs".
	Params  string
	Doc     string // a sentence; further lines appear in help only
	Example string // code that runs by itself in an empty folder
	Group   string
	Fn      func(c *Call) (Value, error)
}

// TypeName implements [Object].
func (*Builtin) TypeName() string { return "function" }

// Call is one use of a builtin, operator or index.
type Call struct {
	*Thread
	Name string
	// Args has one value for each parameter, defaults filled in. *rest is a Tuple and **attrs a *Dict.
	Args []Value
}

// Pos is where the call is written.
func (c *Call) Pos() *syntax.Pos { return nil }

// Unpack converts Args, in order, into as many targets as are given.
func (c *Call) Unpack(targets ...any) error { return errNotYet }

// Arg is the argument for the named parameter.
func (c *Call) Arg(name string) Value { return nil }

// Label describes Args[i] in the user's words: "w float32[4, 2]".
func (c *Call) Label(i int) string { return "" }

// Text is Args[i] as it is written, or "" if that is long or unknown.
func (c *Call) Text(i int) string { return "" }

// ArgError says that Args[i] must be what want says, such as "a list of nodes".
func (c *Call) ArgError(i int, want string) *Error { return errNotYet }

// Invoke calls any function value.
func (c *Call) Invoke(function Value, args ...Value) (Value, error) { return nil, errNotYet }

// Each loops over any iterable value.
func (c *Call) Each(iterable Value, yield func(Value) error) error { return errNotYet }

// Collect gives the items of any iterable value in a new slice.
func (c *Call) Collect(iterable Value) ([]Value, error) { return nil, errNotYet }
