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
	var last choice
	var err error
	switch {
	case len(unnamed) > 1:
		err = r.missing(unnamed, "")
	case len(chosen) == 0 && len(earlier) == 1:
		last = earlier[0]
		last.port = unnamed[0]
	default:
		last, err = r.chooseLeft(unnamed[0], chosen)
	}
	if err == nil {
		return append(chosen, last), nil
	}
	mayLack := r.options.Partial && (len(chosen) > 0 || len(r.set.columns) == 0)
	if mayLack || len(r.set.columns) == 0 && !unnamed[0].Required {
		return chosen, nil
	}
	return nil, err
}

func (r *Reader) columnFor(port model.Port) (arrayfile.Column, bool) {
	if port.Features != nil && len(r.set.columns) > 0 && r.set.columns[0].Records {
		return r.set.columns[0], true
	}
	key := cmp.Or(r.options.Rename[port.Node], port.Key)
	for _, name := range []string{key, strings.TrimSuffix(key, ":0")} {
		column, err := r.set.Column(name)
		if err == nil && (column.Name == name || !r.isKept(column)) {
			return column, true
		}
	}
	return arrayfile.Column{}, false
}

func (r *Reader) isKept(column arrayfile.Column) bool {
	return slices.ContainsFunc(r.kept, func(at int) bool { return r.requests[at].Name == column.Name })
}

// left lists the columns that have no other use.
func (r *Reader) left(chosen []choice) []arrayfile.Column {
	return filter(r.set.columns, func(column arrayfile.Column) bool {
		return !r.isKept(column) && !column.Records && !isChosen(column.Name, chosen)
	})
}

func isChosen(name string, chosen []choice) bool {
	return slices.ContainsFunc(chosen, func(c choice) bool {
		return slices.ContainsFunc(c.columns, func(column arrayfile.Column) bool { return column.Name == name })
	})
}

// chooseLeft is for the one input that no column names.
func (r *Reader) chooseLeft(port model.Port, chosen []choice) (choice, error) {
	left := r.left(chosen)
	if port.Features != nil && slices.ContainsFunc(port.Features, r.hasFeature) {
		return r.chooseFeatures(port)
	}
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
		return choice{}, r.missing([]model.Port{port}, fmt.Sprintf("it takes %d numbers a row, and %s %s left: %s",
			width, words.Count(len(singles), "numeric column"), isOrAre(len(singles)),
			words.Abridge(arrayfile.ColumnNames(singles))))
	case len(suitable) == 1:
		return choice{port: port, columns: suitable}, nil
	case takesText && len(suitable) == 0 && len(r.set.columns) > 0 && r.set.columns[0].Records:
		return choice{port: port, columns: r.set.columns[:1]}, nil
	}
	return choice{}, r.missing([]model.Port{port}, "")
}

func isOrAre(count int) string {
	if count == 1 {
		return "is"
	}
	return "are"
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
		got = "each image as " + layout.String()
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
