package dataset

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/glob"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// The columns of a folder of images.
const (
	imageColumn  = "image"  // the file's content
	LabelColumn  = "label"  // the number of its class
	folderColumn = "folder" // the name of its class
	pathColumn   = "path"
)

// imageFolder is image files, in the order of their classes and then of their paths.
type imageFolder struct {
	paths    []string
	folderOf []int // for each path, among folders
	folders  []string
	empty    []string // those of folders that have no images
	labels   []int64  // for each folder
	numbered bool     // the folders' names are the labels
}

func isImageName(path string) bool {
	return slices.Contains([]string{".png", ".jpg", ".bmp", ".gif"}, arrayfile.Extension(path))
}

// openImageFolder takes each folder inside root for a class, and the images at any depth in it for its rows.
func openImageFolder(ctx context.Context, root string) (*Set, error) {
	root = filepath.Clean(root) + "/"
	literal := strings.NewReplacer("[", "[[]", "*", "[*]", "?", "[?]").Replace(root)
	found, err := glob.Find(ctx, literal+"**/*")
	if err != nil {
		return nil, err
	}
	byClass := map[string][]string{}
	for _, path := range found {
		class, _, isNested := strings.Cut(strings.TrimPrefix(path, root), "/")
		if !isNested {
			class = ""
		}
		switch {
		case isImageName(path):
			byClass[class] = append(byClass[class], path)
		case slices.Contains([]string{".webp", ".tif", ".tiff", ".heic", ".avif"}, arrayfile.Extension(path)):
			return nil, fmt.Errorf("cannot read %s: TensorFlow decodes only PNG, JPEG, BMP and GIF images", path)
		}
	}
	if len(byClass) == 0 {
		return nil, fmt.Errorf("%w: the folder %s has no images; for other files give a pattern, such as %s*.tfrecord",
			ErrNoRows, root, root)
	}
	if loose := byClass[""]; len(byClass) > 1 && loose != nil {
		return nil, fmt.Errorf("%s is in none of the folders, so it has no class", loose[0])
	}
	// As in Keras, a folder with no images is a class too. Leaving it out would shift those after it.
	folders, err := glob.Find(ctx, literal+"*/")
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		if class := filepath.Base(folder); byClass[class] == nil && byClass[""] == nil {
			byClass[class] = nil
		}
	}
	return newImageFolder(byClass).set(), nil
}

// imageSet takes the folder that each image is in for its class.
func imageSet(paths []string) (*Set, error) {
	byClass := map[string][]string{}
	for _, path := range paths {
		if !isImageName(path) {
			return nil, fmt.Errorf("the pattern matches both images and %s", path)
		}
		class := filepath.Base(filepath.Dir(path))
		byClass[class] = append(byClass[class], path)
	}
	return newImageFolder(byClass).set(), nil
}

func newImageFolder(byClass map[string][]string) *imageFolder {
	f := &imageFolder{folders: slices.Sorted(maps.Keys(byClass)), numbered: true}
	for i, folder := range f.folders {
		f.paths = append(f.paths, byClass[folder]...)
		f.folderOf = append(f.folderOf, slices.Repeat([]int{i}, len(byClass[folder]))...)
		number, err := strconv.ParseUint(folder, 10, 31)
		f.labels = append(f.labels, int64(number))
		if byClass[folder] == nil {
			f.empty = append(f.empty, folder)
		} else if err != nil {
			f.numbered = false
		}
	}
	if !f.numbered {
		for i := range f.labels {
			f.labels[i] = int64(i)
		}
	}
	return f
}

func (f *imageFolder) set() *Set {
	scalar := tensor.Shape{}
	s := &Set{images: f, columns: []arrayfile.Column{
		{Name: imageColumn, DType: tensor.String, Shape: scalar, Image: true},
		{Name: pathColumn, DType: tensor.String, Shape: scalar},
	}}
	if f.folders[0] != "" {
		s.columns = append(s.columns,
			arrayfile.Column{Name: LabelColumn, DType: tensor.Int64, Shape: scalar},
			arrayfile.Column{Name: folderColumn, DType: tensor.String, Shape: scalar})
	}
	s.open = func(ctx context.Context, _ func(string)) arrayfile.Rows {
		return &imageRows{imageFolder: f, ctx: ctx, columns: s.columns}
	}
	return s
}

// Classes gives the folders of a set of images whose labels are their places in that list, or else nil.
func (s *Set) Classes() []string {
	if s.images == nil || s.images.numbered {
		return nil
	}
	return s.images.folders
}

// CheckClasses refuses to number the folders of images if one may be missing or stray, which would shift the rest.
func (s *Set) CheckClasses(classes int) error {
	folders := s.Classes()
	if folders == nil || len(folders) == classes {
		return nil
	}
	return fmt.Errorf("the model has %d classes, and the data set has %s%s, so which is which cannot be known; "+
		"name each folder by the number of its class",
		classes, words.Count(len(folders), "folder"), s.images.describeEmpty())
}

// Path gives the file of a row of a set of images, or else "".
func (s *Set) Path(row int) string {
	if s.images == nil || row >= len(s.images.paths) {
		return ""
	}
	return s.images.paths[row]
}

func (f *imageFolder) describeLabels() string {
	if f.numbered {
		return "the label of an image is the number that its folder is named by"
	}
	return "the classes are the folders in sorted order: " + words.Abridge(f.folders) + f.describeEmpty()
}

func (f *imageFolder) describeEmpty() string {
	if f.empty == nil {
		return ""
	}
	return " (with no images in " + words.Abridge(f.empty) + ")"
}

type imageRows struct {
	*imageFolder
	ctx     context.Context
	columns []arrayfile.Column
	done    int
}

func (r *imageRows) Columns() []arrayfile.Column { return r.columns }
func (r *imageRows) Share() float64              { return float64(r.done) / float64(len(r.paths)) }
func (r *imageRows) Close()                      {}

func (r *imageRows) Read(limit int, requests []arrayfile.Request) (int, []*tensor.Tensor, error) {
	count := min(limit, len(r.paths)-r.done)
	values := make([]*tensor.Tensor, len(requests))
	for i, request := range requests {
		cells := make([]any, count)
		for row := range cells {
			var err error
			cells[row], err = r.cell(r.done+row, request.Name)
			if err != nil {
				return 0, nil, &arrayfile.RowError{Row: row, Err: err}
			}
		}
		var err error
		values[i], err = tensor.From(cells, tensor.Invalid)
		if err != nil {
			return 0, nil, err
		}
	}
	r.done += count
	return count, values, nil
}

func (r *imageRows) cell(row int, column string) (any, error) {
	switch column {
	case imageColumn:
		return arrayfile.ReadFile(r.ctx, r.paths[row])
	case LabelColumn:
		return r.labels[r.folderOf[row]], nil
	case folderColumn:
		return r.folders[r.folderOf[row]], nil
	}
	return r.paths[row], nil
}
