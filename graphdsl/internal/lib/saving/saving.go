// Package saving has the builtins that write graphs, models and checkpoints, and restore the last.
package saving

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/export"
	"github.com/tfrepl/tfrepl/session/format/modelpath"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Builtins lists them all.
var Builtins = lib.Group("files", []lib.Builtin{
	{
		Name: "save_graph", Effect: lib.UsesAllNames, Params: "path", Fn: withPath(saveGraph),
		Doc: "Writes the named nodes and all they need as a GraphDef, .pb or .pbtxt.\n" +
			"If there are variables or tables, its op \"init\" gives them their present values.",
		Example: "x = placeholder int\ny = x + 2\nsave_graph(\"graph.pbtxt\")",
	},
	{
		Name:   "export",
		Effect: lib.RunsGraph,
		Params: "path, inputs=None, outputs=None, signatures=None, overwrite=False",
		Fn:     withPath(exportModel),
		Doc: "Writes a SavedModel folder, or a frozen GraphDef if path ends in .pb or .pbtxt.\n" +
			"export(path, m) writes a whole model. Otherwise inputs and outputs are dicts from names to nodes, or signatures is {name: (inputs, outputs)}.\n" +
			"overwrite=True lets it drop signatures, assets, saved functions and unused variables of the model that it replaces.",
		Example: "x = placeholder float[?]\nexport(\"model\", inputs={\"x\": x}, outputs={\"y\": x * 2})",
	},
	{
		Name:    "save_checkpoint",
		Effect:  lib.UsesAllNames,
		Params:  "prefix",
		Fn:      withPath(saveCheckpoint),
		Doc:     "Writes the variables, optimiser slots, random streams and mutable tables that your names reach, in TensorFlow's checkpoint format.",
		Example: "w = variable([1.0, 2.0])\nsave_checkpoint(\"ckpt/model\")",
	},
	{
		Name:   "restore",
		Effect: lib.UsesAllNames,
		Params: "prefix, newest=False",
		Fn:     withPath(restore),
		Doc: "Sets the variables that your names reach from a checkpoint. If one is missing or misshapen, it changes nothing and lists them.\n" +
			"newest=True passes over the variables of an earlier build of the model, here or in the checkpoint.",
		Example: "w = variable(1.0)\nsave_checkpoint(\"ckpt\")\nrun(assign(w, 5))\nrestore(\"ckpt\")\nrun(w)",
	},
})

func withPath(use func(c lib.Call, s *session.Session, path string) error) func(lib.Call) (lib.Value, error) {
	return func(c lib.Call) (lib.Value, error) {
		var path string
		if err := c.Unpack(&path); err != nil {
			return nil, err
		}
		s, err := c.Session()
		if err != nil {
			return nil, err
		}
		return nil, use(c, s, path)
	}
}

func saveCheckpoint(c lib.Call, s *session.Session, prefix string) error {
	contents := reachable(c.State())
	if err := contents.Save(c.Ctx, s, prefix); err != nil {
		return err
	}
	noteSaved(c.State(), s, contents.Variables)
	return nil
}

func restore(c lib.Call, s *session.Session, path string) error {
	var newest bool
	if err := c.UnpackArg(1, &newest); err != nil {
		return err
	}
	local, err := modelpath.Local(c.Ctx, path, false)
	if err != nil {
		return err
	}
	contents := reachable(c.State())
	notices, err := contents.Restore(c.Ctx, s, local, newest)
	if mismatch, ok := errors.AsType[*export.MismatchError](err); ok && mismatch.Ambiguous {
		const advice = "if a cell was run again while its old variables were still in use, newest=True pairs the latest"
		return interp.Errorf("%v", err).Hint(advice)
	}
	if err != nil {
		return err
	}
	noteSaved(c.State(), s, contents.Variables)
	for _, notice := range notices {
		c.Out.Notice(notice)
	}
	return nil
}

func saveGraph(c lib.Call, s *session.Session, path string) error {
	nodes, err := mergeReplaced(c.State(), s, namedNodes(c.State()))
	if err != nil {
		return err
	}
	return export.Graph(c.Ctx, s, path, nodes)
}

// namedNodes gives the nodes that the user's names hold. Those within lists and dicts that have no name are numbered.
func namedNodes(st *lib.State) map[string]*graph.Node {
	nodes, counts := map[string]*graph.Node{}, map[string]int{}
	for _, h := range holders(st) {
		key := h.node.GivenName()
		switch {
		case !h.itself:
			continue
		case h.path == h.name:
			key = h.name
		case key == "" || nodes[key] != nil && nodes[key] != h.node:
			key = fmt.Sprintf("%s/%d", h.name, counts[h.name])
			counts[h.name]++
		}
		nodes[key] = h.node
	}
	return nodes
}

