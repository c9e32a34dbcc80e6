package export

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

// Restore sets the variables that roots use, or with no roots all, from a checkpoint. If one is missing there or has another
// type, it changes nothing and lists them. A random stream that the checkpoint lacks goes on as it was.
//
// The path is the checkpoint's prefix, one of its files or its folder. Variables that share a name are
// told apart by the order they were made in, so the checkpoint must have as many.
func Restore(ctx context.Context, s *session.Session, path string, roots ...*graph.Node) error {
	return Matching{Names: namesIn(s, roots)}.Restore(ctx, s, path)
}

// Matching says which variables to restore, and how they are paired with those of a checkpoint.
type Matching struct {
	Names Names
	// Newest pairs the latest on each side of those that ask for one key, and leaves out the rest,
	// for when either side held an earlier build of the model.
	Newest bool
	// Guessed, if not nil, is told of the variables that Names tells apart and the checkpoint does not,
	// with the keys that their order gave them.
	Guessed func(names, keys []string)
}

// source is a checkpoint, in which TensorFlow 2's key for an object's attribute "w" counts as "w".
type source struct {
	*checkpoint.Checkpoint
}

func (c source) find(key string) string {
	if attribute := key + "/.ATTRIBUTES/VARIABLE_VALUE"; !c.Has(key) && c.Has(attribute) {
		return attribute
	}
	return key
}

func (c source) has(key string) bool { return c.Has(c.find(key)) }

// Restore is [Restore] with this matching.
func (m Matching) Restore(ctx context.Context, s *session.Session, path string) error {
	opened, err := checkpoint.Open(path)
	if err != nil {
		return err
	}
	c := source{opened}
	p := m.pair(s, c)
	if p.doubts != nil {
		return &MismatchError{Prefix: path, Problems: p.doubts, Ambiguous: true}
	}
	var found, absent []*graph.Variable
	var keys []string
	mismatch := &MismatchError{Prefix: path}
	for _, v := range m.Names.variables() {
		switch dtype, shape, _ := c.Type(c.find(p.keys[v])); {
		case p.keys[v] == "" || !c.has(p.keys[v]) && v.Role == ops.RandomRole:
		case !c.has(p.keys[v]):
			absent = append(absent, v)
		case dtype != v.Value.DType() || !shape.Compatible(v.Value.Shape()):
			mismatch.add("%s is %v here and %s there", p.keys[v], v.Value.Type(), tensor.TypeString(dtype, shape))
		default:
			found, keys = append(found, v), append(keys, c.find(p.keys[v]))
		}
	}
	if absent, err = stored.Initialised(ctx, s, absent); err != nil {
		return err
	}
	for _, v := range absent {
		mismatch.add("%s %v is not in it", p.keys[v], v.Value.Type())
	}
	switch {
	case len(absent) > 0:
		mismatch.Unused = without(c.Keys(), keys)
		return mismatch
	case mismatch.Problems != nil:
		return mismatch
	case found == nil:
		return fmt.Errorf("there are no variables to restore from %s: define them first", path)
	}
	values, err := c.ReadAll(ctx, keys)
	if err != nil {
		return err
	}
	// Once one variable has changed, all must.
	if err = stored.Assign(
		context.WithoutCancel(ctx),
		s,
		found,
		values,
	); err == nil && p.guessedNames != nil &&
		m.Guessed != nil {
		m.Guessed(p.guessedNames, p.guessedKeys)
	}
	return err
}

// without gives the texts that are not among others.
func without(texts, others []string) []string {
	others = slices.Sorted(slices.Values(others))
	return slices.DeleteFunc(slices.Clone(texts), func(text string) bool {
		_, found := slices.BinarySearch(others, text)
		return found
	})
}

// pairing is the key of each variable in one checkpoint. A variable that Newest leaves over has none.
type pairing struct {
	keys                      keyMap
	doubts                    []string
	guessedNames, guessedKeys []string
}

// pair allows for a checkpoint with more or fewer of a family than there are here. Order then cannot
// tell which is which, and that is a doubt, unless m says to pair the latest.
func (m Matching) pair(s *session.Session, c source) (p pairing) {
	variables, ask := m.Names.variables(), m.Names.scoped(c.has)
	present := assignKeys(s, variables, ask, dealAll)
	isScoped, origins := c.Keying().IsScoped(), c.Keying().Origins()
	if !isScoped {
		// Any other checkpoint is taken by the scoped keys if it has one that only they explain.
		plain := slices.Collect(maps.Values(assignKeys(s, variables, unscoped, dealAll)))
		isScoped = slices.ContainsFunc(without(slices.Collect(maps.Values(present)), plain), c.has)
	}
	if !isScoped {
		ask = unscoped
	}
	p.keys = assignKeys(s, variables, ask, func(f *family, keys keyMap) {
		there, first := f.keys(func(_ int, key string) bool { return c.has(key) }), f.members[0]
		switch {
		case m.Newest && len(there) > 0:
			keys.pair(f.members, there)
		case len(there) == 0, len(there) == len(f.members), first.Role == ops.RandomRole,
			len(f.members) == 1 && f.isHeldBy(s, first) && present[first] == f.base:
			dealAll(f, keys)
		default:
			p.doubts = append(
				p.doubts,
				fmt.Sprintf("variables named %s: %d here and %d there", f.base, len(f.members), len(there)),
			)
		}
		agreed := m.Names.pairByOrigin(f, keys, origins)
		if agreed == checkpoint.Conflicting && !m.Newest && first.Role == "" {
			p.doubts = append(
				p.doubts,
				fmt.Sprintf("variables named %s: their lines have been both renamed and moved; "+
					"give them their old names, or pair them by order with newest=True", f.base),
			)
		}
		for _, v := range f.members {
			switch {
			case v.Role != "" || keys[v] == "":
			case agreed != checkpoint.Settled:
				p.guessedNames, p.guessedKeys = append(
					p.guessedNames,
					strings.Join(m.Names[v].Origin, " > "),
				), append(
					p.guessedKeys,
					keys[v],
				)
			case !isScoped && len(there) > 1 && keys[v] != present[v]:
				p.guessedNames, p.guessedKeys = append(p.guessedNames, present[v]), append(p.guessedKeys, keys[v])
			}
		}
	})
	return p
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
	text := fmt.Sprintf(
		"the checkpoint %s does not fit, so nothing was restored\n%s",
		e.Prefix,
		strings.Join(e.Problems, "\n"),
	)
	if len(e.Unused) > 0 {
		text += "\nits other keys are " + words.Abridge(e.Unused)
	}
	return text
}
