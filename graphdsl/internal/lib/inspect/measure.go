package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

var measureBuiltins = lib.Group("running", []lib.Builtin{{
	Name: "bench", Params: "fetches, feed_dict=None, seconds=1.0", Fn: bench,
	Doc: "Times many runs: .median and .p99 in seconds, and .runs.\n" +
		"They are real runs, so a training step moves its variables.",
	Example: "x = placeholder float\nassert bench(x * 2, {x: 1}, seconds=0.01).median > 0",
}, {
	Name: "profile", Params: "fetches, feed_dict=None, trace=None", Fn: profile,
	Doc: "Time and output memory of each op in one run, slowest first: .name, .op, .calls, .seconds, .bytes.\n" +
		"Ops are not fused, so the sum can exceed what bench finds. trace names a file for Chrome's or Perfetto's viewer.",
	Example: "x = placeholder float\nassert len(profile(x * 2 + 1, {x: 1})) == 2",
}})

// measuredRun reads fetches and feeds, and converts the feeds now so that doing so is not measured.
func measuredRun(c lib.Call) ([]*session.Node, session.Feeds, error) {
	nodes, err := c.Fetches(c.Args[0])
	if err != nil {
		return nil, nil, err
	} else if len(nodes) == 0 {
		return nil, nil, c.ArgError(0, "a node, or hold one").Hint("an op on tensors alone has been computed before %s is called", c.Name)
	}
	feeds, err := c.Feeds(c.Args[1])
	for n, v := range feeds {
		if t, err := tensor.From(v, n.DType()); err == nil { // else the run reports it
			feeds[n] = t
		}
	}
	return nodes, feeds, err
}

// benchmark is what bench gives.
type benchmark struct {
	interp.Fields
	text string
}

func (*benchmark) TypeName() string { return "benchmark" }
func (b *benchmark) String() string { return b.text }

func bench(c lib.Call) (lib.Value, error) {
	const warmUps, fewestRuns, mostRuns = 3, 5, 1_000_000
	var seconds float64
	nodes, feeds, err := measuredRun(c)
	if err = cmp.Or(err, c.Unpack(nil, nil, &seconds)); err != nil {
		return nil, err
	}
	var times []time.Duration
	var total time.Duration
	for i := -warmUps; i < fewestRuns || i < mostRuns && total.Seconds() < seconds; i++ {
		start := time.Now()
		if _, err := c.RunNodes(nodes, feeds); err != nil {
			return nil, err
		}
		if took := time.Since(start); i >= 0 {
			times, total = append(times, took), total+took
		}
	}
	slices.Sort(times)
	median, p99 := times[len(times)/2], times[len(times)*99/100]
	return &benchmark{
		interp.Fields{{Name: "median", Value: median.Seconds()}, {Name: "p99", Value: p99.Seconds()}, {Name: "runs", Value: len(times)}},
		fmt.Sprintf("median %s, p99 %s, %s", render.Duration(median), render.Duration(p99), render.Count(len(times), "run")),
	}, nil
}

func profile(c lib.Call) (lib.Value, error) {
	var trace string
	nodes, feeds, err := measuredRun(c)
	s, openErr := c.Session()
	if err = cmp.Or(err, openErr, c.Unpack(nil, nil, &trace)); err != nil {
		return nil, err
	}
	events, err := s.Profile(c.Ctx, nodes, feeds)
	// A first run also pays for setting up kernels. A second is truer, where it changes nothing.
	if err == nil && !slices.ContainsFunc(events, func(e session.OpEvent) bool { return e.Op.Stateful() && e.Op.Type() != "ReadVariableOp" }) {
		events, err = s.Profile(c.Ctx, nodes, feeds)
	}
	if err == nil && trace != "" {
		err = atomicfile.Write(trace, events.WriteTrace)
	}
	return profileTable(events), err
}

// opCost sums the executions of one op.
type opCost struct {
	op    *session.Op
	calls int
	time  time.Duration
	bytes int64
}

func profileTable(events session.Profile) *lib.Table {
	var costs []*opCost
	var total time.Duration
	byOp := map[*session.Op]*opCost{}
	for _, event := range events {
		cost := byOp[event.Op]
		if cost == nil {
			cost = &opCost{op: event.Op}
			byOp[event.Op], costs = cost, append(costs, cost)
		}
		cost.calls, cost.time, cost.bytes = cost.calls+1, cost.time+event.Duration, cost.bytes+event.Bytes
		total += event.Duration
	}
	slices.SortStableFunc(costs, func(a, b *opCost) int { return cmp.Compare(b.time, a.time) })

	list, table := interp.NewList(), render.Table{Columns: []string{"node", "op", "time", "calls", "memory"}, Empty: "no op had to run"}
	for _, cost := range costs {
		name := cost.op.Node().Name()
		list.Items = append(list.Items, &interp.Record{Type: "cost", Fields: interp.Fields{
			{Name: "name", Value: name}, {Name: "op", Value: cost.op.Type()}, {Name: "calls", Value: cost.calls},
			{Name: "seconds", Value: cost.time.Seconds()}, {Name: "bytes", Value: int(cost.bytes)},
		}})
		share := render.Bar{Value: cost.time, Share: float64(cost.time) / float64(max(total, 1))}
		table.Rows = append(table.Rows, []any{render.Code(name), cost.op.Type(), share, cost.calls, render.Bytes(cost.bytes)})
	}
	return &lib.Table{Kind: "profile", Contents: list, Shown: render.Doc{
		Title: "profile", Subtitle: render.Count(len(costs), "op") + ", " + render.Duration(total),
		Sections: []render.Section{{Body: table}},
	}}
}
