package export

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/checkpoint"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// SaveCheckpoint writes every variable of the session, with optimiser slots and random
// streams, to the files that start with prefix.
func SaveCheckpoint(ctx context.Context, s *session.Session, prefix string) error {
	variables := s.Variables()
	keys := variableKeys(s, variables)
	variables, err := stored.Initialised(ctx, s, variables)
	if err != nil {
		return err
	}
	if len(variables) == 0 {
		return fmt.Errorf("there are no variables to save to %s", prefix)
	}
	content, err := snapshot(ctx, s, variables, keys)
	if err != nil {
		return err
	}
	return checkpoint.Write(ctx, prefix, content.byKey())
}

// Restore sets every variable of the session from a checkpoint. If one is missing there or has
// another type, it changes nothing and lists them. A random stream that the checkpoint lacks goes on as it was.
//
// Variables that share a name are told apart by the order they were made in, so the checkpoint must have as many.
func Restore(ctx context.Context, s *session.Session, prefix string) error {
	return Matching{}.Restore(ctx, s, prefix)
}

// Matching says how variables that share a name are paired with those of a checkpoint.
type Matching struct {
	// Newest pairs the latest on each side and leaves out the rest, for when either held an earlier build of the model.
	Newest bool
	// Borrowed reports whether n has its name only for being the last made, as a function's local has. It may be nil.
	Borrowed func(n *session.Node) bool
}

// Restore is [Restore] with this matching.
func (m Matching) Restore(ctx context.Context, s *session.Session, prefix string) error {
	file, err := checkpoint.Open(prefix)
	if err != nil {
		return err
	}
	variables := s.Variables()
	has := func(key string) bool {
		_, _, stored := file.Type(key)
		return stored
	}
	keys, doubts := m.storedKeys(s, variables, has)
	if doubts != nil {
		return &MismatchError{Prefix: prefix, Problems: doubts, Ambiguous: true}
	}
	variables = slices.DeleteFunc(variables, func(v *session.Variable) bool { return keys[v] == "" })
	required, err := stored.Initialised(ctx, s, variables)
	if err != nil {
		return err
	}
	mismatch := &MismatchError{Prefix: prefix}
	for _, v := range required {
		if !has(keys[v]) && v.Role != ops.RandomRole {
			mismatch.Problems = append(mismatch.Problems, fmt.Sprintf("%s %v is not in it", keys[v], v.Value.Type()))
		}
	}
	var found []*session.Variable
	for _, v := range variables {
		switch dtype, shape, stored := file.Type(keys[v]); {
		case !stored:
		case dtype != v.Value.DType() || !shape.Compatible(v.Value.Shape()):
			problem := fmt.Sprintf("%s is %v here and %s there", keys[v], v.Value.Type(), tensor.TypeString(dtype, shape))
			mismatch.Problems = append(mismatch.Problems, problem)
		default:
			found = append(found, v)
		}
	}
	if mismatch.Problems != nil {
		return mismatch
	}
	if found == nil {
		return fmt.Errorf("there are no variables to restore from %s: define them first", prefix)
	}
	return s.Build(session.Scope{}, func(b *session.Builder) {
		assignments := make([]*session.Node, len(found))
		for i, v := range found {
			value, err := file.Read(ctx, keys[v])
			b.Check(err)
			assignments[i] = assign(b, v, value)
		}
		// Once one variable has changed, all must.
		_, err := s.Compute(context.WithoutCancel(ctx), assignments...)
		b.Check(err)
	})
}

// MismatchError lists the variables that a checkpoint cannot restore.
type MismatchError struct {
	Prefix    string
	Problems  []string
	Ambiguous bool // the problems are with the number of variables that share a name
}

func (e *MismatchError) Error() string {
	return fmt.Sprintf("the checkpoint %s does not fit, so nothing was restored\n%s", e.Prefix, strings.Join(e.Problems, "\n"))
}

func assign(b *session.Builder, v *session.Variable, value any) *session.Node {
	return b.Op("AssignVariableOp", v.Handle, value)
}

// bundle is the content of a checkpoint.
type bundle struct {
	keys   []string
	values []*tensor.Tensor
}

func (c bundle) byKey() map[string]*tensor.Tensor {
	tensors := map[string]*tensor.Tensor{}
	for i, key := range c.keys {
		tensors[key] = c.values[i]
	}
	return tensors
}

// snapshot reads variables in one run, so that they belong together.
func snapshot(ctx context.Context, s *session.Session, variables []*session.Variable, keys keyMap) (bundle, error) {
	var content bundle
	reads := make([]*session.Node, len(variables))
	for i, v := range variables {
		reads[i], content.keys = v.Value, append(content.keys, keys[v])
	}
	var err error
	content.values, err = s.Compute(ctx, reads...)
	return content, err
}
