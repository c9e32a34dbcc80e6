package syntax

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const curlyQuotes = "“”‘’„‚«»"

// Abbreviate cuts source text to what fits in a message.
func Abbreviate(text string) string {
	const most = 40
	count := 0
	for i, r := range text {
		count++
		if count > most || r == '\n' || r == '\r' {
			return text[:i] + "..."
		}
	}
	return text
}

func quoted(kind Kind) string {
	if kind <= String {
		return kind.String()
	}
	return strconv.Quote(kind.String())
}

// unexpected reports that the next token is not what is wanted, and guesses what was meant.
func (p *parser) unexpected(want string) *Error {
	token := p.token
	switch {
	case token.Kind == Illegal:
		return p.illegal()
	case token.Kind == EOF && len(p.brackets) > 0:
		open := p.brackets[len(p.brackets)-1]
		return p.errorAt(open.Start, "this %v is never closed", open.Kind).incomplete()
	case (token.Kind == RParen || token.Kind == RBracket || token.Kind == RBrace) && len(p.brackets) == 0:
		return p.errorAt(token.Start, "this %v closes nothing", token.Kind)
	}
	found := quoted(token.Kind)
	if token.Kind == Name || token.Kind == Number || token.Kind == String || token.Kind == OpAssign {
		found = Abbreviate(p.text(token))
	}
	err := p.errorAt(token.Start, "expected %s, found %s", want, found)
	err.Incomplete = token.Kind == EOF && strings.HasSuffix(strings.TrimRight(p.code[p.last.End:], "\r\n"), `\`)
	if guess := p.guess(want); guess != "" {
		return err.hint("%s", guess)
	}
	if n := len(p.brackets); n > 0 {
		if open := p.brackets[n-1]; strings.ContainsAny(p.code[open.Start:token.Start], "\r\n") {
			err.hint("the %v on line %d is still open", open.Kind, Pos{p.source, open.Start}.Line())
		}
	}
	return err
}

func (p *parser) guess(want string) string {
	last, next := p.last.Kind, p.token.Kind
	inBrackets := len(p.brackets) > 0
	switch {
	case last == Amp && next == Amp, last == Pipe && next == Pipe:
		return "write and / or for host values, & / | for tensors"
	case last == Colon && next == Assign, next == Colon && strings.HasPrefix(p.code[p.token.End:], "="):
		return "there is no :=; assign with = in a statement of its own"
	case next == Assign && inBrackets && p.brackets[len(p.brackets)-1].Kind == LBrace:
		return "a dict is written {key: value}"
	case next == Assign && want != "a value" && (inBrackets || want == `":"`):
		return "to compare, write =="
	case last == Else && next == If:
		return "write elif"
	case next == Else || next == Elif:
		return "an else or elif lines up with its if"
	case next == Except || next == Finally:
		return "a try has one except and then one finally, lined up with it"
	case next == Question:
		return "? stands for a size only in the short form, placeholder float[?, 3]; elsewhere write None"
	case next == SlashSlash && want == "a value":
		return "a comment starts with #"
	case next == Percent && want == "a value":
		return "there are no magics: everything is a function, and help lists them"
	case next == LBrace && want == `":"`:
		return "a block is a colon and indented lines, with no braces"
	case last == Plus && p.last.Start > 0 && p.code[p.last.Start-1] == '+':
		return "write += 1"
	case next.IsKeyword() && want == quoted(Name):
		return p.text(p.token) + " is a reserved word"
	case last == Name && !inBrackets && want != `":"` && (next == Name || next == Number || next == String):
		return p.guessAfterWord()
	}
	return ""
}

func (p *parser) guessAfterWord() string {
	switch word := p.text(p.last); word {
	case "var", "let", "val":
		return "a name needs no declaration: leave out " + word
	case "func", "function", "fn":
		return "a function starts with def"
	case "pip", "conda":
		return "there are no packages to install; every op of TensorFlow is built in"
	default:
		return "a call needs parentheses: " + Abbreviate(word) + "(...)"
	}
}

func (p *parser) illegal() *Error {
	at := p.token.Start
	char, size := utf8.DecodeRuneInString(p.code[at:])
	switch {
	case strings.HasPrefix(p.code, "\xff\xfe") || strings.HasPrefix(p.code, "\xfe\xff"):
		return p.errorAt(at, "this text is UTF-16").hint("save it as UTF-8")
	case char == 0 || char == utf8.RuneError && size == 1:
		return p.errorAt(at, "byte 0x%02x is not UTF-8 text", p.code[at]).hint("a script is text saved as UTF-8")
	case strings.ContainsRune(curlyQuotes, char):
		return p.errorAt(at, "%c is a curly quote", char).hint(`strings take straight quotes, " or '`)
	case char == '\\' && at+1 == len(p.code):
		return p.errorAt(at, `nothing follows this \`).incomplete()
	case char == '\\':
		return p.errorAt(at, `a \ that continues a line must be its last character`)
	case char == '!':
		return p.errorAt(at, "unexpected !").
			hint("write not for host values and ~ for tensors; there are no shell commands")
	case char == '−' || unicode.Is(unicode.Pd, char):
		return p.errorAt(at, "%c (%U) is not the minus sign -", char, char)
	case unicode.IsSpace(char) || !unicode.IsGraphic(char):
		return p.errorAt(at, "there is an invisible character here, %U", char).hint("delete it, or type a plain space")
	default:
		return p.errorAt(at, "unexpected character %c", char)
	}
}

// foreignStatements are Python's statements that the language leaves out.
var foreignStatements = map[string][2]string{
	"import": noImports, "from": noImports,
	"class": {"there are no classes", "use functions and dicts"},
	"raise": {"there is no raise", `fail with assert False, "message", or leave with exit(1)`},
	"yield": {"there are no generators", "build a list and return it"},
	"async": {"there is no async", "write a plain def"},
}

var noImports = [2]string{"there are no imports",
	`TensorFlow's functions are built in, with no prefix; include("lib.tfs") runs another file`}

// refuseForeignStatement explains "import x" and its like. Those words are still free as names.
func (p *parser) refuseForeignStatement() {
	words, foreign := foreignStatements[p.text(p.token)]
	next := p.after(p.token).Kind
	bareRaise := p.text(p.token) == "raise" && (next == Newline || next == EOF)
	if bareRaise ||
		foreign && (next == Name || next == Colon || next == Def || next == Number || next == String) {
		panic(p.errorAt(p.token.Start, "%s", words[0]).hint("%s", words[1]))
	}
}

// foreignContexts has advice for what people write between with and as, by a word in it.
var foreignContexts = [][2]string{
	{"open(", "load(path) and read_file(path) read a file, and save(path, value) writes one"},
	{"GradientTape", "there is no tape: gradients(loss, variables) gives the nodes"},
	{"Session", "the session is always open, so just call run"},
}

// context reads what follows with.
func (p *parser) context() Expr {
	context := p.expr()
	if p.text(p.token) != "as" {
		return context
	}
	err := p.errorAt(p.token.Start, `with takes only device("..."), and no "as"`)
	for _, advice := range foreignContexts {
		if strings.Contains(p.code[context.Extent().Start:context.Extent().End], advice[0]) {
			err.hint("%s", advice[1])
		}
	}
	panic(err)
}
