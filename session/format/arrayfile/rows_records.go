package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/session/format/example"
	"github.com/tfrepl/tfrepl/tensor"
)

// recordRows reads records. Its columns are the records themselves, and the features of the first.
type recordRows struct {
	recordSource
	ctx     context.Context
	columns []Column
	ahead   []string // the first record, until it is given
}

// recordSource is a file or a list of records.
type recordSource interface {
	next() (string, error) // io.EOF after the last
	Share() float64
	Close()
}

func (r *recordReader) Share() float64 { return float64(r.taken()) / float64(max(r.file.size, 1)) }
func (r *recordReader) Close()         { r.file.Close() }

type recordList struct {
	records *tensor.Tensor
	done    int
}

func (l *recordList) Share() float64 { return float64(l.done) / float64(max(l.records.Len(), 1)) }
func (l *recordList) Close()         {}

func (l *recordList) next() (string, error) {
	if l.done == l.records.Len() {
		return "", io.EOF
	}
	l.done++
	return l.records.At(l.done - 1).(string), nil
}

// RecordRows reads a vector of strings as [OpenRows] reads a TFRecord file of them.
func RecordRows(ctx context.Context, records *tensor.Tensor) Rows {
	rows, _ := newRecordRows(ctx, &recordList{records: records}) // only a file can fail
	return rows
}

func openRecordRows(file *input) (Rows, error) {
	reader, err := newRecordReader(file)
	if err != nil {
		return nil, err
	}
	return newRecordRows(file.ctx, reader)
}

func newRecordRows(ctx context.Context, source recordSource) (Rows, error) {
	r := &recordRows{recordSource: source, ctx: ctx}
	first, err := source.next()
	if errors.Is(err, io.EOF) {
		return r, nil
	}
	if err != nil {
		return nil, err
	}
	r.ahead = []string{first}
	r.columns = []Column{{DType: tensor.String, Shape: tensor.Shape{}, Records: true, Bytes: len(first)}}
	features, _ := example.Parse(ctx, r.ahead) // records of another kind have no features
	for _, feature := range features {
		values := feature.Values
		r.columns = append(r.columns, Column{
			Name:  feature.Name,
			DType: values.DType(),
			Shape: featureShape(values.Len()),
			Flat:  true,
			Image: values.DType() == tensor.String && values.Len() == 1 && IsImage(values.At(0).(string)),
		})
	}
	return r, nil
}

// featureShape takes a single value for a scalar, since a record has only lists.
func featureShape(values int) tensor.Shape {
	if values == 1 {
		return tensor.Shape{}
	}
	return tensor.Shape{values}
}

func (r *recordRows) Columns() []Column { return r.columns }

func (r *recordRows) Read(limit int, requests []Request) (int, []*tensor.Tensor, error) {
	records := r.ahead
	r.ahead = nil
	for len(records) < limit {
		record, err := r.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return 0, nil, &RowError{len(records), err}
		}
		records = append(records, record)
	}
	if len(records) == 0 {
		return 0, nil, nil
	}
	values, err := r.parse(records, requests)
	if err != nil {
		values, err = r.parseOneByOne(records, requests)
	}
	return len(records), values, err
}

func (r *recordRows) parse(records []string, requests []Request) (values []*tensor.Tensor, err error) {
	var features []example.Feature
	if slices.ContainsFunc(requests, func(request Request) bool { return request.Name != "" }) {
		features, err = example.Parse(r.ctx, records)
		if err != nil {
			return nil, err
		}
	}
	for _, request := range requests {
		if request.Name == "" {
			values = append(values, tensor.Vector(records...))
			continue
		}
		at := slices.IndexFunc(features, func(f example.Feature) bool { return f.Name == request.Name })
		if at < 0 || features[at].Values.Len() == 0 {
			return nil, fmt.Errorf("the record has no value for the feature %q", request.Name)
		}
		width, agreed := features[at].Width()
		if !agreed {
			return nil, errors.New("the records differ")
		}
		values = append(values, features[at].Values.Reshape(append(tensor.Shape{len(records)}, featureShape(width)...)))
	}
	return values, nil
}

// parseOneByOne finds the record that is at fault. There may be none, if a number is an
// integer in some records and a float in others.
func (r *recordRows) parseOneByOne(records []string, requests []Request) ([]*tensor.Tensor, error) {
	parts := make([][]*tensor.Tensor, len(requests))
	for row := range records {
		values, err := r.parse(records[row:row+1], requests)
		if err != nil {
			return nil, &RowError{row, errors.New(strings.Replace(err.Error(), "record 0", "the record", 1))}
		}
		for i, value := range values {
			name := requests[i].Name
			if row > 0 && !value.Shape().Equal(parts[i][0].Shape()) {
				return nil, unevenRows(row, name, value.Shape()[1:], parts[i][0].Shape()[1:])
			}
			value, err = tensor.Convert(value, requests[i].DType)
			if err != nil {
				return nil, &RowError{row, fmt.Errorf("%q: %w", name, err)}
			}
			if row > 0 && value.DType() != parts[i][0].DType() {
				return nil, &RowError{row, fmt.Errorf(
					"%q is %v, and %v in the row before", name, value.DType(), parts[i][0].DType())}
			}
			parts[i] = append(parts[i], value)
		}
	}
	values := make([]*tensor.Tensor, len(requests))
	for i := range values {
		var err error
		values[i], err = tensor.Concat(parts[i]...)
		if err != nil {
			return nil, err
		}
	}
	return values, nil
}
