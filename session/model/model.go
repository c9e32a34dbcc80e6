// Package model opens TensorFlow models as ordinary nodes of a session, and looks inside them.
//
//	m, err := model.Load(ctx, s, "saved_model", model.Options{})
//	outputs, err := m.Default.Call(ctx, map[string]any{"features": x})
//	hidden, err := m.Node(ctx, "hidden/Relu")
//
// Function calls are inlined, so a tensor inside one can be fetched, fed and differentiated.
// A node is built, and a variable read from its checkpoint, when something first needs it.
// A Model needs no closing: its memory goes with the last of its nodes.
package model

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/modelfile"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/ops"
)

// Options says what to load, and how far to trust it.
type Options struct {
	Tags       []string // choose among the graphs of a SavedModel
	Checkpoint string   // a prefix, in place of the model's own
	Device     string   // for every op, in place of what the file says

	// Trust lets the model write files, open connections and load code. Without it, a run
	// that would reach such an op fails with an [UntrustedError] before anything has run.
	Trust bool
}

// Model is one load of a model. It is safe for concurrent use.
type Model struct {
	Signatures []*Signature // by name
	// Default is serving_default or the only signature. Otherwise it has no name,
	// and is worked out from the graph.
	Default *Signature
	// Variables are those that the signatures use. Each one's Value has its layer's name for it.
	Variables []*session.Variable
	Tables    []*session.Node // the handles of the lookup tables that the signatures use
	Init      []*session.Node // what was run once the variables were restored
	Assets    []Asset

	Format string // "SavedModel", "GraphDef" or "MetaGraph"
	Tags   []string
	Folder string      // of a SavedModel, on disk
	File   fs.FileInfo // of a SavedModel's saved_model.pb, when it was loaded
	Edited bool        // it was made by Replace
	// Keys says where the model's own checkpoint has each variable that it holds whole. It is nil after [Options.Checkpoint].
	Keys map[*session.Variable]string

	session   *session.Session
	options   Options
	file      *modelfile.File
	devices   []session.Device
	variables map[string]*session.Variable
	// features are what the model parses from each input. They do not change after Load.
	features map[*session.Node][]modelfile.Feature

	mu        sync.Mutex
	top       *scope
	assets    map[string]string              // paths, by the name of the node that stands for each
	stored    map[string]*modelfile.Variable // by shared name
	resources map[string]*session.Op         // likewise
	unread    []unreadVariable
}

// Load opens a SavedModel, a binary or text GraphDef, or a MetaGraph with its checkpoint.
// It restores the variables and runs the model's init op.
func Load(ctx context.Context, s *session.Session, path string, options Options) (*Model, error) {
	file, err := abandon.OnCancel(ctx, func() (*modelfile.File, error) {
		makeRoom()
		return modelfile.Open(path, modelfile.Options{Tags: options.Tags, Checkpoint: options.Checkpoint}, needsXLA)
	})
	if err != nil {
		return nil, err
	}
	m := &Model{
		session: s, options: options, file: file, features: map[*session.Node][]modelfile.Feature{},
		variables: map[string]*session.Variable{},
		stored:    map[string]*modelfile.Variable{}, resources: map[string]*session.Op{},
	}
	m.top, m.Format, m.Tags, m.Folder = m.newScope(), string(file.Format), file.Tags, file.Folder
	if options.Checkpoint == "" {
		m.Keys = map[*session.Variable]string{}
	}
	m.File, _ = os.Stat(filepath.Join(m.Folder, "saved_model.pb"))
	m.reclaimWhenDropped()
	if m.devices, err = s.Devices(ctx); err != nil {
		return nil, err
	}
	if file.CheckpointErr != nil {
		return nil, file.CheckpointErr
	}
	if err := m.checkRegistered(); err != nil {
		return nil, err
	}
	if err := m.bindAssets(); err != nil {
		return nil, err
	}
	m.dropIdleWaits()
	if err := m.build(ctx, m.buildSignatures); err != nil {
		return nil, err
	}
	return m, m.initialise(ctx)
}

// build adds nodes, and then gives any new variables their values.
func (m *Model) build(ctx context.Context, add func(b *session.Builder)) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	err := m.session.Build(session.Scope{}, func(b *session.Builder) {
		m.top.ctx = ctx
		defer func() { m.top.ctx = nil }()
		add(b)
	})
	if err != nil {
		return err
	}
	return m.readVariables(ctx)
}

