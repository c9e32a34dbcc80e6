package model

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session"
)

// pair is a signature in each of two models.
type pair struct {
	a, b            *Signature
	inputs, outputs [][2]Port
	tensors         [][2]*session.Node // inputs first
	sameOps         bool               // so tensors are paired by position, whatever their names
}

func (p *pair) label(what string) string {
	if p.a.Name == "" || len(p.a.model.Signatures) == 1 {
		return what
	}
	return what + " of " + p.a.Name
}

// tensors lists what the outputs are computed from, in an order that follows from the graph's structure alone.
func (s *Signature) tensors() []*session.Node {
	type visit struct {
		node *session.Node
		next int
	}
	seen := map[*session.Node]bool{}
	var order []*session.Node
	for _, port := range s.Inputs {
		if port.Required && !seen[port.Node] {
			seen[port.Node], order = true, append(order, port.Node)
		}
	}
	var stack []visit
	enter := func(n *session.Node) {
		if !seen[n] {
			seen[n], stack = true, append(stack, visit{node: n})
		}
	}
	for _, port := range s.Outputs {
		for enter(port.Node); len(stack) > 0; {
			top := &stack[len(stack)-1]
			if inputs := top.node.Op().Inputs(); top.next < len(inputs) {
				top.next++
				enter(inputs[top.next-1])
				continue
			}
			// How many of these there are depends on how calls were nested.
			if top.node.Op().Type() != "Identity" {
				order = append(order, top.node)
			}
			stack = stack[:len(stack)-1]
		}
	}
	return order
}

func (p *pair) pairTensors() {
	a, b := p.a.tensors(), p.b.tensors()
	p.sameOps = slices.EqualFunc(a, b, func(x, y *session.Node) bool {
		return x.Op().Type() == y.Op().Type() && x.Index() == y.Index() && len(x.Op().Inputs()) == len(y.Op().Inputs())
	})
	if p.sameOps {
		for i := range a {
			p.tensors = append(p.tensors, [2]*session.Node{a[i], b[i]})
		}
		return
	}
	// Keras begins each name with the model's own, which may differ between exports.
	for _, name := range []func(*session.Node) string{PlainName, withoutFirstPart} {
		if pairs := pairUp(a, b, name, func(string, string) {}); len(pairs) > len(p.tensors) {
			p.tensors = pairs
		}
	}
}

func withoutFirstPart(n *session.Node) string {
	name := PlainName(n)
	if strings.Count(name, "/") < 2 {
		return name
	}
	return name[strings.IndexByte(name, '/'):]
}
