package dataset

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// A choice is the columns that go to one input.
type choice struct {
	port     model.Port
	columns  []arrayfile.Column
	features []model.Feature // for each column, if they are encoded as tf.Examples
}

func (c choice) encodes() bool { return c.features != nil }

// choose finds the columns for each input of a signature. Earlier is what the first signature got, if this is another.
func (r *Reader) choose(signature *model.Signature, earlier []choice) ([]choice, error) {
	var chosen []choice
	var unnamed []model.Port
	for _, port := range signature.Inputs {
		column, isNamed := r.columnFor(port)
		switch {
		case isNamed:
			chosen = append(chosen, choice{port: port, columns: []arrayfile.Column{column}})
		case port.Required || len(signature.Inputs) == 1:
			unnamed = append(unnamed, port)
		}
	}
	if len(unnamed) == 0 {
		return chosen, nil
	}
	last, err := r.chooseUnnamed(unnamed, chosen, earlier)
	if err == nil {
		return append(chosen, last), nil
	}
	isEmpty := len(r.set.columns) == 0
	if r.options.Partial && (len(chosen) > 0 || isEmpty) || isEmpty && !unnamed[0].Required {
		return chosen, nil
	}
	return nil, err
}

// chooseUnnamed is for a model whose only input of rows no column names.
// Among several inputs, a column with another name is more likely a mistake than the one that was meant.
func (r *Reader) chooseUnnamed(unnamed []model.Port, chosen, earlier []choice) (choice, error) {
	port := unnamed[0]
	hasRows := func(c choice) bool { return c.port.Required && c.columns[0].Scalar == nil }
	needsFeatures := slices.ContainsFunc(port.Features, func(f model.Feature) bool { return f.Required })
	isTable := len(r.set.columns) > 0 && r.set.columns[0].Flat
	switch {
	case len(unnamed) > 1:
		return choice{}, r.missing(unnamed, "")
	case slices.ContainsFunc(port.Features, r.hasFeature), needsFeatures && isTable: // no cell is a tf.Example
		return r.chooseFeatures(port)
	case slices.ContainsFunc(chosen, hasRows):
		return choice{}, r.missing(unnamed, "")
	case len(chosen) == 0 && len(earlier) == 1 && !earlier[0].encodes():
		return choice{port: port, columns: earlier[0].columns}, nil
	}
	left := r.left(chosen, false)
	found, err := r.chooseAmong(left, port)
	if err == nil {
		return found, nil
	}
	others := [][]arrayfile.Column{r.left(chosen, true)}
	if len(r.options.Keep) == 0 { // nothing has said which column is the label
		isFeature := func(c arrayfile.Column) bool { return !strings.EqualFold(c.Name, LabelColumn) }
		others = append(others, filter(left, isFeature))
	}
	for _, columns := range others {
		if found, err := r.chooseAmong(columns, port); err == nil {
			return found, nil
		}
	}
	return choice{}, err
}

func (r *Reader) columnFor(port model.Port) (arrayfile.Column, bool) {
	if port.Features != nil && len(r.set.columns) > 0 && r.set.columns[0].Records {
		return r.set.columns[0], true
	}
	key := cmp.Or(r.options.Rename[port.Node], port.Key)
	for _, name := range []string{key, strings.TrimSuffix(key, ":0")} {
		column, err := r.set.Column(name)
		if err == nil && (column.Name == name || !r.isKept(column, true)) {
			return column, true
		}
	}
	return arrayfile.Column{}, false
}

// isKept reports whether a column is one of [Options.Keep], which with share leaves out those that may be shared.
func (r *Reader) isKept(column arrayfile.Column, share bool) bool {
	for i, keep := range r.options.Keep {
		if r.requests[r.kept[i]].Name == column.Name && (!share || !keep.MayShare) {
			return true
		}
	}
	return false
}

// left lists the columns that have no other use.
func (r *Reader) left(chosen []choice, share bool) []arrayfile.Column {
	return filter(r.set.columns, func(column arrayfile.Column) bool {
		return !r.isKept(column, share) && !column.Records && !column.Index && !isChosen(column.Name, chosen)
	})
}

func isChosen(name string, chosen []choice) bool {
	return slices.ContainsFunc(chosen, func(c choice) bool {
		return slices.ContainsFunc(c.columns, func(column arrayfile.Column) bool { return column.Name == name })
	})
}

