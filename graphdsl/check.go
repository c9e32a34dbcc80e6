package graphdsl

import (
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/assist"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Check finds the syntax errors, undefined names and wrong arguments to builtins in files, and in those
// that they include. It runs nothing and does not load TensorFlow. The notes say what it could not check.
func Check(files ...cell.Source) (mistakes, notes []*cell.Error) {
	return assist.Check(New(Options{}).state, files)
}

// prepare resolves a source. It checks a script, and takes the prompts out of a transcript pasted into a cell.
func (e *Engine) prepare(source *cell.Source) (*resolve.Program, error) {
	e.state.Results.Entry = source.Entry
	if source.Script {
		program := resolve.File(&syntax.File{Source: *source})
		return program, assist.CheckBeforeRun(e.state, program)
	}
	source.Code = syntax.StripPrompts(source.Code)
	return resolve.File(&syntax.File{Source: *source}), nil
}

// Outline is a file as it stands in an editor, with a cursor in it. Its answers are those of an [Engine]
// whose names stand for the file's own definitions, none of which has been run.
type Outline struct {
	engine *Engine
	code   string
	cursor int
}

// NewOutline reads a file and those that it includes. The cursor is a byte offset.
func NewOutline(file cell.Source, cursor int) Outline {
	engine := New(Options{})
	assist.Declare(engine.state, file, cursor)
	return Outline{engine, file.Code, cursor}
}

// Complete lists what could be typed at the cursor.
func (o Outline) Complete() cell.Completions { return o.engine.Complete(o.code, o.cursor) }

// Signature is that of the innermost open call, with the parameter whose argument the cursor is in. Either may be "".
func (o Outline) Signature() (signature, parameter string) {
	return o.engine.Signature(o.code, o.cursor), assist.Parameter(o.engine.state, o.code, o.cursor)
}

// Inspect documents the name or call at the cursor.
func (o Outline) Inspect(format cell.Format) (cell.Display, bool) {
	return o.engine.Inspect(o.code, o.cursor, format)
}

// Definition finds where the name at the cursor first gets its value. It gives the zero Place for a builtin.
func (o Outline) Definition() cell.Place { return assist.Definition(o.engine.state, o.code, o.cursor) }
