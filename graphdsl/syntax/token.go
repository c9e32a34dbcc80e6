package syntax

// Kind is the kind of a token. Each operator and keyword has its own.
type Kind uint8

// The kinds of token.
const (
	EOF     Kind = iota
	Illegal      // text that is no token
	Comment
	Newline
	Name
	Number
	String // with its prefix and quotes; it may lack the closing quote

	Plus
	Minus
	Star
	Slash
	SlashSlash
	Percent
	StarStar
	At
	Amp
	Pipe
	Caret
	ShiftLeft
	ShiftRight
	Tilde
	Less
	LessEq
	Greater
	GreaterEq
	Eq
	NotEq
	Assign
	OpAssign // += and its kin
	LParen
	RParen
	LBracket
	RBracket
	LBrace
	RBrace
	Comma
	Colon
	Semicolon
	Dot
	Ellipsis
	Question
	Arrow

	And
	Assert
	Break
	Continue
	Def
	Del
	Elif
	Else
	Except
	False
	Finally
	For
	Global
	If
	In
	Is
	Lambda
	None
	Nonlocal
	Not
	Or
	Pass
	Return
	True
	Try
	While
	With

	NotIn // two tokens, joined by the parser
	IsNot
)

var spellings = [...]string{
	EOF: "the end of the input", Illegal: "a stray character", Comment: "a comment", Newline: "the end of the line",
	Name: "a name", Number: "a number", String: "a string",

	Plus: "+", Minus: "-", Star: "*", Slash: "/", SlashSlash: "//", Percent: "%", StarStar: "**", At: "@",
	Amp: "&", Pipe: "|", Caret: "^", ShiftLeft: "<<", ShiftRight: ">>", Tilde: "~",
	Less: "<", LessEq: "<=", Greater: ">", GreaterEq: ">=", Eq: "==", NotEq: "!=", Assign: "=", OpAssign: "+=",
	LParen: "(", RParen: ")", LBracket: "[", RBracket: "]", LBrace: "{", RBrace: "}",
	Comma: ",", Colon: ":", Semicolon: ";", Dot: ".", Ellipsis: "...", Question: "?", Arrow: "->",

	And: "and", Assert: "assert", Break: "break", Continue: "continue", Def: "def", Del: "del", Elif: "elif",
	Else: "else", False: "False", For: "for", Global: "global", If: "if", In: "in", Is: "is", Lambda: "lambda",
	None: "None", Nonlocal: "nonlocal", Not: "not", Or: "or", Pass: "pass", Return: "return", True: "True",
	Try: "try", Except: "except", Finally: "finally", While: "while", With: "with", NotIn: "not in", IsNot: "is not",
}

func (k Kind) String() string { return spellings[k] }

// IsKeyword reports whether k is a reserved word.
func (k Kind) IsKeyword() bool { return k >= And && k <= With }

// IsComparison reports whether k is one of < <= > >= == !=.
func (k Kind) IsComparison() bool { return k >= Less && k <= NotEq }

// Keywords lists the reserved words.
func Keywords() []string { return append([]string(nil), spellings[And:With+1]...) }

// Token is the text from byte Start up to End.
type Token struct {
	Kind       Kind
	Start, End int
}
