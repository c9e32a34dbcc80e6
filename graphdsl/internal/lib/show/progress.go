package show

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/tensor"
)

var progressBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "progress", Params: "iterable, label=None", Fn: progressBuiltin,
	Doc: "Gives the same items, and shows a bar with the rate and the time left while a loop takes them.\n" +
		"Its method set(loss=value) shows the latest values beside the bar.",
	Example: "steps = progress(range(100), \"training\")\nfor step in steps:\n    steps.set(loss=1 / (step + 1))",
}})

// progressValue is an iterable that shows how far a loop over it has come.
type progressValue struct {
	interp.Fields
	items  lib.Value
	label  string
	latest interp.Dict
}

func progressBuiltin(c lib.Call) (lib.Value, error) {
	p := new(progressValue)
	if err := c.Unpack(&p.items, &p.label); err != nil {
		return nil, err
	}
	if _, isCount := p.items.(int); isCount {
		return nil, c.ArgError(0, "something to loop over").Hint("write progress(range(%d))", p.items)
	}
	p.Fields = interp.Fields{{Name: "set", Value: lib.Builtin{
		Name: "set", Params: "**values", Fn: p.set,
		Doc: "Shows values beside the bar, as in set(loss=l).",
	}.Function()}}
	return p, nil
}

// set only keeps the values: they are spelled when the bar is next drawn.
func (p *progressValue) set(c lib.Call) (lib.Value, error) {
	for name, v := range c.Args[0].(*interp.Dict).All() {
		p.latest.Put(name.(string), v)
	}
	return nil, nil
}

func (*progressValue) TypeName() string { return "progress" }

func (p *progressValue) Len() (int, error) { return interp.Len(p.items) }

func (p *progressValue) Each(c *interp.Call, yield func(lib.Value) error) error {
	format := c.Out.Format()
	if !format.Terminal && !format.Rich {
		return c.Each(p.items, yield)
	}
	meter := render.Meter{Progress: render.Progress{Label: p.label, Total: -1}}
	if total, err := p.Len(); err == nil {
		meter.Total = total
	}
	// A notebook keeps displays from earlier kernels, so a counter would not make the ID unique.
	id, start := rand.Text(), time.Now()
	draw := func() {
		meter.Notes = p.notes()
		// The last drawing may follow an interrupt.
		_ = lib.Show(context.WithoutCancel(c.Ctx), c.Out, meter.Progress, cell.Display{ID: id, Final: meter.Over})
	}
	draw()
	err := c.Each(p.items, func(item lib.Value) error {
		err := yield(item)
		if err == nil && meter.Step(time.Since(start)) {
			draw()
		}
		return err
	})
	meter.Stop(time.Since(start))
	draw()
	return err
}

func (p *progressValue) notes() (notes []string) {
	for name, v := range p.latest.All() {
		if t, ok := v.(*tensor.Tensor); ok && t.Len() == 1 && !t.DType().IsOpaque() {
			v = t.At(0)
		}
		var text string
		switch v := v.(type) {
		case float64:
			text = render.Number(v)
		case int64, uint64:
			text = fmt.Sprint(v)
		case *tensor.Tensor:
			text = render.Line(v)
		default:
			text = interp.Str(v)
		}
		notes = append(notes, name.(string)+" "+text)
	}
	return notes
}
