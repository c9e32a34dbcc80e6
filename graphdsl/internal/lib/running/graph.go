package running

import (
	"regexp"
	"runtime"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var graphBuiltins = lib.Group("graph", []lib.Builtin{{
	Name: "const", Effect: lib.Pure, Params: "value, dtype=None, name=None", Fn: makeConst,
	Doc:     "A node with a fixed value. One literal or name needs no parentheses: const 2.",
	Example: "run(const [1, 2] * const(3, int32))",
}, {
	Name: "placeholder", Effect: lib.Pure, Params: "dtype, shape=None, name=None, default=None", Fn: makePlaceholder,
	Doc:     "A node whose value is fed to each run. The short form is placeholder float[?, 3].",
	Example: "x = placeholder float[?, 2]\nrun(x * 2, {x: [[1, 2]]})",
}, {
	Name: "tensor", Effect: lib.Pure, Params: "value, dtype=None", Fn: makeTensor,
	Doc:     "An array with these values. Ops on tensors alone are computed at once.",
	Example: "tensor([[1, 2], [3, 4]], float) / 2",
}, {
	Name: "node", Effect: lib.Pure, Params: "name", Fn: findNode,
	Doc:     `The node with a name such as "y" or "y:0".`,
	Example: "y = const 1 + 2\nnode(\"y\").op",
}, {
	Name: "has_node", Effect: lib.Pure, Params: "name", Fn: hasNode,
	Doc:     "Whether a node has this name.",
	Example: `has_node("y")`,
}, {
	Name: "device", Effect: lib.Pure, Params: "name", Fn: device,
	Doc:     `For with device("/job:worker/task:1"): ops and variables made in the block are placed there.`,
	Example: "with device(\"/device:CPU:0\"):\n    y = const 1 + 2\nrun(y)",
}})

func makeConst(c lib.Call) (lib.Value, error) {
	var dtype tensor.DType
	var name string
	if err := c.Unpack(nil, &dtype, &name); err != nil {
		return nil, err
	}
	t, err := c.TensorArg(0, dtype)
	if err != nil {
		return nil, err
	}
	return c.BuildNamed(name, func(b *graph.Builder) *graph.Node { return b.Const(t, tensor.Invalid) })
}

func makePlaceholder(c lib.Call) (lib.Value, error) {
	var dtype tensor.DType
	var shape tensor.Shape
	var name string
	if err := c.Unpack(&dtype, &shape, &name); err != nil {
		return nil, err
	}
	return c.BuildNamed(name, func(b *graph.Builder) *graph.Node {
		if c.Omitted(3) {
			return b.Placeholder(dtype, shape)
		}
		fallback := c.Args[3]
		if !lib.HoldsNode(fallback) {
			t, err := c.TensorArg(3, dtype)
			b.Check(err)
			fallback = t
		}
		n := b.Node(fallback, dtype)
		if n.DType() != dtype || !n.Shape().Compatible(shape) {
			b.Failf("the default is %v, but the placeholder is %s", n.Type(), tensor.TypeString(dtype, shape))
		}
		return b.Op("PlaceholderWithDefault", n, graph.Attrs{"shape": shape})
	})
}

func makeTensor(c lib.Call) (lib.Value, error) {
	var dtype tensor.DType
	if err := c.Unpack(nil, &dtype); err != nil {
		return nil, err
	}
	return c.TensorArg(0, dtype)
}

func findNode(c lib.Call) (lib.Value, error) {
	var n *graph.Node
	err := c.Unpack(&n)
	return n, err
}

func hasNode(c lib.Call) (lib.Value, error) {
	var name string
	if err := c.Unpack(&name); err != nil {
		return nil, err
	}
	n, err := c.FindNode(name)
	// Without a collection, the answer for a node that nothing refers to would be a matter of timing.
	if n != nil && c.State().Names.TopLevelNode(n.Name()) != n {
		runtime.GC()
		n, err = c.FindNode(name)
	}
	return n != nil, err
}

// deviceScope is what device gives to a with statement.
type deviceScope string

func (deviceScope) TypeName() string { return "device scope" }

func (d deviceScope) Enter(t *interp.Thread) (leave func()) {
	outer := t.Device
	t.Device = mergeDevices(outer, string(d))
	return func() { t.Device = outer }
}

// mergeDevices lets an inner scope keep the job, replica and task of an outer one, as TensorFlow does.
func mergeDevices(outer, inner string) string {
	if outer == "" || inner == "" {
		return inner
	}
	parts := map[string]string{}
	for part := range strings.SplitSeq(outer+"/"+inner, "/") {
		key, _, _ := strings.Cut(part, ":")
		if key != "job" && key != "replica" && key != "task" && key != "" {
			key = "device"
		}
		parts[key] = "/" + part
	}
	return parts["job"] + parts["replica"] + parts["task"] + parts["device"]
}

var deviceName = sync.OnceValue(func() *regexp.Regexp {
	const part = `(job:([a-zA-Z]\w*|\*)|(replica|task|(?i:cpu|gpu)):(\d+|\*)|device:([a-zA-Z]\w*|\*)(:(\d+|\*))?)`
	return regexp.MustCompile(`^/?(` + part + `(/` + part + `)*)?$`)
})

func device(c lib.Call) (lib.Value, error) {
	v := c.Args[0]
	if name, err := interp.Attr(v, "name"); err == nil && interp.TypeName(v) == "device" {
		v = name
	}
	name, ok := v.(string)
	if !ok && v != nil || !deviceName().MatchString(name) {
		return nil, c.ArgError(0, `a name such as "/device:CPU:0", or one of devices()`)
	}
	return deviceScope(name), nil
}
