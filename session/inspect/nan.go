package inspect

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/dryrun"
	"github.com/tfrepl/tfrepl/session/internal/record"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Fault is the first place where a run gives a NaN or an infinity. Its readings are of that one time.
type Fault struct {
	Reading
	Inputs []Reading
	Within []Place // the loops and branches around it, outermost first
	Fed    bool    // the value came from a feed

	// Value is the node's, First the offset of its first element that is not finite, and Values are those
	// of Inputs. They are worked out again on copies of the variables. Where that would not give the
	// same numbers or would repeat an effect, as with a raw random op or a queue, they are left out.
	Value  *tensor.Tensor
	First  int
	Values []*tensor.Tensor

	// Row is the first of a data set that makes the fault. It is NoRow if
	// the feeds have no rows, the fault needs none, or the run cannot be repeated.
	Row   int
	Batch Span // of the run that the rest is about, if a data set was cut

	before int // how often the node had run already
}

// NoRow is the [Fault.Row] that is not known.
const NoRow = -1

// Place is one call that a loop, branch or call op made.
type Place struct {
	Op       *graph.Op
	Function int // among [graph.Op.Funcs]
	Pass     int // of a loop, from 1
}

// FindNaN runs what fetches need, and gives the first node that makes a NaN or an infinity out of inputs that
// had none, or nil. It searches inside loops and branches, and finds a fault that never reaches the fetches
// or that makes the run fail. An infinite constant, such as a mask, is a fault only if it reaches the fetches.
func FindNaN(ctx context.Context, s *session.Session, fetches []*graph.Node, feeds session.Feeds) (*Fault, error) {
	fault, _, err := findNaN(ctx, s, fetches, feeds)
	return fault, err
}

// findNaN also gives the means to repeat its run.
func findNaN(
	ctx context.Context,
	s *session.Session,
	fetches []*graph.Node,
	feeds session.Feeds,
) (*Fault, *dryrun.Runner, error) {
	dry, err := dryrun.New(ctx, s, inspectorFor(s, fetches, feeds).ops)
	if err != nil {
		return nil, nil, err
	}
	again := &search{dry, fetches, feeds}
	fault, err := again.find(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	again.addValues(ctx, fault)
	return fault, dry, ctx.Err()
}

// firstFault goes through a trace in the order of computation.
func firstFault(t trace, roots []*graph.Node) (found *Fault) {
	latest := map[*graph.Node]Reading{}
	var mask *Fault
	t.each(func(in *call, st *step, r Reading) bool {
		latest[r.Node] = r
		// What enters or leaves a function was met where it was made.
		enters := st.given && in.caller != nil
		leaves := !st.given && record.Opens(r.Node.Op())
		if r.NaN+r.Inf == 0 || enters || leaves {
			return false
		}
		fault := &Fault{Reading: r, Fed: st.given, Within: in.places(), Row: NoRow, before: in.before}
		var inherited Reading
		for _, input := range model.OpInputs(r.Node.Op()) {
			reading, known := latest[input]
			switch {
			case known && !st.given:
				fault.Inputs = append(fault.Inputs, reading)
				inherited.NaN += reading.NaN
				inherited.Inf += reading.Inf
			case input.DType() == tensor.Variant && mask != nil: // a list may hold the mask
				inherited.Inf++
			}
		}
		switch {
		case !st.given && isMask(r):
			mask = cmp.Or(mask, fault)
		case inherited.NaN == 0 && (r.NaN > 0 || inherited.Inf == 0):
			found = fault
		}
		return found != nil
	})
	if found == nil && slices.ContainsFunc(roots, func(n *graph.Node) bool { return latest[n].Inf > 0 }) {
		return mask
	}
	return found
}

// isMask reports whether a reading is of a constant that has infinities and at most one other value.
func isMask(r Reading) bool {
	return r.NaN == 0 && r.Node.Constant() != nil && (r.Min == r.Max || math.IsNaN(r.Min))
}

func (c *call) places() (places []Place) {
	for ; c.caller != nil; c = c.outer {
		places = slices.Insert(places, 0, Place{c.caller, c.index, c.pass})
	}
	return places
}