// mergeReplaced makes the nodes built on a replaced placeholder use the one whose feed serves it, as a run would.
func mergeReplaced(st *lib.State, s *session.Session, nodes map[string]*graph.Node) (map[string]*graph.Node, error) {
	replace := maps.Collect(st.Names.Served)
	if len(replace) == 0 {
		return nodes, nil
	}
	names := slices.Collect(maps.Keys(nodes))
	roots := make([]*graph.Node, len(names))
	for i, name := range names {
		roots[i] = nodes[name]
	}
	if err := s.Build(graph.Scope{}, func(b *graph.Builder) { roots = b.Rewrite(roots, replace) }); err != nil {
		return nil, err
	}
	merged := map[string]*graph.Node{}
	for i, name := range names {
		merged[name] = roots[i]
	}
	return merged, nil
}

func exportModel(c lib.Call, s *session.Session, path string) (err error) {
	options := export.Options{Names: variableNames(c.State())}
	if err := c.UnpackArg(4, &options.Overwrite); err != nil {
		return err
	}
	if m, ok := c.Arg("inputs").(*models.Model); ok && c.Arg("outputs") == nil && c.Arg("signatures") == nil {
		err = options.Whole(c.Ctx, path, m.Model)
	} else if signatures, errArgs := signatureArgs(c, s); errArgs != nil {
		return errArgs
	} else {
		err = options.Signatures(c.Ctx, s, path, signatures)
	}
	if _, loses := errors.AsType[*export.LossError](err); loses {
		return interp.Errorf("%v; choose another folder, or pass overwrite=True", err)
	}
	return err
}

func signatureArgs(c lib.Call, s *session.Session) (map[string]export.Signature, error) {
	inputs, outputs, several := c.Arg("inputs"), c.Arg("outputs"), c.Arg("signatures")
	given := new(interp.Dict)
	_, isSignature := inputs.(*models.Signature)
	switch {
	case several == nil && outputs != nil:
		given.Put(export.DefaultSignature, interp.Tuple{inputs, outputs})
	case several == nil && isSignature:
		given.Put(export.DefaultSignature, inputs)
	case several == nil || inputs != nil || outputs != nil:
		return nil, interp.Errorf("export takes a model, or inputs and outputs, or signatures").
			Hint(
				`export(path, m), export(path, {"x": x}, {"y": y}) or export(path, signatures={"name": (inputs, outputs)})`,
			)
	default:
		if err := c.UnpackArg(3, &given); err != nil {
			return nil, err
		}
	}
	signatures := map[string]export.Signature{}
	for key, v := range given.All() {
		name, isName := key.(string)
		loaded, isLoaded := v.(*models.Signature)
		pair, _ := interp.Items(v)
		switch {
		case isName && isLoaded:
			signatures[name] = export.SignatureOf(loaded.Signature)
		case isName && len(pair) == 2:
			inputs, errInputs := portNodes(c, s, "inputs", pair[0])
			outputs, errOutputs := portNodes(c, s, "outputs", pair[1])
			if err := cmp.Or(errInputs, errOutputs); err != nil {
				return nil, err
			}
			signatures[name] = export.Signature{Inputs: inputs, Outputs: outputs}
		default:
			return nil, c.ArgError(3, "a dict from names to (inputs, outputs), or to a model's signatures").
				Hint("it has %s for %s", interp.Describe(v), interp.Brief(key))
		}
	}
	return signatures, nil
}

func portNodes(c lib.Call, s *session.Session, side string, v lib.Value) (map[string]*graph.Node, error) {
	const wanted = `export: %s must be a dict from names to nodes, such as {"x": x}`
	d, ok := v.(*interp.Dict)
	if !ok {
		return nil, interp.Errorf(wanted+", not %s", side, interp.Describe(v))
	}
	nodes := map[string]*graph.Node{}
	for key, v := range d.All() {
		name, isName := key.(string)
		n, isNode := v.(*graph.Node)
		if !isName || !isNode {
			return nil, interp.Errorf(wanted, side).Hint("it has %s for %s", interp.Describe(v), interp.Brief(key))
		}
		if side == "inputs" {
			if err := c.State().Names.CheckInput(n); err != nil {
				return nil, err
			}
		}
		nodes[name] = n
	}
	return mergeReplaced(c.State(), s, nodes)
}
