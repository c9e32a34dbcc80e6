package export

import (
	"context"
	"fmt"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// SaveCheckpoint writes the variables that roots use, under their own names, to the files that start
// with prefix. An optimiser's step as a root brings its slots, and the random streams of its loss.
// With no roots it writes all of [session.Session.Variables].
func SaveCheckpoint(ctx context.Context, s *session.Session, prefix string, roots ...*graph.Node) error {
	return namesIn(s, roots).SaveCheckpoint(ctx, s, prefix)
}

// SaveCheckpoint writes the variables to the files that start with prefix.
func (n Names) SaveCheckpoint(ctx context.Context, s *session.Session, prefix string) error {
	variables, err := stored.Initialised(ctx, s, n.variables())
	if err != nil {
		return err
	}
	if len(variables) == 0 {
		return fmt.Errorf("there are no variables to save to %s", prefix)
	}
	keys := n.keys(s)
	content, err := snapshot(ctx, s, variables, keys)
	if err != nil {
		return err
	}
	return checkpoint.Write(ctx, prefix, content, n.keying(keys))
}

// snapshot gives the present values of variables by their keys.
func snapshot(
	ctx context.Context,
	s *session.Session,
	variables []*graph.Variable,
	keys keyMap,
) (map[string]*tensor.Tensor, error) {
	values, err := stored.Values(ctx, s, variables)
	content := make(map[string]*tensor.Tensor, len(values))
	for i, value := range values {
		content[keys[variables[i]]] = value
	}
	return content, err
}
