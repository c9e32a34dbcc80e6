package modelfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/archive"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/lfs"
)

// locate finds the file that holds the graph.
func locate(path string) (string, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) && exists(path+".meta"):
		return path + ".meta", nil
	case errors.Is(err, fs.ErrNotExist) && checkpoint.Is(path):
		return "", &CheckpointError{Path: path}
	case errors.Is(err, fs.ErrNotExist):
		return "", explainAbsence(path)
	case err != nil:
		return "", err
	case !info.IsDir() && checkpoint.Is(path):
		return "", &CheckpointError{path, graphBeside(path)}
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

func explainAbsence(path string) error {
	folder, err := os.Getwd()
	if err != nil || filepath.IsAbs(path) {
		return fmt.Errorf("%s: no such file or folder", path)
	}
	return fmt.Errorf("%s: no such file or folder\nthe working directory is %s", path, folder)
}

// graphBeside lists the .meta file that was saved with one of a checkpoint's files, if there is one.
func graphBeside(file string) []string {
	if meta := strings.TrimSuffix(file, filepath.Ext(file)) + ".meta"; exists(meta) {
		return []string{meta}
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func explainFolder(path string) error {
	switch {
	case exists(filepath.Join(path, "saved_model.cpb")):
		return fmt.Errorf(
			"%s is a chunked SavedModel, which is not supported; save it without experimental_image_format",
			path,
		)
	case exists(filepath.Join(path, "tfhub_module.pb")) || exists(filepath.Join(path, "variables", "variables.index")):
		return fmt.Errorf("%s is a SavedModel whose saved_model.pb is missing; ask for the whole folder", path)
	case exists(filepath.Join(path, "model.json")):
		return fmt.Errorf("%s %s", path, isJavaScript)
	}
	var near []string
	for _, pattern := range []string{"*/saved_model.pb", "*.meta", "*.pb", "*.pbtxt", "*.keras", "*.h5", "*.tflite"} {
		matches, _ := fs.Glob(os.DirFS(path), pattern)
		for _, match := range matches {
			near = append(near, filepath.Join(path, strings.TrimSuffix(match, "saved_model.pb")))
		}
	}
	switch {
	case checkpoint.Is(path):
		return &CheckpointError{path, near}
	case len(near) > 0:
		return fmt.Errorf("%s has no saved_model.pb; did you mean %s?", path, words.Abridge(near))
	}
	return fmt.Errorf("%s has no saved_model.pb, so it is not a SavedModel", path)
}

// CheckpointError reports a checkpoint that was given for a model.
type CheckpointError struct {
	Path   string
	Graphs []string // that lie beside it
}

func (e *CheckpointError) Error() string {
	if len(e.Graphs) > 0 {
		return fmt.Sprintf("%s holds weights; for the model, did you mean %s?", e.Path, words.Abridge(e.Graphs))
	}
	return e.Path + " is a checkpoint, which holds weights and no graph\n" +
		"read its tensors with load, or open the graph that goes with it: load_model(graph, checkpoint=...)"
}

const (
	isJavaScript = "is a TensorFlow.js model\nopen the SavedModel or Keras file that it was converted from"

	headSize = 512
)

// foreign says what a file is and what to do about it, if it is known not to be a graph.
func foreign(path string, head []byte) string {
	has := func(offset int, magic string) bool {
		return bytes.HasPrefix(head[min(offset, len(head)):], []byte(magic))
	}
	zips := func(ending string) bool { return archive.IsZip(head) && bytes.Contains(head, []byte(ending)) }
	extension := strings.ToLower(filepath.Ext(path))
	switch {
	case len(head) == 0:
		return "is empty"
	case has(0, lfs.Magic):
		return lfs.ErrPointer.Error()
	case extension == ".tflite":
		return "is named as a TFLite model, but lacks the mark TFL3; it may be damaged or encrypted"
	case extension == ".onnx":
		return "is an ONNX model\nrun it with ONNX Runtime, or convert it to a SavedModel with onnx2tf"
	case slices.Contains([]string{".pt", ".pth", ".safetensors"}, extension) || zips(".pkl"):
		return "holds PyTorch or safetensors weights, not a TensorFlow graph\nask for the model as a SavedModel"
	case extension == ".pkl" || extension == ".joblib":
		return "is a Python pickle, which only Python can open\nexport the model in it as a SavedModel"
	case has(0, "\x93NUMPY"):
		return "is a NumPy array\nread it with load"
	case zips(".npy"):
		return "holds NumPy arrays\nread it with load"
	case has(0, "\x1f\x8b"):
		return gzipped(path)
	case arrayfile.IsRecordHeader(head) && strings.Contains(filepath.Base(path), "tfevents"):
		return "is a TensorBoard log\nopen the .meta, graph.pbtxt or SavedModel that the same run wrote"
	case arrayfile.IsRecordHeader(head):
		return "is a TFRecord file, which holds data and no graph\nread it with load or batches"
	case has(0, "\xff\xfe") || has(0, "\xfe\xff"):
		return "is UTF-16 text; save it as UTF-8"
	case bytes.HasPrefix(bytes.ToLower(bytes.TrimSpace(head)), []byte("<!doctype html")):
		return "is a web page; download the raw file instead"
	case extension == ".json" && (bytes.Contains(head, []byte("-model\"")) || bytes.Contains(head, []byte("modelTopology"))):
		return isJavaScript
	case extension == ".json" && bytes.Contains(head, []byte("class_name")):
		return "is a Keras configuration, without weights\nask for the whole model, as a .keras file or a SavedModel"
	}
	return ""
}

// gzipped is as [foreign], for a file that is compressed.
func gzipped(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer file.Close()
	head, isSingleFile := archive.GzippedFile(file)
	switch {
	case !isSingleFile:
		return ""
	case arrayfile.IsRecordHeader(head):
		return foreign(path, head)
	}
	return "is a single file compressed with gzip; if it is a model, unpack it first"
}

// lookalike is as [foreign], for a file that has failed to decode as a graph.
func lookalike(path string, data []byte) string {
	name := filepath.Base(path)
	switch {
	case bytes.Contains(data, []byte("memmapped_package://")):
		return "is a memory-mapped graph, a form that TensorFlow 2 has dropped\nopen the .pb that it was converted from"
	case name == "fingerprint.pb" || name == "keras_metadata.pb" || name == "tfhub_module.pb":
		return "is a part of a SavedModel that holds no graph\nopen its folder"
	case strings.HasSuffix(name, ".keras") || strings.HasSuffix(name, ".h5"):
		return "is named as a Keras file, but is neither a zip nor HDF5; it may be cut off or damaged"
	case bytes.HasPrefix(data, []byte("PK\x03\x04")) || bytes.HasPrefix(data, []byte("\x1f\x8b")):
		return "is an archive inside an archive; unpack it first"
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
