package syntax

// EachChild visits the expressions and statements directly within node, in the order in which they run.
// The name of an attribute or of a keyword argument is no child.
func EachChild(node Node, visit func(Node)) {
	each := func(children ...Node) {
		for _, child := range children {
			if child != nil {
				visit(child)
			}
		}
	}
	switch n := node.(type) {
	case *FString:
		each(n.Parts...)
	case *Field:
		each(n.X, n.Spec)
	case *ListExpr:
		each(n.Items...)
	case *TupleExpr:
		each(n.Items...)
	case *DictExpr:
		for i, key := range n.Keys {
			each(key, n.Values[i])
		}
	case *Comprehension:
		for _, clause := range n.Clauses {
			each(clause.Over, clause.Target)
			each(clause.Conditions...)
		}
		each(n.Key, n.Value)
	case *Starred:
		each(n.X)
	case *Unary:
		each(n.X)
	case *Binary:
		each(n.X, n.Y)
	case *Comparison:
		each(n.Operands...)
	case *Conditional:
		each(n.Test, n.Then, n.Else)
	case *CallExpr:
		each(n.Function)
		each(n.Args...)
		for _, keyword := range n.Keywords {
			each(keyword.Value)
		}
	case *Attribute:
		each(n.X)
	case *IndexExpr:
		each(n.X, n.Index)
	case *SliceExpr:
		each(n.From, n.To, n.Step)
	case *Function:
		for _, param := range n.Params {
			each(param.Default)
		}
		each(n.Body...)
	case *ExprStmt:
		each(n.X)
	case *AssignStmt:
		each(n.Value)
		each(n.Targets...)
	case *UpdateStmt:
		each(n.Target, n.Value)
	case *IfStmt:
		for i, test := range n.Tests {
			each(test)
			each(n.Bodies[i]...)
		}
		each(n.Else...)
	case *ForStmt:
		each(n.Over, n.Target)
		each(n.Body...)
		each(n.Else...)
	case *WhileStmt:
		each(n.Test)
		each(n.Body...)
		each(n.Else...)
	case *WithStmt:
		each(n.Context)
		each(n.Body...)
	case *TryStmt:
		each(n.Body...)
		if n.As != nil {
			each(n.As)
		}
		each(n.Except...)
		each(n.Else...)
		each(n.Finally...)
	case *ReturnStmt:
		each(n.Value)
	case *AssertStmt:
		each(n.Test, n.Message)
	case *DelStmt:
		each(n.Targets...)
	case *ScopeStmt:
		for _, name := range n.Names {
			each(name)
		}
	}
}
