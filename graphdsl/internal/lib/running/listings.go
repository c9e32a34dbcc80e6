package running

import (
	"fmt"
	"strings"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/version"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
)

var listingBuiltins = lib.Group("running", []lib.Builtin{
	{
		Name:    "devices",
		Effect:  lib.Pure,
		Fn:      listDevices,
		Doc:     "The devices that ops can run on, each with .name, .type and .memory_bytes, which is None for another machine's CPU.",
		Example: "devices()[0].type",
	},
	{
		Name: "vars", Effect: lib.SideEffects, Fn: listVars,
		Doc:     "The names that you have defined, as a dict that shows as a table.",
		Example: "x = placeholder float[?, 3]\nvars()",
	},
	{
		Name: "ops", Effect: lib.Pure, Params: `text=""`, Fn: listOps,
		Doc:     "The names of the library's ops that hold some text, in any case. Each is raw_ops.Name.",
		Example: `ops("cholesky")`,
	},
	{
		Name: "version", Effect: lib.Pure, Fn: showVersion,
		Doc:     "The versions of tfrepl and of the TensorFlow library, as text.",
		Example: "version()",
	},
})

func listDevices(c lib.Call) (lib.Value, error) {
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	devices, err := s.Devices(c.Ctx)
	return deviceTable(devices), err
}

func deviceTable(devices []session.Device) *lib.Table {
	list, table := interp.NewList(), render.Table{Columns: []string{"name", "type", "memory"}}
	for _, d := range devices {
		var bytes lib.Value
		var shown any = render.Faint("unknown")
		if size, known := deviceMemory(d); known {
			bytes, shown = int(size), render.Bytes(size)
		}
		list.Items = append(list.Items, &interp.Record{Type: "device", Fields: interp.Fields{
			{Name: "name", Value: d.Name}, {Name: "type", Value: d.Type}, {Name: "memory_bytes", Value: bytes},
		}})
		table.Rows = append(table.Rows, []any{render.Code(d.Name), d.Type, shown})
	}
	return &lib.Table{Kind: "device list", Contents: list, Shown: table}
}

// deviceMemory does not believe TensorFlow about a CPU, which it gives 256 MiB on any machine.
func deviceMemory(d session.Device) (bytes int64, known bool) {
	if d.Type != "CPU" {
		return d.MemoryBytes, true
	}
	total, err := memory.Total()
	return total, err == nil && strings.HasPrefix(d.Name, "/job:localhost/")
}

func listVars(c lib.Call) (lib.Value, error) {
	names := new(interp.Dict)
	table := render.Table{Columns: []string{"name", "kind", "value", "defined at"}, Empty: "no names are defined"}
	for _, g := range c.State().Globals() {
		names.Put(g.Name, g.Value())
		kind := interp.TypeName(g.Value())
		if n, ok := g.Value().(*graph.Node); ok {
			kind = lib.NodeKind(n)
		}
		table.Rows = append(table.Rows,
			[]any{render.Code(g.Name), kind, lib.Summary(g.Value()), render.Faint(g.Pos.String())})
	}
	return &lib.Table{Kind: "name table", Contents: names, Shown: table}, nil
}

func listOps(c lib.Call) (lib.Value, error) {
	var text string
	if err := c.Unpack(&text); err != nil {
		return nil, err
	}
	s, err := c.Session()
	if err != nil {
		return nil, err
	}
	defs, err := s.OpDefs()
	names, table := interp.NewList(), render.Table{
		Columns: []string{"op", "inputs", "outputs"},
		Empty:   fmt.Sprintf("no op has %q in its name", text),
	}
	wanted := strings.ToLower(strings.ReplaceAll(text, "_", ""))
	for _, def := range defs {
		if strings.Contains(strings.ToLower(def.Name), wanted) {
			names.Items = append(names.Items, def.Name)
			table.Rows = append(table.Rows,
				[]any{render.Code(def.Name), argNames(def.InputArg), argNames(def.OutputArg)})
		}
	}
	return &lib.Table{Kind: "op list", Contents: names, Shown: table}, err
}

func argNames(args []*tfpb.OpDef_ArgDef) string {
	names := make([]string, len(args))
	for i, arg := range args {
		names[i] = arg.Name
	}
	return strings.Join(names, ", ")
}

func showVersion(c lib.Call) (lib.Value, error) {
	if _, err := c.Session(); err != nil {
		return nil, err
	}
	return fmt.Sprintf("tfrepl %s, TensorFlow %s", version.String(), capi.Version()), nil
}
