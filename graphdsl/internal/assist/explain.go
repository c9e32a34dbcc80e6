package assist

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Explain words a failure with the user's names and lines.
func Explain(failed *interp.Call, err error) error {
	c := lib.Call{Call: failed}
	if errors.Is(err, graph.ErrOtherGraph) || errors.Is(err, session.ErrClosed) {
		what := strings.Replace(err.Error(), graph.ErrOtherGraph.Error(), "it was made before reset()", 1)
		what = strings.Replace(what, session.ErrClosed.Error(), "this was made before reset()", 1)
		return interp.Errorf("%s", what).Hint("reset() forgets every node, variable, callable and model; make it again")
	}
	switch e := err.(type) { //nolint:errorlint // a builtin that wraps one of these has worded it already
	case *graph.BuildError:
		return explainOp(c, e.Err, e.OpType)
	case *graph.RunError:
		return explainRun(c, e)
	case *graph.MissingFeedsError:
		return explainMissing(c, e)
	case *graph.FeedError:
		misfed := interp.AsError(e)
		hintDefinition(c, misfed, e.Node.Name(), e.Node)
		if fed := nodeFedTo(c, e.Node); fed != nil {
			return lib.BlameDraws(misfed, fed)
		}
		return misfed
	case *tensor.ConversionError, *tensor.TypeError:
		return explainOp(c, e, "")
	}
	if undefined, ok := errors.AsType[*interp.NameError](err); ok {
		return explainName(c, interp.AsError(err), undefined)
	}
	if missing, ok := errors.AsType[*interp.AttrError](err); ok {
		return explainAttr(c, interp.AsError(err), missing.Name)
	}
	if c.Name == "[]" && c.Args[0] == nil && strings.HasSuffix(c.Text(0), ".shape") {
		return interp.AsError(err).
			Hint("the rank is unknown: give the placeholder a shape, or use shape(x), which is a node")
	}
	if errors.Is(err, interp.ErrImmutable) && lib.IsArray(c.Args[0]) {
		isVariable := lib.IsNode(c.Args[0]) && lib.NodeKind(c.Args[0].(*graph.Node)) == "variable"
		return adviseOnItemUpdate(interp.AsError(err), itemUpdateAt(*c.Pos()), isVariable)
	}
	return err
}

// operatorPhrases take the labels of the two operands.
var operatorPhrases = map[string]string{
	"+":  "add %s and %s",
	"-":  "subtract %[2]s from %[1]s",
	"*":  "multiply %s by %s",
	"@":  "multiply %s by %s",
	"/":  "divide %s by %s",
	"//": "divide %s by %s",
	"%":  "divide %s by %s",
	"in": "look for %s in %s",
	"**": "raise %s to %s",
	"<":  comparePhrase,
	"<=": comparePhrase,
	">":  comparePhrase,
	">=": comparePhrase,
	"==": comparePhrase,
	"!=": comparePhrase,
	"&":  "combine %s and %s",
	"|":  "combine %s and %s",
	"^":  "combine %s and %s",
}

const comparePhrase = "compare %s with %s"

// attempt says what the call tried to do, as the start of a message.
func attempt(c lib.Call) string {
	if phrase, ok := operatorPhrases[c.Name]; ok && len(c.Args) == 2 {
		return "cannot " + fmt.Sprintf(phrase, c.Label(0), c.Label(1))
	}
	if c.Name == "[]" {
		return "cannot index " + c.Label(0)
	}
	var labels []string
	for i, arg := range c.Args {
		if lib.IsArray(arg) {
			labels = append(labels, c.Label(i))
		} else if _, isFunction := arg.(*interp.Function); !isFunction {
			interp.Walk(arg, func(v lib.Value) bool {
				if lib.IsArray(v) {
					labels = append(labels, c.ArrayLabel(v))
				}
				return false
			})
		}
	}
	if labels == nil {
		return c.Name
	}
	return c.Name + " of " + words.List(labels)
}

// explainOp words the failure of an op that this call built, or computed at once.
func explainOp(c lib.Call, cause error, opType string) *interp.Error {
	reason := plainReason(cause.Error(), opType)
	mixed, isMixed := errors.AsType[*graph.DTypeError](cause)
	if isMixed {
		reason, _, _ = strings.Cut(reason, "; cast")
	}
	err := interp.Errorf("%s: %s", attempt(c), reason)
	if isMixed {
		err.Hint("%s", castAdvice(c, mixed))
	} else if misfit, ok := errors.AsType[*tensor.ConversionError](cause); ok && (misfit.DType.IsInteger() || misfit.DType == tensor.Bool) && interp.TypeName(misfit.Value) != "str" {
		if i := argOfDType(c, misfit.DType); i >= 0 {
			err.Hint("a literal takes the dtype beside it; cast(%s, float32) makes room for it",
				cmp.Or(c.Text(i), "..."))
		}
	}
	for i, arg := range c.Args {
		if lib.IsArray(arg) {
			hintDefinition(c, err, c.Text(i), arg)
		}
	}
	return err
}

func argOfDType(c lib.Call, dtype tensor.DType) int {
	return slices.IndexFunc(c.Args, func(arg lib.Value) bool { return lib.IsArray(arg) && graph.DTypeOf(arg) == dtype })
}

