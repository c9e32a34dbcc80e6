package scoreview

import (
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// patience is how long work may take before it gets a bar.
const patience = 500 * time.Millisecond

// Bar shows how far the reading of a data set has come, once that has taken a moment.
type Bar struct {
	show  func(render.Progress)
	meter render.Meter
	start time.Time
	shown bool
}

// NewBar starts the clock. The last state that show gets is marked as over.
func NewBar(label string, show func(render.Progress)) *Bar {
	b := &Bar{show: show, start: time.Now()}
	b.meter.Label = label
	return b
}

// Advance says how many rows are done, of how many. A total below 0 is unknown.
func (b *Bar) Advance(done, total int) {
	if done <= b.meter.Done { // another pass over the set
		b.start, b.meter = time.Now(), render.Meter{Progress: render.Progress{Label: b.meter.Label}}
	}
	elapsed := time.Since(b.start)
	b.meter.Done, b.meter.Total = done-1, total // Step counts the last
	if b.meter.Step(elapsed) && elapsed > patience {
		b.shown = true
		b.show(b.meter.Progress)
	}
}

// End draws the bar for the last time, if it was drawn at all.
func (b *Bar) End() {
	if b.shown {
		b.meter.Stop(time.Since(b.start))
		b.show(b.meter.Progress)
	}
}
