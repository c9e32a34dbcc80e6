package assist

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/tensor"
)

// renamed maps names from TensorFlow, NumPy and other languages to what is written here.
var renamed = map[string]string{
	"constant":                 "const",
	"Variable":                 "variable",
	"get_variable":             "variable",
	"convert_to_tensor":        "tensor",
	"array":                    "tensor",
	"asarray":                  "tensor",
	"concatenate":              "concat",
	"dot":                      "a @ b",
	"clip":                     "clip_by_value",
	"mean":                     "t.mean(); TensorFlow's reduce_mean gives an integer for integers",
	"std":                      "reduce_std",
	"var":                      "reduce_variance",
	"prod":                     "reduce_prod",
	"power":                    "pow",
	"add":                      "a + b",
	"subtract":                 "a - b",
	"multiply":                 "a * b",
	"divide":                   "a / b",
	"negative":                 "-a",
	"equal":                    "a == b",
	"not_equal":                "a != b",
	"less":                     "a < b",
	"greater":                  "a > b",
	"logical_and":              "a & b",
	"logical_or":               "a | b",
	"logical_not":              "~a",
	"isnan":                    "is_nan",
	"isinf":                    "is_inf",
	"normal":                   "random_normal",
	"randn":                    "run(random_normal(shape))",
	"uniform":                  "random_uniform",
	"rand":                     "run(random_uniform(shape))",
	"seed":                     "set_seed",
	"set_random_seed":          "set_seed",
	"full":                     "fill",
	"assert_allclose":          "assert_close",
	"GradientTape":             "gradients",
	"function":                 "jit",
	"Adam":                     "adam",
	"AdamOptimizer":            "adam",
	"SGD":                      "sgd",
	"GradientDescentOptimizer": "sgd",
	"imshow":                   "image",
	"reset_default_graph":      "reset",
	"tqdm":                     "progress",
	"true":                     "True",
	"false":                    "False",
	"null":                     "None",
	"nil":                      "None",
	"none":                     "None",
	"NaN":                      "nan",
	"newaxis":                  "None",
	"argv":                     "args",
	"open":                     "load, save or read_file",
	"type":                     "isinstance(x, list), x.dtype or help(x)",
	"dir":                      "help(x) or vars()",
	"map":                      "[f(x) for x in items]",
	"filter":                   "[x for x in items if f(x)]",
	"set":                      "{x: True for x in items}, or unique(t).y for a tensor",
	"shuffle":                  "random_shuffle",
	"permutation":              "run(random_shuffle(arange(n)))",
	"categorical":              "random_categorical",
	"multinomial":              "random_categorical",
	"randint":                  "run(random_uniform(shape, low, high, int))",
	"placeholder_with_default": "placeholder(dtype, shape, default=value)",
	"minimize":                 "step = adam(loss, lr) or step = sgd(loss, lr)",
	"choice":                   "run(random_shuffle(arange(n)))[:k] for k different places",
	"next":                     "list(items)[0], since there are no iterators",
	"iter":                     "list(items), since there are no iterators",
	"nonzero":                  "where(mask), which has a row for each place",
	"flatnonzero":              "where(mask)[:, 0]",
	"lstsq":                    "solve(a.T @ a, a.T @ b)",
	"corrcoef":                 "((a - a.mean()) * (b - b.mean())).mean() / (a.std() * b.std())",
	"unravel_index":            "divmod(i, width), for a matrix",
	"l2_loss":                  "square(t).sum() / 2",
	"who":                      "vars()",
	"whos":                     "vars()",
	"history":                  `save_script("a.tfs"), which writes the entries so far`,
	"clear":                    "Ctrl-L for the screen, or reset() for the names",
	"hstack":                   "concat(parts, 1)",
	"vstack":                   "concat(parts, 0)",
	"diagonal":                 "diag_part",
	"trace":                    "diag_part(m).sum()",
	"outer":                    "a[:, None] * b",
	"quantile":                 "percentile(t, 100 * q)",
	"isfinite":                 "is_finite",
	"to_categorical":           "one_hot",
	"read_csv":                 "load",
	"loadtxt":                  "load",
	"imread":                   "load",
	"histogram":                "hist",
	"swish":                    "silu",
	"max_pool":                 "max_pool2d",
	"avg_pool":                 "avg_pool2d",
}

// renamedAfterPrefix holds names that are builtins too, but mean something else after np. or tf.
var renamedAfterPrefix = map[string]string{
	"range": "arange",
	"sum":   "reduce_sum",
	"max":   "reduce_max",
	"min":   "reduce_min",
	"all":   "reduce_all",
	"any":   "reduce_any",
}

var modules = []string{
	"tf",
	"tensorflow",
	"np",
	"numpy",
	"math",
	"random",
	"linalg",
	"nn",
	"pd",
	"plt",
	"keras",
	"torch",
	"jnp",
	"sys",
	"sess",
	"session",
}

const sessionAdvice = "the session is always open, and variables need no initialiser: just call run(fetches, feed_dict)"

