package inspect

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inspect"
	"github.com/tfrepl/tfrepl/session/model"
)

var probeBuiltins = lib.Group("models", []lib.Builtin{
	{
		Name:   "probe",
		Params: "fetches, feed_dict=None, batch=None",
		Fn:     probe,
		Effect: lib.RunsGraph,
		Doc: "A table of every tensor on the way to fetches, inside loops too: its shape, range, and counts of NaN and Inf.\n" +
			"Each row, by number, name or layer, has .name, .layer, .op, .node, .shape, .runs, .min, .max, .mean, .nan and .inf.\n" +
			"A model takes a data set, as predict does.",
		Example: "x = placeholder float\nprobe(log(x) * 2, {x: [1, 0]})",
	},
	{
		Name: "find_nan", Params: "fetches, feed_dict=None, batch=None", Fn: findNaN, Effect: lib.RunsGraph,
		Doc: "None, or the first node on the way to fetches that makes a NaN or Inf from finite inputs.\n" +
			"It has .name, .layer, .op, .node and the values of its .inputs. It is found even if the fetches look finite.\n" +
			"A model takes a data set, as predict does, and .row is then the first row that makes it.",
		Example: "x = placeholder float\nfind_nan(maximum(log(x), 0), {x: [1, 0]})",
	},
})

func readingFields(r inspect.Reading) interp.Fields {
	return interp.Fields{
		{Name: "name", Value: r.Node.Name()},
		{Name: "layer", Value: layerValue(model.LayerOf(r.Node.Op()))},
		{Name: "op", Value: model.OpType(r.Node.Op())},
		{Name: "node", Value: r.Node},
		{Name: "dtype", Value: r.Node.DType()},
		{Name: "shape", Value: lib.ShapeValue(r.Shape)},
		{Name: "runs", Value: r.Runs},
		{Name: "min", Value: r.Min},
		{Name: "max", Value: r.Max},
		{Name: "mean", Value: r.Mean},
		{Name: "nan", Value: r.NaN},
		{Name: "inf", Value: r.Inf},
	}
}

// probeValue is what probe gives: a table, and a list of its rows.
type probeValue struct {
	report
	readings []inspect.Reading
	fetches  []*graph.Node
}

func probe(c lib.Call) (lib.Value, error) {
	run, err := inspectedRun(c)
	if err != nil {
		return nil, err
	}
	found, err := run.probe(c.Ctx)
	view := func() render.View { return probeView(found, run.fetches) }
	if err != nil && found != nil && len(found.Readings) > 0 {
		before := render.Doc{Sections: []render.Section{{Title: "Before the op that failed", Body: view()}}}
		_ = lib.Show(c.Ctx, c.Out, before, cell.Display{}) // the run's error matters more
	}
	if err != nil {
		return nil, err
	}
	noteClosed(c, run.fetches, run.feeds)
	return newProbeValue(found.Readings, run.fetches, view), nil
}

func newProbeValue(readings []inspect.Reading, fetches []*graph.Node, view func() render.View) *probeValue {
	return &probeValue{
		report{kind: "probe", brief: "of " + words.Count(len(readings), "tensor"), view: view},
		readings,
		fetches,
	}
}

// noteClosed says what was not looked into, so that finding nothing there is not taken for good news.
func noteClosed(c lib.Call, nodes []*graph.Node, feeds session.Feeds) {
	closed := inspect.Closed(nodes, feeds)
	if len(closed) == 0 {
		return
	}
	op, more := closed[0], ""
	what := "the function that " + op.Node().Name() + " (" + op.Type() + ") runs"
	if len(op.Funcs()) == 0 {
		what = "the TensorFlow 1 loop at " + op.Node().Name()
	} else if strings.HasSuffix(op.Type(), "PartitionedCall") {
		what = op.Node().Name() + ", which XLA compiles"
	}
	if len(closed) > 1 {
		more = fmt.Sprintf(", nor inside %d more", len(closed)-1)
	}
	c.Out.Notice(c.Name + " cannot see inside " + what + more)
}

