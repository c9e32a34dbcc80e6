package data

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/format/events"
	"github.com/tfrepl/tfrepl/tensor"
)

// eventFiles lists those that a path stands for. A folder that is also a checkpoint's stands for that.
func eventFiles(c lib.Call, path string) ([]string, error) {
	if arrayfile.NamesFormat(path) {
		return nil, nil
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, nil //nolint:nilerr // it may be a checkpoint's prefix; else reading it gives the error
	case !info.IsDir() && events.IsFile(path):
		return []string{path}, nil
	case !info.IsDir():
		return nil, nil
	case !checkpoint.Is(path):
		return events.Find(c.Ctx, path)
	}
	entries, _ := os.ReadDir(path) // the checkpoint's reader will report it
	if at := slices.IndexFunc(entries, func(e os.DirEntry) bool { return events.IsFile(e.Name()) }); at >= 0 {
		c.Out.Notice(fmt.Sprintf("%s is read as a checkpoint; for its TensorBoard scalars, load %s",
			path, filepath.Join(path, entries[at].Name())))
	}
	return nil, nil
}

func loadScalars(c lib.Call, path string, files []string) (lib.Value, error) {
	all, err := events.Read(c.Ctx, path, files, c.Out.Notice)
	if err != nil {
		return nil, err
	}
	byTag := new(interp.Dict)
	for _, series := range all {
		points := new(interp.Dict)
		points.Put("step", tensor.Vector(series.Steps...))
		points.Put("value", narrowed(series.Values))
		byTag.Put(series.Tag, points)
	}
	return byTag, nil
}

// narrowed gives float32, in which nearly all scalars are stored, unless that would round one.
func narrowed(values []float64) *tensor.Tensor {
	narrow := make([]float32, len(values))
	for i, value := range values {
		narrow[i] = float32(value)
		if float64(narrow[i]) != value && !math.IsNaN(value) {
			return tensor.Vector(values...)
		}
	}
	return tensor.Vector(narrow...)
}
