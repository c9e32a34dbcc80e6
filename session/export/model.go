package export

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
)

// DefaultSignature is the name of the signature that loaders take unless they are told another.
const DefaultSignature = "serving_default"

// reservedPrefix begins the names of signatures that only tell a loader which op to run.
const reservedPrefix = "__saved_model"

// Signature is what a model takes and gives. An input may be any node; what it is computed from is left out.
type Signature struct {
	Inputs, Outputs map[string]*graph.Node

	loaded *model.Signature
}

// SignatureOf gives a loaded model's signature, to be written with its method and its sparse and ragged tensors.
func SignatureOf(s *model.Signature) Signature {
	byKey := func(ports []model.Port) map[string]*graph.Node {
		nodes := map[string]*graph.Node{}
		for _, port := range ports {
			nodes[port.Key] = port.Node
		}
		return nodes
	}
	return Signature{byKey(s.Inputs), byKey(s.Outputs), s}
}

// Options says how a model is written.
//
// A path that ends in .pb or .pbtxt gets a frozen GraphDef, and any other a SavedModel's folder. What is written is loaded
// before it is put in place. A folder is replaced only if it is empty, or holds a SavedModel and nothing else.
type Options struct {
	Names Names // of variables; those that it lacks go by their own
	// Overwrite allows replacing a SavedModel that has signatures, assets, saved functions or unused variables
	// which the new one lacks.
	Overwrite bool
}

// Model writes a model with the tag "serve" and the signature [DefaultSignature].
func Model(ctx context.Context, s *session.Session, path string, signature Signature) error {
	return Options{}.Signatures(ctx, s, path, map[string]Signature{DefaultSignature: signature})
}

// Signatures writes a model with the tag "serve" and these signatures.
func (o Options) Signatures(
	ctx context.Context,
	s *session.Session,
	path string,
	signatures map[string]Signature,
) error {
	return write(ctx, s, func(d *draft) { o.write(d, path, signatures, nil, map[string]string{}) })
}

// Whole writes a loaded model with the present values of its variables and tables, and with all its
// signatures, tags and assets. A frozen graph has the default signature alone.
func (o Options) Whole(ctx context.Context, path string, m *model.Model) error {
	return write(ctx, m.Session(), func(d *draft) {
		d.Check(checkFormat(path))
		signatures, files := map[string]Signature{}, map[string]string{}
		if isGraphFile(path) || len(m.Signatures) == 0 {
			signatures[DefaultSignature] = SignatureOf(m.Default)
		}
		if !isGraphFile(path) {
			for _, s := range m.Signatures {
				signatures[s.Name] = SignatureOf(s)
			}
			if same, ok := d.original(m); ok {
				o.place(d, path, same)
				return
			}
			files = d.filesOf(m, assetFolders...)
		}
		o.write(d, path, signatures, m.Tags, files)
	})
}

func (o Options) write(d *draft, path string, given map[string]Signature, tags []string, files map[string]string) {
	d.Check(checkFormat(path))
	var signatures []signature
	for _, name := range slices.Sorted(maps.Keys(given)) {
		signatures = append(signatures, d.isolate(name, given[name]))
	}
	switch {
	case len(signatures) == 0:
		d.Failf("a model needs at least one signature")
	case isGraphFile(path) && len(signatures) > 1:
		d.Failf("a frozen graph has one signature, not %d; export a SavedModel", len(signatures))
	case isGraphFile(path):
		d.writeFrozen(path, signatures[0], o.Names)
	case len(tags) == 0:
		tags = []string{"serve"}
		fallthrough
	default:
		o.place(d, path, d.compose(signatures, tags, files, o.Names))
	}
}

// otherFormats gives the way to each format that a path's ending may ask for, and that is not written here.
var otherFormats = map[string][]string{
	"export a SavedModel, and convert it with tf.lite.TFLiteConverter": {".tflite", ".lite"},
	"export a SavedModel, and convert it with tf2onnx":                 {".onnx"},
	"export a SavedModel, and wrap it in keras.layers.TFSMLayer":       {".keras", ".h5", ".hdf5"},
	"export a SavedModel, and pack its folder":                         {".zip", ".tar", ".gz", ".tgz"},
	"save_checkpoint writes variables alone": {
		".ckpt",
		".index",
		".safetensors",
		".npz",
		".npy",
	},
	"export writes a SavedModel's folder, or a frozen .pb or .pbtxt": {
		".meta", ".json", ".pt", ".pth", ".pkl", ".mlmodel", ".mlpackage", ".xml", ".bin", ".engine", ".pbmm",
	},
}

func checkFormat(path string) error {
	extension := strings.ToLower(filepath.Ext(path))
	for advice, extensions := range otherFormats {
		if slices.Contains(extensions, extension) {
			return fmt.Errorf("cannot write %s files\n%s", extension, advice)
		}
	}
	if isGraphFile(path) && strings.HasPrefix(filepath.Base(path), graphFile) {
		return fmt.Errorf("a frozen graph named %s would pass for a SavedModel; give a folder, or another name",
			filepath.Base(path))
	}
	return nil
}

func inKeyOrder(nodes map[string]*graph.Node) []*graph.Node {
	var ordered []*graph.Node
	for _, key := range slices.Sorted(maps.Keys(nodes)) {
		ordered = append(ordered, nodes[key])
	}
	return ordered
}

func withKeysOf(nodes map[string]*graph.Node, ordered []*graph.Node) map[string]*graph.Node {
	keyed := map[string]*graph.Node{}
	for i, key := range slices.Sorted(maps.Keys(nodes)) {
		keyed[key] = ordered[i]
	}
	return keyed
}
