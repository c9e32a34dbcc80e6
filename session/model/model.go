// Package model opens TensorFlow models as ordinary nodes of a session.
//
//	m, err := model.Load(ctx, s, "saved_model", model.Options{})
//	outputs, err := m.Default.Call(ctx, map[string]any{"features": x})
//	hidden, err := m.Node(ctx, "hidden/Relu")
//
// Function calls are inlined, so a tensor inside one can be fetched, fed, differentiated and replaced.
// Each tensor has a name that gives it and no other. Nothing is kept of the file. A Model needs no closing: its memory goes with the last of its nodes.
package model

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/lfs"
	"github.com/tfrepl/tfrepl/session/graph"
)

// Options says what to load, and how far to trust it.
type Options struct {
	Tags       []string // choose among the graphs of a SavedModel
	Checkpoint string   // a prefix or folder, in place of the model's own
	Device     string   // for every op, in place of what the file says

	// Trust lets the model write files, open connections and load code. Without it, a run
	// that would reach such an op fails with an [UntrustedError] before anything has run.
	Trust bool
}

// Model is one load of a model, or an edit of one. It must not be modified, and is safe for concurrent use.
type Model struct {
	Signatures []*Signature // by name
	// Default is serving_default, __call__ or the only signature. Otherwise it has no name,
	// and is worked out from the graph.
	Default *Signature
	// Variables are those that the signatures use. Each one's Value has its layer's name for it.
	Variables []*graph.Variable
	Unset     []*graph.Variable // those of them that loading gave no value
	Tables    []*graph.Node     // the handles of the lookup tables that the signatures use
	Init      []*graph.Node     // what was run once the variables were restored
	Assets    []Asset

	Options   Options
	Format    string // "SavedModel", "GraphDef", "MetaGraph" or "TFLite"
	Tags      []string
	Writer    string      // the version of TensorFlow that wrote it, if stated
	Folder    string      // of a SavedModel, on disk
	File      fs.FileInfo // of the graph's file, when it was read
	Problems  []string    // what had to be left out
	Functions []string    // that Python has saved beside the signatures
	Edited    bool        // it was made by [Model.Replace]
	// FileOps counts the operators of a TFLite file by type, since its nodes are only their translation.
	FileOps map[string]int
	// Keys says where the model's own checkpoint has each variable that it holds whole.
	Keys map[*graph.Variable]string

	path    string
	session *session.Session
	others  []*graph.Node           // for the ops that no signature may need, such as those that train
	spare   []*graph.Variable       // that no op uses
	aliases map[*graph.Op][]*origin // the file's further names for an op
	broken  map[string]error        // by name, the nodes that could not be built
	lastOp  uint64                  // the ID of the last that was loaded; any later one is a copy
	weights *weights
	names   func() *nameIndex
}

// Asset is a file that comes with a SavedModel.
type Asset struct {
	Name string      // within the assets folder
	Path string      // absolute
	Node *graph.Node // the constant that holds Path
}

// Path is what was given to [Load].
func (m *Model) Path() string { return m.path }

func (m *Model) String() string { return "model " + m.path }

// Session is the one that m's nodes are in.
func (m *Model) Session() *session.Session { return m.session }

// Signature gives the one with this name, or nil. A call of that is an error.
func (m *Model) Signature(name string) *Signature {
	for _, s := range m.Signatures {
		if s.Name == name {
			return s
		}
	}
	return nil
}

// allSignatures begins with the default one.
func (m *Model) allSignatures() []*Signature {
	return append([]*Signature{m.Default},
		slices.DeleteFunc(slices.Clone(m.Signatures), func(s *Signature) bool { return s == m.Default })...)
}

// indexSignatures works out what follows from the signatures' nodes.
func (m *Model) indexSignatures() {
	m.Variables, m.Tables = nil, nil
	m.names = sync.OnceValue(m.indexNames)
	seen := map[*graph.Op]bool{}
	for _, s := range m.allSignatures() {
		s.model = m
		s.trace()
		for op := range graph.WithBodies(s.needed) {
			v := op.Node().Variable()
			switch {
			case seen[op]:
			case v != nil && v.Handle.Op() == op && v.Role == "":
				m.Variables = append(m.Variables, v)
			case strings.Contains(op.Type(), "HashTable"):
				m.Tables = append(m.Tables, op.Node())
			}
			seen[op] = true
		}
	}
}

// Check reports an asset that is missing or was never downloaded.
func (a Asset) Check() error {
	if _, err := os.Stat(a.Path); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the asset %s is missing", a.Path)
	}
	return lfs.Check(a.Path)
}