// chooseAmong takes the image, the only array that suits, or numeric columns that are as many as the input is wide.
func (r *Reader) chooseAmong(left []arrayfile.Column, port model.Port) (choice, error) {
	images := filter(left, func(c arrayfile.Column) bool { return c.Image })
	if len(images) == 1 {
		return choice{port: port, columns: images}, nil
	}
	if len(left) == 1 && left[0].Name == "" {
		return choice{port: port, columns: left}, nil
	}
	takesText := port.DType == tensor.String
	suitable := filter(left, func(c arrayfile.Column) bool {
		hasRows := c.Scalar == nil || len(left) == 1
		return hasRows && c.DType != tensor.Invalid && (c.DType == tensor.String) == takesText
	})
	singles := filter(suitable, func(c arrayfile.Column) bool { return c.Scalar == nil && c.Shape.Len() == 1 })
	width := rowWidth(port.Shape)
	switch {
	case !takesText && len(singles) == len(suitable) && len(singles) > 0 && width > 1:
		if len(singles) == width {
			return choice{port: port, columns: singles}, nil
		}
		reason := fmt.Sprintf("it takes %d numbers a row, and the numeric columns that are left are %d: %s",
			width, len(singles), words.Abridge(arrayfile.ColumnNames(singles)))
		return choice{}, r.missing([]model.Port{port}, reason)
	case len(suitable) == 1:
		return choice{port: port, columns: suitable}, nil
	case takesText && len(suitable) == 0 && len(r.set.columns) > 0 && r.set.columns[0].Records:
		return choice{port: port, columns: r.set.columns[:1]}, nil
	}
	return choice{}, r.missing([]model.Port{port}, "")
}

func (r *Reader) hasFeature(feature model.Feature) bool {
	_, err := r.set.Column(feature.Name)
	return err == nil
}

// chooseFeatures gives a model that parses tf.Examples the columns that are named as its features.
func (r *Reader) chooseFeatures(port model.Port) (choice, error) {
	c := choice{port: port}
	for _, feature := range port.Features {
		column, err := r.set.Column(feature.Name)
		switch {
		case err == nil:
			c.columns, c.features = append(c.columns, column), append(c.features, feature)
		case feature.Required:
			return c, fmt.Errorf("the model parses the feature %q: %w", feature.Name, err)
		}
	}
	return c, nil
}

// rowWidth is how many values an input takes for each row, or [tensor.Unknown].
func rowWidth(shape tensor.Shape) int {
	switch {
	case len(shape) == 0:
		return tensor.Unknown
	case len(shape) == 1:
		return max(shape[0], 1)
	}
	return shape[1:].Len()
}

// MissingError reports inputs for which a data set has no column.
type MissingError struct {
	Inputs  []string // their keys
	Columns []string // those that it has
	message string
}

func (e *MissingError) Error() string { return e.message }

func (r *Reader) missing(ports []model.Port, reason string) error {
	e := &MissingError{Columns: r.set.Columns()}
	var described []string
	for _, port := range ports {
		e.Inputs = append(e.Inputs, port.Key)
		described = append(described, port.Key+" "+tensor.TypeString(port.DType, port.Shape))
	}
	switch {
	case reason != "":
	case len(e.Columns) > 0:
		reason = "its columns are " + words.Abridge(e.Columns)
	default:
		reason = "name each array, in a dict or an .npz file"
	}
	e.message = fmt.Sprintf("the data set has no column for the input %s; %s", words.List(described), reason)
	return e
}

// note says what an input got, unless its name says so.
func (c choice) note(rename map[*graph.Node]string) string {
	names, first := arrayfile.ColumnNames(c.columns), c.columns[0]
	var got string
	switch {
	case c.decodes():
		layout, _ := layoutOf(c.port.Shape)
		got = "each image as " + layout.describe(pixelRange(c.port))
	case c.encodes():
		got = "tf.Examples made of " + words.List(names)
	case first.Records:
		got = "the records"
	case len(names) > 1:
		got = "the columns " + words.List(names) + ", in that order"
	case first.Name == "" || first.Name == c.port.Key || first.Name == rename[c.port.Node]:
		return ""
	default:
		got = first.Name
	}
	return "the input " + c.port.Key + " gets " + got
}

func (c choice) decodes() bool {
	return !c.encodes() && c.columns[0].Image && c.port.DType != tensor.String
}

var errPartsHaveNoRows = errors.New(
	"the parts of a sparse or ragged input cannot be cut into batches; give them in a dict, as in a call")

func describeColumn(name string) string {
	if name == "" {
		return "the array"
	}
	return fmt.Sprintf("%q", name)
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
