// Package arrayfile reads and writes data files: .npy, .npz, tables, JSON, lines, TFRecord and images.
// [Load] reads one whole, and [OpenRows] a few rows at a time.
//
// A value that a format or dtype cannot hold is an error, never a changed value.
// So is a file that could be read in two ways.
package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// Object is named values in their order: the arrays of an archive, the columns of a
// table, or a JSON object.
type Object []Field

// Field is one member of an [Object].
type Field struct {
	Name  string
	Value any
}

// Options adjust [Load].
type Options struct {
	DType       tensor.DType      // if valid, a table or .txt file gives one tensor
	DecodeImage ImageDecoder      // without one, an image is refused
	Notice      func(text string) // is told what a user might not expect; may be nil

	// The rest are for tables.
	Columns      []any // names and positions to keep; nil keeps all
	ColumnDTypes []ColumnDType
	Header       *bool     // whether the first row holds names; nil works it out
	Decimal      string    // "." or ","; "" works it out
	KeepSpaces   bool      // around text that is not quoted
	EmptyRows    RowChoice // for rows of empty cells, which are missing values or spacers
	Totals       RowChoice // for rows that are labelled as the sums of others
}

// ColumnDType is the dtype for the column of a name or position.
type ColumnDType struct {
	Column any
	DType  tensor.DType
}

// RowChoice says what to do with rows that may or may not be data. Without one, such a row is an error.
type RowChoice string

// The choices.
const (
	KeepRows RowChoice = "keep"
	DropRows RowChoice = "drop"
)

func (o Options) notice(format string, args ...any) {
	if o.Notice != nil {
		o.Notice(fmt.Sprintf(format, args...))
	}
}

var errFormat = errors.New("its name must end in .npy, .npz, .csv, .tsv, .json, .jsonl, .txt, .tfrecord, .png or .jpg")

// Extension gives the lower-case ending of path, which decides its format.
// Formats with several endings have the usual one.
func Extension(path string) string {
	path = strings.ToLower(path)
	switch ending := filepath.Ext(path); ending {
	case ".tfrecords":
		return ".tfrecord"
	case ".ndjson":
		return ".jsonl"
	case ".jpeg":
		return ".jpg"
	case ".gz":
		return Extension(strings.TrimSuffix(path, ending)) + ending
	default:
		return ending
	}
}

// NamesFormat reports whether the ending of path is that of a format which [Load] reads.
func NamesFormat(path string) bool {
	return slices.Contains(endings, Extension(path))
}

var endings = []string{".npy", ".npz", ".csv", ".tsv", ".json", ".jsonl", ".txt", ".tfrecord", ".png", ".jpg"}

// IsTable reports whether path names a CSV or TSV file.
func IsTable(path string) bool { return Extension(path) == ".csv" || Extension(path) == ".tsv" }

// Load gives a *tensor.Tensor for .npy, images and TFRecord files, and an [Object] of tensors for
// .npz, .csv and .tsv. JSON gives nil, bool, int, float64, string, []any and Object; .jsonl and .txt a []any.
func Load(ctx context.Context, path string, options Options) (any, error) {
	value, err := load(ctx, path, options)
	if err != nil {
		return nil, describe(ctx, "load", path, err)
	}
	return value, nil
}

func load(ctx context.Context, path string, options Options) (any, error) {
	file, err := open(ctx, path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	switch Extension(path) {
	case ".npy":
		return readNpy(ctx, file, file.size)
	case ".npz":
		return readNpz(ctx, file)
	case ".png", ".jpg":
		return readImage(ctx, file, options)
	case ".csv", ".tsv", ".json", ".jsonl", ".txt":
		text, err := readText(file)
		if err != nil {
			return nil, err
		}
		return parse(ctx, Extension(path), text, options)
	case ".tfrecord", ".tfrecord.gz":
		return readRecords(file)
	}
	// Shards go by all sorts of names, such as train-00003-of-00016, and their checksums tell them.
	records, err := readRecords(file)
	if errors.Is(err, errNoRecords) || err == nil && records.Len() == 0 {
		return nil, errFormat
	}
	return records, err
}

func parse(ctx context.Context, extension, text string, options Options) (any, error) {
	switch extension {
	case ".csv":
		return parseTable(ctx, text, ',', options)
	case ".tsv":
		return parseTable(ctx, text, '\t', options)
	case ".json":
		return parseJSONWithNaN(ctx, text)
	case ".jsonl":
		return parseJSONLines(ctx, text)
	}
	return parseLines(text, options)
}

// ReadFile gives the bytes of any file.
func ReadFile(ctx context.Context, path string) (string, error) {
	file, err := open(ctx, path)
	if err != nil {
		return "", describe(ctx, "read", path, err)
	}
	defer file.Close()
	content, err := readAll(file, file.size)
	if err != nil {
		return "", describe(ctx, "read", path, err)
	}
	return content, nil
}

// Save writes what [Load] would give for path, whole or not at all. JSON also takes
// tensors, and a table also a tensor of one or two axes. A .txt file takes a vector.
func Save(ctx context.Context, path string, value any) error {
	var refusal error
	err := atomicfile.Write(path, func(w io.Writer) error {
		refusal = save(interruptibleWriter{ctx, w}, Extension(path), value)
		return refusal
	})
	if refusal != nil {
		return describe(ctx, "save", path, refusal)
	}
	return err
}

func save(w io.Writer, extension string, value any) error {
	t, isTensor := value.(*tensor.Tensor)
	object, isObject := value.(Object)
	switch {
	case extension == ".json":
		return writeJSON(w, value)
	case extension == ".jsonl":
		return writeJSONLines(w, value)
	case extension == ".txt":
		return writeLines(w, value)
	case extension == ".tfrecord":
		return writeRecords(w, value)
	case extension == ".tfrecord.gz":
		return writeGzippedRecords(w, value)
	case extension == ".csv":
		return writeTable(w, ',', value)
	case extension == ".tsv":
		return writeTable(w, '\t', value)
	case extension == ".npz" && isObject:
		return writeNpz(w, object)
	case extension == ".npz":
		return errors.New("an .npz file holds a dict of tensors; a single tensor goes in .npy")
	case extension == ".npy" && isTensor:
		return writeNpy(w, t)
	case extension == ".png" && isTensor:
		return writePNG(w, t)
	case extension == ".npy" || extension == ".png":
		return fmt.Errorf("a %s file holds one tensor; a dict goes in .npz", extension)
	}
	return errors.New(
		"its name must end in .npy, .npz, .csv, .tsv, .json, .jsonl, .txt, .tfrecord, .tfrecord.gz or .png",
	)
}

// describe names the file once, and lets an interrupt through whatever a decoder made of it.
func describe(ctx context.Context, verb, path string, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if system, ok := errors.AsType[*fs.PathError](err); ok {
		err = system.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}
