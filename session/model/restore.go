package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepl/tfrepl/internal/lfs"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// unreadVariable has been built, and still lacks its value from the checkpoint.
type unreadVariable struct {
	*session.Variable
	key string
}

// readVariables hands TensorFlow the very memory that the values were read into.
func (m *Model) readVariables(ctx context.Context) error {
	if len(m.unread) == 0 {
		return nil
	}
	var total int64
	for _, v := range m.unread {
		total += m.file.Checkpoint.Size(v.key)
	}
	if err := memory.Check(total); err != nil {
		return fmt.Errorf("loading %s %w", m.Path(), err)
	}
	variables, values := make([]*session.Variable, len(m.unread)), make([]*tensor.Tensor, len(m.unread))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, v := range m.unread {
		variables[i] = v.Variable
		group.Go(func() (err error) {
			values[i], err = m.file.Checkpoint.Read(ctx, v.key)
			if err == nil && (values[i].DType() != v.Value.DType() || !values[i].Shape().Compatible(v.Value.Shape())) {
				return fmt.Errorf("the checkpoint does not suit the graph: it has a %s for %v", values[i].Type(), v.Value)
			}
			return err
		})
	}
	err := group.Wait()
	if err == nil {
		err = assign(ctx, m.session, variables, values)
	}
	if err != nil {
		m.forgetUnread()
	}
	m.unread = nil
	return err
}

// forgetUnread drops every node built since the last success, so that asking again tries again.
func (m *Model) forgetUnread() {
	since := m.unread[0].Handle.Op().ID()
	maps.DeleteFunc(m.top.built, func(_ *modelfile.Node, done *built) bool { return done.op.ID() >= since })
	maps.DeleteFunc(m.resources, func(_ string, op *session.Op) bool { return op.ID() >= since })
}

func assign(ctx context.Context, s *session.Session, variables []*session.Variable, values []*tensor.Tensor) error {
	return s.Build(session.Scope{}, func(b *session.Builder) {
		writes := make([]*session.Node, len(variables))
		for i, v := range variables {
			writes[i] = b.In(session.Scope{Device: v.Handle.Op().Device()}).Op("AssignVariableOp", v.Handle, values[i])
		}
		_, err := s.Compute(ctx, writes...)
		b.Check(err)
	})
}

func (m *Model) bindAssets() error {
	m.assets = map[string]string{}
	for _, asset := range m.file.Assets {
		if !filepath.IsLocal(asset.Name) && !m.options.Trust {
			return &UntrustedError{Subject: fmt.Sprintf("the asset %q", asset.Name), Reason: "is outside the model's folder"}
		}
		// A pointer would pass for a short vocabulary. A missing file matters only if it is read.
		if err := asset.Check(); errors.Is(err, lfs.ErrPointer) {
			return err
		}
		m.assets[asset.Node.Path] = asset.Path
	}
	return nil
}

func (m *Model) startOps() []*modelfile.Node {
	return slices.DeleteFunc([]*modelfile.Node{m.file.Restore, m.file.Init}, func(n *modelfile.Node) bool { return n == nil })
}

// plainPath gives another path to the checkpoint if TensorFlow would take its folder for a pattern.
func plainPath(prefix string) (path string, remove func() error, err error) {
	folder, name := filepath.Split(prefix)
	if !strings.ContainsAny(folder, `*?[\`) {
		return prefix, func() error { return nil }, nil
	}
	temp, err := os.MkdirTemp("", "tfrepl")
	if err != nil {
		return "", nil, err
	}
	link := filepath.Join(temp, "checkpoint")
	return filepath.Join(link, name), func() error { return os.RemoveAll(temp) }, os.Symlink(folder, link)
}

// initialise runs what is left of the restore op, and then the init op.
func (m *Model) initialise(ctx context.Context) (err error) {
	checkpoint, remove, err := plainPath(m.file.Checkpoint.Path())
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, remove()) }()
	for _, start := range m.startOps() {
		hasWork := slices.ContainsFunc(modelfile.Walk([]*modelfile.Node{start}, nil), func(n *modelfile.Node) bool {
			return !n.Is("NoOp", "Identity", "Const") && !n.IsPlaceholder()
		})
		if !hasWork {
			continue
		}
		var target *session.Node
		feeds := session.Feeds{}
		err := m.build(ctx, func(b *session.Builder) {
			if target = m.top.need(b, start).op.Done(); start == m.file.Restore {
				feeds[m.top.value(b, modelfile.Ref{Node: m.file.RestorePath})] = checkpoint
			}
		})
		if err == nil {
			_, err = m.session.Run(ctx, []*session.Node{target}, feeds, session.Exact())
		}
		if err != nil {
			return m.explainStart(err)
		}
	}
	return nil
}

func (m *Model) explainStart(err error) error {
	failure, failed := errors.AsType[*session.RunError](err)
	if !failed {
		return err
	}
	if _, refused := errors.AsType[*UntrustedError](err); !refused {
		for _, asset := range m.file.Assets {
			if problem := asset.Check(); problem != nil {
				return problem
			}
		}
	}
	// The op is of a model that the caller never gets, so only its words are passed on.
	return fmt.Errorf("%s could not be initialised: %s%w", m.Path(), strings.TrimSuffix(failure.Error(), failure.Err.Error()), failure.Err)
}

// Advice tells how to cure a run that failed on a model's uninitialised table or variable. It may be "".
func Advice(err error) string {
	failure, ok := errors.AsType[*session.RunError](err)
	if !ok || failure.Op == nil {
		return ""
	}
	o := originOf(failure.Op)
	ok = o != nil
	message := failure.Err.Error()
	if !ok || !strings.Contains(message, "not initialized") && !strings.Contains(message, "uninitialised") {
		return ""
	}
	resource := o.node
	for range 2 { // to the op's resource, and through a Switch if there is one
		if len(resource.Inputs) > 0 {
			resource = resource.Input(0).Node
		}
	}
	filler, group := o.model.file.Filler(resource)
	switch {
	case resource.Is("_Arg"):
		return "the model's ops named like InitializeTable or Assign fill its tables and variables; run those first"
	case filler == nil:
		return fmt.Sprintf("nothing in the model gives %q its contents", resource.Name)
	case group == nil:
		return fmt.Sprintf("%q is filled by the model's op %q; run that first", resource.Name, filler.Name)
	}
	return fmt.Sprintf("%q is filled by the model's op %q; run that first, or %q for all like it", resource.Name, filler.Name, group.Name)
}
