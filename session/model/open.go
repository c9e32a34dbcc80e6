package model

import (
	"cmp"
	"context"
	"sync"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/modelfile"
	"github.com/tfrepl/tfrepl/session/format/modelpath"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// Load opens a SavedModel, a binary or text GraphDef, a MetaGraph with its checkpoint, or a TFLite file. It may also
// be given an archive of one, a Serving folder or a Keras file. It restores the variables and runs the model's init op.
func Load(ctx context.Context, s *session.Session, path string, options Options) (*Model, error) {
	return LoadInto(ctx, func() (*session.Session, error) { return s, nil }, path, options)
}

// LoadInto is [Load] for a session that may still be starting. It reads the files in the meantime.
func LoadInto(
	ctx context.Context,
	started func() (*session.Session, error),
	path string,
	options Options,
) (*Model, error) {
	local, err := modelpath.Local(ctx, path, options.Trust)
	if err != nil {
		return nil, err
	}
	if tflite.Is(local) {
		return loadLite(ctx, started, local, path, options)
	}
	f, err := open(ctx, local, path, options)
	if err != nil {
		return nil, err
	}
	return f.load(ctx, started)
}

func (f *files) load(ctx context.Context, started func() (*session.Session, error)) (_ *Model, err error) {
	ahead, stop := f.readAhead(ctx)
	defer stop()
	im := newImporter(ctx, f)
	m := im.model
	m.session, err = started()
	if err != nil {
		return nil, err
	}
	im.devices, err = m.session.Devices(ctx)
	if err != nil {
		return nil, err
	}
	if err := im.build(m.session.Graph); err != nil {
		return nil, err
	}
	if im.unrestorable != nil {
		return nil, im.unrestorable
	}
	m.reclaimWhenDropped()
	if err := im.start(ahead()); err != nil {
		return nil, err
	}
	if err := im.fillGivenTables(); err != nil {
		return nil, err
	}
	return m, nil
}

// Describe is like [Load], but runs nothing and reads no weights, and gives a model that cannot run. It needs no
// TensorFlow: types are as the file states them. Only for a GraphDef, which seldom states any, is TensorFlow asked
// if it is there. If the variables could not be restored, it gives both the model and the error.
func Describe(ctx context.Context, path string, options Options) (*Model, error) {
	local, err := modelpath.Local(ctx, path, options.Trust)
	if err != nil {
		return nil, err
	}
	if tflite.Is(local) {
		return describeLite(ctx, local, path, options)
	}
	f, err := open(ctx, local, path, options)
	if err != nil {
		return nil, err
	}
	im := newImporter(ctx, f)
	if f.Format != modelfile.GraphDef || session.Load() != nil || im.build(graph.New(nil)) != nil {
		im = newImporter(ctx, f)
		if err := im.buildSketch(); err != nil {
			return nil, err
		}
	}
	return im.model, im.unrestorable
}

// SaverKeys gives the keys from which the file's own saver, and so TensorFlow Serving, restores m's variables.
// Keras 3 stores each weight twice, and then these are not the ones in Keys, which Python reads.
func (m *Model) SaverKeys(ctx context.Context) (map[*graph.Variable]string, error) {
	f, err := open(ctx, cmp.Or(m.Folder, m.path), m.path, Options{Tags: m.Options.Tags})
	if err != nil {
		return nil, err
	}
	im := newImporter(ctx, f)
	if err := im.buildSketch(); err != nil {
		return nil, err
	}
	err = im.graph.Build(graph.Scope{}, im.readSaver)
	byName, keys := map[string]string{}, map[*graph.Variable]string{}
	for _, v := range im.model.Variables {
		byName[v.Value.Name()] = im.saved[v].Key
	}
	for _, v := range m.Variables {
		if key := byName[v.Value.Name()]; key != "" {
			keys[v] = key
		}
	}
	return keys, err
}

// files are a model's, as far as they can be read without TensorFlow.
type files struct {
	*modelfile.File
	path    string
	options Options
	own     func() (openCheckpoint, error)
}

// openCheckpoint knows where it has each of the model's objects.
type openCheckpoint struct {
	*checkpoint.Checkpoint
	keys map[int32]string
}

// open reads the files at local, which is where path leads.
func open(ctx context.Context, local, path string, options Options) (*files, error) {
	return abandon.OnCancel(ctx, func() (*files, error) {
		makeRoom()
		file, err := modelfile.Open(local, options.Tags)
		if err != nil {
			return nil, err
		}
		f := &files{File: file, path: path, options: options}
		f.own = sync.OnceValues(func() (openCheckpoint, error) { return f.checkpoint(f.Prefix) })
		f.parseCallees()
		return f, nil
	})
}

func (f *files) checkpoint(path string) (openCheckpoint, error) {
	c, err := checkpoint.Open(path)
	if err != nil {
		return openCheckpoint{}, err
	}
	objects, err := c.Objects()
	return openCheckpoint{c, f.ObjectKeys(objects)}, err
}

// roots are the nodes from which a model is built: all of them, unless TensorFlow 2 has added its scaffolding.
func (f *files) roots() (roots []*modelfile.Node) {
	if !f.HasObjects() {
		return f.Top.Nodes
	}
	for _, s := range append([]*modelfile.Signature{f.Default}, f.Signatures...) {
		roots = append(append(roots, modelfile.NodesOf(s.Inputs)...), modelfile.NodesOf(s.Outputs)...)
	}
	return roots
}

// parseCallees decodes the functions that the model calls, which needs no TensorFlow. A failure is met again later.
func (f *files) parseCallees() {
	for _, n := range f.Top.Sort(f.roots()) {
		for _, name := range f.Callees(n) {
			_, _ = f.Function(name)
		}
	}
}

// readAhead starts to read the variables that a TensorFlow 2 model's signatures take, which is known before
// any node is built. Whatever goes wrong here is met again, and reported, when a variable is restored.
func (f *files) readAhead(ctx context.Context) (result func() map[storedValue]*tensor.Tensor, stop func()) {
	var objects []int32
	for _, n := range f.Top.Sort(f.roots()) {
		if v := f.Variables[n]; v != nil && v.Object != 0 && f.options.Checkpoint == "" {
			objects = append(objects, v.Object)
		}
	}
	ctx, stop = context.WithCancel(ctx)
	result = sync.OnceValue(func() map[storedValue]*tensor.Tensor {
		if objects == nil {
			return nil
		}
		c, _ := f.own()
		places := make([]storedValue, len(objects))
		for i, id := range objects {
			places[i] = storedValue{c.Checkpoint, modelfile.Place{Key: c.keys[id]}}
		}
		values := map[storedValue]*tensor.Tensor{}
		if readInto(ctx, values, places) != nil {
			return nil
		}
		return values
	})
	go result()
	return result, stop
}