func explainName(c lib.Call, err *interp.Error, e *interp.NameError) error {
	near := err.Hints
	err.Hints = nil
	path := strings.Split(e.Written, ".")
	last := strings.TrimSpace(path[len(path)-1])
	instead := renamed[e.Name]
	switch {
	case e.Name == lib.LastResult:
		return err.Hint("_ is the last result, and nothing has been shown yet")
	case slices.Contains(modules, e.Name) && (len(path) > 1 || near == nil):
		return explainModule(c, err, path, last)
	case instead != "" && len(path) == 1:
		if !slices.Contains(near, "did you mean "+instead+"?") {
			err.Hint("here that is %s", instead)
		}
		err.Hints = append(err.Hints, near...)
		return err
	case strings.HasSuffix(e.Name, "Session") || strings.HasSuffix(e.Name, "variables_initializer"):
		return err.Hint(sessionAdvice)
	}
	err.Hints = near
	if near == nil {
		suggestRawOp(c, err, e.Name)
	}
	return err
}

func explainModule(c lib.Call, err *interp.Error, path []string, last string) error {
	instead := cmp.Or(renamedAfterPrefix[last], renamed[last])
	if _, exists := c.Host.Predeclared(last); exists && instead == "" {
		instead = last
	}
	switch {
	case strings.HasSuffix(last, "Session") || strings.HasSuffix(last, "variables_initializer"):
		return err.Hint(sessionAdvice)
	case slices.Contains(path, "raw_ops"):
		instead = strings.Join(path[1:], ".")
	case slices.Contains(path, "saved_model"):
		instead = "load_model or export"
	}
	if instead != "" {
		return err.Hint("there are no modules or prefixes: write %s", instead)
	}
	err.Hint(`there are no modules or prefixes; help("builtins") lists the functions`)
	if hints := len(err.Hints); len(path) > 1 && len(err.Suggest(last, c.Host.PredeclaredNames()).Hints) == hints {
		suggestRawOp(c, err, last)
	}
	return err
}

// suggestRawOp offers the op that a name such as segment_sum stands for. It does not load TensorFlow to do so.
func suggestRawOp(c lib.Call, err *interp.Error, name string) {
	if capi.Path() == "" {
		return
	}
	defs, _ := capi.OpDefs()
	for _, def := range defs {
		if strings.EqualFold(def.Name, strings.ReplaceAll(name, "_", "")) {
			err.Hint("the library has raw_ops.%s", def.Name)
		}
	}
}

// arrayMethods maps what arrays have elsewhere to code in which %s is the array.
var arrayMethods = map[string]string{
	"get_shape": "%s.shape",
	"eval":      "run(%s, feed_dict)",
	"run":       "run(%s, feed_dict)",
}

// kerasMethods is the same for models.
var kerasMethods = map[string]string{
	"summary":   "display(%s)",
	"predict":   "predict(%s, data)",
	"evaluate":  "evaluate(%s, data, label)",
	"save":      "export(path, %s)",
	"get_layer": "%s.layers[name]",
	"weights":   "%s.variables",
	"input":     "%s.inputs[key]",
	"output":    "%s.outputs[key]",
}

func explainAttr(c lib.Call, err *interp.Error, name string) error {
	owner, written := c.Args[0], cmp.Or(c.Text(0), "x")
	function := cmp.Or(renamedAfterPrefix[name], renamed[name], name)
	var advice string
	_, isBuiltin := c.State().Builtin(function).(*interp.Builtin)
	switch {
	case name == "as_list":
		advice = "a shape is a list already"
	case name == "time" && interp.Same(owner, c.State().Builtin("time")):
		advice = "there are no modules: write time()"
	case interp.TypeName(owner) == "model" && kerasMethods[name] != "":
		advice = "write " + fmt.Sprintf(kerasMethods[name], written)
	case interp.TypeName(owner) == "str" && (name == "output" || name == "name"):
		advice = "a loop over a dict gives its keys; for name, node in m.layers.items() gives both"
	case !lib.IsArray(owner):
		if _, isList := interp.Items(owner); isList && slices.Contains(interp.AttrNames(tensor.Scalar(false)), name) {
			advice = fmt.Sprintf("a list is no tensor; tensor(%s).%s works", written, name)
		}
	case name == "minimize":
		advice = "adam(loss) and sgd(loss, lr) give the training step themselves"
	case lib.IsNode(owner) && (name == "numpy" || name == "tolist" || name == "item" || name == "value"):
		advice = fmt.Sprintf("a node has no value until it is run: run(%s) gives a tensor", written)
	case name == "numpy":
		advice = fmt.Sprintf("a tensor is an array already; %s.tolist() gives host values", written)
	case arrayMethods[name] != "":
		advice = "write " + fmt.Sprintf(arrayMethods[name], written)
	case isBuiltin:
		advice = fmt.Sprintf("%s is a function: write %[1]s(%s, ...)", function, written)
	}
	if advice != "" {
		err.Hints = []string{advice}
	}
	return err
}
