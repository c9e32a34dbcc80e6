package graphdsl

import "github.com/tfrepl/tfrepl/graphdsl/cell"

// Complete implements [cell.Engine].
func (e *Engine) Complete(code string, cursor int) cell.Completions { return cell.Completions{} }

// Inspect implements [cell.Engine].
func (e *Engine) Inspect(code string, cursor int, format cell.Format) (cell.Display, bool) {
	return cell.Display{}, false
}

// Signature implements [cell.Engine].
func (e *Engine) Signature(code string, cursor int) string { return "" }
