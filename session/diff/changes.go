package diff

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Change is one way in which the second model's graph or weights are not the first's.
type Change struct {
	Kind   ChangeKind `json:"kind"`
	Layer  string     `json:"layer"` // as its author named it, or ""
	Name   string     `json:"name"`  // of the op, weight or table
	Detail string     `json:"detail"`
}

// ChangeKind says what a [Change] is to.
type ChangeKind string

// The kinds of change.
const (
	Added            ChangeKind = "added"
	Removed          ChangeKind = "removed"
	ChangedOp        ChangeKind = "op"
	ChangedAttribute ChangeKind = "attribute"
	ChangedInput     ChangeKind = "input"
	ChangedWeight    ChangeKind = "weight"
	ChangedConstant  ChangeKind = "constant"
	ChangedTable     ChangeKind = "table"
)

// structure compares the outlines of all the signatures of two models.
type structure struct {
	*Difference
	sessions [2]*session.Session
	listed   map[Change]bool              // each signature may have its own copy of a layer
	values   map[[2]*tensor.Tensor]string // how each pair differs
	tables   map[[2]*graph.Node]string    // likewise
	shared   [2]map[*graph.Op]*graph.Op   // the partners of variables and tables, which outlast a signature
}

func newStructure(d *Difference, a, b *session.Session) *structure {
	return &structure{
		Difference: d,
		sessions:   [2]*session.Session{a, b},
		listed:     map[Change]bool{},
		values:     map[[2]*tensor.Tensor]string{},
		tables:     map[[2]*graph.Node]string{},
		shared:     [2]map[*graph.Op]*graph.Op{{}, {}},
	}
}

// signatureChanges is one signature's turn.
type signatureChanges struct {
	*structure
	*alignment
	count int
}

func (c *signatureChanges) list(kind ChangeKind, in, subject *vertex, detail string) {
	c.note(
		Change{
			kind,
			cmp.Or(model.LayerOf(in.node.Op()), model.LayerOf(subject.node.Op())),
			model.PlainName(subject.node),
			detail,
		},
	)
}

func (c *signatureChanges) note(change Change) {
	if c.count++; !c.listed[change] {
		c.listed[change], c.Changes = true, append(c.Changes, change)
	}
}

// compare lists the changes. It gives the pairs of tensors that follow from any, earliest first.
func (s *structure) compare(ctx context.Context, a, b *outline) (changed bool, affected [][2]*graph.Node, err error) {
	c := &signatureChanges{structure: s, alignment: align(a, b)}
	read, follows := map[*graph.Node]bool{}, map[*vertex]bool{}
	for _, v := range slices.Concat(a.vertices, b.vertices) {
		for _, input := range v.inputs {
			if input.index >= 0 && input.index < len(input.from.outputs) {
				read[input.from.outputs[input.index]] = true
			}
		}
	}
	for _, u := range a.vertices {
		v := c.partner[u]
		if v == nil {
			c.list(Removed, u, u, u.kind)
			continue
		}
		before := c.count
		for _, input := range v.inputs {
			c.listAdded(input.from, v, follows)
		}
		if err := cmp.Or(c.comparePair(ctx, u, v), ctx.Err()); err != nil {
			return false, nil, err
		}
		follows[u] = c.count > before || !c.sameWiring(u) ||
			slices.ContainsFunc(u.inputs, func(e edge) bool { return follows[e.from] })
		for i := 0; follows[u] && i < min(len(u.outputs), len(v.outputs)); i++ {
			if pair := [2]*graph.Node{
				u.outputs[i],
				v.outputs[i],
			}; (read[pair[0]] && read[pair[1]] || portKey(u) != "") && !pair[0].DType().IsOpaque() &&
				!pair[1].DType().IsOpaque() {
				affected = append(affected, pair)
			}
		}
	}
	for _, v := range b.vertices {
		c.listAdded(v, v, follows)
	}
	return c.count > 0, affected, nil
}

// listAdded lists v, after what it uses, if it has no partner. So an added op is listed where it is first needed.
func (c *signatureChanges) listAdded(v, user *vertex, met map[*vertex]bool) {
	if met[v] || !c.isFree(v) {
		return
	}
	met[v] = true
	for _, input := range v.inputs {
		c.listAdded(input.from, user, met)
	}
	name := model.PlainName(v.node)
	if !v.node.Named() && user.node.Named() { // an edit made it, once for each signature
		name = "before " + model.PlainName(user.node)
	}
	c.note(Change{Added, cmp.Or(model.LayerOf(v.node.Op()), model.LayerOf(user.node.Op())), name, v.kind})
}

