package data

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/format/checkpoint"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

var fileBuiltins = lib.Group("files", []lib.Builtin{
	{
		Name:   "load",
		Effect: lib.UsesFiles,
		Params: "path, dtype=None, columns=None, header=None, decimal=None, strip=True, empty_rows=None, totals=None",
		Fn:     loadBuiltin,
		Doc: "Reads a data file, the tensors of a checkpoint, or the scalars of TensorBoard logs as {tag: {step, value}}.\n" +
			"A tensor comes from .npy, .png, .jpg or .tfrecord, a dict from .npz, .csv or .tsv, and host values from .json, .jsonl or .txt.\n" +
			"With a dtype, a table is one 2-D tensor and any other file is converted. A dict of dtypes is for some of a table's columns.\n" +
			"columns picks names or positions, and strip=False keeps the spaces around text.\n" +
			"header (True or False), decimal (\".\" or \",\"), empty_rows and totals (\"keep\" or \"drop\") " +
			"settle an ambiguous table.",
		Example: "save(\"points.csv\", {\"x\": [1, 2], \"y\": [0.5, 1.5]})\nload(\"points.csv\", float)",
	},
	{
		Name:   "save",
		Effect: lib.UsesFiles,
		Params: "path, value",
		Fn:     saveBuiltin,
		Doc: "Writes a value as .npy, .npz, .csv, .tsv, .json, .jsonl, .txt, .tfrecord or .png, or a picture as .svg, .html or .png.\n" +
			"The file is replaced whole or not at all.",
		Example: `save("weights.npz", {"w": tensor([[1.0, 2.0]]), "b": [0.5]})`,
	},
})

var imageBuiltins = lib.Group("images", []lib.Builtin{{
	Name: "read_file", Effect: lib.UsesFiles, Params: "filename, name=None", Fn: readFileBuiltin,
	Doc:     "Gives a file's bytes as one string. Given a node, it reads the file on each run.",
	Example: "save(\"dot.png\", [[255]])\nread_file(\"dot.png\").shape",
}})

func loadBuiltin(c lib.Call) (lib.Value, error) {
	var path string
	if err := c.Unpack(&path); err != nil {
		return nil, err
	}
	options, err := tableOptions(c)
	if err != nil {
		return nil, err
	}
	if !arrayfile.IsTable(path) && !reflect.ValueOf(options).IsZero() {
		return nil, interp.Errorf(
			"columns, header, decimal, strip, empty_rows, totals and a dict of dtypes are for .csv and .tsv files, "+
				"not for %s",
			path,
		)
	}
	if _, byColumn := c.Arg("dtype").(*interp.Dict); !byColumn {
		if err := c.Unpack(nil, &options.DType); err != nil {
			return nil, err
		}
	}
	options.Notice = func(text string) { c.Out.Notice(path + ": " + text) }
	loaded, err := loadAny(c, path, options)
	if t, isTensor := loaded.(*tensor.Tensor); isTensor {
		c.MarkFresh(t)
	}
	if err != nil || options.DType == tensor.Invalid {
		return loaded, err
	}
	loaded, err = convertLoaded(loaded, options.DType)
	if err != nil {
		return nil, interp.Errorf("cannot load %s as %v: %w", path, options.DType, err)
	}
	return loaded, nil
}

// loadAny also takes what is more than one file: TensorBoard's logs, and checkpoints.
func loadAny(c lib.Call, path string, options arrayfile.Options) (lib.Value, error) {
	logs, err := eventFiles(c, path)
	if err != nil {
		return nil, err
	}
	if len(logs) > 0 {
		return loadScalars(c, path, logs)
	}
	loaded, err := LoadFile(c, path, options)
	if err != nil && !interp.Stops(err) && checkpoint.Is(path) {
		return loadCheckpoint(c, path)
	}
	return loaded, err
}

// tableOptions reads the arguments of load that only a table takes.
func tableOptions(c lib.Call) (options arrayfile.Options, err error) {
	var header, strip bool
	err = c.Unpack(nil, nil, nil, &header, &options.Decimal, &strip,
		(*string)(&options.EmptyRows), (*string)(&options.Totals))
	if err != nil {
		return options, err
	}
	options.KeepSpaces = !strip
	if c.Arg("header") != nil {
		options.Header = &header
	}
	if !slices.Contains([]string{"", ".", ","}, options.Decimal) {
		return options, c.ArgError(4, `"." or ","`)
	}
	for i, choice := range []arrayfile.RowChoice{options.EmptyRows, options.Totals} {
		if !slices.Contains([]arrayfile.RowChoice{"", arrayfile.KeepRows, arrayfile.DropRows}, choice) {
			return options, c.ArgError(6+i, `"keep" or "drop"`)
		}
	}
	if dtypes, ok := c.Arg("dtype").(*interp.Dict); ok {
		for column, given := range dtypes.All() {
			dtype, ok := c.DTypeOf(given)
			if !ok || !isColumn(column) {
				return options, interp.Errorf(
					`load: dtype must map names or positions to dtypes, as in {"id": string}, not %s to %s`,
					interp.Brief(column),
					interp.Brief(given),
				)
			}
			options.ColumnDTypes = append(options.ColumnDTypes, arrayfile.ColumnDType{Column: column, DType: dtype})
		}
	}
	options.Columns, err = columnsArgument(c)
	return options, err
}

func isColumn(v lib.Value) bool { return interp.TypeName(v) == "str" || interp.TypeName(v) == "int" }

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
	isOther := func(v lib.Value) bool { return !isColumn(v) }
	if err == nil && (len(columns) == 0 || slices.ContainsFunc(columns, isOther)) {
		return nil, c.ArgError(2, "a list of names or positions")
	}
	return columns, err
}

// LoadFile reads a data file as a value.
func LoadFile(c lib.Call, path string, options arrayfile.Options) (lib.Value, error) {
	options.DecodeImage = func(ctx context.Context, op, content string, dtype tensor.DType) (*tensor.Tensor, error) {
		s, err := c.Session()
		if err != nil {
			return nil, err
		}
		var image *tensor.Tensor
		complaint := capi.Overhear(func() { image, err = s.DecodeImage(ctx, op, content, dtype) })
		if complaint != "" && err == nil {
			c.Out.Notice(path + ": " + complaint)
		}
		return image, err
	}
	loaded, err := arrayfile.Load(c.Ctx, path, options)
	if err != nil {
		return nil, adviseOnFile(path, err)
	}
	return LoadedValue(loaded), nil
}

func loadCheckpoint(c lib.Call, path string) (lib.Value, error) {
	stored, err := checkpoint.Open(path)
	if err != nil {
		return nil, err
	}
	tensors := new(interp.Dict)
	for _, key := range stored.Keys() {
		if dtype, _, readable := stored.Type(key); !readable {
			c.Out.Notice(
				fmt.Sprintf("%s: %s is left out, since a %v has no value outside TensorFlow", path, key, dtype),
			)
			continue
		}
		t, err := stored.Read(c.Ctx, key)
		if err != nil {
			return nil, err
		}
		tensors.Put(key, t)
	}
	return tensors, nil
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
		return c.BuildNamed(name, func(b *graph.Builder) *graph.Node { return b.Op("ReadFile", c.Args[0]) })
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
