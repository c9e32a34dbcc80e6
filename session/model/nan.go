package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/stats"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// Fault is the first place where a run gives a NaN or an infinity.
type Fault struct {
	Reading
	Inputs Readings
	Within []string // the loops and branches around it, outermost first
	Fed    bool     // the value came from a feed

	// Value is the node's, and Values are those of Inputs. They come from
	// a second run, and are nil where that would change state or does not give the same fault.
	Value  *tensor.Tensor
	Values []*tensor.Tensor
}

// FindNaN gives the first node on the way to fetches that makes a NaN or an infinity out of inputs
// that had none, or nil. No op is fused with another, so it finds a fault that never reaches the fetches.
//
// It steps through If, Case and While ops that change no state. An infinite constant, such as a mask,
// is a fault only if it reaches the fetches.
func FindNaN(ctx context.Context, s *session.Session, fetches []*session.Node, feeds session.Feeds) (*Fault, error) {
	h, err := newHunt(s, fetches, feeds, false)
	if err != nil {
		return nil, err
	}
	fault, _, err := h.run(ctx, feeds, nil)
	if failure, ok := errors.AsType[*session.RunError](err); ok && slices.Contains(h.ops, failure.Op) {
		// An op such as CheckNumerics may have failed on the very value that is sought.
		if earlier, _ := FindNaN(ctx, s, failure.Op.Inputs(), feeds); earlier != nil {
			return earlier, nil
		}
	}
	return fault, err
}

// hunt searches one graph, or one function body, on each of many feeds.
type hunt struct {
	*survey
	roots   []*session.Node
	nested  bool
	callers []*session.Op   // the ops to step through
	args    []*session.Node // their inputs, but for resources
	bodies  map[*session.Func]*body
}

func newHunt(s *session.Session, roots []*session.Node, feeds session.Feeds, nested bool) (*hunt, error) {
	sv, err := newSurvey(s, roots, feeds)
	if err != nil {
		return nil, err
	}
	h := &hunt{survey: sv, roots: roots, nested: nested, bodies: map[*session.Func]*body{}}
	for _, op := range sv.ops {
		if isSteppable(op) && sv.flow[op] == (place{}) {
			h.callers, h.args = append(h.callers, op), append(h.args, withoutResources(op.Inputs())...)
		}
	}
	return h, nil
}

func withoutResources(nodes []*session.Node) []*session.Node {
	return slices.DeleteFunc(slices.Clone(nodes), func(n *session.Node) bool { return n.DType() == tensor.Resource })
}

// run also fetches extra, whole.
func (h *hunt) run(ctx context.Context, feeds session.Feeds, extra []*session.Node) (*Fault, []*tensor.Tensor, error) {
	readings, values, err := h.survey.run(ctx, feeds, slices.Concat(h.args, extra))
	if err != nil {
		return nil, nil, err
	}
	fault := h.first(readings, feeds)
	args := values
	for _, op := range h.callers {
		if fault != nil && fault.Node.Op().ID() < op.ID() {
			break
		}
		count := len(withoutResources(op.Inputs()))
		if inner, err := h.stepThrough(ctx, op, args[:count]); inner != nil || err != nil {
			return inner, nil, err
		}
		args = args[count:]
	}
	if fault != nil {
		err = h.fetchValues(ctx, fault, feeds)
	}
	return fault, values[len(h.args):], err
}

func (h *hunt) first(readings Readings, feeds session.Feeds) *Fault {
	of := make(map[*session.Node]Reading, len(readings))
	var mask *Fault
	for _, r := range readings {
		if of[r.Node] = r; r.NaN+r.Inf == 0 {
			continue
		}
		fault := &Fault{Reading: r, Fed: isFedBy(feeds)(r.Node)}
		inherited := Reading{}
		for _, input := range r.Node.Op().Inputs() {
			if reading, known := of[input]; known && !fault.Fed {
				fault.Inputs = append(fault.Inputs, reading)
				inherited.NaN, inherited.Inf = inherited.NaN+reading.NaN, inherited.Inf+reading.Inf
			}
		}
		switch {
		case fault.Fed && h.nested:
		case r.NaN == 0 && r.Node.Constant() != nil && (r.Min == r.Max || math.IsNaN(r.Min)):
			mask = cmp.Or(mask, fault)
		case inherited.NaN == 0 && (r.NaN > 0 || inherited.Inf == 0):
			return fault
		}
	}
	if !h.nested && slices.ContainsFunc(h.roots, func(n *session.Node) bool { return of[n].Inf > 0 }) {
		return mask
	}
	return nil
}

func (h *hunt) fetchValues(ctx context.Context, fault *Fault, feeds session.Feeds) error {
	nodes := []*session.Node{fault.Node}
	for _, input := range fault.Inputs {
		nodes = append(nodes, input.Node)
	}
	isDead := func(r Reading) bool { return r.Shape == nil }
	if effectOfOps(session.Needed(nodes, isFedBy(feeds))) >= writesVariables || slices.ContainsFunc(fault.Inputs, isDead) {
		return nil
	}
	values, err := h.session.Run(ctx, nodes, feeds, session.Exact())
	if err == nil && firstBad(values[0]) >= 0 {
		fault.Value, fault.Values = values[0], values[1:]
	}
	return err
}

// firstBad gives the offset of t's first element that is not finite, or -1.
func firstBad(t *tensor.Tensor) int {
	for i := range t.Len() {
		if z := t.Complex(i); !stats.IsFinite(real(z)) || !stats.IsFinite(imag(z)) {
			return i
		}
	}
	return -1
}

// View shows the node, its inputs, and the first element that went wrong.
func (f *Fault) View() render.View {
	var found []string
	for i, count := range []int{f.NaN, f.Inf} {
		if count > 0 {
			found = append(found, fmt.Sprint(count, []string{" NaN", " Inf"}[i]))
		}
	}
	verb := "(" + f.Node.Op().Type() + ") makes"
	switch {
	case f.Fed:
		verb = "was fed"
	case f.Node.Variable() != nil || f.Node.Constant() != nil:
		verb = "holds"
	}
	headline := fmt.Sprintf("%s %s %s among %s", f.Node.Name(), verb, strings.Join(found, " and "), render.Count(f.Shape.Len(), "value"))
	doc := render.Doc{Sections: []render.Section{{Body: render.Bad(headline)}}}
	if len(f.Within) > 0 {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Text("in " + strings.Join(f.Within, ", in "))})
	}
	if f.Value != nil {
		doc.Sections = append(doc.Sections, render.Section{Body: render.Text(f.firstElement())})
	}
	if len(f.Inputs) > 0 {
		doc.Sections = append(doc.Sections, render.Section{Title: "Its inputs", Body: readingsTable(f.Inputs)})
	}
	return doc
}

func (f *Fault) firstElement() string {
	at := firstBad(f.Value)
	text := "it is " + render.Element(f.Value, at)
	if f.Value.Rank() > 0 {
		text = fmt.Sprintf("the first is %s at %v", render.Element(f.Value, at), tensor.Shape(f.Value.Shape().Index(at)))
	}
	var sources []string
	for i, input := range f.Values {
		if input.Len() == 1 || input.Shape().Equal(f.Value.Shape()) {
			sources = append(sources, f.Inputs[i].Node.Name()+" is "+render.Element(input, min(at, input.Len()-1)))
		}
	}
	if len(sources) == 0 {
		return text
	}
	return text + ", where " + strings.Join(sources, " and ")
}
