package assist

import (
	"context"
	"sort"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/termtext"
)

// typed is half-written code, read as tokens. Nothing here parses it or runs it.
type typed struct {
	state     *lib.State
	idle      bool // no cell is running, so the user's names can be read
	code      string
	tokens    []syntax.Token
	inComment bool
}

// look reads code and lends it to use.
func look(st *lib.State, code string, use func(*typed)) {
	t := &typed{state: st, idle: st.Evaluating.TryRLock(), code: code}
	if t.idle {
		defer st.Evaluating.RUnlock()
	}
	for token := range syntax.Tokens(code) {
		t.inComment = token.Kind == syntax.Comment
		if !t.inComment {
			t.tokens = append(t.tokens, token)
		}
	}
	use(t)
}

func upTo(code string, cursor int) string { return code[:min(max(cursor, 0), len(code))] }

func (t *typed) kind(i int) syntax.Kind {
	if i < 0 || i >= len(t.tokens) {
		return syntax.EOF
	}
	return t.tokens[i].Kind
}

func (t *typed) text(i int) string {
	if t.kind(i) == syntax.EOF {
		return ""
	}
	return t.code[t.tokens[i].Start:t.tokens[i].End]
}

func (t *typed) lookUp(name string) (lib.Value, bool) {
	if t.idle {
		if g := t.state.Thread.Lookup(name); g != nil {
			return g.Value(), true
		}
	}
	return t.state.Predeclared(name)
}

// valueAt finds what the names, attributes and literal indexes that end at token i stand for, and their first token.
func (t *typed) valueAt(i int) (v lib.Value, first int, ok bool) {
	const longest = 100
	return t.chain(i, longest)
}

func (t *typed) chain(i, links int) (v lib.Value, first int, ok bool) {
	kind := t.kind(i)
	switch {
	case links == 0:
	case kind == syntax.String:
		return "", i, true
	case kind == syntax.Name && t.kind(i-1) == syntax.Dot:
		v, first, ok = t.chain(i-2, links-1)
		if ok {
			v, err := interp.Attr(v, t.text(i))
			return v, first, err == nil
		}
	case kind == syntax.Name:
		v, ok = t.lookUp(t.text(i))
		return v, i, ok
	case kind == syntax.RBracket:
		open := i - 2
		if t.kind(open) == syntax.Minus {
			open--
		}
		v, first, ok = t.chain(open-1, links-1)
		if ok && t.kind(open) == syntax.LBracket {
			v, ok = t.item(v, t.code[t.tokens[open].End:t.tokens[i].Start], i-1)
			return v, first, ok
		}
	}
	return nil, 0, false
}

// item indexes a host container, a model or Out by the literal that is written, whose last token is at i.
func (t *typed) item(container lib.Value, written string, i int) (lib.Value, bool) {
	container = contentsOf(container)
	var key lib.Value
	if t.kind(i) == syntax.String {
		key, _, _ = syntax.StringValue(t.text(i))
	} else if n, err := strconv.Atoi(written); err == nil {
		key = n
	}
	if d, ok := container.(*interp.Dict); ok && key != nil {
		return d.Get(key)
	} else if _, ok := interp.As[interp.HasKeys](container); ok || interp.Same(container, &t.state.Results) {
		v, err := interp.NewThread(t.state.Thread.Host).Item(container, key) // the engine's thread is not ours to use
		return v, err == nil
	}
	items, _ := interp.Items(container)
	if n, ok := key.(int); ok && n >= -len(items) && n < len(items) {
		return items[(n+len(items))%len(items)], true
	}
	return nil, false
}

func contentsOf(v lib.Value) lib.Value {
	if table, ok := v.(*lib.Table); ok {
		return table.Contents
	}
	return v
}

// nesting is 1 for a bracket that opens, and -1 for one that closes.
func nesting(kind syntax.Kind) int {
	switch kind {
	case syntax.LParen, syntax.LBracket, syntax.LBrace:
		return 1
	case syntax.RParen, syntax.RBracket, syntax.RBrace:
		return -1
	}
	return 0
}

