package show

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/format/events"
	"github.com/tfrepl/tfrepl/tensor"
)

var progressBuiltins = lib.Group("showing", []lib.Builtin{{
	Name: "progress", Effect: lib.Pure, Params: "iterable, label=None, curves=True, logdir=None", Fn: progressBuiltin,
	Doc: "Gives the same items, and shows a bar with the rate and the time left while a loop takes them.\n" +
		"Its method set(loss=value) shows the latest values beside the bar, and draws each number as a live curve.\n" +
		"With logdir, each number is also written to that folder as a TensorBoard scalar, whose step counts the items.",
	Example: "steps = progress(range(100), \"training\")\nfor step in steps:\n    steps.set(loss=1 / (step + 1))",
}})

// progressValue is an iterable that shows how far a loop over it has come.
type progressValue struct {
	interp.Fields
	items       lib.Value
	label       string
	latest      interp.Dict
	drawsCurves bool
	loop        *loop // the one that is running, if it is shown
	log         *events.Writer
	taken       int // items, by all its loops
}

func progressBuiltin(c lib.Call) (lib.Value, error) {
	p := new(progressValue)
	var logdir string
	if err := c.Unpack(&p.items, &p.label, &p.drawsCurves, &logdir); err != nil {
		return nil, err
	}
	if _, isCount := p.items.(int); isCount {
		return nil, c.ArgError(0, "something to loop over").Hint("write progress(range(%d))", p.items)
	}
	p.Fields = interp.Fields{{Name: "set", Value: lib.Builtin{
		Name: "set", Effect: lib.SideEffects, Params: "**values", Fn: p.set,
		Doc: "Shows values beside the bar, as in set(loss=l).",
	}.Function()}}
	if c.Arg("logdir") == nil {
		return p, nil
	}
	return p, p.startLog(c, logdir)
}

func (p *progressValue) startLog(c lib.Call, folder string) error {
	if err := c.Declare(lib.UsesFiles); err != nil {
		return err
	}
	folder, err := lib.ExpandHome(folder)
	if err == nil {
		p.log, err = events.Create(folder)
	}
	return err
}

// set keeps the values, which are spelled and drawn when that is next due.
func (p *progressValue) set(c lib.Call) (lib.Value, error) {
	var scalars []events.Scalar
	for name, v := range c.Args[0].(*interp.Dict).All() {
		p.latest.Put(name.(string), v)
		number, isNumber := numberIn(v)
		if isNumber && p.loop != nil && p.drawsCurves {
			p.loop.curves.Add(name.(string), p.loop.Done, number)
		}
		if isNumber && p.log != nil {
			scalars = append(scalars, events.Scalar{Tag: name.(string), Value: number})
		}
	}
	if scalars == nil {
		return nil, nil
	}
	return nil, p.log.Write(max(p.taken-1, 0), scalars)
}

func numberIn(v lib.Value) (number float64, ok bool) {
	switch v := v.(type) {
	case float64:
		return v, true
	case int:
		return float64(v), true
	case *tensor.Tensor:
		if v.Len() == 1 && v.DType().IsNumeric() && !v.DType().IsComplex() {
			return v.Float(0), true
		}
	}
	return 0, false
}

func (*progressValue) TypeName() string { return "progress" }

func (p *progressValue) Len() (int, error) { return interp.Len(p.items) }

func (p *progressValue) Each(c *interp.Call, body func(lib.Value) error) error {
	yield := func(item lib.Value) error {
		p.taken++
		return body(item)
	}
	format := c.Out.Format()
	if !format.Terminal && !format.Rich {
		return c.Each(p.items, yield)
	}
	// A notebook keeps displays from earlier kernels, so a counter would not make the ID unique.
	l := &loop{id: rand.Text(), start: time.Now()}
	l.Progress = render.Progress{Label: p.label, Total: -1}
	if total, err := p.Len(); err == nil {
		l.Total = total
	}
	p.loop = l
	l.draw(c, p)
	if format.Rich && p.drawsCurves {
		// A notebook puts a new display last, which may by then be under an inner loop's bar.
		c.Out.Show(cell.Display{ID: l.curvesID()})
	}
	err := c.Each(p.items, func(item lib.Value) error {
		err := yield(item)
		if err == nil && l.Step(time.Since(l.start)) {
			l.draw(c, p)
		}
		return err
	})
	p.loop = nil
	l.Stop(time.Since(l.start))
	l.draw(c, p)
	return err
}

// loop is one pass over the items. Its bar and its curves are two displays.
type loop struct {
	render.Meter
	curves    picture.Curves
	id        string
	start     time.Time
	curvesDue time.Time
}

func (l *loop) curvesID() string { return l.id + "-curves" }

func (l *loop) draw(c *interp.Call, p *progressValue) {
	const restPerDrawing = 200 // so that the curves take half a percent of the time
	// The last drawing may follow an interrupt, and a failure to draw is no reason to end a loop.
	ctx := context.WithoutCancel(c.Ctx)
	l.Notes = p.notes()
	if stream, ok := p.items.(interface{ EstimatedLen() int }); ok && stream.EstimatedLen() >= 0 {
		l.Total = max(stream.EstimatedLen(), l.Done)
	}
	_ = lib.Show(ctx, c.Out, l.Progress, cell.Display{ID: l.id, Final: l.Over})
	if began := time.Now(); !l.curves.IsEmpty() && (l.Over || began.After(l.curvesDue)) {
		curves := picture.Picture{Subject: &l.curves, Quality: l.quality()}
		_ = lib.Show(ctx, c.Out, curves, cell.Display{ID: l.curvesID(), Final: l.Over})
		l.curvesDue = time.Now().Add(min(restPerDrawing*time.Since(began), time.Second))
	}
}

// quality keeps the last drawing, too, to about one percent of a loop that is long enough to watch.
func (l *loop) quality() picture.Quality {
	const longLoop = 10 * time.Second
	switch {
	case !l.Over:
		return picture.Draft
	case l.Elapsed < longLoop:
		return picture.Plain
	}
	return picture.Sharp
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
