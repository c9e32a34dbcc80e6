package data

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/arrayfile"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

var fileBuiltins = lib.Group("files", []lib.Builtin{{
	Name: "load", Params: "path, dtype=None, columns=None, header=None, decimal=None", Fn: loadBuiltin,
	Doc: "Reads .npy, .png or .jpg as a tensor, .npz as a dict, .csv or .tsv as a dict of columns, and .json as host values.\n" +
		"With a dtype, a table is one 2-D tensor and any other file is converted.\n" +
		"columns picks names or positions. header (True or False) and decimal (\".\" or \",\") settle an ambiguous table.",
	Example: "save(\"points.csv\", {\"x\": [1, 2], \"y\": [0.5, 1.5]})\nload(\"points.csv\", float)",
}, {
	Name: "save", Params: "path, value", Fn: saveBuiltin,
	Doc: "Writes a value as .npy, .npz, .csv, .tsv, .json or .png, or a picture as .svg, .html or .png.\n" +
		"The file is replaced whole or not at all.",
	Example: `save("weights.npz", {"w": tensor([[1.0, 2.0]]), "b": [0.5]})`,
}})

var imageBuiltins = lib.Group("images", []lib.Builtin{{
	Name: "read_file", Params: "filename, name=None", Fn: readFileBuiltin,
	Doc:     "Gives a file's bytes as one string. Given a node, it reads the file on each run.",
	Example: "save(\"dot.png\", [[255]])\nread_file(\"dot.png\").shape",
}})

func loadBuiltin(c lib.Call) (lib.Value, error) {
	var path string
	var header bool
	options := arrayfile.Options{Notice: func(text string) { c.Out.Notice(path + ": " + text) }}
	if err := c.Unpack(&path, &options.DType, nil, &header, &options.Decimal); err != nil {
		return nil, err
	}
	if c.Arg("header") != nil {
		options.Header = &header
	}
	if !slices.Contains([]string{"", ".", ","}, options.Decimal) {
		return nil, c.ArgError(4, `"." or ","`)
	}
	var err error
	if options.Columns, err = columnsArgument(c); err != nil {
		return nil, err
	}
	if !arrayfile.IsTable(path) && (options.Columns != nil || options.Header != nil || options.Decimal != "") {
		return nil, interp.Errorf("columns, header and decimal are for .csv and .tsv files, not for %s", path)
	}
	loaded, err := LoadFile(c, path, options)
	if err != nil || options.DType == tensor.Invalid {
		return loaded, err
	}
	if loaded, err = convertLoaded(loaded, options.DType); err != nil {
		return nil, interp.Errorf("cannot load %s as %v: %w", path, options.DType, err)
	}
	return loaded, nil
}

func columnsArgument(c lib.Call) (columns []lib.Value, err error) {
	switch given := c.Arg("columns").(type) {
	case nil:
		return nil, nil
	case string, int:
		return []lib.Value{given}, nil
	default:
		columns, err = c.Collect(given)
	}
	for i := 0; err == nil && i < len(columns); i++ {
		columns[i], err = interp.HostValue(columns[i])
	}
	isColumn := func(v lib.Value) bool { return interp.TypeName(v) == "str" || interp.TypeName(v) == "int" }
	if err == nil && (len(columns) == 0 || slices.ContainsFunc(columns, func(v lib.Value) bool { return !isColumn(v) })) {
		return nil, c.ArgError(2, "a list of names or positions")
	}
	return columns, err
}

// LoadFile reads a data file as a value.
func LoadFile(c lib.Call, path string, options arrayfile.Options) (lib.Value, error) {
	loaded, err := arrayfile.Load(c.Ctx, path, options)
	if err != nil {
		return nil, adviseOnFile(path, err)
	}
	if jpeg, ok := loaded.(arrayfile.JPEG); ok {
		return loadJPEG(c, path, jpeg)
	}
	return LoadedValue(loaded), nil
}

func loadJPEG(c lib.Call, path string, jpeg arrayfile.JPEG) (lib.Value, error) {
	image, err := c.Apply(func(b *session.Builder) lib.Value { return b.Op("DecodeJpeg", tensor.Scalar(string(jpeg))) })
	if _, failed := errors.AsType[*session.RunError](err); failed {
		return nil, interp.Errorf("cannot load %s: the JPEG is damaged or cut off, or holds more than 512 MiB of pixels", path)
	}
	return image, err
}

func adviseOnFile(path string, err error) error {
	advised := interp.AsError(err)
	if missing, ok := errors.AsType[*arrayfile.ColumnError](err); ok {
		return advised.Suggest(interp.Str(missing.Column), missing.Names)
	}
	if !errors.Is(err, fs.ErrNotExist) {
		if slices.Contains([]string{".pb", ".pbtxt", ".meta", ""}, arrayfile.Extension(path)) {
			advised.Hint("a model is opened with load_model")
		}
		return advised
	}
	entries, _ := os.ReadDir(filepath.Dir(path))
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	advised.Suggest(filepath.Base(path), names)
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		advised.Hint("the working directory is %s", dir)
	}
	return advised
}

// LoadedValue turns arrayfile's objects and slices into dicts and lists, reusing the slices.
func LoadedValue(loaded any) lib.Value {
	switch v := loaded.(type) {
	case arrayfile.Object:
		dict := new(interp.Dict)
		for _, field := range v {
			dict.Put(field.Name, LoadedValue(field.Value))
		}
		return dict
	case []any:
		for i, item := range v {
			v[i] = LoadedValue(item)
		}
		return interp.NewList(v...)
	}
	return loaded
}

func convertLoaded(loaded lib.Value, dtype tensor.DType) (lib.Value, error) {
	dict, ok := loaded.(*interp.Dict)
	if !ok {
		return tensor.From(loaded, dtype)
	}
	for key, item := range dict.All() {
		converted, err := convertLoaded(item, dtype)
		if err != nil {
			return nil, interp.Errorf("%s: %w", interp.Repr(key), err)
		}
		dict.Put(key.(string), converted)
	}
	return dict, nil
}

// pictureWriter is what plot and its kin give.
type pictureWriter interface {
	WritePicture(ctx context.Context, w io.Writer, extension string) error
}

func saveBuiltin(c lib.Call) (lib.Value, error) {
	var path string
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	extension := arrayfile.Extension(path)
	if picture, ok := c.Args[1].(pictureWriter); ok {
		return nil, atomicfile.Write(path, func(w io.Writer) error { return picture.WritePicture(c.Ctx, w, extension) })
	}
	if extension == ".svg" || extension == ".html" {
		return nil, c.ArgError(1, "a picture, such as plot(y), for a "+extension+" file")
	}
	content, err := FileContent(c, c.Args[1], path)
	if err != nil {
		return nil, err
	}
	return nil, arrayfile.Save(c.Ctx, path, content)
}

func readFileBuiltin(c lib.Call) (lib.Value, error) {
	var path, name string
	if err := c.Unpack(nil, &name); err != nil {
		return nil, err
	}
	if lib.IsNode(c.Args[0]) {
		return c.BuildNamed(name, func(b *session.Builder) *session.Node { return b.Op("ReadFile", c.Args[0]) })
	}
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	content, err := arrayfile.ReadFile(c.Ctx, path)
	if err != nil {
		return nil, adviseOnFile(path, err)
	}
	return tensor.Scalar(content), nil
}
