package syntax

// Span is where a piece of syntax is written, in bytes.
type Span struct {
	Start, End int
}

// Extent makes every type that embeds a Span a [Node].
func (s Span) Extent() Span { return s }

// Node is an expression or a statement.
type Node interface {
	Extent() Span
}

// Expr is a pointer to one of the expression types below.
type Expr = Node

// Stmt is a pointer to one of the statement types below.
type Stmt = Node

// Bytes is the value of a b"..." literal.
type Bytes string

// Expressions. The short forms of const and placeholder, and name?, are parsed as calls.
type (
	// Literal holds nil, a bool, int, float64, string or [Bytes].
	Literal struct {
		Span
		Value any
	}

	// Ident is a name.
	Ident struct {
		Span
		Name   string
		Number int // given by the resolver, from 1, to look the name up by
	}

	// EllipsisExpr is "...".
	EllipsisExpr struct{ Span }

	// FString joins its parts, which are literals and fields.
	FString struct {
		Span
		Parts []Expr
	}

	// Field is {X!Conversion:Spec} in an f-string. Spec may be nil.
	Field struct {
		Span
		X          Expr
		Conversion byte
		Spec       Expr
	}

	// ListExpr is [Items].
	ListExpr struct {
		Span
		Items []Expr
	}

	// TupleExpr is (Items), with or without the parentheses.
	TupleExpr struct {
		Span
		Items []Expr
	}

	// DictExpr is {Keys[i]: Values[i]}. A nil key stands for **Values[i].
	DictExpr struct {
		Span
		Keys, Values []Expr
	}

	// Comprehension makes a list, or a dict if Key is set.
	Comprehension struct {
		Span
		Key, Value Expr
		Clauses    []Clause
		Generator  bool // it is written without brackets or braces
	}

	// Starred is *X in a list, a tuple or a call.
	Starred struct {
		Span
		X Expr
	}

	// Unary is -X, +X, ~X or not X.
	Unary struct {
		Span
		Op Kind
		X  Expr
	}

	// Binary is arithmetic, a bitwise operator, "and" or "or".
	Binary struct {
		Span
		Operator
		X, Y Expr
	}

	// Comparison is Operands[0] Operators[0] Operands[1] and so on.
	Comparison struct {
		Span
		Operators []Operator
		Operands  []Expr
	}

	// Conditional is Then if Test else Else.
	Conditional struct {
		Span
		Test, Then, Else Expr
	}

	// CallExpr is Function(Args, Keywords).
	CallExpr struct {
		Span
		Function Expr
		Args     []Expr
		Keywords []Keyword
	}

	// Attribute is X.Name.
	Attribute struct {
		Span
		X    Expr
		Name *Ident
	}

	// IndexExpr is X[Index], with its bracket at Open.
	IndexExpr struct {
		Span
		X, Index Expr
		Open     int
	}

	// SliceExpr is From:To:Step, any of which may be nil.
	SliceExpr struct {
		Span
		From, To, Step Expr
	}

	// Function is a lambda, or what a def binds to its name.
	Function struct {
		Span
		Name   string
		Params []Param
		Body   []Stmt
	}
)

// Operator is an operator and its offset.
type Operator struct {
	Op Kind
	At int
}

// Clause is "for Target in Over" with the conditions that follow it.
type Clause struct {
	Target, Over Expr
	Conditions   []Expr
}

// Keyword is Name=Value in a call, or **Value if Name is nil.
type Keyword struct {
	Name  *Ident
	Value Expr
}

// Param is a parameter. Stars is 1 for *Name (a bare * has no name) and 2 for **Name.
type Param struct {
	Span
	Name    string
	Stars   int
	Default Expr
}

// Statements.
type (
	// BadStmt is text that could not be read.
	BadStmt struct{ Span }

	// ExprStmt is an expression by itself. It is Quiet if a semicolon follows it at the end of its line.
	ExprStmt struct {
		Span
		X     Expr
		Quiet bool
	}

	// AssignStmt is Targets[0] = Targets[1] = Value. A def is one too.
	AssignStmt struct {
		Span
		Targets []Expr
		Value   Expr
	}

	// UpdateStmt is Target += Value or its kin.
	UpdateStmt struct {
		Span
		Operator
		Target, Value Expr
	}

	// IfStmt runs the body of the first true test, or Else.
	IfStmt struct {
		Span
		Tests  []Expr
		Bodies [][]Stmt
		Else   []Stmt
	}

	// ForStmt is a for loop.
	ForStmt struct {
		Span
		Target, Over Expr
		Body, Else   []Stmt
	}

	// WhileStmt is a while loop.
	WhileStmt struct {
		Span
		Test       Expr
		Body, Else []Stmt
	}

	// WithStmt is with Context: Body.
	WithStmt struct {
		Span
		Context Expr
		Body    []Stmt
	}

	// TryStmt has Except, Finally or both. As is the e of "except Exception as e", or nil.
	TryStmt struct {
		Span
		As                          *Ident
		Body, Except, Else, Finally []Stmt
	}

	// BranchStmt is break, continue or pass.
	BranchStmt struct {
		Span
		Keyword Kind
	}

	// ReturnStmt has a nil Value for a bare return.
	ReturnStmt struct {
		Span
		Value Expr
	}

	// AssertStmt has a nil Message if none is given.
	AssertStmt struct {
		Span
		Test, Message Expr
	}

	// DelStmt removes names and items.
	DelStmt struct {
		Span
		Targets []Expr
	}

	// ScopeStmt is global or nonlocal.
	ScopeStmt struct {
		Span
		Keyword Kind
		Names   []*Ident
	}
)