func (m *Model) buildSignatures(b *session.Builder) {
	for _, v := range m.file.Variables {
		m.stored[v.Node.SharedName()] = v
	}
	m.Default = m.newSignature(b, m.file.Default)
	for _, stated := range m.file.Signatures {
		if stated == m.file.Default {
			m.Signatures = append(m.Signatures, m.Default)
		} else {
			m.Signatures = append(m.Signatures, m.newSignature(b, stated))
		}
	}
	for _, v := range m.file.Variables {
		if v.Live && v.Stream {
			m.top.need(b, v.Node).op.Node().Variable().Role = ops.RandomRole
		}
	}
	for _, v := range m.file.LiveVariables() {
		m.variables[v.Name] = m.top.need(b, v.Node).op.Node().Variable()
		m.Variables = append(m.Variables, m.variables[v.Name])
		if m.options.Checkpoint == "" && v.Direct {
			m.Keys[m.variables[v.Name]] = v.Key
		}
	}
	for _, s := range append([]*Signature{m.Default}, m.Signatures...) {
		nameLayers(s)
		for _, op := range s.Ops() {
			if strings.Contains(op.Type(), "HashTable") && !slices.Contains(m.Tables, op.Node()) {
				m.Tables = append(m.Tables, op.Node())
			}
		}
	}
	for _, asset := range m.file.Assets {
		m.Assets = append(m.Assets, Asset{asset.Name, asset.Path, m.top.need(b, asset.Node).op.Node()})
	}
	if m.file.Init != nil {
		m.Init = []*session.Node{m.top.need(b, m.file.Init).op.Done()}
	}
}

// Asset is a file that comes with a SavedModel.
type Asset struct {
	Name string        // within the assets folder
	Path string        // absolute
	Node *session.Node // the constant that holds Path
}

// Session is the one that m's nodes are in.
func (m *Model) Session() *session.Session { return m.session }

// Path is what was given to [Load].
func (m *Model) Path() string { return m.file.Path }

// Signature gives the one with this name, or nil.
func (m *Model) Signature(name string) *Signature {
	for _, s := range m.Signatures {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// Node finds a node by its name in the file, such as "x", "split:1" or "dense/Relu", also inside
// called functions. A name may be cut to a unique tail of whole parts, and the default signature
// is searched first. A variable's name gives its value.
func (m *Model) Node(ctx context.Context, name string) (node *session.Node, err error) {
	if v := m.variables[strings.TrimSuffix(name, ":0")]; v != nil {
		return v.Value, nil
	}
	err = m.build(ctx, func(b *session.Builder) {
		ref, err := m.file.Lookup(name)
		b.Check(err)
		node = m.top.named(b, ref)
	})
	return node, err
}

// Has reports whether name matches at least one node.
func (m *Model) Has(name string) bool {
	_, err := m.Node(context.Background(), name)
	_, several := errors.AsType[*modelfile.AmbiguousError](err)
	return err == nil || several
}

// Find lists the nodes whose op is text, or whose name holds it, inputs first.
func (m *Model) Find(ctx context.Context, text string) (nodes []*session.Node, err error) {
	err = m.build(ctx, func(b *session.Builder) {
		seen := map[*session.Node]bool{}
		for _, n := range m.file.Find(text) {
			var node *session.Node
			// A search need not fail on a stray op that cannot be built.
			if b.Try(func() { node = m.top.named(b, modelfile.Ref{Node: n}) }) == nil && !seen[node] {
				seen[node], nodes = true, append(nodes, node)
			}
			b.Check(ctx.Err())
		}
	})
	return nodes, err
}

// Names lists names that [Model.Node] takes, those of the default signature first.
func (m *Model) Names() []string {
	var names []string
	for _, n := range m.file.Find("") {
		names = append(names, n.Name)
		// Keras begins every name with the model's own, which nobody wants to type.
		if _, tail, _ := strings.Cut(n.Layer, "/"); n.Call != nil && strings.Contains(tail, "/") {
			names = append(names, tail)
		}
	}
	return names
}

// View shows the model, with calls to paste that know it by the given name, which may be "".
func (m *Model) View(name string) render.View {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.file.View(name)
}

func (m *Model) String() string { return render.Plain(m.View("")) }

// checkRegistered fails if the model cannot be called for want of an op, and names all that it lacks.
func (m *Model) checkRegistered() error {
	lacking := func(nodes []*modelfile.Node) (ops []string) {
		known := map[string]bool{"_Arg": true}
		for n := range m.file.WithBodies(nodes) {
			if !known[n.Op] {
				if _, err := m.session.OpDef(n.Op); err != nil {
					ops = append(ops, n.Op)
				}
				known[n.Op] = true
			}
		}
		return ops
	}
	used := modelfile.Walk(m.startOps(), nil)
	for _, s := range append(slices.Clip(m.file.Signatures), m.file.Default) {
		used = append(used, s.Nodes...)
	}
	if len(lacking(used)) == 0 {
		return nil
	}
	return &UnregisteredError{Path: m.Path(), Ops: slices.Sorted(slices.Values(lacking(m.file.Nodes)))}
}

// UnregisteredError lists the ops that a model uses and TensorFlow's library does not have.
type UnregisteredError struct {
	Path string
	Ops  []string
}

func (e *UnregisteredError) Error() string {
	return fmt.Sprintf("%s uses %s not registered in this TensorFlow: %s\n"+
		"such ops come from an add-on, such as TensorFlow Text, or from a newer TensorFlow",
		e.Path, render.Count(len(e.Ops), "op"), strings.Join(e.Ops, ", "))
}
