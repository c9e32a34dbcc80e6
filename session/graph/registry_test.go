package graph_test

import (
	"slices"
	"testing"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
)

// An op that takes a version 1 variable, or that can lock a variable, writes unless it is known not to.
func TestEveryOpThatWritesAVariableIsMarked(t *testing.T) {
	readers := []string{
		"RefIdentity", "RefSwitch", "RefMerge", "RefEnter", "RefExit", "RefNextIteration", "RefSelect",
		"IsVariableInitialized", "DebugGradientRefIdentity", "DestroyTemporaryVariable",
	}
	isVariable := func(arg *tfpb.OpDef_ArgDef) bool { return arg.GetIsRef() && arg.GetTypeAttr() != "" }
	locks := func(attr *tfpb.OpDef_AttrDef) bool { return attr.GetName() == "use_locking" }
	build(t, func(b *graph.Builder) {
		defs, err := b.Graph().OpDefs()
		b.Check(err)
		var writers int
		for _, def := range defs {
			mayWrite := slices.ContainsFunc(def.GetInputArg(), isVariable) || slices.ContainsFunc(def.GetAttr(), locks)
			if !mayWrite || slices.Contains(readers, def.GetName()) {
				continue
			}
			writers++
			if !opinfo.Of(def).Is(opinfo.WritesVariable | opinfo.WritesRef) {
				t.Errorf("%s is not marked as a write", def.GetName())
			}
		}
		if writers < 50 {
			t.Errorf("only %d ops were looked at", writers)
		}
	})
}
