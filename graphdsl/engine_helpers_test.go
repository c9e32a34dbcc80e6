package graphdsl

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// testPrompt is an engine with a plain-text front end.
type testPrompt struct {
	*Engine
	tb      testing.TB
	text    strings.Builder
	entries int
}

func newTestPrompt(tb testing.TB) *testPrompt {
	tb.Helper()
	p := &testPrompt{Engine: New(Options{Interactive: true}), tb: tb}
	tb.Cleanup(func() {
		if err := p.Close(); err != nil {
			tb.Error(err)
		}
	})
	return p
}

func (*testPrompt) Format() cell.Format         { return cell.Format{Width: 100} }
func (p *testPrompt) Print(text string)         { p.text.WriteString(text) }
func (p *testPrompt) Notice(text string)        { p.Print("note: " + text + "\n") }
func (p *testPrompt) Show(display cell.Display) { p.Print(display.Text + "\n") }

// try runs one entry and gives what it wrote.
func (p *testPrompt) try(code string) (string, error) {
	p.entries++
	p.text.Reset()
	err := p.Eval(p.tb.Context(), cell.Source{Name: fmt.Sprintf("In[%d]", p.entries), Code: code, Entry: p.entries}, p)
	return p.text.String(), err
}

// must runs an entry that has to succeed.
func (p *testPrompt) must(code string) string {
	p.tb.Helper()
	text, err := p.try(code)
	if err != nil {
		p.tb.Fatal(reportOf(err))
	}
	return text
}

func reportOf(err error) string {
	if failure, ok := errors.AsType[*cell.Error](err); ok {
		return failure.Render(false)
	}
	return err.Error()
}
