package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/checkpoint"
	"github.com/tfrepl/tfrepl/internal/lfs"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/tfpb"
)

// locate finds the file that holds the graph.
func locate(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && exists(path+".meta"):
		return path + ".meta", nil
	case errors.Is(err, fs.ErrNotExist) && exists(path+".index"):
		return "", fmt.Errorf("%s %s", path, isCheckpoint)
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s: no such file or folder", path)
	case err != nil:
		return "", err
	case !info.IsDir():
		return path, nil
	}
	for _, name := range []string{"saved_model.pb", "saved_model.pbtxt"} {
		if file := filepath.Join(path, name); exists(file) {
			return file, nil
		}
	}
	return "", explainFolder(path)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func explainFolder(path string) error {
	switch {
	case exists(filepath.Join(path, "saved_model.cpb")):
		return fmt.Errorf("%s is a chunked SavedModel, which is not supported; save it without experimental_image_format", path)
	case exists(filepath.Join(path, "model.weights.h5")):
		return fmt.Errorf("%s %s", path, isKeras)
	}
	var near []string
	for _, pattern := range []string{"*/saved_model.pb", "*.meta", "*.pb", "*.pbtxt"} {
		matches, _ := fs.Glob(os.DirFS(path), pattern)
		for _, match := range matches {
			near = append(near, filepath.Join(path, strings.TrimSuffix(match, "saved_model.pb")))
		}
	}
	if len(near) > 0 {
		return fmt.Errorf("%s has no saved_model.pb; did you mean %s?", path, Abridge(near))
	}
	return fmt.Errorf("%s has no saved_model.pb, so it is not a SavedModel", path)
}

const (
	isKeras = "is a Keras model, which holds no TensorFlow graph\n" +
		`export it from Python first: keras.saving.load_model(path).export("saved_model")`
	isCheckpoint = "is a checkpoint, which holds weights and no graph\n" +
		"open the SavedModel's folder or the .meta file that goes with it"

	headSize = 512
)

// foreign says what a file is and what to do about it, if it is known not to be a graph.
func foreign(path string, head []byte) string {
	at := func(offset int, magic string) bool {
		return bytes.HasPrefix(head[min(offset, len(head)):], []byte(magic))
	}
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case len(head) == 0:
		return "is empty"
	case at(0, lfs.Magic):
		return lfs.ErrPointer.Error()
	case extension == ".keras":
		return isKeras
	case extension == ".h5" || extension == ".hdf5" || at(0, "\x89HDF"):
		return strings.Replace(isKeras, "Keras model", "Keras HDF5 (.h5) file", 1)
	case extension == ".tflite" || at(4, "TFL3"):
		return "is a TensorFlow Lite model, which only LiteRT runs\nopen the SavedModel that it was converted from"
	case extension == ".onnx":
		return "is an ONNX model\nrun it with ONNX Runtime, or convert it to a SavedModel with onnx2tf"
	case checkpoint.Is(path):
		return isCheckpoint
	case extension == ".pt" || extension == ".pth" || extension == ".safetensors":
		return "holds PyTorch or safetensors weights, not a TensorFlow graph"
	case at(0, "\xff\xfe") || at(0, "\xfe\xff"):
		return "is UTF-16 text; save it as UTF-8"
	case bytes.HasPrefix(bytes.ToLower(bytes.TrimSpace(head)), []byte("<!doctype html")):
		return "is a web page; download the raw file instead"
	case at(0, "PK\x03\x04") || at(0, "\x1f\x8b") || at(257, "ustar"):
		return "is an archive; unpack it first"
	}
	return ""
}

func readHead(path string) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, headSize))
}

// readWhole reads a file of protobuf, which takes as much memory again once decoded.
func readWhole(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if info.Size() > math.MaxInt32 {
		return nil, fmt.Errorf("%s is larger than 2 GiB, the most that TensorFlow puts in one graph file", path)
	}
	if err := memory.Check(2 * info.Size()); err != nil {
		return nil, fmt.Errorf("reading %s %w", path, err)
	}
	return os.ReadFile(path)
}

// decode reads the graphs of a file. Protobuf has no magic number, so each format is
// tried, beginning with the one that the name suggests.
func decode(path string) (Format, []*tfpb.MetaGraphDef, error) {
	head, err := readHead(path)
	if err != nil {
		return "", nil, err
	}
	if what := foreign(path, head); what != "" {
		return "", nil, fmt.Errorf("%s %s", path, what)
	}
	data, err := readWhole(path)
	if err != nil {
		return "", nil, err
	}
	unmarshal := proto.Unmarshal
	text := !bytes.ContainsFunc(head, func(r rune) bool { return r < '\t' || r > '\r' && r < ' ' })
	if text {
		data = bytes.TrimPrefix(data, []byte("\ufeff"))
		unmarshal = prototext.UnmarshalOptions{DiscardUnknown: true}.Unmarshal
	}
	formats := []Format{GraphDef, MetaGraph, SavedModel}
	switch name := filepath.Base(path); {
	case strings.HasPrefix(name, "saved_model."):
		slices.Reverse(formats)
	case strings.Contains(name, ".meta"):
		formats = []Format{MetaGraph, GraphDef, SavedModel}
	}
	var first error
	for i, format := range formats {
		graphs, err := decodeAs(format, data, unmarshal)
		if err == nil && len(graphs) > 0 && !slices.ContainsFunc(graphs, lacksNodes) {
			return format, graphs, nil
		}
		if i == 0 {
			first = err
		}
	}
	switch {
	case first == nil:
		return "", nil, fmt.Errorf("%s holds no TensorFlow graph", path)
	case text:
		return "", nil, fmt.Errorf("%s is not a text %s: %w", path, formats[0], first)
	}
	return "", nil, fmt.Errorf("%s is cut off or damaged, or is not a TensorFlow %s", path, formats[0])
}

func decodeAs(format Format, data []byte, unmarshal func([]byte, proto.Message) error) ([]*tfpb.MetaGraphDef, error) {
	graph := &tfpb.MetaGraphDef{GraphDef: new(tfpb.GraphDef)}
	switch format {
	case GraphDef:
		return []*tfpb.MetaGraphDef{graph}, unmarshal(data, graph.GraphDef)
	case MetaGraph:
		return []*tfpb.MetaGraphDef{graph}, unmarshal(data, graph)
	}
	model := new(tfpb.SavedModel)
	err := unmarshal(data, model)
	return model.GetMetaGraphs(), err
}

// lacksNodes also tells a message of another type that happened to decode.
func lacksNodes(graph *tfpb.MetaGraphDef) bool {
	nodes := graph.GetGraphDef().GetNode()
	return len(nodes) == 0 || nodes[0].GetName() == "" || nodes[0].GetOp() == ""
}
