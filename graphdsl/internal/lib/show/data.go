package show

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/render"
	"github.com/tfrepl/tfrepl/internal/render/picture"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// drawable gives v, which is Args[arg] or a part of it, as a tensor. Host floats keep all their digits.
func drawable(c lib.Call, arg int, v lib.Value) (*tensor.Tensor, error) {
	if t, ok := v.(*tensor.Tensor); ok {
		return t, nil
	}
	if _, ok := v.(interp.Range); ok {
		items, err := c.Collect(v)
		if err != nil {
			return nil, err
		}
		v = interp.Tuple(items)
	}
	first := v
	for range tensor.MaxRank { // a list may hold itself
		if items, _ := interp.Items(first); len(items) > 0 {
			first = items[0]
		}
	}
	dtype := tensor.Invalid
	switch first.(type) {
	case float64:
		dtype = tensor.Float64
	case *session.Node:
		return nil, interp.Errorf("%s cannot draw %s: a node has no value until it is run", c.Name, c.Label(arg)).
			Hint("draw the result instead, as in %s(run(...))", c.Name)
	}
	t, err := tensor.From(v, dtype)
	if dtype == tensor.Invalid && (err != nil || t.DType().IsFloat()) {
		t, err = tensor.From(v, tensor.Float64)
	}
	if err != nil {
		return nil, interp.Errorf("%s cannot draw %s: %v", c.Name, c.Label(arg), err)
	}
	return t, nil
}

// fewNumbers reads an argument that is a list of n numbers.
func fewNumbers(c lib.Call, arg, n int, want string) ([]float64, error) {
	t, err := tensor.From(c.Args[arg], tensor.Float64)
	if err != nil || t.Len() != n {
		return nil, c.ArgError(arg, want)
	}
	return tensor.Values[float64](t), nil
}

// captions reads an argument that is None, one string, or a sequence of anything.
func captions(c lib.Call, arg int) ([]string, error) {
	switch v := c.Args[arg].(type) {
	case nil:
		return nil, nil
	case string:
		return []string{v}, nil
	}
	items, err := c.Collect(c.Args[arg])
	if err != nil && !interp.Stops(err) {
		return nil, c.ArgError(arg, "a string or a list")
	}
	captions := make([]string, len(items))
	for i, item := range items {
		captions[i] = interp.Str(item)
	}
	return captions, err
}

func nameSeries(c lib.Call, arg int, series []picture.Series) error {
	names, err := captions(c, arg)
	if names != nil && len(names) != len(series) {
		return interp.Errorf("label has %s for %d series", render.Count(len(names), "name"), len(series))
	}
	for i, name := range names {
		series[i].Name = name
	}
	return err
}

// namedValues gives a series for each entry of a dict, or one for anything else.
func namedValues(c lib.Call, arg int) (series []picture.Series, err error) {
	dict, ok := c.Args[arg].(*interp.Dict)
	if !ok {
		t, err := drawable(c, arg, c.Args[arg])
		return []picture.Series{{Y: t}}, err
	}
	for key, v := range dict.All() {
		t, err := drawable(c, arg, v)
		if err != nil {
			return nil, err
		}
		series = append(series, picture.Series{Name: interp.Str(key), Y: t})
	}
	return series, nil
}

// pairedSeries reads the first two arguments: x and y, or y alone.
func pairedSeries(c lib.Call) (series []picture.Series, err error) {
	var x *tensor.Tensor
	arg := 0
	if c.Args[1] != nil {
		if x, err = drawable(c, 0, c.Args[0]); err != nil {
			return nil, err
		}
		if arg = 1; withoutUnitAxes(x).Rank() > 1 {
			return nil, c.ArgError(0, "a vector")
		}
	}
	sources, err := unevenLists(c, arg)
	if sources == nil && err == nil {
		sources, err = namedValues(c, arg)
	}
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		vectors, err := vectorsOf(c, arg, source.Y, x)
		if err != nil {
			return nil, err
		}
		for i, y := range vectors {
			name := source.Name
			if len(vectors) > 1 {
				name = fmt.Sprint(name, "[", i, "]")
			}
			series = append(series, picture.Series{Name: name, X: x, Y: y})
		}
	}
	return series, nil
}

// unevenLists gives a series for each item of a list of lists that make no matrix, or else nil.
func unevenLists(c lib.Call, arg int) (series []picture.Series, err error) {
	items, _ := interp.Items(c.Args[arg])
	if len(items) > picture.MostSeries {
		return nil, nil
	}
	lengths := make([]int, len(items))
	for i, item := range items {
		if lengths[i], err = interp.Len(item); err != nil {
			return nil, nil
		}
	}
	if len(slices.Compact(lengths)) < 2 {
		return nil, nil
	}
	for i, item := range items {
		t, err := drawable(c, arg, item)
		if err != nil {
			return nil, err
		}
		series = append(series, picture.Series{Name: fmt.Sprint("[", i, "]"), Y: t})
	}
	return series, nil
}

// vectorsOf splits a matrix along the side that is as long as x, or else along its longer side.
func vectorsOf(c lib.Call, arg int, t, x *tensor.Tensor) ([]*tensor.Tensor, error) {
	if t = withoutUnitAxes(t); t.Rank() < 2 || t.Len() == 0 || t.DType().Size() == 0 {
		return []*tensor.Tensor{t.Reshape(tensor.Shape{t.Len()})}, nil
	}
	if t.Rank() > 2 {
		return nil, c.ArgError(arg, "a vector, a matrix or a dict of them")
	}
	rows, columns := t.Shape()[0], t.Shape()[1]
	byRow := rows < columns
	if x != nil && (x.Len() == rows || x.Len() == columns) {
		byRow = x.Len() != rows
	}
	count := columns
	if byRow {
		count = rows
	}
	if count > picture.MostSeries {
		return nil, interp.Errorf("%s cannot draw %s as %d series: the limit is %d", c.Name, c.Label(arg), count, picture.MostSeries).
			Hint("heatmap shows a matrix of any size")
	}
	if !byRow {
		var err error
		if t, err = transposed(c, t); err != nil {
			return nil, err
		}
	}
	vectors := make([]*tensor.Tensor, count)
	for i := range vectors {
		vectors[i] = t.Row(i)
	}
	return vectors, nil
}

// transposed only moves bytes, so that drawing host values never waits for TensorFlow to load.
func transposed(c lib.Call, matrix *tensor.Tensor) (*tensor.Tensor, error) {
	rows, columns, size := matrix.Shape()[0], matrix.Shape()[1], matrix.DType().Size()
	return tensor.Fill(matrix.DType(), tensor.Shape{columns, rows}, func(to []byte) error {
		matrix.ReadBytes(func(from []byte) {
			for row := 0; row < rows && (row%1024 != 0 || c.Ctx.Err() == nil); row++ {
				for column := range columns {
					copy(to[(column*rows+row)*size:][:size], from[(row*columns+column)*size:])
				}
			}
		})
		return c.Ctx.Err()
	})
}

func withoutUnitAxes(t *tensor.Tensor) *tensor.Tensor {
	return t.Reshape(slices.DeleteFunc(slices.Clone(t.Shape()), func(size int) bool { return size == 1 }))
}
