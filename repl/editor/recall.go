package editor

import (
	"slices"
	"strings"

	prompt "github.com/c-bata/go-prompt"
)

// recall is a walk back through the entries that start with what was typed.
type recall struct {
	typed text
	trail []int // indexes into the history; the last is shown
	seen  map[string]bool
}

func (e *entry) history() []string {
	if e.past == nil {
		e.past = e.History()
	}
	return e.past
}

func (e *entry) older() {
	e.action = recalling
	past, walk := e.history(), &e.recall
	from := len(past)
	if len(walk.trail) == 0 {
		*walk = recall{typed: e.text, seen: map[string]bool{e.code: true}}
	} else {
		from = walk.trail[len(walk.trail)-1]
	}
	for i, code := range slices.Backward(past[:from]) {
		if strings.HasPrefix(code, walk.typed.before()) && !walk.seen[code] {
			walk.trail, walk.seen[code] = append(walk.trail, i), true
			e.text = atEnd(code)
			return
		}
	}
}

func (e *entry) newer() {
	e.action = recalling
	walk := &e.recall
	if len(walk.trail) == 0 {
		return
	}
	delete(walk.seen, e.code)
	walk.trail = walk.trail[:len(walk.trail)-1]
	e.text = walk.typed
	if len(walk.trail) > 0 {
		e.text = atEnd(e.past[walk.trail[len(walk.trail)-1]])
	}
}

// suggestion is the rest of the first line of the latest entry that starts as this one does.
// Without colour it could not be told from typed text.
func (e *entry) suggestion() string {
	if !e.Color || e.code == "" || e.cursor < len(e.code) || e.menu != nil || e.search != nil || e.lineStart() > 0 {
		return ""
	}
	for _, code := range slices.Backward(e.history()) {
		if rest, ok := strings.CutPrefix(code, e.code); ok {
			rest, _, _ = strings.Cut(rest, "\n")
			return rest
		}
	}
	return ""
}

// search is the state of Ctrl-R.
type search struct {
	typed  text
	query  string
	match  int // an index into the history, or its length before the first match
	failed bool
}

func (e *entry) startSearch() {
	e.past, e.recall = e.History(), recall{}
	e.search = &search{typed: e.text, match: len(e.past)}
}

// pressInSearch reports whether the key is used up. Any other ends the search at its match.
func (e *entry) pressInSearch(k key) bool {
	s := e.search
	switch {
	case k.isText():
		s.query += k.text
		e.find(slices.Backward(e.past[:min(s.match+1, len(e.past))]), "")
	case k == plain(prompt.Backspace), k == plain(prompt.ControlH):
		s.query = s.query[:atEnd(s.query).left()]
		e.find(slices.Backward(e.past), "")
	case k == plain(prompt.ControlR):
		e.find(slices.Backward(e.past[:s.match]), e.code)
	case k == plain(prompt.ControlS):
		e.find(func(yield func(int, string) bool) {
			for i := s.match; i < len(e.past) && yield(i, e.past[i]); i++ {
			}
		}, e.code)
	case k == plain(prompt.ControlG):
		e.text, e.search = s.typed, nil
	case k == plain(prompt.Escape), k == plain(prompt.Tab):
		e.search = nil
	case k == plain(prompt.Enter):
		// A failed search still shows an earlier match, which is not what was asked for.
		e.search = nil
		if !s.failed && s.match < len(e.past) {
			e.request = submit
		}
	default:
		e.search = nil
		return false
	}
	return true
}

// find shows the first candidate that holds the query.
func (e *entry) find(candidates func(func(int, string) bool), except string) {
	s := e.search
	for i, code := range candidates {
		if at := strings.Index(code, s.query); at >= 0 && code != except {
			e.text, s.match, s.failed = text{code, at}, i, false
			return
		}
	}
	s.failed = !strings.HasPrefix(e.after(), s.query)
}

func (s *search) row(width int) row {
	label := "search: "
	if s.failed {
		label = "no match: "
	}
	var r row
	r.addFitting(label, faint, width)
	r.addFitting(s.query, style{}, width)
	return r
}
