// Package cell is the boundary between the language and its front ends: text goes down,
// displays come back. No tensor or C pointer crosses it.
package cell

import (
	"context"
	"fmt"
	"time"
)

// Engine evaluates cells on state that lasts between them.
type Engine interface {
	// Eval runs a cell. It returns an *Error, an *Exit or nil, and must not overlap another Eval.
	// Cancelling ctx interrupts the cell and keeps all state.
	Eval(ctx context.Context, source Source, out Output) error

	// IsComplete tells whether code can run as it stands and, if more is needed, how to
	// indent the next line. An open block is incomplete until a blank line ends it.
	IsComplete(code string) (status Completeness, indent string)

	// Complete lists what could be typed at a byte offset. Like Inspect and Signature, it
	// never runs user code, and never waits for TensorFlow to load unless it needs the registry.
	Complete(code string, cursor int) Completions

	// Inspect documents the name or call at a byte offset.
	Inspect(code string, cursor int, format Format) (Display, bool)

	// Signature is the one-line signature of the innermost open call at a byte offset, or "".
	Signature(code string, cursor int) string
}

// MaxScriptBytes is far above any script, and keeps a model or an endless stream from being read as one.
const MaxScriptBytes = 256 << 20

// CleanUpTime is how long finally blocks may run, in all, after an interrupt.
const CleanUpTime = 30 * time.Second

// Source is the text of a cell or script.
type Source struct {
	Name string // for errors: a path, or a label such as "In[3]"
	Code string
	File bool // Name is a path, from which include finds other files

	Script bool // a whole program: undefined names and wrong calls of builtins stop it before it starts
	Entry  int  // the number of an entry at the prompt, under which Out keeps its result

	// Cell is the id of a notebook's cell. Evaluating it again supersedes what it defined before.
	Cell string
	// Deleted lists the ids of the cells that have been deleted since the last evaluation.
	Deleted []string
	// Unattended marks a cell with no id that a program sends, for which there is no notice of replaced names.
	Unattended bool
}

// Output receives what a cell shows, on the goroutine that called Eval.
type Output interface {
	Format() Format
	// Print writes what print made, with its newline. Control characters are not yet escaped.
	Print(text string)
	// Notice tells the user something that is no result, such as a replaced placeholder.
	Notice(text string)
	Show(display Display)
}

// Format is what a front end can show.
type Format struct {
	Width    int  // columns of text
	Color    bool // text may hold ANSI colours
	Terminal bool // pictures and progress bars are drawn with characters
	Rich     bool // HTML and images are wanted beside the text
}

// Display is one value, rendered.
type Display struct {
	// Text is always set, has no final newline, and is safe to write to a terminal.
	Text string
	// Rich maps MIME types to other forms: text for text/html, raw bytes for image/png.
	Rich map[string][]byte
	// ImageWidth is how many pixels wide the image/png is to be shown; it has more, for sharp screens.
	ImageWidth int
	// Result marks the value of the cell's last statement.
	Result bool
	// ID, if set, makes this display replace an earlier one with the same ID.
	ID string
	// Final says that no later display has this ID.
	Final bool
}

// Completeness is the answer of [Engine.IsComplete].
type Completeness int

// Invalid code can never become complete; running it shows why.
const (
	Complete Completeness = iota
	Incomplete
	Invalid
)

// Completions are the texts that could replace code[Start:End].
type Completions struct {
	Start, End int
	Items      []Completion
}

// Completion is one candidate.
type Completion struct {
	Text   string
	Kind   string // such as "function", "keyword", "node", "tensor", "param" or "path"
	Detail string // a signature, or a dtype and shape
}

// Exit is the error that a call of exit or skip returns.
type Exit struct {
	Status  int
	Skipped string // the reason given to skip
}

func (e *Exit) Error() string { return fmt.Sprintf("exit status %d", e.Status) }
