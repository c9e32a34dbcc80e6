package graphdsl

import (
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// host is the engine as the evaluator sees it.
type host struct{ *Engine }

func (e *Engine) host() interp.Host { return host{e} }

// lastResult is the name of the value shown last.
const lastResult = "_"

func (h host) Predeclared(name string) (value, bool) {
	if v, ok := h.values[name]; ok {
		return v, true
	}
	v, ok := predeclared()[name]
	return v, ok
}

func (h host) PredeclaredNames() []string {
	return slices.AppendSeq(slices.Collect(maps.Keys(h.values)), maps.Keys(predeclared()))
}

func (h host) Show(v value, last bool) error {
	t := h.thread
	switch function, _ := v.(*interp.Builtin); {
	case function == predeclared()["help"]:
		v, h.history.skip = viewValue{tour()}, last
	case function == predeclared()["exit"]:
		return &cell.Exit{}
	default:
		t.Define(lastResult, v)
	}
	shown, err := display(t.Ctx, v, t.Out.Format())
	if err == nil {
		shown.Result = last
		t.Out.Show(shown)
	}
	return err
}
