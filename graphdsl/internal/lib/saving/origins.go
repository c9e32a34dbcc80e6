package saving

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/export"
)

// withOrigins says of the variables that share a key where each was made, as in "y=build", "enc=dense", "w".
func withOrigins(keys map[state]string) map[state]export.Name {
	counts := map[string]int{}
	for _, key := range keys {
		counts[key]++
	}
	names, labels := map[state]export.Name{}, labeller{map[*syntax.File][]syntax.Stmt{}, map[syntax.Pos]string{}}
	for v, key := range keys {
		name := export.Name{Key: key}
		if site := lib.SiteOf(v.handle.Op()); counts[key] > 1 && site.File != nil {
			for _, caller := range slices.Backward(site.Callers) {
				name.Origin = append(name.Origin, labels.at(caller.Pos)+"="+caller.Function)
			}
			name.Origin = append(name.Origin, labels.at(site.Pos))
		}
		names[v] = name
	}
	return names
}

// labeller reads from the source what the result of a call is given to.
type labeller struct {
	parsed map[*syntax.File][]syntax.Stmt
	known  map[syntax.Pos]string
}

func (l labeller) at(pos syntax.Pos) string {
	label, ok := l.known[pos]
	if ok || pos.File == nil {
		return label
	}
	if l.parsed[pos.File] == nil {
		l.parsed[pos.File], _ = syntax.Parse(pos.File) // it has been parsed before
	}
	if body := l.parsed[pos.File]; len(body) > 0 {
		next, _ := slices.BinarySearchFunc(body, pos.Offset+1, func(s syntax.Stmt, offset int) int {
			return s.Extent().Start - offset
		})
		label = strings.Join(receivers(body[max(next-1, 0)], pos), ".")
	}
	l.known[pos] = label
	return label
}

// receivers lists the targets, dict keys and keywords within node under which pos stands, outermost first.
func receivers(node syntax.Node, pos syntax.Pos) (found []string) {
	holds := func(n syntax.Node) bool {
		return n != nil && n.Extent().Start <= pos.Offset && pos.Offset < n.Extent().End
	}
	add := func(n syntax.Node) {
		found = append(found, spelling.Replace(pos.File.Code[n.Extent().Start:n.Extent().End]))
	}
	var visit func(syntax.Node)
	visit = func(node syntax.Node) {
		if !holds(node) {
			return
		}
		switch n := node.(type) {
		case *syntax.Function:
			found = nil
		case *syntax.AssignStmt:
			targets, values := itemsOf(n.Targets[0]), itemsOf(n.Value)
			if i := slices.IndexFunc(values, holds); i >= 0 && len(targets) == len(values) {
				add(targets[i])
			} else {
				add(n.Targets[0])
			}
		case *syntax.UpdateStmt:
			add(n.Target)
		case *syntax.DictExpr:
			if i := slices.IndexFunc(n.Values, holds); i >= 0 && n.Keys[i] != nil {
				add(n.Keys[i])
			}
		case *syntax.CallExpr:
			keyword := slices.IndexFunc(n.Keywords, func(k syntax.Keyword) bool {
				return k.Name != nil && holds(k.Value)
			})
			method, isMethod := n.Function.(*syntax.Attribute)
			switch {
			case keyword >= 0:
				found = append(found, n.Keywords[keyword].Name.Name)
			case isMethod && method.Name.Name == "append":
				add(method.X)
			}
		}
		syntax.EachChild(node, visit)
	}
	visit(node)
	return found
}

// spelling takes out what a formatter may change.
var spelling = strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "", `"`, "", "'", "", "(", "", ")", "")

func itemsOf(x syntax.Expr) []syntax.Expr {
	if tuple, ok := x.(*syntax.TupleExpr); ok {
		return tuple.Items
	}
	return nil
}
