package export

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/checkpoint/keys"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/tensor"
)

// Restore sets the variables and mutable tables that roots use, or with no roots all variables, from a checkpoint.
// If a variable is missing there or has another type, it changes nothing and lists them.
// A random stream or a table that the checkpoint lacks stays as it was.
//
// The path is the checkpoint's prefix, one of its files or its folder. Variables that share a name are
// told apart by the order they were made in, so the checkpoint must have as many.
func Restore(ctx context.Context, s *session.Session, path string, roots ...*graph.Node) error {
	_, err := contentsOf(s, roots).Restore(ctx, s, path, false)
	return err
}

// Restore is [Restore] for c. Its notices tell of pairings that are not certain, and of weights that nothing took.
//
// With newest, it pairs the latest on each side of those that ask for one key, and passes over the rest.
// That is for when either side held an earlier build of the model.
func (c Contents) Restore(
	ctx context.Context,
	s *session.Session,
	path string,
	newest bool,
) (notices []string, err error) {
	from, err := checkpoint.Open(path)
	if err != nil {
		return nil, err
	}
	index, err := keys.In(from)
	if err != nil {
		return nil, err
	}
	d := c.describe(s)
	pairing := index.Pair(d.all, newest)
	if pairing.Refusals != nil {
		return nil, &MismatchError{Prefix: path, Problems: pairing.Refusals, Ambiguous: true}
	}
	r := restoration{from: from, mismatch: &MismatchError{Prefix: path}, missing: map[*graph.Variable]string{}}
	for _, item := range d.all {
		handle := d.handles[item]
		switch {
		case pairing.Found[item] != "" && item.IsTable:
			r.addTable(handle, pairing.Found[item])
		case pairing.Found[item] != "":
			r.addVariable(handle.Variable(), pairing.Found[item])
		case pairing.Missing[item] == "" || item.Role == keys.Random:
		case item.IsTable:
			r.missingTables = append(r.missingTables, handle.Name())
		default:
			r.absent = append(r.absent, handle.Variable())
			r.missing[handle.Variable()] = pairing.Missing[item]
		}
	}
	others := index.Others(slices.Concat(r.variableKeys, r.tableKeys))
	if err := r.check(ctx, s, others); err != nil {
		return nil, err
	}
	if err := r.apply(ctx, s); err != nil {
		return nil, err
	}

	if pairing.ByOrder != nil {
		notices = append(notices, path+" tells some variables apart only by the order they were made in: "+
			words.Abridge(
				pairing.ByOrder,
			)+". If they are still built in that order, save it again to key them by name.")
	}
	if weights := keys.Weights(others); weights != nil {
		notices = append(notices, path+" also holds weights that no variable took: "+words.Abridge(weights))
	}
	if r.missingTables != nil {
		notices = append(notices, path+" lacks these tables, which keep their entries: "+words.Abridge(r.missingTables))
	}
	return notices, nil
}

// restoration is what one restore will set, and what stands in its way.
type restoration struct {
	from                    *checkpoint.Checkpoint
	variables               []*graph.Variable
	tables                  []*graph.Node
	variableKeys, tableKeys []string

	absent        []*graph.Variable
	missing       map[*graph.Variable]string // the keys that those asked for
	missingTables []string
	mismatch      *MismatchError
}

func (r *restoration) addVariable(v *graph.Variable, key string) {
	dtype, shape, _ := r.from.Type(key)
	if dtype != v.Value.DType() || !shape.Compatible(v.Value.Shape()) {
		r.mismatch.add("%s is %v here and %s there", key, v.Value.Type(), tensor.TypeString(dtype, shape))
		return
	}
	r.variables = append(r.variables, v)
	r.variableKeys = append(r.variableKeys, key)
}

func (r *restoration) addTable(table *graph.Node, key string) {
	if err := stored.CheckTable(table, r.from, key); err != nil {
		r.mismatch.add("%v", err)
		return
	}
	r.tables = append(r.tables, table)
	r.tableKeys = append(r.tableKeys, key)
}

// check fails unless all that has a value here has one that fits in the checkpoint.
func (r *restoration) check(ctx context.Context, s *session.Session, otherKeys []string) error {
	absent, err := stored.Initialised(ctx, s, r.absent)
	if err != nil {
		return err
	}
	for _, v := range absent {
		r.mismatch.add("%s %v is not in it", r.missing[v], v.Value.Type())
		r.mismatch.Unused = otherKeys
	}
	if r.mismatch.Problems != nil {
		return r.mismatch
	}
	if r.variables == nil && r.tables == nil {
		return fmt.Errorf("there are no variables to restore from %s: define them first", r.mismatch.Prefix)
	}
	return nil
}

// apply reads everything before it changes anything.
func (r *restoration) apply(ctx context.Context, s *session.Session) error {
	values, err := r.from.ReadAll(ctx, r.variableKeys)
	if err != nil {
		return err
	}
	if err := stored.FillTables(ctx, s, r.tables, r.from, r.tableKeys); err != nil {
		return err
	}
	// Once one has changed, all must.
	return s.Assign(context.WithoutCancel(ctx), r.variables, values)
}

// MismatchError lists the variables that a checkpoint cannot restore.
type MismatchError struct {
	Prefix    string
	Problems  []string
	Ambiguous bool     // the problems are with telling apart variables that share a name
	Unused    []string // if a variable is missing, the checkpoint's keys that none asked for
}

func (e *MismatchError) add(format string, args ...any) {
	e.Problems = append(e.Problems, fmt.Sprintf(format, args...))
}

func (e *MismatchError) Error() string {
	text := fmt.Sprintf("the checkpoint %s does not fit, so nothing was restored\n%s",
		e.Prefix, strings.Join(e.Problems, "\n"))
	if len(e.Unused) > 0 {
		text += "\nits other keys are " + words.Abridge(e.Unused)
	}
	return text
}
