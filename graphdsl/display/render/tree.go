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

// prunedTree is the part of a Tree that is shown.
type prunedTree struct {
	Tree
	items []item
	isCut bool
}

// item is one that is shown, or else stands for those that are left out.
type item struct {
	index   int
	key     string
	view    View
	leftOut int
}

func (t item) prefix() string {
	if t.key == "" {
		return ""
	}
	return t.key + ": "
}

// prune shares an allowance among the items, and keeps those at the edges if it is too small.
func (t Tree) prune(depth, allowance int) prunedTree {
	const maxItems = 100
	most := min(max(allowance/2, 2), maxItems)
	if t.Len > maxItems {
		most = min(most, 20)
	}
	if depth == maxDepth || allowance == 0 {
		most = 0
	}
	b, share := prunedTree{Tree: t}, allowance/max(min(t.Len, most), 1)
	indices := edges(t.Len, most)
	keys := make([]string, len(indices))
	for at, i := range indices {
		if i == gap {
			b.items = append(b.items, item{leftOut: t.Len - most})
			b.isCut = true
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
		b.items = append(b.items, item{index: i, view: view})
	}
	for i, key := range Labels(keys, keyWidth) {
		b.items[i].key = key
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
	case prunedTree:
		parts, ok := v.inlineParts()
		if v.Len == 1 && v.Open == "(" && ok {
			parts[0] += ","
		}
		return v.Open + strings.Join(parts, ", ") + v.Close, ok
	}
	return "", false
}

func (b prunedTree) inlineParts() (parts []string, ok bool) {
	for _, item := range b.items {
		text := ellipsis
		if item.view != nil {
			text, ok = inline(item.view)
			if !ok {
				return nil, false
			}
		}
		parts = append(parts, item.prefix()+text)
	}
	return parts, true
}

// holdsPlainValues reports whether b is a sequence of plain values, which can fill lines as words do.
func (b prunedTree) holdsPlainValues() bool {
	for _, item := range b.items {
		if _, isCode := item.view.(Code); item.key != "" || (item.view != nil && !isCode) {
			return false
		}
	}
	return true
}

func (b prunedTree) Lines(p Page) []string {
	if text, ok := inline(b); ok && Width(text) <= p.Width {
		return []string{text + p.Paint(Dim, b.sizeIfCut())}
	}
	inner := p.inner(2, 0)
	var lines []string
	if parts, ok := b.inlineParts(); ok && b.holdsPlainValues() {
		for i := range parts {
			parts[i] += ", "
		}
		return enclosed(b.Open, Fill(parts, inner.Width), b.Close+p.Paint(Dim, b.sizeIfCut()))
	}
	for _, item := range b.items {
		if item.view == nil {
			lines = append(lines, p.Paint(Dim, more(item.leftOut, "item")))
			continue
		}
		value := item.view.Lines(inner.inner(max(Width(item.prefix()), 2), 0))
		if _, nested := item.view.(prunedTree); !nested && len(value) > 1 {
			value = append(value[:1], indented(value[1:])...)
		}
		lines = append(lines, Beside([]string{p.Paint(Accent, item.prefix())}, 0, value...)...)
	}
	return enclosed(b.Open, lines, b.Close)
}

func enclosed(first string, lines []string, last string) []string {
	return append(append([]string{first}, indented(lines)...), last)
}

func (b prunedTree) sizeIfCut() string {
	if !b.isCut {
		return ""
	}
	return "  " + Count(b.Len, "item")
}

func (b prunedTree) HTML(p Page) string {
	return p.scrolling(tallBox, func(p Page) string { return div(monoCSS+"line-height:1.6", b.labelled(p, "")) })
}

// labelled gives the tree after a label in HTML, on one line or with its items below.
func (b prunedTree) labelled(p Page, label string) string {
	text, isInline := inline(b)
	isAffordable := markupPerByte*len(text) < max(p.budget, 800)
	if isInline && isAffordable && (Width(text) <= p.Width || b.holdsPlainValues()) {
		return div("", label+p.Paint(normal, text)+p.Paint(Dim, b.sizeIfCut()))
	}
	const leastBudget = 1200
	var body strings.Builder
	for i, item := range b.items {
		left := p.budget - body.Len() - leastBudget/2
		if left < leastBudget && item.view != nil {
			item.view, item.leftOut = nil, b.Len-item.index
			body.WriteString(item.html(p))
			break
		}
		body.WriteString(item.html(p.inner(2, max(left/(len(b.items)-i), leastBudget))))
	}
	return under(label+p.Paint(normal, b.Open+ellipsis+b.Close)+" "+p.Paint(Dim, Count(b.Len, "item")), body.String())
}

func (t item) html(p Page) string {
	label := p.Paint(Accent, t.prefix())
	if t.key == "" {
		label = p.Paint(Dim, comma(t.index)+": ")
	}
	switch v := t.view.(type) {
	case nil:
		return div("", p.Paint(Dim, more(t.leftOut, "item")))
	case prunedTree:
		return v.labelled(p, label)
	case tensorView:
		return v.labelled(p, label)
	case Code:
		return div("", label+p.Paint(normal, shorten(string(v), p.budget/markupPerByte)))
	case Image:
		return div("", label+v.HTML(p))
	}
	if markup := t.view.HTML(p); len(markup) <= p.budget {
		return under(label, markup)
	}
	return div("", label+p.Paint(Dim, "too large to show here; use display()"))
}
