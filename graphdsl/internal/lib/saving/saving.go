// Package saving has the builtins that write models and checkpoints.
package saving

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/export"
)

// Builtins lists them all.
var Builtins = lib.Group("files", []lib.Builtin{{
	Name: "save_graph", Params: "path", Fn: saveGraph,
	Doc: "Writes the named nodes and all they need as a GraphDef, .pb or .pbtxt.\n" +
		"If there are variables or tables, its op \"init\" gives them their present values.",
	Example: "x = placeholder int\ny = x + 2\nsave_graph(\"graph.pbtxt\")",
}, {
	Name: "export", Params: "path, inputs, outputs", Fn: exportModel,
	Doc: "Writes a SavedModel folder, or a frozen GraphDef if path ends in .pb or .pbtxt.\n" +
		"inputs and outputs are dicts from names to nodes.",
	Example: "x = placeholder float[?]\nexport(\"model\", inputs={\"x\": x}, outputs={\"y\": x * 2})",
}, {
	Name: "save_checkpoint", Params: "prefix", Fn: withPath(export.SaveCheckpoint),
	Doc:     "Writes every variable, optimiser slot and random stream in TensorFlow's checkpoint format.",
	Example: "w = variable([1.0, 2.0])\nsave_checkpoint(\"ckpt/model\")",
}, {
	Name: "restore", Params: "prefix, newest=False", Fn: restoreCheckpoint,
	Doc: "Sets every variable from a checkpoint. If one is missing or misshapen, it changes nothing and lists them.\n" +
		"newest=True passes over the variables of an earlier build of the model, here or in the checkpoint.",
	Example: "w = variable(1.0)\nsave_checkpoint(\"ckpt\")\nrun(assign(w, 5))\nrestore(\"ckpt\")\nrun(w)",
}})

func withPath(use func(context.Context, *session.Session, string) error) func(lib.Call) (lib.Value, error) {
	return func(c lib.Call) (lib.Value, error) {
		var path string
		if err := c.Unpack(&path); err != nil {
			return nil, err
		}
		s, err := c.Session()
		if err != nil {
			return nil, err
		}
		return nil, use(c.Ctx, s, path)
	}
}

func restoreCheckpoint(c lib.Call) (lib.Value, error) {
	matching := export.Matching{Borrowed: func(n *session.Node) bool { return c.State().TopLevelNode(n.Name()) != n }}
	if err := c.UnpackArg(1, &matching.Newest); err != nil {
		return nil, err
	}
	_, err := withPath(matching.Restore)(c)
	if mismatch, ok := errors.AsType[*export.MismatchError](err); ok && mismatch.Ambiguous {
		return nil, interp.Errorf("%v", err).Hint("if a cell was run again while its old variables were still in use, newest=True pairs the latest")
	}
	return nil, err
}

func saveGraph(c lib.Call) (lib.Value, error) {
	return withPath(func(ctx context.Context, s *session.Session, path string) error {
		nodes, err := mergeReplaced(c.State(), s, namedNodes(c.State(), s))
		if err != nil {
			return err
		}
		return export.Graph(ctx, s, path, nodes)
	})(c)
}

// namedNodes gives the nodes that have the user's names, and those in top-level lists and dicts.
func namedNodes(st *lib.State, s *session.Session) map[string]*session.Node {
	runtime.GC() // or names whose nodes are gone would be saved or not by chance
	nodes := s.Named()
	maps.DeleteFunc(nodes, func(name string, n *session.Node) bool { return n.GivenName() != name })
	for _, g := range st.Globals() {
		if n, ok := g.Value.(*session.Node); ok {
			nodes[g.Name] = n
			continue
		}
		count := 0
		interp.Walk(g.Value, func(v lib.Value) bool {
			if n, ok := v.(*session.Node); ok && !n.Named() {
				nodes[fmt.Sprintf("%s/%d", g.Name, count)] = n
				count++
			}
			return false
		})
	}
	return nodes
}

// mergeReplaced makes the nodes built on a replaced placeholder use the one whose feed serves it, as a run would.
func mergeReplaced(st *lib.State, s *session.Session, nodes map[string]*session.Node) (map[string]*session.Node, error) {
	replace := maps.Collect(st.Served)
	if len(replace) == 0 {
		return nodes, nil
	}
	names := slices.Collect(maps.Keys(nodes))
	roots := make([]*session.Node, len(names))
	for i, name := range names {
		roots[i] = nodes[name]
	}
	if err := s.Build(session.Scope{}, func(b *session.Builder) { roots = b.Rewrite(roots, replace) }); err != nil {
		return nil, err
	}
	merged := map[string]*session.Node{}
	for i, name := range names {
		merged[name] = roots[i]
	}
	return merged, nil
}

func exportModel(c lib.Call) (lib.Value, error) {
	return withPath(func(ctx context.Context, s *session.Session, path string) error {
		inputs, err := signatureNodes(c, s, 1)
		if err != nil {
			return err
		}
		outputs, err := signatureNodes(c, s, 2)
		if err != nil {
			return err
		}
		return export.Model(ctx, s, path, export.Signature{Inputs: inputs, Outputs: outputs})
	})(c)
}

func signatureNodes(c lib.Call, s *session.Session, arg int) (map[string]*session.Node, error) {
	const wanted = `a dict from names to nodes, such as {"x": x}`
	d, ok := c.Args[arg].(*interp.Dict)
	if !ok {
		return nil, c.ArgError(arg, wanted)
	}
	nodes := map[string]*session.Node{}
	for key, v := range d.All() {
		name, isName := key.(string)
		n, isNode := v.(*session.Node)
		if !isName || !isNode {
			return nil, c.ArgError(arg, wanted).Hint("it has %s for %s", interp.Describe(v), interp.Brief(key))
		}
		nodes[name] = n
	}
	return mergeReplaced(c.State(), s, nodes)
}
