package modelfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// ErrNoNode is wrapped by the error for a name that matches nothing.
var ErrNoNode = errors.New("the model has no node")

// The ranks of nodes, in the order that names are searched.
const (
	inDefault = iota
	inSignature
	besideDefault // in a call that it makes, which does not need the node
	elsewhere
)

type nameIndex struct {
	byLastPart map[string][]*Node
	rank       map[*Node]int
	// ordered has the default signature's nodes first, each after its inputs.
	ordered []*Node
}

func lastPart(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

func hasTail(name, tail string) bool {
	rest, ok := strings.CutSuffix(name, tail)
	return ok && (rest == "" || strings.HasSuffix(rest, "/"))
}

func (f *File) indexNames() {
	index := nameIndex{byLastPart: map[string][]*Node{}, rank: map[*Node]int{}}
	place := func(nodes []*Node, rank int) {
		for _, n := range nodes {
			if _, placed := index.rank[n]; !placed {
				index.rank[n] = rank
				index.ordered = append(index.ordered, n)
			}
		}
	}
	place(f.Default.Nodes, inDefault)
	for _, signature := range f.Signatures {
		place(signature.Nodes, inSignature)
	}
	place(slices.DeleteFunc(slices.Clone(f.Nodes), func(n *Node) bool {
		rank, placed := index.rank[n.Call]
		return !placed || rank != inDefault
	}), besideDefault)
	place(f.Nodes, elsewhere)
	// A call that has results goes by the first of them.
	index.ordered = slices.DeleteFunc(index.ordered, func(n *Node) bool { return len(n.Results) > 0 })

	best := map[string]*Node{}
	tied := map[string]bool{}
	for _, n := range index.ordered {
		last := lastPart(n.Path)
		index.byLastPart[last] = append(index.byLastPart[last], n)
		if first := best[n.Layer]; first == nil {
			best[n.Layer] = n
		} else if index.rank[first] == index.rank[n] {
			tied[n.Layer] = true
		}
	}
	for _, n := range f.Nodes {
		if op, _ := splitIndex(n.Layer); best[n.Layer] != n || tied[n.Layer] || f.top[op] != nil {
			n.Name = n.Path
		}
	}
	f.names = index
}

// Lookup finds a tensor by its name, or by a tail of whole parts of it that only one node has.
// The default signature is searched first.
func (f *File) Lookup(name string) (Ref, error) {
	node, index := splitIndex(name)
	if n := f.top[node]; n != nil {
		if n.Callee != nil && len(n.Results) == 0 {
			return Ref{Node: n}, nil
		}
		return n.output("", index)
	}
	// The later results of an inlined call carry their index in their names.
	if found := f.matches(name); index > 0 && len(found) == 1 {
		return Ref{Node: found[0]}, nil
	}
	found := f.matches(node)
	// Keras traces one unused step of a recurrent layer beside its loop, under much the same names.
	if len(found) == 0 || f.names.rank[found[0]] > inSignature && found[0].Call != nil && found[0].Name != node {
		if err := f.checkNotInBody(node); err != nil {
			return Ref{}, err
		}
	}
	switch len(found) {
	case 0:
		return Ref{}, f.explainAbsence(node)
	case 1:
		return Ref{Node: found[0], Index: index}, nil
	default:
		names := make([]string, len(found))
		for i, n := range found {
			names[i] = n.Name
		}
		return Ref{}, &AmbiguousError{Name: name, Matches: names}
	}
}

// AmbiguousError reports a tail that several nodes have.
type AmbiguousError struct {
	Name    string
	Matches []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%q matches %d nodes: %s", e.Name, len(e.Matches), Abridge(e.Matches))
}

func (f *File) matches(tail string) (found []*Node) {
	for _, n := range f.names.byLastPart[lastPart(tail)] {
		switch {
		case n.Name == tail:
			return []*Node{n}
		case !hasTail(n.Layer, tail) && !hasTail(n.Path, tail):
		case len(found) == 0 || f.names.rank[n] == f.names.rank[found[0]]:
			found = append(found, n)
		}
	}
	return found
}

func (f *File) checkNotInBody(name string) error {
	for n, outer := range f.WithBodies(f.names.ordered) {
		if n != outer && hasTail(n.Layer, name) {
			return fmt.Errorf("%q is inside the %s op %q, where it has no single value; use that op's outputs", name, outer.Op, outer.Name)
		}
	}
	return nil
}

func (f *File) explainAbsence(name string) error {
	nearest, least := "", len(name)/3+1
	parts := strings.Count(name, "/") + 1
	for _, n := range f.names.ordered {
		all := strings.Split(n.Layer, "/")
		tail := strings.Join(all[max(len(all)-parts, 0):], "/")
		if max(len(tail)-len(name), len(name)-len(tail)) > least {
			continue
		}
		if distance := levenshtein.ComputeDistance(strings.ToLower(tail), strings.ToLower(name)); distance < least {
			nearest, least = n.Name, distance
		}
	}
	if nearest == "" {
		return fmt.Errorf("%w %q", ErrNoNode, name)
	}
	return fmt.Errorf("%w %q; did you mean %q?", ErrNoNode, name, nearest)
}

// Find lists the nodes whose op is text or whose name holds it, inputs first. Of the copies
// that several signatures have of one layer, it gives the first.
func (f *File) Find(text string) []*Node {
	var found []*Node
	first := map[string]*Node{}
	for _, n := range f.names.ordered {
		if n.Op != text && !strings.Contains(n.Layer, text) || f.isScaffolding(n) {
			continue
		}
		if first[n.Layer] == nil {
			first[n.Layer] = n
		}
		if n.Call == nil || n.Call == first[n.Layer].Call {
			found = append(found, n)
		}
	}
	return found
}

// isScaffolding is true for what TensorFlow 2 adds and no signature needs, such as spare copies of the variables.
func (f *File) isScaffolding(n *Node) bool {
	return f.names.rank[n] > inSignature && (n.Call != nil || f.meta.GetObjectGraphDef() != nil)
}
