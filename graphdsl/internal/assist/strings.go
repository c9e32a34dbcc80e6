package assist

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/session/graph"
)

// inString completes the text of the open string at token i, and gives the part of it that is replaced.
func (t *typed) inString(i int, text string) (word string, items []cell.Completion) {
	function, _, _ := t.openCall(i)
	var owner lib.Value
	switch {
	case t.kind(i-1) == syntax.LBracket:
		owner, _, _ = t.valueAt(i - 2)
	case t.kind(i-1) == syntax.LParen && t.kind(i-3) == syntax.Dot: // d.get("key") or m.find("name")
		owner, _, _ = t.valueAt(i - 4)
	case t.kind(t.openBracket(i)) == syntax.LBrace && lib.InputsOf(function).Len() > 0:
		owner = lib.InputsOf(function)
	}
	keyed, ok := interp.As[interp.HasKeys](owner)
	if ok {
		return text, described(matching(text, keyed.Keys()), "node", nil)
	}
	if d, ok := contentsOf(owner).(*interp.Dict); ok {
		return text, described(matching(text, stringKeys(d)), "key", func(key string) (lib.Value, bool) {
			return d.Get(key)
		})
	}
	keywords := t.state.Thread.Keywords(function)
	switch {
	case interp.Same(function, t.state.Builtin("help")):
		return text, described(matching(text, slices.Concat(t.names(-1), lib.Groups, []string{"builtins"})), "name",
			t.lookUp)
	case t.text(i-2) != "trace" && (slices.Contains(keywords, "fetches") ||
		interp.Same(function, t.state.Builtin("node")) || interp.Same(function, t.state.Builtin("has_node"))):
		nodes := t.namedNodes()
		return text, described(
			matching(text, slices.Collect(maps.Keys(nodes))),
			"node",
			func(name string) (lib.Value, bool) { return nodes[name], true },
		)
	}
	builtin, isBuiltin := interp.As[interp.Callable](function)
	if param := t.parameterAt(i); isBuiltin && !slices.Contains(pathParameters, param) {
		return text, described(matching(text, choicesOf(builtin.Builtin(), param)), "choice", nil)
	}
	return completePath(text)
}

// pathParameters are the names that builtins give to parameters which may be a path.
var pathParameters = []string{"path", "prefix", "checkpoint", "pattern", "data", "filename"}

// usualChoices has what TensorFlow's functions take for parameters of these names.
var usualChoices = map[string][]string{
	"padding": {
		"SAME",
		"VALID",
	},
	"direction": {"ASCENDING", "DESCENDING"},
	"mode":      {"CONSTANT", "REFLECT", "SYMMETRIC"},
	"indexing":  {"ij", "xy"},
}

// choicesOf lists the strings that a parameter is known to take: the usual ones, its default, and those
// that the builtin's documentation quotes on a line that names it.
func choicesOf(b *interp.Builtin, param string) []string {
	choices := slices.Clone(usualChoices[param])
	for line := range strings.Lines(b.Doc) {
		if param != "" && strings.Contains(line, param) && usualChoices[param] == nil {
			for i, quoted := range strings.Split(line, `"`) {
				if i%2 == 1 {
					choices = append(choices, quoted)
				}
			}
		}
	}
	if _, after, found := strings.Cut(" "+b.Params, " "+param+`="`); found {
		preset, _, _ := strings.Cut(after, `"`)
		choices = append(choices, preset)
	}
	return slices.DeleteFunc(choices, func(choice string) bool { return strings.TrimSpace(choice) == "" })
}

// Parameter names the parameter whose argument the cursor is in, or gives "".
func Parameter(st *lib.State, code string, cursor int) (name string) {
	look(st, upTo(code, cursor), func(t *typed) { name = t.parameterAt(len(t.tokens)) })
	return name
}

// parameterAt names the parameter of the innermost call in whose argument token i is, or gives "".
func (t *typed) parameterAt(i int) string {
	function, _, paren := t.openCall(i)
	position, start, depth := 0, paren+1, 0
	for at := start; at < i; at++ {
		depth += nesting(t.kind(at))
		if depth == 0 && t.kind(at) == syntax.Comma {
			position, start = position+1, at+1
		}
	}
	for t.kind(start) == syntax.Newline {
		start++
	}
	if t.kind(start+1) == syntax.Assign {
		return t.text(start)
	}
	if names := t.state.Thread.Positional(function); position < len(names) {
		return names[position]
	}
	return ""
}

func stringKeys(d *interp.Dict) (keys []string) {
	for key := range d.All() {
		if text, ok := key.(string); ok {
			keys = append(keys, text)
		}
	}
	return keys
}

func (t *typed) namedNodes() map[string]*graph.Node {
	nodes := map[string]*graph.Node{}
	if t.idle {
		maps.Copy(nodes, t.state.Names.Pinned)
		for g := range t.state.Thread.Globals() {
			if n, ok := g.Value().(*graph.Node); ok && g.Name != lib.LastResult {
				nodes[g.Name] = n
			}
		}
	}
	return nodes
}

func completePath(text string) (word string, items []cell.Completion) {
	dir, word := filepath.Split(text)
	dir, _ = lib.ExpandHome(dir)
	entries, _ := os.ReadDir(dir + ".")
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); name[0] != '.' || strings.HasPrefix(word, ".") {
			names = append(names, name)
		}
	}
	items = described(matching(word, names), "path", nil)
	for i, item := range items {
		if info, err := os.Stat(dir + item.Text); err == nil && info.IsDir() {
			items[i].Text += "/"
		}
	}
	return word, items
}
