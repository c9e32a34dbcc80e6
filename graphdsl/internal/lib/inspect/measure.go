package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/inside"
	"github.com/tfrepl/tfrepl/tensor"
)

var measureBuiltins = lib.Group("running", []lib.Builtin{
	{
		Name: "bench", Effect: lib.RunsGraph, Params: "fetches, feed_dict=None, seconds=1.0", Fn: bench,
		Doc: "Times many runs of fetches, or calls of a model: .median and .p99 in seconds, and .runs.\n" +
			"They are real runs, so a training step moves its variables.",
		Example: "x = placeholder float\nassert bench(x * 2, {x: 1}, seconds=0.01).median > 0",
	},
	{
		Name:   "profile",
		Effect: lib.RunsGraph,
		Params: "fetches, feed_dict=None, trace=None, by=\"node\"",
		Fn:     profile,
		Doc: "Time and output memory of each op in one run or call of a model, slowest first: .name, .layer, .op, .calls, .seconds, .bytes.\n" +
			"by=\"layer\" sums by layer, and by=\"op\" by type of op. trace names a file for Chrome's or Perfetto's viewer.",
		Example: "x = placeholder float\nassert len(profile(x * 2 + 1, {x: 1})) == 2",
	},
})

// measuredRun reads fetches and feeds, and converts the feeds now so that doing so is not measured.
func measuredRun(c lib.Call) (*session.Session, []*graph.Node, session.Feeds, error) {
	s, nodes, feeds, err := fetchesAndFeeds(c)
	if err != nil {
		return nil, nil, nil, err
	}
	for n, v := range feeds {
		if t, err := tensor.From(v, n.DType()); err == nil { // else the run reports it
			feeds[n] = t
		}
	}
	return s, nodes, feeds, nil
}

// benchmark is what bench gives.
type benchmark struct {
	interp.Fields
	text string
}

func (*benchmark) TypeName() string { return "benchmark" }
func (b *benchmark) String() string { return b.text }

func bench(c lib.Call) (lib.Value, error) {
	const warmUps, minRuns, maxRuns = 3, 5, 1_000_000
	var seconds float64
	s, nodes, feeds, err := measuredRun(c)
	err = cmp.Or(err, c.Unpack(nil, nil, &seconds))
	if err != nil {
		return nil, err
	}
	plan, err := inside.NewPlan(s, nodes)
	if err != nil {
		return nil, err
	}
	var times []time.Duration
	var total time.Duration
	for i := -warmUps; i < minRuns || i < maxRuns && total.Seconds() < seconds; i++ {
		start := time.Now()
		if _, err := c.RunNodes(plan.Fetches, feeds); err != nil {
			return nil, err
		}
		took := time.Since(start)
		if i >= 0 {
			times = append(times, took)
			total += took
		}
	}
	slices.Sort(times)
	median, p99 := times[len(times)/2], times[len(times)*99/100]
	return &benchmark{
		interp.Fields{
			{Name: "median", Value: median.Seconds()},
			{Name: "p99", Value: p99.Seconds()},
			{Name: "runs", Value: len(times)},
		},
		fmt.Sprintf("median %s, p99 %s, %s",
			render.Duration(median), render.Duration(p99), render.Count(len(times), "run")),
	}, nil
}
