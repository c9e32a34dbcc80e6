package lower_test

import (
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/install"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

func build(t *testing.T, body func(b *graph.Builder)) {
	t.Helper()
	library, err := install.Find()
	if err == nil {
		err = capi.Load(library.Path)
	}
	if err == nil {
		err = graph.New(nil).Build(graph.Scope{}, body)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func lowered(b *graph.Builder, options lower.Options, request work.Request) *lower.Program {
	program, err := lower.Run(request.Walk(), options)
	b.Check(err)
	return program
}

func nodes(list ...*graph.Node) []*graph.Node { return list }

func TestGraphsOfOneStructureShareAProgramUntilConstantsAreEmbedded(t *testing.T) {
	build(t, func(b *graph.Builder) {
		program := func(opType string, size int, factor float64, embed bool) *lower.Program {
			x := b.Placeholder(tensor.Float32, tensor.Shape{size})
			return lowered(b, lower.Options{Embed: embed},
				work.Request{Fetches: nodes(b.Op(opType, x, factor)), Feeds: nodes(x)})
		}
		first := program("Mul", 3, 2, false)
		if other := program("Mul", 7, 5, false); other.Sum != first.Sum || other.Constants[0].Float(0) != 5 {
			t.Error("another size and constant need another program")
		}
		if program("AddV2", 3, 2, false).Sum == first.Sum {
			t.Error("another op has the same program")
		}
		if program("Mul", 3, 2, true).Sum == program("Mul", 3, 5, true).Sum {
			t.Error("another embedded constant has the same program")
		}
	})
}

func TestOnlyTheFeedsThatAreReadAreFed(t *testing.T) {
	build(t, func(b *graph.Builder) {
		unused, x := b.Placeholder(tensor.Float32, nil), b.Placeholder(tensor.Float32, nil)
		program := lowered(b, lower.Options{}, work.Request{Fetches: nodes(b.Op("Neg", x)), Feeds: nodes(unused, x)})
		if !slices.Equal(program.Fed, []int{1}) {
			t.Errorf("got %v", program.Fed)
		}
	})
}

func TestReadsComeBeforeWritesAndWritesKeepTheirOrder(t *testing.T) {
	build(t, func(b *graph.Builder) {
		v := b.Op("VarHandleOp", graph.Attrs{"dtype": tensor.Float32, "shape": tensor.Shape{}}).Variable()
		add, subtract := b.Op("AssignAddVariableOp", v, 1), b.Op("AssignSubVariableOp", v, 2)
		program := lowered(b, lower.Options{}, work.Request{Fetches: nodes(v.Value), Targets: nodes(subtract, add)})
		var def tfpb.GraphDef
		b.Check(proto.Unmarshal(program.GraphDef, &def))
		byType := map[string]*tfpb.NodeDef{}
		for _, node := range def.GetNode() {
			byType[node.GetOp()] = node
		}
		for later, earlier := range map[string]string{
			"AssignAddVariableOp": "ReadVariableOp",
			"AssignSubVariableOp": "AssignAddVariableOp",
		} {
			if !slices.Contains(byType[later].GetInput(), "^"+byType[earlier].GetName()) {
				t.Errorf("%s does not wait for %s", later, earlier)
			}
		}
		if byType["VarHandleOp"] != nil || !slices.Equal(program.States.Ops, []*graph.Op{v.Handle.Op()}) {
			t.Error("the program has a variable of its own")
		}
	})
}
