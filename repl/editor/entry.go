package editor

import (
	"strings"

	prompt "github.com/c-bata/go-prompt"
)

// request is what a key asks of the editor's loop.
type request int

const (
	carryOn request = iota
	submit
	discard
	leave
	suspend
	clearScreen
	openEditor
)

// action sorts keys, for those whose effect depends on the key before.
type action int

const (
	other action = iota
	typing
	killing
	movingVertically
	recalling
	undoing
	breakingLine
	escaping
	prefixing // Ctrl-X
)

// undoSteps is bounded because each step holds a copy of the whole entry.
const undoSteps = 200

// entry is the state of one entry being edited. It knows nothing of the terminal.
type entry struct {
	text
	Options
	request request

	action, lastAction action
	undo               []text
	killed             *string
	wantedColumn       int
	ownIndents         bool // this burst of keys brings its own indentation

	note   string // shown below the entry until the next key
	menu   *menu
	search *search
	recall recall
	past   []string // the history, read at most once unless a search starts
	width  int      // of the screen, when it was last drawn
	topRow int      // the first row shown of an entry taller than the screen
}

func newEntry(options Options, killed *string) *entry {
	return &entry{Options: options, killed: killed}
}

var bindings = map[key]func(*entry){
	plain(prompt.Enter):    (*entry).enter,
	alt(prompt.Enter):      ask(submit),
	plain(prompt.ControlO): (*entry).breakLine,
	plain(prompt.Tab):      (*entry).tab,
	plain(prompt.BackTab):  (*entry).backTab,
	plain(prompt.ControlC): ask(discard),
	plain(prompt.ControlD): (*entry).deleteOrLeave,
	plain(prompt.ControlZ): ask(suspend),
	plain(prompt.ControlL): ask(clearScreen),
	plain(prompt.ControlX): func(e *entry) { e.action = prefixing },
	plain(prompt.Escape):   func(e *entry) { e.action = escaping },

	plain(prompt.Left):         move(text.left),
	plain(prompt.ControlB):     move(text.left),
	plain(prompt.Right):        advance(text.right),
	plain(prompt.ControlF):     advance(text.right),
	plain(prompt.Home):         move(text.lineStart),
	plain(prompt.ControlA):     move(text.lineStart),
	plain(prompt.End):          advance(text.lineEnd),
	plain(prompt.ControlE):     advance(text.lineEnd),
	altText("b"):               move(text.wordLeft),
	alt(prompt.Left):           move(text.wordLeft),
	plain(prompt.ControlLeft):  move(text.wordLeft),
	altText("f"):               move(text.wordRight),
	alt(prompt.Right):          move(text.wordRight),
	plain(prompt.ControlRight): move(text.wordRight),
	altText("<"):               move(text.start),
	altText(">"):               move(text.end),

	plain(prompt.Up):       (*entry).up,
	plain(prompt.ControlP): (*entry).up,
	plain(prompt.Down):     (*entry).down,
	plain(prompt.ControlN): (*entry).down,
	plain(prompt.PageUp):   (*entry).older,
	altText("p"):           (*entry).older,
	plain(prompt.PageDown): (*entry).newer,
	altText("n"):           (*entry).newer,
	plain(prompt.ControlR): (*entry).startSearch,

	plain(prompt.Backspace):         erase(text.indentLeft),
	plain(prompt.ControlH):          erase(text.indentLeft),
	plain(prompt.Delete):            erase(text.right),
	plain(prompt.ControlK):          kill(text.restOfLine),
	plain(prompt.ControlU):          kill(text.lineStart),
	plain(prompt.ControlW):          kill(text.fieldLeft),
	alt(prompt.Backspace):           kill(text.wordLeft),
	altText("d"):                    kill(text.wordRight),
	plain(prompt.ControlY):          func(e *entry) { e.insert(*e.killed) },
	plain(prompt.ControlT):          (*entry).transpose,
	plain(prompt.ControlUnderscore): (*entry).undoChange,
	altText("u"):                    changeWord(strings.ToUpper),
	altText("l"):                    changeWord(strings.ToLower),
}

