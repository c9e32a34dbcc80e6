package proof

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/diff/pair"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// comparison goes through the signatures of two models, and remembers what they have in common.
type comparison struct {
	Result
	sessions  [2]*session.Session
	stopEarly bool // at the first change
	oneModel  bool // so variables and tables must not only be equal, but be the same ones

	listed       map[Change]bool              // each signature may have its own copy of a layer
	valueDetails map[[2]*tensor.Tensor]string // how each pair of stored values differs
	tableDetails map[[2]*graph.Node]string    // likewise
	statePartner [2]map[*graph.Op]*graph.Op   // of variables and tables, which outlast a signature
}

func newComparison(p *pair.Signatures) *comparison {
	return &comparison{
		sessions:     [2]*session.Session{p.Session(0), p.Session(1)},
		listed:       map[Change]bool{},
		valueDetails: map[[2]*tensor.Tensor]string{},
		tableDetails: map[[2]*graph.Node]string{},
		statePartner: [2]map[*graph.Op]*graph.Op{{}, {}},
	}
}

func (c *comparison) compare(ctx context.Context, pairs []*pair.Signatures) error {
	var outlines [2][]*outline
	var errs [2]error
	var tracing sync.WaitGroup
	for side := range outlines {
		tracing.Go(func() { outlines[side], errs[side] = outlinesOf(ctx, pairs, side) })
	}
	tracing.Wait()
	if err := cmp.Or(errs[0], errs[1]); err != nil {
		return err
	}
	for i := range pairs {
		s := &signatureComparison{
			comparison: c,
			alignment:  align(outlines[0][i], outlines[1][i]),
			visited:    map[*vertex]bool{},
			compared:   map[*vertex]bool{},
		}
		affected, err := s.listChanges(ctx)
		if err != nil {
			return err
		}
		c.Signatures = append(c.Signatures, Signature{Changed: s.count > 0, Affected: affected})
		c.Ops += len(outlines[0][i].vertices)
	}
	return nil
}

// signatureComparison lists the changes between two aligned outlines.
type signatureComparison struct {
	*comparison
	*alignment
	count    int              // of changes, with those that another signature has listed already
	visited  map[*vertex]bool // the added vertices that have been listed
	compared map[*vertex]bool // the constants and variables whose values have been compared
}

// list notes a change to subject, which is user or one of its inputs.
func (c *signatureComparison) list(kind ChangeKind, user, subject *vertex, detail string) {
	layer := cmp.Or(model.LayerOf(user.node.Op()), model.LayerOf(subject.node.Op()))
	c.add(Change{kind, layer, model.PlainName(subject.node), detail}, subject.node)
}

// add lists a change to n once, though each signature has a copy of n. Those have one plain name.
func (c *signatureComparison) add(change Change, n *graph.Node) {
	c.count++
	if !c.listed[change] {
		c.listed[change] = true
		if model.Loaded(n.Op()) {
			change.Name = model.FetchNameLike(change.Name, n)
		}
		c.Changes = append(c.Changes, change)
	}
}

// listChanges also gives the pairs of tensors that follow from any change, earliest first.
func (c *signatureComparison) listChanges(ctx context.Context) (affected [][2]*graph.Node, err error) {
	isRead := readTensors(slices.Concat(c.a.vertices, c.b.vertices))
	isAffected := map[*vertex]bool{}
	for _, u := range c.a.vertices {
		if c.stopEarly && c.count > 0 {
			return nil, nil
		}
		v := c.partner[u]
		if v == nil {
			c.list(Removed, u, u, u.kind)
			continue
		}
		countBefore := c.count
		for _, input := range v.inputs {
			c.listAdded(input.from, v)
		}
		if err := cmp.Or(c.compareOps(ctx, u, v), ctx.Err()); err != nil {
			return nil, err
		}
		readsAffected := slices.ContainsFunc(u.inputs, func(e edge) bool { return isAffected[e.from] })
		if c.count > countBefore || !c.sameWiring(u) || readsAffected {
			isAffected[u] = true
			affected = append(affected, fetchableOutputs(u, v, isRead)...)
		}
	}
	for _, v := range c.b.vertices {
		c.listAdded(v, v)
	}
	if c.count == 0 || c.stopEarly {
		return affected, nil
	}
	return affected, c.compareRemainingWeights(ctx)
}

// readTensors marks the outputs that some vertex takes. A kernel may leave the others unfilled.
func readTensors(vertices []*vertex) map[*graph.Node]bool {
	isRead := map[*graph.Node]bool{}
	for _, v := range vertices {
		for _, input := range v.inputs {
			if n := input.node(); n != nil {
				isRead[n] = true
			}
		}
	}
	return isRead
}

