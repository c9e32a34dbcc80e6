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

func (v Progress) share() float64 {
	if v.Total == 0 {
		return 1
	}
	return min(float64(v.Done)/float64(v.Total), 1)
}

// facts come in the order of their worth, since a narrow terminal drops the last.
func (v Progress) facts() []fact {
	count := comma(v.Done)
	if v.Total >= 0 {
		count = spaces(len(comma(v.Total))-len(count)) + count + "/" + comma(v.Total)
	}
	facts := []fact{{Normal, count}}
	for _, note := range v.Notes {
		facts = append(facts, fact{Strong, Label(note, keyWidth)})
	}
	switch left := float64(v.Total-v.Done) / v.Rate; {
	case v.Over && v.Done < v.Total:
		facts = append(facts, fact{Dim, "stopped after " + Duration(v.Elapsed)})
	case v.Over:
		facts = append(facts, fact{Dim, "took " + Duration(v.Elapsed)})
	case v.Rate > 0 && left >= 0 && left < 1e9:
		facts = append(facts, fact{Dim, clock(left) + " left"})
	default:
		facts = append(facts, fact{Dim, clock(v.Elapsed.Seconds())})
	}
	switch {
	case v.Rate >= 1000:
		facts = append(facts, fact{Dim, comma(int(roundTo(v.Rate, 3))) + "/s"})
	case v.Rate >= 1:
		facts = append(facts, fact{Dim, significant(v.Rate, 3) + "/s"})
	case v.Rate > 0:
		facts = append(facts, fact{Dim, significant(1/v.Rate, 3) + " s each"})
	}
	return facts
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
	var parts []string
	room := p.Width - 1
	add := func(text string, width int) {
		if width <= room {
			parts, room = append(parts, text), room-width-2
		}
	}
	if label := Label(v.Label, p.Width/4); label != "" {
		add(label, Width(label))
	}
	if v.Total >= 0 && p.Terminal {
		width := min(p.Width/5, 30)
		filled := int(v.share() * float64(width))
		add(p.Paint(Accent, strings.Repeat("━", filled))+p.Paint(Dim, strings.Repeat("─", width-filled)), width)
	}
	for _, fact := range v.facts() {
		add(p.Paint(fact.style, fact.text), Width(fact.text))
	}
	return []string{strings.Join(parts, "  ")}
}

// HTML implements View.
func (v Progress) HTML(Page) string {
	var parts []string
	if v.Label != "" {
		parts = append(parts, Normal.Span(Label(v.Label, keyWidth)))
	}
	if v.Total >= 0 {
		parts = append(parts, htmlBar(v.share(), 160))
	}
	for _, fact := range v.facts() {
		parts = append(parts, fact.style.Span(fact.text))
	}
	return div(monoCSS+";white-space:pre-wrap", strings.Join(parts, htmlGap))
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
