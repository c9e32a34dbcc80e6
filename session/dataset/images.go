package dataset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepl/tfrepl/internal/glob"
	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/ops"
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
	labels   []int64 // for each folder
	numbered bool    // the folders' names are the labels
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
		f.numbered = f.numbered && err == nil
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
	return "the classes are the folders in sorted order: " + words.Abridge(f.folders)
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

// imageLayout is how an input takes its pixels. A size is negative where it takes any.
type imageLayout struct {
	height, width, channels int
	channelsFirst           bool
	noChannelAxis           bool
}

// layoutOf reads the shape of an input, with or without a batch axis.
func layoutOf(shape tensor.Shape) (layout imageLayout, ok bool) {
	isChannels := func(size int) bool { return size == 1 || size == 3 || size == 4 }
	if shape == nil {
		return imageLayout{height: -1, width: -1, channels: 3}, true
	}
	if len(shape) != 3 && len(shape) != 4 {
		return layout, false
	}
	last := shape[len(shape)-3:]
	switch {
	case isChannels(last[2]):
		return imageLayout{height: last[0], width: last[1], channels: last[2]}, true
	case len(shape) == 3:
		return imageLayout{height: last[1], width: last[2], channels: 1, noChannelAxis: true}, true
	case isChannels(last[0]):
		return imageLayout{height: last[1], width: last[2], channels: last[0], channelsFirst: true}, true
	}
	return imageLayout{height: last[0], width: last[1], channels: 3}, last[2] < 0
}

func (l imageLayout) hasSize() bool { return l.height > 0 && l.width > 0 }

func (l imageLayout) String() string {
	text := map[int]string{1: "grey", 3: "RGB", 4: "RGBA"}[l.channels] + " values from 0 to 255"
	if l.hasSize() {
		text += fmt.Sprintf(", resized to %d by %d", l.height, l.width)
	}
	return text
}

// imageDecoder gives the pixels that Keras's image_dataset_from_directory gives, rounded for an input of integers.
type imageDecoder struct {
	session         *session.Session
	content, pixels *graph.Node
}

func newImageDecoder(s *session.Session, layout imageLayout, dtype tensor.DType) (*imageDecoder, error) {
	d := &imageDecoder{session: s}
	err := s.Build(graph.Scope{}, func(b *graph.Builder) {
		d.content = b.Op("Placeholder", graph.Attrs{"dtype": tensor.String, "shape": tensor.Shape{}})
		image := b.Op("ExpandDims", ops.DecodeImage(b, d.content, layout.channels, tensor.Uint8, false), 0)
		if layout.hasSize() {
			size := []int32{int32(layout.height), int32(layout.width)}
			image = b.Op("ResizeBilinear", image, size, graph.Attrs{"half_pixel_centers": true})
			if dtype.IsInteger() {
				image = b.Op("Round", image)
			}
		}
		switch {
		case layout.channelsFirst:
			image = b.Op("Transpose", image, []int32{0, 3, 1, 2})
		case layout.noChannelAxis:
			image = b.Op("Squeeze", image, graph.Attrs{"squeeze_dims": []int{3}})
		}
		if dtype == tensor.Int8 {
			dtype = tensor.Int16 // a cast would wrap; the conversion that follows refuses
		}
		d.pixels = ops.Cast(b, image, dtype)
	})
	return d, err
}

// decode takes a vector of the contents of files.
func (d *imageDecoder) decode(ctx context.Context, contents *tensor.Tensor) (*tensor.Tensor, error) {
	first, err := d.decodeOne(ctx, contents.At(0).(string))
	if err != nil {
		return nil, &arrayfile.RowError{Err: err}
	}
	rowShape := first.Shape()[1:]
	return tensor.Fill(first.DType(), append(tensor.Shape{contents.Len()}, rowShape...), func(batch []byte) error {
		errs := make([]error, contents.Len())
		place := func(row int, image *tensor.Tensor) error {
			if shape := image.Shape()[1:]; !shape.Equal(rowShape) {
				return fmt.Errorf(
					"the image is %v, and an earlier one %v; images that differ need a batch of 1",
					shape,
					rowShape,
				)
			}
			image.ReadBytes(func(pixels []byte) { copy(batch[row*len(pixels):], pixels) })
			// The next image can then be decoded into memory that is still in the cache.
			if owner, ok := image.Owner().(interface{ Discard(*tensor.Tensor) }); ok {
				owner.Discard(image)
			}
			return nil
		}
		errs[0] = place(0, first)
		var group errgroup.Group
		group.SetLimit(max(runtime.GOMAXPROCS(0)/2, 1)) // the model is running too
		for row := 1; row < len(errs); row++ {
			group.Go(func() error {
				image, err := d.decodeOne(ctx, contents.At(row).(string))
				if err == nil {
					err = place(row, image)
				}
				errs[row] = err // the first row to fail is reported, not the quickest
				return nil
			})
		}
		_ = group.Wait()
		if row := slices.IndexFunc(errs, func(err error) bool { return err != nil }); row >= 0 {
			return &arrayfile.RowError{Row: row, Err: errs[row]}
		}
		return nil
	})
}

func (d *imageDecoder) decodeOne(ctx context.Context, content string) (*tensor.Tensor, error) {
	results, err := d.session.Run(ctx, []*graph.Node{d.pixels}, session.Feeds{d.content: tensor.Scalar(content)})
	if _, failed := errors.AsType[*graph.RunError](err); failed {
		return nil, errors.New("the image is damaged or cut off, or is no PNG, JPEG, BMP or GIF")
	}
	if err != nil {
		return nil, err
	}
	return results[0], nil
}
