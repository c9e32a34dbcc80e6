package graphdsl

import (
	"context"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/termtext"
)

// display renders any value.
func display(_ context.Context, v value, _ cell.Format) (cell.Display, error) {
	return cell.Display{Text: termtext.Escape(interp.Repr(v))}, nil
}

// String is what print and str give.
func (v tensorValue) String() string { return v.t.String() }