func (v *probeValue) row(i int) lib.Value {
	r := v.readings[i]
	view := func() render.View { return readingsTable{readings: v.readings[i : i+1]} }
	return &report{readingFields(r), "reading", "of " + r.Node.Name(), view}
}

func (v *probeValue) Len() (int, error) { return len(v.readings), nil }

func (v *probeValue) Each(_ *interp.Call, yield func(lib.Value) error) (err error) {
	for i := 0; i < len(v.readings) && err == nil; i++ {
		err = yield(v.row(i))
	}
	return err
}

// Index takes a number, a slice, a node, a tail of a name, or a layer, which stands for its output.
func (v *probeValue) Index(c *interp.Call, key lib.Value) (lib.Value, error) {
	if _, isName := key.(string); isName || lib.IsNode(key) {
		rows := v.find(key)
		if len(rows) == 0 {
			return nil, interp.Errorf("the probe has no row for %s", interp.Repr(key))
		}
		if len(rows) > 1 {
			var names []string
			for _, i := range rows {
				names = append(names, model.FetchName(v.readings[i].Node))
			}
			return nil, &model.AmbiguousError{Name: fmt.Sprint(key), Matches: names}
		}
		return v.row(rows[0]), nil
	}
	numbers := make([]int, len(v.readings))
	for i := range numbers {
		numbers[i] = i
	}
	chosen, err := c.Item(interp.ListOf(numbers), key)
	if i, isOne := chosen.(int); isOne {
		return v.row(i), nil
	}
	items, _ := interp.Items(chosen)
	some := make([]inspect.Reading, len(items))
	for i, item := range items {
		some[i] = v.readings[item.(int)]
	}
	return newProbeValue(some, v.fetches, func() render.View { return readingsTable{readings: some} }), err
}

// find gives the rows that a node or a name could mean. A whole name comes before a tail of one.
func (v *probeValue) find(key lib.Value) (rows []int) {
	name, isName := key.(string)
	var output *graph.Node
	for _, layer := range model.Layers(v.fetches...) {
		if layer.Name == name {
			output = layer.Output
		}
	}
	for _, matches := range []func(*graph.Node) bool{
		func(n *graph.Node) bool { return key == lib.Value(n) || n == output || n.Name() == name },
		func(n *graph.Node) bool { return model.FetchName(n) == name },
		func(n *graph.Node) bool { return isName && strings.HasSuffix(n.Name(), "/"+name) },
	} {
		for i, r := range v.readings {
			if matches(r.Node) {
				rows = append(rows, i)
			}
		}
		if len(rows) > 0 {
			break
		}
	}
	// Two nodes of a file may have one name, which the table then shows for only one of them.
	if at := slices.IndexFunc(rows, func(i int) bool { return model.FetchName(v.readings[i].Node) == name }); at >= 0 {
		return rows[at : at+1]
	}
	return rows
}

func findNaN(c lib.Call) (lib.Value, error) {
	run, err := inspectedRun(c)
	if err != nil {
		return nil, err
	}
	fault, err := run.findNaN(c.Ctx)
	if err != nil {
		return nil, err
	}
	noteClosed(c, run.fetches, run.feeds)
	if fault == nil {
		return nil, nil
	}
	var inputs, row lib.Value
	if fault.Value != nil {
		inputs = interp.ListOf(fault.Values)
	}
	if fault.Row != inspect.NoRow {
		row = fault.Row
	}
	fields := append(readingFields(fault.Reading),
		interp.Fields{{Name: "inputs", Value: inputs}, {Name: "row", Value: row}}...)
	brief := fmt.Sprintf("at %s (%s)", fault.Node.Name(), model.OpType(fault.Node.Op()))
	return &report{fields, "fault", brief, func() render.View { return faultView(fault) }}, nil
}
