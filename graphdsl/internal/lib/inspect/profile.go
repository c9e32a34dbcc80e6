package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inspect"
	"github.com/tfrepl/tfrepl/session/model"
)

func profile(c lib.Call) (lib.Value, error) {
	var trace, by string
	s, nodes, feeds, err := measuredRun(c)
	err = cmp.Or(err, c.Unpack(nil, nil, &trace, &by))
	if err != nil {
		return nil, err
	}
	if groupings[by] == nil {
		return nil, c.ArgError(3, `"node", "layer" or "op"`)
	}
	events, warm, err := inspect.Profile(c.Ctx, s, nodes, feeds)
	if err == nil && trace != "" {
		err = atomicfile.Write(trace, events.WriteTrace)
	}
	if err != nil {
		return nil, err
	}
	if !warm {
		c.Out.Notice(
			"this run has effects that rule out a trial, so its first profile includes the setting up of kernels",
		)
	}
	layers := map[string]model.Layer{}
	if by == "layer" {
		for _, layer := range model.Layers(nodes...) {
			layers[layer.Name] = layer
		}
	}
	return profileTable(mergeSteps(events, model.TensorsOfSteps(nodes...)), by, layers), nil
}

// mergeSteps gives one event for each time that an op ran, however many steps a pass made of it.
// The time of the steps of a TFLite op goes to its tensor.
func mergeSteps(events session.Profile, tensors map[*graph.Op]*graph.Op) (merged session.Profile) {
	type run struct {
		op     *graph.Op
		number int
	}
	runs, positions := map[*graph.Op]int{}, map[run]int{}
	for _, event := range events {
		key := run{cmp.Or(tensors[event.Op], event.Op), runs[event.Op]}
		if event.IsStep {
			event.Bytes = 0
		} else {
			runs[event.Op]++
		}
		event.Op = key.op
		if at, isKnown := positions[key]; isKnown {
			merged[at].Duration += event.Duration
			merged[at].Bytes = max(merged[at].Bytes, event.Bytes)
			continue
		}
		positions[key] = len(merged)
		merged = append(merged, event)
	}
	return merged
}

// cost sums the executions of some ops.
type cost struct {
	name, layer, op string
	calls           int
	time            time.Duration
	bytes           int64
}

// groupings give the key of the cost that an op adds to, and that cost with nothing in it.
var groupings = map[string]func(*graph.Op) (any, cost){
	"node": func(op *graph.Op) (any, cost) {
		return op, cost{name: model.FetchName(op.Node()), layer: model.LayerOf(op), op: model.OpType(op)}
	},
	"layer": func(op *graph.Op) (any, cost) {
		layer := model.LayerOf(op)
		if layer == "" {
			return layer, cost{name: "(no layer)"}
		}
		// The op's name is for a layer that only writes, and so has no output to be named by.
		return layer, cost{name: model.FetchName(op.Node()), layer: layer}
	},
	"op": func(op *graph.Op) (any, cost) {
		opType := model.OpType(op)
		return opType, cost{name: opType, op: opType}
	},
}

// costsOf gives the slowest first.
func costsOf(events session.Profile, by string) (costs []*cost, total time.Duration) {
	byKey, byOp := map[any]*cost{}, map[*graph.Op]*cost{}
	opened := map[*graph.Op]bool{} // loops and branches, whose time is that of the ops inside
	for _, event := range events {
		opened[event.Op.Enclosing()] = true
	}
	for _, event := range events {
		if opened[event.Op] {
			continue
		}
		c := byOp[event.Op]
		if c == nil {
			key, empty := groupings[by](event.Op)
			if byKey[key] == nil {
				byKey[key] = &empty
				costs = append(costs, &empty)
			}
			c = byKey[key]
			byOp[event.Op] = c
		}
		c.calls++
		c.time += event.Duration
		c.bytes += event.Bytes
		total += event.Duration
	}
	slices.SortStableFunc(costs, func(a, b *cost) int { return cmp.Compare(b.time, a.time) })
	return costs, total
}

// profileTable takes the layers by name, if the sums are by layer.
func profileTable(events session.Profile, by string, layers map[string]model.Layer) *lib.Table {
	costs, total := costsOf(events, by)
	share := func(c *cost) float64 { return float64(c.time) / float64(max(total, 1)) }
	list := interp.NewList()
	table := render.Table{
		Columns: []string{by, "layer", "op", "time", "", "calls", "memory"},
		Empty:   "no op had to run",
	}
	for _, c := range costs {
		op := c.op
		if layer, isLayer := layers[c.layer]; isLayer {
			c.name, op = layer.FetchName(), layer.Kind
		}
		list.Items = append(list.Items, &interp.Record{Type: "cost", Fields: interp.Fields{
			{Name: "name", Value: c.name},
			{Name: "layer", Value: layerValue(c.layer)},
			{Name: "op", Value: op},
			{Name: "calls", Value: c.calls},
			{Name: "seconds", Value: c.time.Seconds()},
			{Name: "bytes", Value: int(c.bytes)},
		}})
		row := []any{render.Code(c.name), c.layer, op, c.time, render.Bar(share(c)), c.calls, render.Bytes(c.bytes)}
		if column := slices.Index(table.Columns[1:], by); column >= 0 {
			row[1+column] = nil // it would repeat the first
		}
		table.Rows = append(table.Rows, row)
	}
	doc := render.Doc{Sections: []render.Section{{Body: table}}}
	if len(costs) > 0 {
		top := costs[0]
		what := top.name
		switch {
		case by == "layer" && top.layer != "":
			what = "the layer " + top.layer
		case by == "node" && top.layer != "":
			what = top.op + " in the layer " + top.layer
		}
		doc.Lead = render.Text(
			fmt.Sprintf("%s takes the most: %.0f%% of %s in %s",
				what, 100*share(top), render.Duration(total), render.Count(len(costs), by)),
		)
	}
	return &lib.Table{Kind: "profile", Contents: list, Shown: doc}
}
