package editor

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	prompt "github.com/c-bata/go-prompt"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

const menuHeight = 8

// menu is an open list of completions. The entry shows the selected one in place.
type menu struct {
	cell.Completions
	typed    text
	selected int // -1 for none
	top      int
}

func (e *entry) tab() {
	if isBlank(e.lineBefore()) && e.code != "" {
		e.indent()
		return
	}
	found := e.Language.Complete(e.code, e.cursor)
	if len(found.Items) == 0 {
		return
	}
	if len(found.Items) == 1 {
		e.text = e.replaced(found.Start, found.End, found.Items[0].Text)
		return
	}
	if common, typed := commonPrefix(found.Items), e.code[found.Start:found.End]; strings.HasPrefix(common, typed) {
		e.text = e.replaced(found.Start, found.End, common)
		found.End = e.cursor
	}
	e.menu = &menu{Completions: found, typed: e.text, selected: -1}
}

// backTab explains what the cursor is at or, in the margin, dedents.
func (e *entry) backTab() {
	if isBlank(e.lineBefore()) {
		e.dedent()
	} else if shown, found := e.Language.Inspect(e.code, e.cursor, cell.Format{Width: e.width}); found {
		e.note = shown.Text
	}
}

func commonPrefix(items []cell.Completion) string {
	common := items[0].Text
	for _, item := range items {
		for !strings.HasPrefix(item.Text, common) {
			_, size := utf8.DecodeLastRuneInString(common)
			common = common[:len(common)-size]
		}
	}
	return common
}

// pressInMenu reports whether the key is used up. Any other closes the menu and keeps its choice.
func (e *entry) pressInMenu(k key) bool {
	m := e.menu
	switch k {
	case plain(prompt.Tab), plain(prompt.Down), plain(prompt.ControlN):
		e.choose((m.selected + 1) % len(m.Items))
	case plain(prompt.BackTab), plain(prompt.Up), plain(prompt.ControlP):
		e.choose((max(m.selected, 0) + len(m.Items) - 1) % len(m.Items))
	case plain(prompt.PageDown):
		e.choose(min(m.selected+menuHeight, len(m.Items)-1))
	case plain(prompt.PageUp):
		e.choose(max(m.selected-menuHeight, 0))
	case plain(prompt.Escape), plain(prompt.ControlG):
		e.text, e.menu = m.typed, nil
	case plain(prompt.Enter):
		e.menu = nil
		return m.selected >= 0
	default:
		e.menu = nil
		if k.isText() && m.selected < 0 && m.End == e.cursor && !strings.ContainsFunc(k.text, isBetweenWords) {
			e.narrow(m, k.text)
			return true
		}
		return false
	}
	return true
}

func (e *entry) choose(index int) {
	m := e.menu
	m.selected = index
	e.text = m.typed.replaced(m.Start, m.End, m.Items[index].Text)
}

// narrow types on with the menu open. A long list is filtered, which is far quicker than
// asking again; a short one is asked for, since only that comes with details.
func (e *entry) narrow(m *menu, typed string) {
	const shortList = 200
	e.action = typing
	e.insert(typed)
	found := cell.Completions{Start: m.Start, End: e.cursor}
	found.Items = slices.DeleteFunc(m.Items, func(item cell.Completion) bool {
		return !strings.HasPrefix(item.Text, e.code[found.Start:found.End])
	})
	if len(found.Items) <= shortList {
		found = e.Language.Complete(e.code, e.cursor)
	}
	if len(found.Items) > 0 {
		e.menu = &menu{Completions: found, typed: e.text, selected: -1}
	}
}

// rows draws the menu in at most room, starting near a column.
func (m *menu) rows(column int, room size) []row {
	shown := min(len(m.Items), menuHeight, room.height)
	if shown < len(m.Items) && shown == room.height && shown > 1 {
		shown-- // for the count
	}
	if m.selected >= 0 {
		m.top = scrolled(m.top, m.selected, shown)
	}
	items := m.Items[m.top:min(m.top+shown, len(m.Items))]
	var textWidth, kindWidth int
	for _, item := range items {
		textWidth, kindWidth = max(textWidth, widthOf(item.Text)), max(kindWidth, widthOf(item.Kind))
	}
	const marker, gap, detailRoom = "> ", 2, 24
	left := max(min(column-len(marker), room.width-len(marker)-textWidth-kindWidth-2*gap-detailRoom), 0)

	rows := make([]row, len(items))
	for i, item := range items {
		r, textStyle := &rows[i], style{}
		r.padTo(left)
		if m.top+i == m.selected {
			textStyle = highlighted
			r.addFitting(marker, style{}, room.width)
		}
		cells := []segment{{item.Text, textStyle}, {item.Kind, kindStyle}, {item.Detail, faint}}
		for j, start := range []int{0, textWidth + gap, textWidth + kindWidth + 2*gap} {
			r.padTo(min(left+len(marker)+start, room.width))
			r.addFitting(cells[j].text, cells[j].style, room.width)
		}
	}
	if shown < len(m.Items) && shown < room.height {
		var count row
		count.padTo(min(left+len(marker), room.width))
		count.addFitting(fmt.Sprintf("%d-%d of %d", m.top+1, m.top+len(items), len(m.Items)), faint, room.width)
		rows = append(rows, count)
	}
	return rows
}
