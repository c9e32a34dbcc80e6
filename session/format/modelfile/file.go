// Package modelfile reads SavedModels, GraphDefs and MetaGraphs, and says the same of each: its nodes, signatures,
// variables and assets. It works on the files alone and never loads TensorFlow.
package modelfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/words"
)

// The formats.
const (
	SavedModel = "SavedModel"
	GraphDef   = "GraphDef"
	MetaGraph  = "MetaGraph"
)

// File is one graph of a model.
type File struct {
	Format string
	Meta   *tfpb.MetaGraphDef // without its functions
	Top    *Body
	Info   fs.FileInfo // of the graph's file
	Folder string      // of a SavedModel
	Prefix string      // where its own checkpoint would be

	Signatures []*Signature // by name
	// Default is serving_default or the only signature. Otherwise it has no name,
	// and is worked out from the graph.
	Default  *Signature
	Problems []string // parts of the file that had to be left out

	Variables   map[*Node]*Variable // at the top level
	Assets      []Asset
	Init        *Node // runs once the variables are restored; may be nil
	Restore     *Node // the saver's op; may be nil
	RestorePath Ref   // stands for the checkpoint's prefix
	Gradients   map[string]*Gradient

	functions map[string]*function
	objects   map[int32]*Node // that stand for those of the object graph
}

// Asset is a file that comes with a SavedModel.
type Asset struct {
	Node *Node  // stands for the file's path
	Name string // within the assets folder; not to be trusted
}

// Open reads a model. Tags are needed only where a SavedModel has several graphs.
func Open(path string, tags []string) (*File, error) {
	name, err := locate(path)
	if err != nil {
		return nil, err
	}
	graphs, err := decode(name)
	if err != nil {
		return nil, err
	}
	f, err := chooseGraph(graphs, tags)
	if err == nil {
		err = f.analyse(name)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) analyse(name string) (err error) {
	const largeFile = 64 << 20
	f.Info, err = os.Stat(name)
	if err != nil {
		return err
	}
	if f.Info.Size() >= largeFile {
		debug.FreeOSMemory() // the file's bytes, now that they are decoded
	}
	name, err = filepath.Abs(name)
	if err != nil {
		return err
	}
	f.Top, err = parse(nil, f.Meta.GetGraphDef().GetNode())
	if err != nil {
		return err
	}
	switch f.Format {
	case SavedModel:
		f.Folder = filepath.Dir(name)
		f.Prefix = filepath.Join(f.Folder, "variables", "variables")
		err = errors.Join(f.readInit(), f.readAssets())
	case MetaGraph:
		f.Prefix = strings.TrimSuffix(name, ".meta")
	}
	if err := errors.Join(err, f.readSaver()); err != nil {
		return err
	}
	f.readVariables()
	f.readObjects()
	f.readSignatures()
	return nil
}

// Producer is the version of the GraphDef format.
func (f *File) Producer() int { return int(f.Meta.GetGraphDef().GetVersions().GetProducer()) }

func chooseGraph(graphs []*File, tags []string) (*File, error) {
	if len(tags) == 0 && len(graphs) == 1 {
		return graphs[0], nil
	}
	set := func(tags []string) []string { return slices.Compact(slices.Sorted(slices.Values(tags))) }
	var offered []string
	for _, graph := range graphs {
		has := graph.Meta.GetMetaInfoDef().GetTags()
		if slices.Equal(set(has), set(tags)) {
			return graph, nil
		}
		offered = append(offered, words.Quoted(has))
	}
	if len(tags) == 0 {
		return nil, fmt.Errorf("it holds %d graphs; choose one with tags: %s",
			len(graphs), strings.Join(offered, " or "))
	}
	return nil, fmt.Errorf("no graph has the tags %s; on offer: %s", words.Quoted(tags), strings.Join(offered, " or "))
}

func (f *File) collection(name string) *tfpb.CollectionDef { return f.Meta.GetCollectionDef()[name] }

func (f *File) readInit() error {
	var names []string
	for _, info := range f.Meta.GetSignatureDef()["__saved_model_init_op"].GetOutputs() {
		names = append(names, info.GetName())
	}
	for _, collection := range []string{"saved_model_main_op", "legacy_init_op"} {
		names = append(names, f.collection(collection).GetNodeList().GetValue()...)
	}
	if len(names) == 0 {
		return nil
	}
	init, err := f.Top.Resolve(names[0])
	if err != nil {
		return fmt.Errorf("its init op: %w", err)
	}
	f.Init = init.Node
	return nil
}

func (f *File) readSaver() (err error) {
	saver := f.Meta.GetSaverDef()
	if saver.GetRestoreOpName() == "" {
		return nil
	}
	restore, err := f.Top.Resolve(saver.GetRestoreOpName())
	f.Restore = restore.Node
	if err == nil {
		f.RestorePath, err = f.Top.Resolve(saver.GetFilenameTensorName())
	}
	if err != nil {
		return fmt.Errorf("its saver: %w", err)
	}
	return nil
}

func (f *File) readAssets() error {
	assets := f.Meta.GetAssetFileDef()
	if len(assets) == 0 {
		for _, packed := range f.collection("saved_model_assets").GetAnyList().GetValue() {
			asset := new(tfpb.AssetFileDef)
			if err := proto.Unmarshal(packed.GetValue(), asset); err != nil {
				return fmt.Errorf("its list of assets is damaged: %w", err)
			}
			assets = append(assets, asset)
		}
	}
	for _, asset := range assets {
		path, err := f.Top.Resolve(asset.GetTensorInfo().GetName())
		if err != nil {
			return fmt.Errorf("the asset %q: %w", asset.GetFilename(), err)
		}
		f.Assets = append(f.Assets, Asset{path.Node, asset.GetFilename()})
	}
	return nil
}
