package arrayfile

import (
	"context"
	"errors"
	"fmt"

	"github.com/tfrepl/tfrepl/tensor"
)

// Column is what the start of a file shows of an array, a table's column, a JSON key or a record's feature.
type Column struct {
	Name  string // "" for the only array of a file, and for its records
	DType tensor.DType
	Shape tensor.Shape // of one row

	Scalar  *tensor.Tensor // its value, if it has no rows
	Flat    bool           // the format stores a row's values without their shape
	Spelled bool           // it is text that seems to spell numbers or booleans; see [ParseCells]
	Index   bool           // it comes first in a table and has no name, as the row numbers that pandas and R write
	Records bool           // it is the records of a TFRecord file, unparsed
	Bytes   int            // of the first record, for the records
	Image   bool           // its rows are the contents of image files
}

// Request asks for a column. Formats of text parse it as DType, if that is valid. Others give what they store.
type Request struct {
	Name  string
	DType tensor.DType
}

// Rows reads a file from start to end, and holds only a few rows at a time.
type Rows interface {
	Columns() []Column
	// Read gives up to limit rows of the same columns each time, and fewer only at the end.
	// A row that cannot be read is a [*RowError].
	Read(limit int, requests []Request) (rows int, values []*tensor.Tensor, err error)
	// Share is how much of the file has been read, from 0 to 1.
	Share() float64
	Close()
}

// RowError is the fault of one row.
type RowError struct {
	Row int // among those of one call of Read
	Err error
}

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

var errNoRowFormat = errors.New("a data set is .npz, .npy, .csv, .tsv, .jsonl or TFRecord files, or a folder of images")

// OpenRows opens an .npy, .npz, table, JSON Lines or TFRecord file. Notice may be nil.
func OpenRows(ctx context.Context, path string, notice func(text string)) (Rows, error) {
	file, err := open(ctx, path)
	if err != nil {
		return nil, describe(ctx, "read", path, err)
	}
	rows, err := openRows(file, Options{Notice: notice})
	if err != nil {
		file.Close()
		return nil, describe(ctx, "read", path, err)
	}
	return rows, nil
}

func openRows(file *input, options Options) (Rows, error) {
	switch Extension(file.path) {
	case ".npy":
		return openNpyRows(file)
	case ".npz":
		return openNpzRows(file)
	case ".csv":
		return openTableRows(file, ',', options)
	case ".tsv":
		return openTableRows(file, '\t', options)
	case ".jsonl":
		return openJSONRows(file)
	case ".tfrecord", ".tfrecord.gz":
		return openRecordRows(file)
	}
	rows, err := openRecordRows(file)
	if errors.Is(err, errNoRecords) {
		return nil, errNoRowFormat
	}
	return rows, err
}

// ColumnNames lists the names that are not empty.
func ColumnNames(columns []Column) (names []string) {
	for _, column := range columns {
		if column.Name != "" {
			names = append(names, column.Name)
		}
	}
	return names
}

// unevenRows reports a row that cannot share a batch with those before it.
func unevenRows(row int, name string, shape, before tensor.Shape) error {
	return &RowError{row, fmt.Errorf(
		"%q has the shape %v, and %v in the row before; rows that differ need a batch of 1", name, shape, before)}
}
