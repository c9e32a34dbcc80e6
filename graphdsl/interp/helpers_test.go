package interp_test

import (
	"context"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// bareHost offers the host builtins alone, and keeps what is printed and shown.
type bareHost struct {
	*interp.Thread
	names map[string]interp.Value
	text  strings.Builder
}

func newBareHost(extra ...*interp.Builtin) *bareHost {
	h := &bareHost{names: map[string]interp.Value{"nan": math.NaN(), "inf": math.Inf(1)}}
	for _, b := range append(interp.Builtins(), extra...) {
		h.names[b.Name] = b
	}
	h.Thread = interp.NewThread(h)
	return h
}

func (h *bareHost) run(ctx context.Context, code string) (string, error) {
	h.text.Reset()
	err := h.Run(ctx, output{&h.text}, func() error {
		return h.Exec(&syntax.File{Source: cell.Source{Name: "test", Code: code}}, true)
	})
	return h.text.String(), err
}

func (h *bareHost) Predeclared(name string) (interp.Value, bool) {
	v, ok := h.names[name]
	return v, ok
}

func (h *bareHost) Show(v interp.Value, _, _ bool) error {
	h.text.WriteString(interp.Repr(v))
	return nil
}

func (h *bareHost) PredeclaredNames() []string                      { return slices.Collect(maps.Keys(h.names)) }
func (*bareHost) Assigned(string, interp.Value, interp.Value, bool) {}
func (*bareHost) Discarded(interp.Value, syntax.Pos, string) error  { return nil }
func (*bareHost) Explain(_ *interp.Call, err error) error           { return err }

type output struct{ text *strings.Builder }

func (output) Format() cell.Format { return cell.Format{} }
func (o output) Print(text string) { o.text.WriteString(text) }
func (output) Notice(string)       {}
func (output) Show(cell.Display)   {}
