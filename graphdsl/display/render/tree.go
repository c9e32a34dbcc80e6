package render

import (
	"fmt"
	"strings"
)

// Tree is a list, tuple or dict of views. Only the items that are shown are asked for, so
// it may be of any size, and may hold itself.
type Tree struct {
	Open, Close string // the brackets
	Len         int
	Item        func(i int) (key string, value View) // the key is "" in a sequence
}

const (
	maxDepth = 12
	// treeAllowance items are shown of a whole tree. A tensor, a table or a picture counts as many.
	treeAllowance = 1200
	tensorCost    = 30
	reportCost    = 75
	keyWidth      = 80
)

// branch is the part of a Tree that is shown.
type branch struct {
	Tree
	twigs []twig
}

// twig is an item, or else stands for items that are left out.
type twig struct {
	index   int
	key     string
	view    View
	leftOut int
}

func (t twig) prefix() string {
	if t.key == "" {
		return ""
	}
	return t.key + ": "
}

// prune shares an allowance among the items, and keeps those at the edges if it is too small.
func (t Tree) prune(depth, allowance int) branch {
	const maxItems = 100
	most := min(max(allowance/2, 2), maxItems)
	if t.Len > maxItems {
		most = min(most, 20)
	}
	if depth == maxDepth || allowance == 0 {
		most = 0
	}
	b, share := branch{Tree: t}, allowance/max(min(t.Len, most), 1)
	indices := edges(t.Len, most)
	keys := make([]string, len(indices))
	for at, i := range indices {
		if i == gap {
			b.twigs = append(b.twigs, twig{leftOut: t.Len - most})
			continue
		}
		var view View
		keys[at], view = t.Item(i)
		switch v := view.(type) {
		case Tree:
			view = v.prune(depth+1, share)
		case tensorView:
			v.isBrief = v.t.Len() > fewElements && (share < tensorCost || t.Len > 12)
			view = v
		case Code:
			view = Code(shorten(string(v), 40+12*share))
		default:
			if share < reportCost {
				view = Code(shorten(nameOf(v), 40+12*share))
			}
		}
		b.twigs = append(b.twigs, twig{index: i, view: view})
	}
	for i, key := range Labels(keys, keyWidth) {
		b.twigs[i].key = key
	}
	return b
}

// nameOf stands for a view that there is no room for.
func nameOf(view View) string {
	switch v := view.(type) {
	case Doc:
		return "<" + Label(v.Title, keyWidth) + ">"
	case Table:
		return "<table of " + Count(len(v.Rows), "row") + ">"
	}
	return "<" + Label(fmt.Sprint(view), keyWidth) + ">"
}

// Lines implements View.
func (t Tree) Lines(p Page) []string { return t.prune(0, treeAllowance).Lines(p) }

// HTML implements View.
func (t Tree) HTML(p Page) string { return t.prune(0, treeAllowance).HTML(p) }

// inline gives a view as part of a line, if it is simple enough.
func inline(view View) (text string, ok bool) {
	switch v := view.(type) {
	case Code:
		lines := v.Lines(Page{})
		return lines[0], len(lines) == 1
	case branch:
		parts, ok := v.inlineParts()
		if v.Len == 1 && v.Open == "(" && ok {
			parts[0] += ","
		}
		return v.Open + strings.Join(parts, ", ") + v.Close, ok
	}
	return "", false
}

func (b branch) inlineParts() (parts []string, ok bool) {
	for _, twig := range b.twigs {
		text := ellipsis
		if twig.view != nil {
			if text, ok = inline(twig.view); !ok {
				return nil, false
			}
		}
		parts = append(parts, twig.prefix()+text)
	}
	return parts, true
}

// holdsLeaves reports whether b is a sequence of plain values, which can fill lines as words do.
func (b branch) holdsLeaves() bool {
	for _, twig := range b.twigs {
		if _, isCode := twig.view.(Code); twig.key != "" || (twig.view != nil && !isCode) {
			return false
		}
	}
	return true
}

func (b branch) Lines(p Page) []string {
	if text, ok := inline(b); ok && Width(text) <= p.Width {
		return []string{text + p.Paint(Dim, b.sizeIfCut())}
	}
	inner := p.inner(2, 0)
	var lines []string
	if parts, ok := b.inlineParts(); ok && b.holdsLeaves() {
		for i := range parts {
			parts[i] += ", "
		}
		return append(
			append([]string{b.Open}, indented(Fill(parts, inner.Width))...),
			b.Close+p.Paint(Dim, b.sizeIfCut()),
		)
	}
	for _, twig := range b.twigs {
		if twig.view == nil {
			lines = append(lines, p.Paint(Dim, more(twig.leftOut, "item")))
			continue
		}
		item := twig.view.Lines(inner.inner(max(Width(twig.prefix()), 2), 0))
		if _, nested := twig.view.(branch); !nested && len(item) > 1 {
			item = append(item[:1], indented(item[1:])...)
		}
		lines = append(lines, Beside([]string{p.Paint(Accent, twig.prefix())}, 0, item...)...)
	}
	return append(append([]string{b.Open}, indented(lines)...), b.Close)
}

func (b branch) sizeIfCut() string {
	for _, twig := range b.twigs {
		if twig.leftOut > 0 {
			return "  " + Count(b.Len, "item")
		}
	}
	return ""
}

func (b branch) HTML(p Page) string {
	return scrolling(tallBox, div(monoCSS+"line-height:1.6", b.labelled(p, "")))
}

// labelled gives the branch after a label in HTML, on one line or with its items below.
func (b branch) labelled(p Page, label string) string {
	if text, ok := inline(
		b,
	); ok && (Width(text) <= p.Width || b.holdsLeaves()) &&
		maxBytesPerEscape*len(text) < max(p.budget, 500) {
		return div("", label+p.Paint(normal, text)+p.Paint(Dim, b.sizeIfCut()))
	}
	const leastBudget = 1200
	var body strings.Builder
	for i, twig := range b.twigs {
		left := p.budget - body.Len() - leastBudget/2
		if left < leastBudget && twig.view != nil {
			twig.view, twig.leftOut = nil, b.Len-twig.index
			body.WriteString(twig.html(p))
			break
		}
		body.WriteString(twig.html(p.inner(2, max(left/(len(b.twigs)-i), leastBudget))))
	}
	return under(label+p.Paint(normal, b.Open+ellipsis+b.Close)+" "+p.Paint(Dim, Count(b.Len, "item")), body.String())
}

func (t twig) html(p Page) string {
	label := p.Paint(Accent, t.prefix())
	if t.key == "" {
		label = p.Paint(Dim, comma(t.index)+": ")
	}
	switch v := t.view.(type) {
	case nil:
		return div("", p.Paint(Dim, more(t.leftOut, "item")))
	case branch:
		return v.labelled(p, label)
	case tensorView:
		return v.labelled(p, label)
	case Code:
		return div("", label+p.Paint(normal, shorten(string(v), p.budget/maxBytesPerEscape)))
	case Image:
		return div("", label+v.HTML(p))
	}
	if markup := t.view.HTML(p); len(markup) <= p.budget {
		return under(label, markup)
	}
	return div("", label+p.Paint(Dim, "too large to show here; use display()"))
}
