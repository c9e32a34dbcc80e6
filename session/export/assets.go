package export

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/stored"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// assetFolders are where a SavedModel keeps the files that come with it.
var assetFolders = []string{"assets", "assets.extra"}

// asset is a file that came with a loaded model.
type asset struct {
	model.Asset
	from *model.Model
}

// assetUser is a variable that holds the path of an asset.
type assetUser struct {
	variable *graph.Variable
	asset    asset
}

// modelsBehind lists the loaded models that roots use ops of.
func modelsBehind(roots []*graph.Node) (models []*model.Model) {
	for _, op := range graph.Needed(roots, nil) {
		if m := model.Of(op); m != nil && !slices.Contains(models, m) {
			models = append(models, m)
		}
	}
	return models
}

// assetAt gives the asset of one of models whose path t is.
func assetAt(t *tensor.Tensor, models []*model.Model) (asset, bool) {
	if t == nil || t.DType() != tensor.String || t.Rank() > 0 {
		return asset{}, false
	}
	for _, m := range models {
		i := slices.IndexFunc(m.Assets, func(a model.Asset) bool { return a.Path == tensor.Values[string](t)[0] })
		if i >= 0 {
			return asset{m.Assets[i], m}, true
		}
	}
	return asset{}, false
}

// assetUsers lists the variables through which roots read assets.
func (d *draft) assetUsers(roots []*graph.Node) (users []assetUser) {
	texts := slices.DeleteFunc(graph.Variables(roots...), func(v *graph.Variable) bool {
		return v.Value.DType() != tensor.String
	})
	texts, err := stored.Initialised(d.ctx, d.session, texts)
	d.Check(err)
	models := modelsBehind(roots)
	for i, value := range d.values(texts) {
		if a, ok := assetAt(value, models); ok {
			users = append(users, assetUser{texts[i], a})
		}
	}
	return users
}

// assetsIntoVariables makes outputs read the paths of assets from variables, which a loader can set, and not from constants.
func (d *draft) assetsIntoVariables(outputs []*graph.Node) []*graph.Node {
	replace := map[*graph.Node]*graph.Node{}
	for _, op := range graph.Needed(outputs, nil) {
		if _, ok := model.AssetOf(op.Node()); ok {
			v := d.In(graph.Scope{Origin: op.Origin()}).Variable(d.ctx, op.Node().Constant())
			v.Trainable, replace[op.Node()] = false, v.Value
		}
	}
	return d.Rewrite(outputs, replace)
}

// assetSet is the assets that a new SavedModel's graph uses.
type assetSet struct {
	*draft
	files map[string]string      // as in [savedModel]
	nodes map[string]*graph.Node // by the name within the assets folder
}

// node gives the constant in whose place a loader puts the path of a.
func (s *assetSet) node(a asset) *graph.Node {
	source, name := s.checkInside(a.Path, a.from), a.Name
	if !filepath.IsLocal(name) {
		s.Failf("the asset %s is outside its model's assets folder", a.Path)
	}
	// Two models may each have a file of this name.
	for number := 1; cmp.Or(s.files[filepath.Join("assets", name)], source) != source; number++ {
		name = filepath.Join(strconv.Itoa(number), a.Name)
	}
	if s.nodes[name] == nil {
		// An asset may be a folder.
		for within, source := range s.filesOf(a.from, filepath.Join("assets", a.Name)) {
			s.files[filepath.Join("assets", name, strings.TrimPrefix(within, filepath.Join("assets", a.Name)))] = source
		}
		s.files[filepath.Join("assets", name)] = source
		s.nodes[name] = s.name(s.Add(graph.OpSpec{Type: "Const", Attrs: graph.Attrs{"value": name}}).Node(),
			"asset_path")
	}
	return s.nodes[name]
}

// tableFillers gives, for each of the tables of roots that its model filled from an asset, an op that does so again.
func (s *assetSet) tableFillers(roots []*graph.Node) map[*graph.Node]*graph.Node {
	fillers, used := map[*graph.Node]*graph.Node{}, graph.Needed(roots, nil)
	models := modelsBehind(roots)
	for _, m := range models {
		for _, op := range graph.Needed(m.Init, nil) {
			if op.Type() != "InitializeTableFromTextFileV2" || !slices.Contains(used, op.Inputs()[0].Op()) {
				continue
			}
			if a, ok := assetAt(s.compute(model.Unchecked(op.Inputs()[1]))[0], models); ok {
				spec := op.Spec()
				spec.Inputs, spec.Controls = []*graph.Node{op.Inputs()[0], s.node(a)}, nil
				fillers[op.Inputs()[0]] = s.Add(spec).Done()
			}
		}
	}
	return fillers
}

func (s *assetSet) describe(names map[*graph.Node]string) (defs []*tfpb.AssetFileDef) {
	for _, name := range slices.Sorted(maps.Keys(s.nodes)) {
		info := &tfpb.TensorInfo{Encoding: &tfpb.TensorInfo_Name{Name: names[s.nodes[name]]}}
		defs = append(defs, &tfpb.AssetFileDef{Filename: name, TensorInfo: info})
	}
	return defs
}

// filesOf lists what m's folder has at or under each of parts, as [savedModel] takes it.
func (d *draft) filesOf(m *model.Model, parts ...string) map[string]string {
	files := map[string]string{}
	if m.Folder == "" {
		return files
	}
	names, err := listFiles(m.Folder, parts)
	d.Check(err)
	for _, name := range names {
		files[name] = d.checkInside(filepath.Join(m.Folder, name), m)
	}
	return files
}

// listFiles gives the paths within folder of all but the folders at or under each of parts.
func listFiles(folder string, parts []string) (names []string, err error) {
	for _, part := range parts {
		err := fs.WalkDir(os.DirFS(folder), part, func(name string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				names = append(names, name)
			}
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return names, nil
}

// checkInside gives the file that path leads to. A link must not make an export carry off a file that is
// no part of m. Download caches keep all of a model's files as links, into one folder.
func (d *draft) checkInside(path string, m *model.Model) string {
	target, err := filepath.EvalSymlinks(path)
	d.Check(err)
	folder, _ := filepath.EvalSymlinks(m.Folder) // if it is gone, nothing is within it
	graph, _ := filepath.EvalSymlinks(filepath.Join(m.Folder, graphFile))
	if (folder == "" || !strings.HasPrefix(target, folder+"/")) && filepath.Dir(target) != filepath.Dir(graph) {
		d.Failf("%s leads outside the model's folder, to %s; if it belongs to the model, put a copy in its place",
			path, target)
	}
	return target
}

// copyFile makes an empty folder for a folder.
func copyFile(source, path string) error {
	info, err := os.Stat(source)
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return os.MkdirAll(path, 0o777)
	case !info.Mode().IsRegular():
		return errors.New(source + " is not a regular file")
	}
	in, err := os.Open(source)
	if err != nil {
		return err
	}
	defer in.Close()
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	out, err := os.Create(path)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return cmp.Or(err, out.Close())
}