func (e *entry) press(k key) {
	before := e.text
	e.request, e.lastAction, e.action, e.note = carryOn, e.action, other, ""
	if e.lastAction == escaping && bindings[key{code: k.code, alt: true, text: k.text}] != nil {
		k.alt = true // Escape and then a key, as in Emacs
	}
	switch {
	case e.search != nil && e.pressInSearch(k):
	case e.menu != nil && e.pressInMenu(k):
	case e.lastAction == prefixing && k == plain(prompt.ControlE):
		e.request = openEditor
	case k.pasted:
		e.paste(k.text)
	case k.isText():
		e.typeText(k.text)
	case bindings[k] != nil:
		bindings[k](e)
	}
	if e.code == before.code {
		return
	}
	if e.action != recalling {
		e.recall = recall{}
	}
	if continued := e.action == typing && e.lastAction == typing; !continued && e.action != undoing {
		e.undo = append(e.undo[max(len(e.undo)+1-undoSteps, 0):], before)
	}
}

func ask(r request) func(*entry) { return func(e *entry) { e.request = r } }

func move(to func(text) int) func(*entry) { return func(e *entry) { e.cursor = to(e.text) } }

// advance moves or, from the end, accepts the suggestion.
func advance(to func(text) int) func(*entry) {
	return func(e *entry) {
		e.insert(e.suggestion())
		e.cursor = to(e.text)
	}
}

func erase(to func(text) int) func(*entry) { return func(e *entry) { e.cut(to(e.text)) } }

// kill erases and keeps the text for Ctrl-Y. Kills in a row are kept as one.
func kill(to func(text) int) func(*entry) {
	return func(e *entry) {
		e.action = killing
		place := to(e.text)
		backwards := place < e.cursor
		cut := e.cut(place)
		switch {
		case cut == "":
			if e.lastAction != killing {
				e.action = other
			}
		case e.lastAction != killing:
			*e.killed = cut
		case backwards:
			*e.killed = cut + *e.killed
		default:
			*e.killed += cut
		}
	}
}

func changeWord(change func(string) string) func(*entry) {
	return func(e *entry) { e.insert(change(e.cut(e.wordRight()))) }
}

func (e *entry) insert(s string) { e.text = e.replaced(e.cursor, e.cursor, s) }

// cut removes what lies between the cursor and a place on either side of it.
func (e *entry) cut(place int) string {
	start, end := min(place, e.cursor), max(place, e.cursor)
	removed := e.code[start:end]
	e.text = e.replaced(start, end, "")
	return removed
}

func (e *entry) deleteOrLeave() {
	if e.code == "" {
		e.request = leave
	}
	e.cut(e.right())
}

func (e *entry) transpose() {
	t := e.text
	if t.cursor == t.lineEnd() {
		t.cursor = t.left()
	}
	if t.cursor > e.lineStart() {
		start, end := t.left(), t.right()
		e.text = t.replaced(start, end, t.code[t.cursor:end]+t.code[start:t.cursor])
	}
}

func (e *entry) undoChange() {
	e.action = undoing
	if last := len(e.undo) - 1; last >= 0 {
		e.text, e.undo = e.undo[last], e.undo[:last]
	}
}

func (e *entry) up() {
	if e.lineStart() == 0 {
		e.older()
		return
	}
	e.moveToLine(e.lineStart() - 1)
}

func (e *entry) down() {
	if e.lineEnd() == len(e.code) {
		e.newer()
		return
	}
	e.moveToLine(e.lineEnd() + 1)
}

func (e *entry) moveToLine(place int) {
	e.action = movingVertically
	if e.lastAction != movingVertically {
		e.wantedColumn = e.column()
	}
	e.cursor = e.at(place).atColumn(e.wantedColumn)
}
