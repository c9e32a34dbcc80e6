package inspect

import (
	"context"
	"fmt"
	"math"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/graph"
)

// paddedBatch is a batch that was filled up with copies of its last row.
//
// Inside a model the rows may lie along any axis, so the copies cannot be sliced off. A batch of nothing
// but copies shows what each adds to a tensor's sum and counts, and that is subtracted. It is done again
// with copies of the first row. Where the two disagree, the tensor mixes rows and has no such parts.
type paddedBatch struct {
	*dataset.Batch
	session *session.Session
	fetches []*graph.Node
}

// discount takes the copies out of the batch's report. The notice tells of any that remain.
func (b paddedBatch) discount(ctx context.Context, report *Report, varies func(*graph.Node) bool) (notice string) {
	notice = fmt.Sprintf("the model takes a fixed number of rows, so the last counts %d times", b.Padding+1)
	if !inspectorFor(b.session, b.fetches, b.Feeds[0]).isRepeatable() {
		return notice
	}
	var others [3][]Reading
	for i, fill := range []struct{ kept, copied int }{{0, b.Rows - 1}, {b.Rows, 0}, {0, 0}} {
		var err error
		others[i], err = b.probeFilled(ctx, fill.kept, fill.copied)
		if err != nil { // which is no fault of the set's own rows
			return notice
		}
	}
	onlyLast, withFirst, onlyFirst := others[0], others[1], others[2]
	var mixed []string
	for i, padded := range report.Readings {
		if !varies(padded.Node) && padded.Node.Op().Enclosing() == nil {
			continue
		}
		own, isWhole := b.subtract(padded, onlyLast[i])
		check, _ := b.subtract(withFirst[i], onlyFirst[i])
		if isWhole && b.agree(own, check) {
			own.Mean = min(max(own.Mean, own.Min), own.Max)
			report.Readings[i] = own
		} else {
			mixed = append(mixed, padded.Node.Name())
		}
	}
	if mixed == nil {
		return ""
	}
	return notice + " where rows are mixed: in " + words.Abridge(mixed)
}

func (b paddedBatch) probeFilled(ctx context.Context, kept, copied int) ([]Reading, error) {
	feeds, err := b.Filled(0, kept, copied)
	if err != nil {
		return nil, err
	}
	report, err := Probe(ctx, b.session, b.fetches, feeds)
	if err != nil {
		return nil, err
	}
	return report.Readings, nil
}

// subtract takes the padding's share of copies from padded, and reports whether that leaves whole counts.
func (b paddedBatch) subtract(padded, copies Reading) (own Reading, isWhole bool) {
	size := b.Rows + b.Padding
	own = padded
	own.NaN -= copies.NaN * b.Padding / size
	own.Inf -= copies.Inf * b.Padding / size
	if copies.finite > 0 {
		excess := copies.finite * float64(b.Padding) / float64(size)
		own.finite -= excess
		own.Mean += (padded.Mean - copies.Mean) * excess / own.finite
	}
	return own, copies.NaN*b.Padding%size == 0 && copies.Inf*b.Padding%size == 0
}

// agree reports whether two readings of the batch's own rows are the same but for rounding, and are possible.
func (b paddedBatch) agree(own, check Reading) bool {
	if own.NaN != check.NaN || own.Inf != check.Inf || min(float64(own.NaN), float64(own.Inf), own.finite) < 0 {
		return false
	}
	if own.finite == 0 {
		return math.IsNaN(own.Min)
	}
	const rounding = 1e-6 // of a mean in float32
	slack := rounding * max(-own.Min, own.Max) * float64(b.Rows+b.Padding) / float64(b.Rows)
	return math.Abs(own.Mean-check.Mean) <= slack && own.Min-slack <= own.Mean && own.Mean <= own.Max+slack
}
