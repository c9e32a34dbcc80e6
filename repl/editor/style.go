package editor

import (
	prompt "github.com/c-bata/go-prompt"

	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// style uses only the terminal's own palette, so it suits light and dark themes.
type style struct {
	color     prompt.Color
	attribute prompt.DisplayAttribute
}

var (
	promptStyle   = style{color: prompt.DarkGreen}
	keywordStyle  = style{color: prompt.Purple, attribute: prompt.DisplayBold}
	constantStyle = style{color: prompt.Cyan}
	stringStyle   = style{color: prompt.Brown}
	callStyle     = style{color: prompt.Blue}
	illegalStyle  = style{color: prompt.DarkRed}
	kindStyle     = style{color: prompt.Cyan}
	faint         = style{attribute: prompt.DisplayLowIntensity}
	highlighted   = style{attribute: prompt.DisplayReverse}
)

// span is a styled part of an entry.
type span struct {
	start, end int
	style      style
}

// highlight styles the tokens that overlap code[start:end], in order.
func highlight(code string, start, end int) []span {
	var spans []span
	for token := range syntax.Tokens(code) {
		if token.Start >= end {
			break
		}
		if token.End <= start {
			continue
		}
		if s := styleOf(token, code); s != (style{}) {
			spans = append(spans, span{token.Start, token.End, s})
		}
	}
	return spans
}

func styleOf(token syntax.Token, code string) style {
	switch token.Kind {
	case syntax.Comment:
		return faint
	case syntax.String:
		return stringStyle
	case syntax.Number, syntax.True, syntax.False, syntax.None:
		return constantStyle
	case syntax.Illegal:
		return illegalStyle
	case syntax.Name:
		name, isCalled := code[token.Start:token.End], token.End < len(code) && code[token.End] == '('
		if isCalled || name == "const" || name == "placeholder" {
			return callStyle
		}
	default:
		if token.Kind.IsKeyword() {
			return keywordStyle
		}
	}
	return style{}
}
