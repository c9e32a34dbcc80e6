package show

import (
	"fmt"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/display/picture"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/lists"
	"github.com/tfrepl/tfrepl/session/graph"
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
	switch first := first.(type) {
	case float64:
		dtype = tensor.Float64
	case *graph.Node:
		err := interp.Errorf("%s cannot draw %s: a node has no value until it is run", c.Name, c.Label(arg)).
			Hint("draw the result instead, as in %s(run(...))", c.Name)
		return nil, lib.BlameDraws(err, first)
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
	return lists.Map(items, interp.Str), err
}

func nameSeries(c lib.Call, arg int, series []picture.Series) error {
	names, err := captions(c, arg)
	if names != nil && len(names) != len(series) {
		mismatch := interp.Errorf("label has %s for %d series", render.Count(len(names), "name"), len(series))
		if len(series) > 1 && series[0].Y.Len() == len(names) {
			return mismatch.Hint(rowsHint)
		}
		return mismatch
	}
	for i, name := range names {
		series[i].Name = name
	}
	return err
}

// namedValues gives a series for each entry of a dict or each list in a list, or one for anything else.
func namedValues(c lib.Call, arg int) (series []picture.Series, err error) {
	add := func(name string, v lib.Value) {
		if err == nil {
			series = append(series, picture.Series{Name: name})
			series[len(series)-1].Y, err = drawable(c, arg, v)
		}
	}
	items, _ := interp.Items(c.Args[arg])
	dict, isDict := c.Args[arg].(*interp.Dict)
	switch {
	case isDict:
		for key, v := range dict.All() {
			add(interp.Str(key), v)
		}
	case !slices.ContainsFunc(items, isSeries):
		add("", c.Args[arg])
	case len(items) > picture.MaxSeries:
		return nil, errTooManySeries(c, arg, len(items)).Hint(rowsHint)
	default:
		for i, item := range items {
			add(fmt.Sprint("[", i, "]"), item)
		}
	}
	return series, err
}

func errTooManySeries(c lib.Call, arg, count int) *interp.Error {
	const message = "%s cannot draw %s as %d series: the limit is %d"
	return interp.Errorf(message, c.Name, c.Label(arg), count, picture.MaxSeries)
}

const rowsHint = "each list in a list is a series; if each is a step, give tensor(rows)"

// isSeries tells a list of values from one value, which may be a list or a tensor of one element.
func isSeries(v lib.Value) bool {
	switch v := v.(type) {
	case *tensor.Tensor:
		return v.Len() != 1
	case interp.Range:
		return true
	}
	items, isList := interp.Items(v)
	return isList && len(items) != 1
}

// pointsOrSeries is pairedSeries, but that a list of pairs or a matrix of two columns is points.
func pointsOrSeries(c lib.Call) ([]picture.Series, error) {
	if c.Args[1] != nil {
		return pairedSeries(c)
	}
	t, err := drawable(c, 0, c.Args[0])
	if err != nil || t.Rank() != 2 || t.Shape()[1] != 2 || t.DType().Size() == 0 {
		return pairedSeries(c)
	}
	t, err = transposed(c, t)
	if err != nil {
		return nil, err
	}
	return []picture.Series{{X: t.Row(0), Y: t.Row(1)}}, nil
}

// pairedSeries reads the first two arguments: x and y, or y alone.
func pairedSeries(c lib.Call) (series []picture.Series, err error) {
	var x *tensor.Tensor
	arg := 0
	if c.Args[1] != nil {
		x, err = drawable(c, 0, c.Args[0])
		if err != nil {
			return nil, err
		}
		arg = 1
		if withoutUnitAxes(x).Rank() > 1 {
			return nil, c.ArgError(0, "a vector")
		}
	}
	sources, err := namedValues(c, arg)
	if err != nil {
		return nil, err
	}
	for _, source := range sources {
		source.X = x
		parts, err := split(c, arg, source)
		if err != nil {
			return nil, err
		}
		looksLikeRows := x != nil && x.Len() > 1 && x.Len() == len(sources)
		if values := parts[0].Y.Len(); looksLikeRows && values != x.Len() {
			return nil, interp.Errorf("cannot pair %d values of x with %d of y", x.Len(), values).Hint(rowsHint)
		}
		series = append(series, parts...)
	}
	return series, nil
}

// split divides a matrix along the side that is as long as x, or else along its longer side.
// Each part is named by its index, which tells which that was.
func split(c lib.Call, arg int, whole picture.Series) ([]picture.Series, error) {
	t, x := withoutUnitAxes(whole.Y), whole.X
	if t.Rank() < 2 || !hasBytes(t) {
		return []picture.Series{{Name: whole.Name, X: x, Y: t.Reshape(tensor.Shape{t.Len()})}}, nil
	}
	if t.Rank() > 2 {
		return nil, c.ArgError(arg, "a vector, a matrix or a dict of them")
	}
	rows, columns := t.Shape()[0], t.Shape()[1]
	byRow := rows < columns
	if x != nil && (x.Len() == rows || x.Len() == columns) {
		byRow = x.Len() != rows
	}
	count, index := columns, "[:, "
	if byRow {
		count, index = rows, "["
	}
	if count > picture.MaxSeries {
		return nil, errTooManySeries(c, arg, count).Hint("heatmap shows a matrix of any size")
	}
	if !byRow {
		var err error
		t, err = transposed(c, t)
		if err != nil {
			return nil, err
		}
	}
	parts := make([]picture.Series, count)
	for i := range parts {
		parts[i] = picture.Series{Name: fmt.Sprint(whole.Name, index, i, "]"), X: x, Y: t.Row(i)}
	}
	return parts, nil
}

func hasBytes(t *tensor.Tensor) bool { return t.Len()*t.DType().Size() > 0 }

// transposed swaps the last two axes. It only moves bytes,
// so that drawing host values never waits for TensorFlow to load.
func transposed(c lib.Call, t *tensor.Tensor) (*tensor.Tensor, error) {
	shape, last := slices.Clone(t.Shape()), t.Rank()-1
	rows, columns, size := shape[last-1], shape[last], t.DType().Size()
	shape[last-1], shape[last] = columns, rows
	return tensor.Fill(t.DType(), shape, func(to []byte) error {
		t.ReadBytes(func(from []byte) {
			for row := 0; row < t.Len()/columns && (row%1024 != 0 || c.Ctx.Err() == nil); row++ {
				matrix := row / rows
				for column := range columns {
					copy(to[((matrix*columns+column)*rows+row%rows)*size:][:size], from[(row*columns+column)*size:])
				}
			}
		})
		return c.Ctx.Err()
	})
}

func withoutUnitAxes(t *tensor.Tensor) *tensor.Tensor {
	return t.Reshape(slices.DeleteFunc(slices.Clone(t.Shape()), func(size int) bool { return size == 1 }))
}