// openBracket finds the innermost bracket that is still open before token i, or -1.
func (t *typed) openBracket(i int) int {
	depth := 0
	for i--; i >= 0; i-- {
		depth += nesting(t.kind(i))
		if depth > 0 {
			return i
		}
	}
	return -1
}

// openCall finds the innermost call that is still open before token i. Its function is nil if that is unknown.
func (t *typed) openCall(i int) (function lib.Value, written string, paren int) {
	for paren = t.openBracket(i); paren >= 0; paren = t.openBracket(paren) {
		if t.kind(paren) == syntax.LParen && (t.kind(paren-1) == syntax.Name || t.kind(paren-1) == syntax.RBracket) {
			break
		}
	}
	if function, first, ok := t.valueAt(paren - 1); ok && t.kind(first-1) != syntax.Def {
		return function, t.code[t.tokens[first].Start:t.tokens[paren-1].End], paren
	}
	return nil, "", paren
}

// Signature implements [cell.Engine].
func Signature(st *lib.State, code string, cursor int) (signature string) {
	look(st, upTo(code, cursor), func(t *typed) {
		function, written, _ := t.openCall(len(t.tokens))
		if _, params, ok := lib.SignatureOf(function); ok {
			if inputs := stringKeys(lib.InputsOf(function)); inputs != nil {
				params = termtext.Escape(strings.Join(inputs, ", "))
			}
			signature = strings.Join(strings.Fields(written+"("+params+")"), " ")
		}
	})
	return signature
}

// tokenAfter finds the first token that ends beyond the cursor.
func (t *typed) tokenAfter(cursor int) int {
	return sort.Search(len(t.tokens), func(i int) bool { return t.tokens[i].End > cursor })
}

// tokenAt finds the last token of what the cursor points at: the name or the literal index that it is in, or else the token before it.
func (t *typed) tokenAt(cursor int) int {
	at := t.tokenAfter(cursor)
	if kind := t.kind(at); kind != syntax.Name && kind != syntax.String || t.tokens[at].Start > cursor {
		at--
	}
	if t.kind(at) == syntax.String && t.kind(at-1) == syntax.LBracket && t.kind(at+1) == syntax.RBracket {
		return at + 1
	}
	return at
}

// fieldAt narrows code to the field of an f-string, if the cursor is in one.
func fieldAt(code string, cursor int) (string, int) {
	cursor = len(upTo(code, cursor))
	for token := range syntax.Tokens(code) {
		if token.End <= cursor {
			continue
		}
		if token.Kind == syntax.String && token.Start < cursor && code[token.Start]|0x20 == 'f' {
			brace := token.Start + strings.LastIndexAny(code[token.Start:cursor], "{}")
			if brace > token.Start &&
				code[brace] == '{' {
				return code[brace+1 : token.End], cursor - brace - 1
			}
		}
		break
	}
	return code, cursor
}

// Inspect implements [cell.Engine].
func Inspect(st *lib.State, code string, cursor int, format cell.Format) (shown cell.Display, found bool) {
	code, cursor = fieldAt(code, cursor)
	look(st, code, func(t *typed) {
		at := t.tokenAt(cursor)
		var v lib.Value
		var written string
		if t.kind(at) == syntax.Name || t.kind(at) == syntax.RBracket {
			var first int
			v, first, found = t.valueAt(at)
			if found {
				written = code[t.tokens[first].Start:t.tokens[at].End]
			}
		}
		if !found {
			v, written, _ = t.openCall(t.tokenAfter(cursor))
		}
		if found || v != nil {
			page, err := render.Show(context.Background(), documentation(written, v), render.Format(format))
			shown, found = cell.Display{Text: page.Text, Rich: page.Rich}, err == nil
		}
	})
	return shown, found
}
