package export

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

// descriptions are the parts of a SavedModel's folder that are true only of the graph that they were written with.
var descriptions = []string{"keras_metadata.pb", "tfhub_module.pb", "debug"}

// LossError lists what a SavedModel has that the one which was to replace it lacks.
type LossError struct {
	Path  string
	Parts []string // such as `the signature "classify"`
}

func (e *LossError) Error() string {
	return fmt.Sprintf("%s was left alone, since replacing it would drop %s", e.Path, words.Abridge(e.Parts))
}

// place puts m at path, if it loads and nothing is lost.
func (o Options) place(d *draft, path string, m savedModel) {
	replaces, err := checkReplaceable(path)
	d.Check(err)
	// TensorFlow Serving wants a model in a numbered folder, so the parent is often new too.
	d.Check(os.MkdirAll(filepath.Dir(filepath.Clean(path)), 0o777))
	d.Check(atomicfile.WriteDir(path, func(folder string) error {
		if err := m.fill(d, folder); err != nil {
			return err
		}
		if replaces && !o.Overwrite {
			old, errOld := partsOf(d.ctx, path)
			kept, err := partsOf(d.ctx, folder)
			if lost := without(old, kept); len(lost) > 0 || errOld != nil || err != nil {
				return cmp.Or[error](errOld, err, &LossError{path, lost})
			}
		}
		return checkLoads(d.ctx, folder, path, m.tags)
	}))
}

// checkLoads loads what is about to become path, in a session of its own.
func checkLoads(ctx context.Context, temp, path string, tags []string) error {
	s, err := session.New(session.Options{})
	if err != nil {
		return err
	}
	_, err = model.Load(ctx, s, temp, model.Options{Tags: tags})
	// A model that needs trust to start is not given it here.
	if _, untrusted := errors.AsType[*model.UntrustedError](err); err != nil && !untrusted {
		err = fmt.Errorf("%s was not written, since it would not load: %s",
			path, strings.ReplaceAll(err.Error(), temp, path))
		return cmp.Or(ctx.Err(), err, s.Close())
	}
	return s.Close()
}

// partsOf names what a SavedModel holds besides the weights of its signatures, which an export is there to replace.
func partsOf(ctx context.Context, folder string) (parts []string, err error) {
	path, unmarshal := filepath.Join(folder, graphFile), proto.Unmarshal
	if !exists(path) {
		path, unmarshal = path+"txt", prototext.UnmarshalOptions{DiscardUnknown: true}.Unmarshal
	}
	encoded, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var saved tfpb.SavedModel
	if unmarshal(encoded, &saved) != nil {
		parts = append(parts, "whatever signatures its damaged graph has")
	}
	for _, graph := range saved.GetMetaGraphs() {
		tags := " (tags " + strings.Join(slices.Sorted(slices.Values(graph.GetMetaInfoDef().GetTags())), ", ") + ")"
		for _, name := range slices.Sorted(maps.Keys(graph.GetSignatureDef())) {
			if !strings.HasPrefix(name, reservedPrefix) {
				parts = append(parts, "the signature "+strconv.Quote(name)+strings.TrimPrefix(tags, " (tags serve)"))
			}
		}
		// What cannot be described has no parts that anyone could use.
		if m, _ := model.Describe(ctx, folder, model.Options{Tags: graph.GetMetaInfoDef().GetTags()}); m != nil {
			for _, name := range m.Functions {
				parts = append(parts, "the saved function "+name)
			}
			for _, v := range m.Unused() {
				parts = append(parts, "the variable "+v.Value.Name())
			}
		}
	}
	files, err := listFiles(folder, assetFolders)
	return append(parts, files...), cmp.Or(ctx.Err(), err)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// checkReplaceable allows a folder that is absent or empty, or that holds a SavedModel and nothing else.
func checkReplaceable(path string) (holdsModel bool, err error) {
	entries, err := os.ReadDir(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && len(entries) == 0 {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if !exists(filepath.Join(path, graphFile)) && !exists(filepath.Join(path, graphFile+"txt")) {
		return false, fmt.Errorf(
			"%s is a folder that holds no SavedModel, so it was left alone; choose a new or empty one",
			path,
		)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	parts := slices.Concat([]string{graphFile, graphFile + "txt", "fingerprint.pb", "variables"}, assetFolders,
		descriptions)
	if others := without(names, parts); len(others) > 0 {
		return true, fmt.Errorf(
			"%s holds %s beside its model, so it was left alone; move those or choose another folder",
			path,
			strings.Join(others, ", "),
		)
	}
	return true, nil
}
