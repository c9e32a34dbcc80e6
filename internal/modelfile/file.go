// Package modelfile reads SavedModels, GraphDefs, MetaGraphs and their checkpoints.
// It works on the files alone and never loads TensorFlow.
package modelfile

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/checkpoint"
	"github.com/tfrepl/tfrepl/internal/lfs"
	"github.com/tfrepl/tfrepl/internal/tfpb"
)

// Format is the kind of file that holds a model.
type Format string

// The formats.
const (
	SavedModel Format = "SavedModel"
	GraphDef   Format = "GraphDef"
	MetaGraph  Format = "MetaGraph"
)

// Options choose among the things that a path may hold.
type Options struct {
	Tags       []string // needed only where a SavedModel has several graphs
	Checkpoint string   // a prefix, in place of the model's own
}

// File is one graph of a model, with its function calls inlined.
type File struct {
	*Graph
	Path    string
	Options Options
	Format  Format
	Tags    []string
	Folder  string
	Writer  string // the version of TensorFlow that wrote it, if stated

	Signatures []*Signature // by name
	// Default is serving_default or the only signature. Otherwise it has no name,
	// and is worked out from the graph.
	Default *Signature

	Problems   []string    // parts of the file that had to be left out
	Variables  []*Variable // all of them, in the file's order
	Assets     []Asset
	Checkpoint *checkpoint.Checkpoint // nil if there is none
	// CheckpointErr says why the variables cannot be restored. The rest is still readable.
	CheckpointErr error
	Restore       *Node // restores whatever is not a [Variable] read directly; may be nil
	RestorePath   *Node // stands for the checkpoint's prefix
	Init          *Node // runs once after Restore; may be nil

	meta  *tfpb.MetaGraphDef
	names nameIndex
	size  int64 // of the graph's file
}

// Asset is a file that comes with a SavedModel.
type Asset struct {
	Node *Node  // stands for the file's path
	Name string // within the assets folder; not to be trusted
	Path string // absolute
}

const largeFile = 64 << 20

// Size is the bytes that the graph and the variables take on disk.
func (f *File) Size() int64 {
	size := f.size
	for _, v := range f.Variables {
		size += f.Checkpoint.Size(v.Key)
	}
	return size
}

// Open reads a model. Calls for which keep is true stay calls; keep may be nil.
func Open(path string, options Options, keep KeepCall) (*File, error) {
	file, err := locate(path)
	if err != nil {
		return nil, err
	}
	format, graphs, err := decode(file)
	if err != nil {
		return nil, err
	}
	f := &File{Path: path, Options: options, Format: format}
	if info, err := os.Stat(file); err == nil {
		f.size = info.Size()
	}
	if f.size >= largeFile {
		debug.FreeOSMemory() // the file's bytes, now that they are decoded
	}
	if f.meta, err = chooseGraph(graphs, options.Tags); err == nil {
		err = f.analyse(file, keep)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

func (f *File) analyse(file string, keep KeepCall) (err error) {
	f.Tags = f.meta.GetMetaInfoDef().GetTags()
	f.Writer = f.meta.GetMetaInfoDef().GetTensorflowVersion()
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	if f.Graph, err = newGraph(f.meta.GetGraphDef(), keep); err != nil {
		return err
	}
	f.readSignatures()
	if f.Format == SavedModel {
		f.Folder = filepath.Dir(file)
		if err := errors.Join(f.readInit(), f.readAssets(filepath.Dir(file))); err != nil {
			return err
		}
	}
	f.indexNames()
	return f.readVariables(file)
}

func chooseGraph(graphs []*tfpb.MetaGraphDef, tags []string) (*tfpb.MetaGraphDef, error) {
	if len(tags) == 0 && len(graphs) == 1 {
		return graphs[0], nil
	}
	set := func(tags []string) []string { return slices.Compact(slices.Sorted(slices.Values(tags))) }
	var offered []string
	for _, graph := range graphs {
		has := graph.GetMetaInfoDef().GetTags()
		if slices.Equal(set(has), set(tags)) {
			return graph, nil
		}
		offered = append(offered, quoteList(has))
	}
	if len(tags) == 0 {
		return nil, fmt.Errorf("it holds %d graphs; choose one with tags: %s", len(graphs), strings.Join(offered, " or "))
	}
	return nil, fmt.Errorf("no graph has the tags %s; on offer: %s", quoteList(tags), strings.Join(offered, " or "))
}

const initSignature = "__saved_model_init_op"

func (f *File) readInit() error {
	var names []string
	for info := range maps.Values(f.meta.GetSignatureDef()[initSignature].GetOutputs()) {
		names = append(names, info.GetName())
	}
	for _, collection := range []string{"saved_model_main_op", "legacy_init_op"} {
		names = append(names, f.meta.GetCollectionDef()[collection].GetNodeList().GetValue()...)
	}
	if len(names) == 0 {
		return nil
	}
	init, err := f.topNode(names[0])
	if err != nil {
		return fmt.Errorf("its init op: %w", err)
	}
	f.Init = init
	return nil
}

func (f *File) readAssets(folder string) error {
	assets := f.meta.GetAssetFileDef()
	if len(assets) == 0 {
		for _, packed := range f.meta.GetCollectionDef()["saved_model_assets"].GetAnyList().GetValue() {
			asset := new(tfpb.AssetFileDef)
			if err := proto.Unmarshal(packed.GetValue(), asset); err != nil {
				return fmt.Errorf("its list of assets is damaged: %w", err)
			}
			assets = append(assets, asset)
		}
	}
	for _, asset := range assets {
		node, err := f.topNode(asset.GetTensorInfo().GetName())
		if err != nil {
			return fmt.Errorf("the asset %q: %w", asset.GetFilename(), err)
		}
		f.Assets = append(f.Assets, Asset{node, asset.GetFilename(), filepath.Join(folder, "assets", asset.GetFilename())})
	}
	return nil
}

// Check reports an asset that is missing or was never downloaded.
func (a Asset) Check() error {
	if _, err := os.Stat(a.Path); errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("the asset %s is missing", a.Path)
	}
	return lfs.Check(a.Path)
}

func quoteList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = fmt.Sprintf("%q", text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

// Abridge joins the first few texts and counts the rest.
func Abridge(texts []string) string {
	const most = 8
	if len(texts) <= most {
		return strings.Join(texts, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(texts[:most], ", "), len(texts)-most)
}
