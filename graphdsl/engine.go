// Package graphdsl is the tfs language on a persistent TensorFlow graph and session.
package graphdsl

import (
	"context"
	"errors"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// Options set up an [Engine]. The zero value is a script with no arguments on the local machine.
type Options struct {
	Args         []string // the value of args
	Target       string
	Threads      int
	JIT          bool
	UpdateGolden bool // assert_golden writes its file
	Interactive  bool // a prompt or notebook: _ is the last result, and save_script has entries to write
}

// Engine implements [cell.Engine].
type Engine struct {
	options Options
}

var _ cell.Engine = (*Engine)(nil)

// New returns at once. TensorFlow is loaded when it is first needed, and tried again if that failed.
func New(options Options) *Engine { return &Engine{options: options} }

// Preload starts loading TensorFlow in the background.
func (e *Engine) Preload() {}

// Close frees the session and removes the folders that temp_dir made.
func (e *Engine) Close() error { return nil }

var errNotYet = errors.New("the evaluator is not written yet")

// Eval implements [cell.Engine].
func (e *Engine) Eval(ctx context.Context, source cell.Source, out cell.Output) error {
	return errNotYet
}

// TestNames lists the functions named test_*, in the order of their definition.
func (e *Engine) TestNames() []string { return nil }

// CallTest calls one of [Engine.TestNames]. It returns what Eval would.
func (e *Engine) CallTest(ctx context.Context, name string, out cell.Output) error { return errNotYet }

// IsComplete implements [cell.Engine].
func (e *Engine) IsComplete(code string) (cell.Completeness, string) { return cell.Complete, "" }

// Complete implements [cell.Engine].
func (e *Engine) Complete(code string, cursor int) cell.Completions { return cell.Completions{} }

// Inspect implements [cell.Engine].
func (e *Engine) Inspect(code string, cursor int, format cell.Format) (cell.Display, bool) {
	return cell.Display{}, false
}

// Signature implements [cell.Engine].
func (e *Engine) Signature(code string, cursor int) string { return "" }
