package model

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

func valuesOf(variables []*session.Variable) []*session.Node {
	nodes := make([]*session.Node, len(variables))
	for i, v := range variables {
		nodes[i] = v.Value
	}
	return nodes
}

// constantsOf gives the weights that a frozen model has in place of variables.
func constantsOf(m *Model) (constants []*session.Node) {
	seen := map[string]bool{}
	for _, s := range append([]*Signature{m.Default}, m.Signatures...) {
		for _, op := range session.Needed(Nodes(s.Outputs), nil) {
			n := op.Node()
			if t := n.Constant(); t != nil && t.DType().IsFloat() && t.Rank() > 0 && !seen[PlainName(n)] {
				seen[PlainName(n)], constants = true, append(constants, n)
			}
		}
	}
	return constants
}

// pairByName matches whole names first, and then what is left without the model's own name.
func (c *comparison) pairByName(a, b []*session.Node) (pairs [][2]*session.Node) {
	for _, name := range []func(*session.Node) string{PlainName, withoutFirstPart} {
		pairs = append(pairs, pairUp(a, b, name, func(string, string) {})...)
		paired := [2]map[*session.Node]bool{{}, {}}
		for _, p := range pairs {
			paired[0][p[0]], paired[1][p[1]] = true, true
		}
		a = slices.DeleteFunc(a, func(n *session.Node) bool { return paired[0][n] })
		b = slices.DeleteFunc(b, func(n *session.Node) bool { return paired[1][n] })
	}
	pairUp(a, b, PlainName, func(name, where string) { c.Weights = append(c.Weights, Finding{name, where}) })
	return pairs
}

// pairWeights takes the models' variables, and goes by name. Where the graphs have the same ops it goes by position
// instead, for constants always, and for variables if they were renamed, as Keras does when a model is built twice.
func (c *comparison) pairWeights(a, b []*session.Node) [][2]*session.Node {
	if slices.ContainsFunc(c.pairs, func(p *pair) bool { return !p.sameOps }) {
		return c.pairByName(append(a, constantsOf(c.a)...), append(b, constantsOf(c.b)...))
	}
	var variables, constants [][2]*session.Node
	seen := map[*session.Variable]bool{}
	for _, p := range c.pairs {
		for _, nodes := range p.tensors {
			if n, v := nodes[0], nodes[0].Variable(); v != nil && n == v.Handle && v.Role == "" && !seen[v] {
				seen[v], variables = true, append(variables, [2]*session.Node{v.Value, nodes[1].Variable().Value})
			} else if n.Constant() != nil && !c.a.isAsset(n) {
				constants = append(constants, nodes)
			}
		}
	}
	renamed := len(pairUp(a, b, PlainName, func(string, string) {})) < len(a)
	if !renamed || len(variables) != len(a) || len(variables) != len(b) {
		return append(c.pairByName(a, b), constants...)
	}
	c.Notes = append(c.Notes, "the variables have different names, and were matched by their places in the graph")
	return append(variables, constants...)
}

func (c *comparison) compareWeights(ctx context.Context) error {
	a, errA := stored.Initialised(ctx, c.a.session, c.a.Variables)
	b, errB := stored.Initialised(ctx, c.b.session, c.b.Variables)
	if err := cmp.Or(errA, errB); err != nil {
		return err
	}
	pairs := c.pairWeights(valuesOf(a), valuesOf(b))
	var values [2][]*tensor.Tensor
	for side, m := range []*Model{c.a, c.b} {
		nodes := make([]*session.Node, len(pairs))
		for i, p := range pairs {
			nodes[i] = p[side]
		}
		var err error
		if values[side], err = storedValues(ctx, m.session, nodes); err != nil {
			c.NotCompared = append(c.NotCompared, Finding{"the weights", brief(err)})
			return nil
		}
	}
	reported := map[Finding]bool{} // each signature has its own copy of a constant
	for i, p := range pairs {
		detail, err := c.mismatch(ctx, values[0][i], values[1][i])
		if err != nil {
			return err
		}
		if finding := (Finding{PlainName(p[0]), detail}); detail != "" && !reported[finding] {
			reported[finding], c.Weights = true, append(c.Weights, finding)
		}
		if p[0].Constant() == nil || p[0].DType().IsFloat() && values[0][i].Rank() > 0 {
			c.weights++
		}
	}
	return nil
}

// storedValues reads variables and constants. Neither is copied.
func storedValues(ctx context.Context, s *session.Session, nodes []*session.Node) ([]*tensor.Tensor, error) {
	read, err := s.Compute(ctx, slices.DeleteFunc(slices.Clone(nodes), func(n *session.Node) bool { return n.Constant() != nil })...)
	if err != nil {
		return nil, err
	}
	values := make([]*tensor.Tensor, len(nodes))
	for i, n := range nodes {
		if values[i] = n.Constant(); values[i] == nil {
			values[i], read = read[0], read[1:]
		}
	}
	return values, nil
}

func brief(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

// compareTables looks at whole vocabularies, since generated inputs would miss every word.
func (c *comparison) compareTables(ctx context.Context) error {
	seen := map[*session.Node]bool{}
	for _, p := range c.pairs {
		a, b := tablesOf(p.a), tablesOf(p.b)
		if len(a) != len(b) {
			c.Weights = append(c.Weights, Finding{p.label("the lookup tables"), fmt.Sprintf("%d against %d", len(a), len(b))})
			continue
		}
		for i, table := range a {
			if seen[table] {
				continue
			}
			seen[table] = true
			first, errA := entriesOf(ctx, c.a.session, table)
			second, errB := entriesOf(ctx, c.b.session, b[i])
			if err := cmp.Or(errA, errB); err != nil {
				c.NotCompared = append(c.NotCompared, Finding{"the table " + table.Name(), brief(err)})
				continue
			}
			if c.weights++; !maps.Equal(first, second) {
				c.Weights = append(c.Weights, Finding{"the table " + table.Name(), tableMismatch(first, second)})
			}
		}
	}
	return nil
}

func tablesOf(s *Signature) []*session.Node {
	return slices.DeleteFunc(s.tensors(), func(n *session.Node) bool { return !strings.Contains(n.Op().Type(), "HashTable") })
}

func entriesOf(ctx context.Context, s *session.Session, table *session.Node) (map[string]string, error) {
	entries := map[string]string{}
	return entries, s.Build(session.Scope{}, func(b *session.Builder) {
		lists, err := s.Compute(ctx, stored.Entries(b, table)...)
		b.Check(err)
		for i := range lists[0].Shape()[0] {
			entries[fmt.Sprint(lists[0].Row(i).List())] = fmt.Sprint(lists[1].Row(i).List())
			b.Check(ctx.Err())
		}
	})
}

func tableMismatch(a, b map[string]string) string {
	var keys []string
	for key, value := range a {
		if other, ok := b[key]; !ok || other != value {
			keys = append(keys, key)
		}
	}
	for key := range b {
		if _, ok := a[key]; !ok {
			keys = append(keys, key)
		}
	}
	key := slices.Min(keys)
	return fmt.Sprintf("it differs at %s, such as %q: %s against %s", render.Count(len(keys), "key"), key, cmp.Or(a[key], "none"), cmp.Or(b[key], "none"))
}

// isAsset is true for the constant that holds an asset's path.
func (m *Model) isAsset(n *session.Node) bool {
	o := originOf(n.Op())
	ok := o != nil
	return ok && m.assets[o.node.Path] != ""
}