// castAdvice shows the cast to write.
func castAdvice(c lib.Call, e *graph.DTypeError) string {
	from, to := e.Got.DType(), tensor.Float32
	if e.Other != nil {
		to = e.Other.DType()
		if isBetterTarget(from, to) {
			from, to = to, from
		}
	} else if len(e.Want) > 0 && !slices.Contains(e.Want, to) {
		to = e.Want[max(slices.Index(e.Want, tensor.Int32), 0)]
	}
	written := "..."
	if i := argOfDType(c, from); i >= 0 && c.Text(i) != "" {
		written = c.Text(i)
	} else if e.Got.Named() && e.Got.DType() == from {
		written = e.Got.Name()
	}
	if from == tensor.String {
		return fmt.Sprintf("raw_ops.StringToNumber(%s) reads numbers from strings", written)
	}
	if from == tensor.Float64 && to == tensor.Float32 {
		return fmt.Sprintf("write cast(%s, %v), best where the float64 data is loaded or made", written, to)
	}
	return fmt.Sprintf("write cast(%s, %v)", written, to)
}

// isBetterTarget reports whether a mix of two dtypes is better mended by casting to the first. That is the one
// which loses less, but for float64 beside float32, the dtype of weights and placeholders.
func isBetterTarget(first, second tensor.DType) bool {
	switch {
	case second == tensor.Bool:
		return true
	case first.IsInteger() && second.IsInteger():
		return first.Size() > second.Size()
	case first.IsFloat() && second.IsFloat():
		return first == tensor.Float32
	}
	return first.IsFloat()
}

var unequalSizes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`^Dimension(?:s| \d+ in both shapes) must be equal, but are (\d+) and (\d+)`)
})

// plainReason rewords TensorFlow's commonest complaint.
func plainReason(reason, opType string) string {
	sizes := unequalSizes().FindStringSubmatch(reason)
	switch {
	case sizes == nil:
		return reason
	case strings.Contains(opType, "MatMul"):
		return fmt.Sprintf("%s columns against %s rows", sizes[1], sizes[2])
	}
	return fmt.Sprintf("the sizes %s and %s do not match", sizes[1], sizes[2])
}

// hintDefinition adds where a name got its value, unless that is the line of the error itself.
func hintDefinition(c lib.Call, err *interp.Error, name string, v lib.Value) {
	var at syntax.Pos
	if g := c.Lookup(name); g != nil && interp.Same(g.Value(), v) {
		at = g.Pos
	} else if n, ok := v.(*graph.Node); ok && syntax.IsName(name) && n.Named() && !lib.IsFromFile(n.Op()) {
		at = lib.Origin(n.Op())
	}
	if here := cmp.Or(err.Pos, *c.Pos()); at.File != nil && (at.File != here.File || at.Line() != here.Line()) {
		err.Hint("%s was defined at %v", name, at)
	}
}

// explainRun points at the line that made the failing op.
func explainRun(c lib.Call, e *graph.RunError) error {
	if e.Op == nil {
		return e
	}
	madeAt, fromFile := lib.Origin(e.Op), lib.IsFromFile(e.Op)
	if madeAt == *c.Pos() && e.Op.Type() == "Assert" { // whose message says it all
		return interp.Errorf("%s: %v", attempt(c), e)
	}
	if madeAt == *c.Pos() && !fromFile {
		return explainOp(c, e.Err, e.Op.Type())
	}
	err := interp.AsError(e)
	if fromFile { // a model's names are long, so the cause goes first
		err.Message = e.Err.Error()
		err.Hint("at %s", strings.TrimSuffix(e.Error(), ": "+err.Message))
		err.Caught = e.Error()
	}
	if advice := model.Advice(e); advice != "" {
		err.Hint("%s", advice)
	}
	if madeAt.File != nil && !fromFile {
		err.Pos = madeAt
		err.Hint("this failed when it was run at %v", c.Pos())
	}
	return err
}

func explainMissing(c lib.Call, e *graph.MissingFeedsError) error {
	err := interp.AsError(e)
	var entries []string
	for _, n := range e.Nodes {
		if why := c.State().Names.ExplainReplaced(n); why != "" {
			err.Hint("%s", why)
		} else if key := feedKeyFor(c, n); key != "" {
			entries = append(entries, key+": ...")
			if holder := c.State().Names.HolderOfReplaced(key); holder != "" {
				err.Hint("%s holds an earlier %s, which has been replaced; make %[1]s again", holder, key)
			}
		} else {
			err.Hint("%s was made at %v", n.Name(), lib.Origin(n.Op()))
		}
	}
	switch {
	case entries == nil:
	case c.Name == "make_callable":
		err.Hint("list every placeholder that the fetches need in the second argument")
	case slices.Contains(c.Keywords(c.State().Builtin(c.Name)), "feed_dict"):
		err.Hint("give a value for each: %s(%s, {%s})", c.Name, cmp.Or(c.Text(0), "..."), strings.Join(entries, ", "))
	}
	return err
}

// feedKeyFor gives the code that a feed_dict would have as the key for n, or "".
func feedKeyFor(c lib.Call, n *graph.Node) string {
	for _, g := range c.State().Globals() {
		if interp.Same(g.Value(), n) {
			return g.Name
		}
		for key, input := range lib.InputsOf(g.Value()).All() {
			if interp.Same(input, n) {
				return fmt.Sprintf("%s.inputs[%q]", g.Name, key)
			}
		}
	}
	return ""
}

// nodeFedTo gives the node that a dict among the arguments has as the value for target, or nil.
func nodeFedTo(c lib.Call, target *graph.Node) *graph.Node {
	for _, arg := range c.Args {
		feeds, isDict := arg.(*interp.Dict)
		if !isDict {
			continue
		}
		for key, value := range feeds.All() {
			if fed, isNode := value.(*graph.Node); isNode && interp.Same(key, target) {
				return fed
			}
		}
	}
	return nil
}
