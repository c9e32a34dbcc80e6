package render

import (
	"fmt"
	"strings"
	"time"
)

// Progress is the state of a loop, as one line.
type Progress struct {
	Label       string
	Done, Total int // Total is negative if it is not known
	Elapsed     time.Duration
	Rate        float64  // steps a second, of late
	Notes       []string // such as "loss 0.25"
	Over        bool
}

// parts come in the order of their worth, since a narrow terminal drops the last.
func (v Progress) parts(p Page) (parts []string) {
	if v.Label != "" {
		parts = append(parts, p.Paint(normal, Label(v.Label, p.Width/4)))
	}
	count := comma(v.Done)
	if v.Total >= 0 {
		count = fmt.Sprintf("%*s/%s", len(comma(v.Total)), count, comma(v.Total))
	}
	if v.Total >= 0 && (p.Terminal || p.isHTML) {
		width := min(p.Width/5, 30)
		filled := width
		if v.Done < v.Total {
			filled = width * v.Done / v.Total
		}
		done, toDo := strings.Repeat("━", filled), strings.Repeat("─", width-filled)
		parts = append(parts, p.Paint(Accent, done)+p.Paint(Dim, toDo))
	}
	parts = append(parts, p.Paint(normal, count))
	for _, note := range v.Notes {
		parts = append(parts, p.Paint(Strong, Label(note, keyWidth)))
	}
	parts = append(parts, p.Paint(Dim, v.time()))
	if v.Rate > 0 {
		parts = append(parts, p.Paint(Dim, v.pace()))
	}
	return parts
}

func (v Progress) time() string {
	left := float64(v.Total-v.Done) / v.Rate
	switch {
	case v.Over && v.Done < v.Total:
		return "stopped after " + Duration(v.Elapsed)
	case v.Over:
		return "took " + Duration(v.Elapsed)
	case v.Rate > 0 && left >= 0 && left < 1e9:
		return clock(left) + " left"
	}
	return clock(v.Elapsed.Seconds())
}

func (v Progress) pace() string {
	switch {
	case v.Rate >= 1000:
		return comma(int(roundTo(v.Rate, 3))) + "/s"
	case v.Rate >= 1:
		return significant(v.Rate, 3) + "/s"
	}
	return significant(1/v.Rate, 3) + " s each"
}

func clock(seconds float64) string {
	s := int(seconds + 0.5)
	if s >= 3600 {
		return fmt.Sprintf("%d:%02d:%02d", s/3600, s/60%60, s%60)
	}
	return fmt.Sprintf("%d:%02d", s/60, s%60)
}

// Lines implements View. The line never wraps, so that a terminal can redraw it.
func (v Progress) Lines(p Page) []string {
	line := ""
	for _, part := range v.parts(p) {
		if Width(line+part) < p.Width {
			line += part + "  "
		}
	}
	return []string{trimmed(line)}
}

// HTML implements View.
func (v Progress) HTML(p Page) string {
	return div(monoCSS+"white-space:pre-wrap", strings.Join(v.parts(p), htmlGap))
}

// Meter times a loop, and says when its [Progress] is worth showing again.
type Meter struct {
	Progress
	shownAt   time.Duration
	shownDone int
}

// Step counts a step that ended some time after the loop began.
func (m *Meter) Step(elapsed time.Duration) (due bool) {
	const interval, memory = 100 * time.Millisecond, 3 * time.Second
	m.Done++
	span := elapsed - m.shownAt
	if span < interval {
		return false
	}
	// The rate forgets slow first steps, in which TensorFlow prepares the graph.
	weight := span.Seconds() / (min(m.shownAt/2, memory) + span).Seconds()
	m.Rate += weight * (float64(m.Done-m.shownDone)/span.Seconds() - m.Rate)
	m.Elapsed, m.shownAt, m.shownDone = elapsed, elapsed, m.Done
	return true
}

// Stop ends the loop; the rate becomes that of all of it.
func (m *Meter) Stop(elapsed time.Duration) {
	m.Over, m.Elapsed = true, elapsed
	m.Rate = float64(m.Done) / max(elapsed, time.Nanosecond).Seconds()
}
