package session

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Profile is a record of one run, with an event for each time that an op ran.
type Profile []OpEvent

// OpEvent is one execution of an op.
type OpEvent struct {
	Op       *graph.Op
	Device   string
	Thread   uint32
	Start    time.Duration // since the first event
	Duration time.Duration
	Bytes    int64 // of its outputs
	IsStep   bool  // a pass made several ops of Op, and this is not the last of them
}

// Profile makes one run and records it. Work that a pass has merged into another op counts for that op.
func (s *Session) Profile(
	ctx context.Context,
	fetches []*graph.Node,
	feeds Feeds,
	options ...RunOption,
) (Profile, error) {
	nodes, values, err := feeds.convert()
	if err != nil {
		return nil, err
	}
	r := newRequest(fetches, nodes, options)
	built := uint64(Now()) // any later op serves the passes, and stands for none of the user's
	r.trace = new(tfpb.RunMetadata)
	if _, err := s.run(ctx, r, values); err != nil {
		return nil, err
	}
	isStep := steps(r.traced)
	var profile Profile
	var first time.Duration
	for _, device := range r.trace.GetStepStats().GetDevStats() {
		for _, stats := range device.NodeStats {
			op := opNamed(r.traced, stats.NodeName)
			if op == nil || op.Source().ID() > built || !isWorthProfiling(op, stats.NodeName) {
				continue
			}
			event := OpEvent{
				Op:       op.Source(),
				Device:   device.Device,
				Thread:   stats.ThreadId,
				Start:    time.Duration(stats.AllStartNanos),
				Duration: time.Duration(stats.OpEndRelNanos - stats.OpStartRelNanos),
				IsStep:   isStep[op],
			}
			for _, output := range stats.Output {
				event.Bytes += output.GetTensorDescription().GetAllocationDescription().GetRequestedBytes()
			}
			if profile == nil || event.Start < first {
				first = event.Start
			}
			profile = append(profile, event)
		}
	}
	for i := range profile {
		profile[i].Start -= first
	}
	return profile, nil
}

// steps has the ops that lead to another with the same source.
func steps(ops []*graph.Op) map[*graph.Op]bool {
	isStep := map[*graph.Op]bool{}
	for _, op := range ops {
		for _, input := range op.Inputs() {
			if input.Op().Source() == op.Source() {
				isStep[input.Op()] = true
			}
		}
	}
	return isStep
}

// isWorthProfiling leaves out constants, handles, and the nodes that TensorFlow adds around a loop or branch.
// Those have longer names, which begin with any op's.
func isWorthProfiling(op *graph.Op, nodeName string) bool {
	isTensorFlows := strings.HasPrefix(nodeName, "_") || !strings.HasSuffix(nodeName, "_")
	return !isTensorFlows && op.Node().Constant() == nil && !op.HoldsState()
}

// WriteTrace writes p in the Trace Event format, which Chrome and Perfetto open.
func (p Profile) WriteTrace(w io.Writer) error {
	events := make([]map[string]any, len(p))
	for i, e := range p {
		events[i] = map[string]any{
			"name": e.Op.Node().Name(), "cat": e.Op.Type(), "ph": "X", "pid": 0, "tid": e.Thread,
			"ts": float64(e.Start) / float64(time.Microsecond), "dur": float64(e.Duration) / float64(time.Microsecond),
			"args": map[string]any{"device": e.Device, "bytes": e.Bytes},
		}
	}
	return json.NewEncoder(w).Encode(map[string]any{"traceEvents": events})
}
