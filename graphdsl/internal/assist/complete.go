package assist

import (
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/termtext"
	"github.com/tfrepl/tfrepl/tensor"
)

// Complete implements [cell.Engine].
func Complete(st *lib.State, code string, cursor int) (completions cell.Completions) {
	code = upTo(code, cursor)
	completions = cell.Completions{Start: len(code), End: len(code)}
	var field string
	look(st, code, func(t *typed) {
		last := len(t.tokens) - 1
		touches := last >= 0 && t.tokens[last].End == len(code)
		var word string
		kind := t.kind(last)
		switch {
		case t.inComment || touches && kind == syntax.Number:
		case touches && kind == syntax.String:
			text, _, closed := syntax.StringValue(t.text(last))
			brace := strings.LastIndexAny(text, "{}")
			if !closed && t.text(last)[0]|0x20 == 'f' && brace >= 0 &&
				text[brace] == '{' {
				field = " " + text[brace+1:]
			} else if !closed {
				word, completions.Items = t.inString(last, text)
			}
		case touches && (kind == syntax.Name || kind.IsKeyword()):
			word = t.text(last)
			completions.Items = t.after(last-1, word)
		default:
			completions.Items = t.after(last, "")
		}
		completions.Start -= len(word)
	})
	if field != "" {
		inner := Complete(st, field, len(field))
		completions.Start, completions.Items = len(code)-(inner.End-inner.Start), inner.Items
	}
	return completions
}

// matching keeps the candidates that start with word, sorted; failing that, those that do in any case,
// or that have a part after a slash which does.
func matching(word string, candidates []string) []string {
	lower := strings.ToLower(word)
	for _, matches := range []func(string) bool{
		func(name string) bool { return strings.HasPrefix(name, word) },
		func(name string) bool { return strings.Contains("/"+strings.ToLower(name), "/"+lower) },
	} {
		var found []string
		for _, name := range candidates {
			if matches(name) && termtext.Escape(name) == name && !strings.ContainsAny(name, "\"'\\\n") {
				found = append(found, name)
			}
		}
		slices.Sort(found)
		if found != nil {
			return slices.Compact(found)
		}
	}
	return nil
}

// maxDetailed is the length of menu beyond which nobody reads the details, so they are not worked out.
const maxDetailed = 500

// described makes completions of names, with what find tells of each. A name that it does not know has the given kind.
func described(names []string, kind string, find func(name string) (lib.Value, bool)) []cell.Completion {
	items := make([]cell.Completion, len(names))
	for i, name := range names {
		items[i] = cell.Completion{Text: name, Kind: kind}
		if find == nil {
			continue
		}
		if v, ok := find(name); ok {
			items[i].Kind = interp.TypeName(v)
			if len(names) <= maxDetailed && items[i].Kind != "dtype" {
				items[i].Detail = termtext.Escape(lib.Summary(v))
			}
		}
	}
	return items
}

// after completes a word that follows token previous.
func (t *typed) after(previous int, word string) []cell.Completion {
	kind := t.kind(previous)
	switch {
	case kind == syntax.Def || kind == syntax.For:
		return nil
	case kind == syntax.Dot:
		owner, _, _ := t.valueAt(previous - 1)
		names := matching(word, interp.AttrNames(owner))
		if len(names) > maxDetailed {
			return described(names, "function", nil)
		}
		return described(names, "property", func(name string) (lib.Value, bool) {
			v, err := interp.Attr(owner, name)
			return v, err == nil
		})
	case t.wantsDType(previous):
		dtypes := []string{"int", "float", "double"}
		for _, dtype := range tensor.DTypes() {
			dtypes = append(dtypes, dtype.String())
		}
		if names := matching(word, dtypes); names != nil {
			return described(names, "dtype", nil)
		}
	}
	var params, others []cell.Completion
	for _, item := range described(matching(word, append(t.names(previous), t.keywordArguments(previous)...)), "name", t.lookUp) {
		if strings.HasSuffix(item.Text, "=") {
			params = append(params, cell.Completion{Text: item.Text, Kind: "param"})
			continue
		}
		if item.Kind == "name" && !syntax.IsName(item.Text) {
			item.Kind = "keyword"
		}
		others = append(others, item)
	}
	return append(params, others...)
}

func (t *typed) wantsDType(previous int) bool {
	before := t.text(previous-1) + t.text(previous)
	return t.text(previous) == "placeholder" || before == "placeholder(" || before == "dtype="
}

// keywordArguments lists "name=" for the parameters not yet given by name, if an argument can start after previous.
func (t *typed) keywordArguments(previous int) (names []string) {
	for t.kind(previous) == syntax.Newline {
		previous--
	}
	function, _, paren := t.openCall(previous + 1)
	if paren != t.openBracket(previous+1) || previous != paren && t.kind(previous) != syntax.Comma {
		return nil
	}
	given := map[string]bool{}
	for i := paren; i < previous; i++ {
		if t.kind(i+1) == syntax.Assign {
			given[t.text(i)] = true
		}
	}
	for _, name := range append(t.state.Thread.Keywords(function), stringKeys(lib.InputsOf(function))...) {
		if !given[name] && syntax.IsName(name) {
			names = append(names, name+"=")
		}
	}
	return names
}

// names lists everything that could be meant, with what the code up to token previous defines.
func (t *typed) names(previous int) []string {
	names := append(t.state.PredeclaredNames(), syntax.Keywords()...)
	if t.idle {
		for g := range t.state.Thread.Globals() {
			names = append(names, g.Name)
		}
	}
	depth, declaring := 0, false
	for i := 0; i <= previous; i++ {
		switch t.kind(i) {
		case syntax.LParen:
			depth++
		case syntax.RParen:
			depth--
		case syntax.Def, syntax.For, syntax.Lambda:
			declaring = true
		case syntax.Colon, syntax.In:
			declaring = false
		case syntax.Name:
			if declaring || depth == 0 && (t.kind(i+1) == syntax.Assign || t.kind(i+1) == syntax.Comma) {
				names = append(names, t.text(i))
			}
		}
	}
	return names
}