func (c *signatureChanges) comparePair(ctx context.Context, u, v *vertex) error {
	if u.kind != v.kind {
		c.list(ChangedOp, u, u, u.kind+" against "+v.kind)
	} else {
		c.compareAttrs(u, v)
	}
	if !c.sameScope(u) {
		c.list(ChangedOp, u, u, "it is in another loop or branch")
	}
	if len(u.inputs) != len(v.inputs) {
		c.list(ChangedInput, u, u, fmt.Sprintf("%d inputs against %d", len(u.inputs), len(v.inputs)))
	}
	for slot := range min(len(u.inputs), len(v.inputs)) {
		switch x, y := u.inputs[slot], v.inputs[slot]; {
		case x.from.kind == constantKind && y.from.kind == constantKind:
			if err := c.compareValues(ctx, u, x.from, y.from); err != nil {
				return err
			}
		case c.sameEdge(x, y), c.isFree(x.from), c.isFree(y.from): // the last two are listed as removed or added
		default:
			c.list(ChangedInput, u, u, fmt.Sprintf("input %d is %s against %s", slot, x, y))
		}
	}
	return c.compareState(ctx, u, v)
}

func (e edge) String() string {
	if e.index > 0 {
		return fmt.Sprint(model.PlainName(e.from.node), ":", e.index)
	}
	return model.PlainName(e.from.node)
}

func (c *signatureChanges) compareAttrs(u, v *vertex) {
	names := slices.AppendSeq(slices.Collect(maps.Keys(u.attrs)), maps.Keys(v.attrs))
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		if u.attrs[name] == v.attrs[name] {
			continue
		}
		spell := func(w *vertex) string {
			if value := w.node.Op().Attr(name); value != nil {
				return brief(attrText(value))
			}
			return cmp.Or(w.attrs[name], "none")
		}
		c.list(ChangedAttribute, u, u, fmt.Sprintf("%s is %s against %s", name, spell(u), spell(v)))
	}
}

// compareValues takes two constants or variables, and the vertex that uses the first.
func (c *signatureChanges) compareValues(ctx context.Context, user, x, y *vertex) error {
	kind, pair := ChangedConstant, [2]*tensor.Tensor{x.value, y.value}
	if x.node.Variable() != nil || x.value.DType().IsFloat() && x.value.Rank() > 0 {
		kind = ChangedWeight
	}
	detail, known := c.values[pair]
	if !known {
		var err error
		if detail, err = inequality(ctx, x.value, y.value); err != nil {
			return err
		} else if c.values[pair] = detail; kind == ChangedWeight {
			c.Weights++
		}
	}
	if detail != "" {
		c.list(kind, user, x, detail)
	}
	return nil
}

// compareState looks at what variables, tables and other resources hold.
func (c *signatureChanges) compareState(ctx context.Context, u, v *vertex) error {
	first, second := u.node.Op(), v.node.Op()
	switch {
	case u.kind != v.kind:
		return nil
	case u.kind == variableKind && u.value == nil && v.value == nil:
		if note := "the variable " + model.PlainName(
			u.node,
		) + " has no value in either model"; !slices.Contains(
			c.Notes,
			note,
		) {
			c.Notes = append(c.Notes, note)
		}
	case u.kind == variableKind:
		if err := c.compareValues(ctx, u, u, v); err != nil {
			return err
		}
	case u.kind == tableKind:
		c.compareTables(ctx, u, v)
	case portKey(u) == "" && opinfo.Of(first.Def()).Is(opinfo.SessionBound):
		c.unproved(model.PlainName(u.node), "what this "+u.kind+" holds cannot be read")
	default:
		return nil
	}
	if cmp.Or(c.shared[0][first], second) != second || cmp.Or(c.shared[1][second], first) != first {
		c.list(ChangedInput, u, u, "the signatures share it differently")
	}
	c.shared[0][first], c.shared[1][second] = second, first
	return nil
}

func (c *signatureChanges) unproved(name, reason string) {
	if finding := (Finding{name, reason}); !slices.Contains(c.Unproved, finding) {
		c.Unproved = append(c.Unproved, finding)
	}
}

// compareTables looks at whole vocabularies, since generated inputs would miss every word.
func (c *signatureChanges) compareTables(ctx context.Context, u, v *vertex) {
	pair := [2]*graph.Node{u.node, v.node}
	detail, known := c.tables[pair]
	if !known {
		first, errA := entriesOf(ctx, c.sessions[0], u.node)
		second, errB := entriesOf(ctx, c.sessions[1], v.node)
		if err := cmp.Or(errA, errB); err != nil {
			c.unproved(model.PlainName(u.node), brief(err.Error()))
		} else {
			detail = tableInequality(first, second)
			c.Weights++
		}
		c.tables[pair] = detail
	}
	if detail != "" {
		c.list(ChangedTable, u, u, detail)
	}
}