func fetchableOutputs(u, v *vertex, isRead map[*graph.Node]bool) (pairs [][2]*graph.Node) {
	for i := range min(len(u.outputs), len(v.outputs)) {
		first, second := u.outputs[i], v.outputs[i]
		isFilled := u.isPort() || isRead[first] && isRead[second]
		if isFilled && !first.DType().IsOpaque() && !second.DType().IsOpaque() {
			pairs = append(pairs, [2]*graph.Node{first, second})
		}
	}
	return pairs
}

// listAdded lists v, after what it uses, if it has no partner. So an added op is listed where it is first needed.
func (c *signatureComparison) listAdded(v, user *vertex) {
	if c.visited[v] || !c.isFree(v) {
		return
	}
	c.visited[v] = true
	for _, input := range v.inputs {
		c.listAdded(input.from, user)
	}
	name := model.PlainName(v.node)
	if !v.node.Named() && user.node.Named() { // an edit made it, once for each signature
		name = "before " + model.PlainName(user.node)
	}
	c.add(Change{Added, cmp.Or(model.LayerOf(v.node.Op()), model.LayerOf(user.node.Op())), name, v.kind}, v.node)
}

func (c *signatureComparison) compareOps(ctx context.Context, u, v *vertex) error {
	if u.kind == v.kind {
		c.compareAttrs(u, v)
	} else {
		c.list(ChangedOp, u, u, u.kind+" against "+v.kind)
	}
	if !c.sameScope(u) {
		c.list(ChangedOp, u, u, "it is in another loop or branch")
	}
	if len(u.inputs) != len(v.inputs) {
		c.list(ChangedInput, u, u, fmt.Sprintf("%d inputs against %d", len(u.inputs), len(v.inputs)))
	}
	for slot := range min(len(u.inputs), len(v.inputs)) {
		var err error
		x, y := u.inputs[slot], v.inputs[slot]
		switch {
		case x.from.kind == constantKind && y.from.kind == constantKind:
			err = c.compareValues(ctx, u, x.from, y.from)
		case c.sameEdge(x, y):
		case c.isFree(x.from), c.isFree(y.from): // which is listed as removed or added
			err = c.compareWeightsBehind(ctx, u, x, y)
		default:
			c.list(ChangedInput, u, u, fmt.Sprintf("input %d is %s against %s", slot, x, y))
		}
		if err != nil {
			return err
		}
	}
	if u.kind != v.kind {
		return nil
	}
	return c.compareState(ctx, u, v)
}

func (c *signatureComparison) compareAttrs(u, v *vertex) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(u.attrs)), maps.Keys(v.attrs))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if u.attrs[name] != v.attrs[name] {
			c.list(ChangedAttribute, u, u,
				fmt.Sprintf("%s is %s against %s", name, u.spellAttr(name), v.spellAttr(name)))
		}
	}
}

// compareState looks at what two variables, tables or other resources of one kind hold.
func (c *signatureComparison) compareState(ctx context.Context, u, v *vertex) error {
	first, second := u.node.Op(), v.node.Op()
	name := model.PlainName(u.node)
	switch {
	case u.kind == variableKind && u.value == nil && v.value == nil:
		c.Notes = appendNew(c.Notes, "the variable "+name+" has no value in either model")
	case u.kind == variableKind:
		if err := c.compareValues(ctx, u, u, v); err != nil {
			return err
		}
	case u.kind == tableKind:
		c.compareTables(ctx, u, v)
	case !u.isPort() && opinfo.Of(first.Def()).Is(opinfo.SessionBound):
		c.Unproved = appendNew(c.Unproved,
			pair.Finding{Name: name, Detail: "what this " + u.kind + " holds cannot be read"})
	default:
		return nil
	}
	hadOtherPartner := cmp.Or(c.statePartner[0][first], second) != second ||
		cmp.Or(c.statePartner[1][second], first) != first
	if hadOtherPartner || c.oneModel && first != second {
		c.list(ChangedInput, u, u, "the signatures share it differently")
	}
	c.statePartner[0][first], c.statePartner[1][second] = second, first
	return nil
}

// compareTables looks at whole vocabularies, since generated inputs would miss every word.
func (c *signatureComparison) compareTables(ctx context.Context, u, v *vertex) {
	if c.oneModel {
		return
	}
	tables := [2]*graph.Node{u.node, v.node}
	detail, known := c.tableDetails[tables]
	if !known {
		first, errA := entriesOf(ctx, c.sessions[0], u.node)
		second, errB := entriesOf(ctx, c.sessions[1], v.node)
		if err := cmp.Or(errA, errB); err != nil {
			c.Unproved = appendNew(c.Unproved,
				pair.Finding{Name: model.PlainName(u.node), Detail: words.Brief(err.Error())})
		} else {
			detail = tableInequality(first, second)
			c.Weights++
		}
		c.tableDetails[tables] = detail
	}
	if detail != "" {
		c.list(ChangedTable, u, u, detail)
	}
}

func appendNew[T comparable](items []T, item T) []T {
	if slices.Contains(items, item) {
		return items
	}
	return append(items, item)
}
