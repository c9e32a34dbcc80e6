package score

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// Options say what [Evaluate] measures.
type Options struct {
	Reading   dataset.Options
	Label     string   // the column of right answers
	By        string   // a column for each of whose values there is a slice; optional
	Output    string   // needed if there are several
	Threshold *float64 // above which a single score is class 1; 0.5 if nil and all scores lie in [0, 1]
}

// Evaluate measures an output against a column of labels.
//
// Several scores a row are a classifier, whose labels are class numbers or one-hot. One score a row
// against labels of 0 and 1 is a binary classifier. Other numbers are a regression.
func Evaluate(ctx context.Context, signature *model.Signature, set *dataset.Set, options Options) (*Report, error) {
	port, err := chooseOutput(signature, options.Output)
	if err != nil {
		return nil, err
	}
	if options.Threshold != nil && math.IsNaN(*options.Threshold) {
		return nil, errors.New("the threshold is NaN")
	}
	reading := options.Reading
	reading.Keep = []dataset.Keep{{Name: options.Label, DType: tensor.Float64}}
	if options.By != "" {
		reading.Keep = append(reading.Keep, dataset.Keep{Name: options.By, MayShare: true})
	}
	reader, err := set.Bind(reading, signature)
	if err != nil {
		return nil, err
	}
	e := evaluation{Options: options, set: set, port: port}
	err = reader.Each(ctx, func(batch *dataset.Batch) error {
		values, err := run(ctx, signature, []model.Port{port}, batch)
		if err != nil {
			return err
		}
		return e.add(batch, values[0])
	})
	if err != nil {
		return nil, e.explain(err)
	}
	return e.report(slices.Concat(signature.Warnings(), reader.Notes))
}

// OutputError reports that an output must be chosen, or that the model has none of a name.
type OutputError struct {
	Name string
	Keys []string
}

func (e *OutputError) Error() string {
	if e.Name == "" {
		return "the model has several outputs; choose one of " + words.Abridge(e.Keys)
	}
	return fmt.Sprintf("there is no output %q; the outputs are: %s", e.Name, words.Abridge(e.Keys))
}

func chooseOutput(signature *model.Signature, name string) (model.Port, error) {
	if err := checkCallable(signature); err != nil {
		return model.Port{}, err
	}
	var keys []string
	for _, port := range signature.Outputs {
		if port.Key == name || port.Key == name+":0" || name == "" && len(signature.Outputs) == 1 {
			return port, nil
		}
		keys = append(keys, port.Key)
	}
	return model.Port{}, &OutputError{name, keys}
}

// evaluation gathers what each batch shows.
type evaluation struct {
	Options
	set  *dataset.Set
	port model.Port

	judge             judge
	width, labelWidth int // values in a row
	slicer            slicer
}

func (e *evaluation) add(batch *dataset.Batch, output *tensor.Tensor) error {
	if output == nil || !isReal(output.DType()) {
		return fmt.Errorf("the output %s is %v, and only numbers can be scored", e.port.Key, e.port.DType)
	}
	scores, err := rowsOf(e.port, batch, output)
	if err != nil {
		return err
	}
	if batch.Start+batch.Rows > math.MaxInt32 {
		return fmt.Errorf("at most %d rows can be scored", math.MaxInt32)
	}
	labels := batch.Kept[0]
	if e.judge == nil {
		e.width, e.labelWidth = scores.Len()/batch.Rows, labels.Len()/batch.Rows
		e.judge, err = e.newJudge(scores, labels)
	}
	if err == nil {
		err = e.judgeRows(batch, scores, labels)
	}
	if err == nil && e.By != "" {
		err = e.slicer.add(e.By, batch.Kept[1])
	}
	return err
}

func isReal(dtype tensor.DType) bool {
	return dtype.IsFloat() || dtype.IsInteger() || dtype == tensor.Bool
}

// newJudge goes by the first row.
func (e *evaluation) newJudge(scores, labels *tensor.Tensor) (judge, error) {
	row := scores.Shape()[1:]
	isVector := slices.Contains(row, e.width)
	_, isOneHot := hotClass(tensor.Values[float64](labels.Row(0)))
	isClassifier := e.width > 1 && isVector && (e.labelWidth == 1 || e.labelWidth == e.width && isOneHot)
	switch {
	case e.width == 0 || !isClassifier && e.labelWidth != e.width:
		return nil, fmt.Errorf("each row of the output %s is %v, and of the labels %v; "+
			"a label is one class for a vector of scores, or has a number for each of the output's",
			e.port.Key, row, labels.Shape()[1:])
	case e.width == 1:
		return &singleJudge{threshold: e.Threshold, dtype: scores.DType()}, e.checkFolders(2)
	case e.Threshold != nil:
		return nil, fmt.Errorf("a threshold is for one score a row, and the output %s has %d", e.port.Key, e.width)
	case isClassifier:
		return &classJudge{classes: e.width}, e.checkFolders(e.width)
	}
	return new(vectorJudge), nil
}

func (e *evaluation) checkFolders(classes int) error {
	if e.classNames() == nil {
		return nil
	}
	return e.set.CheckClasses(classes)
}

func (e *evaluation) classNames() []string {
	if !strings.EqualFold(e.Label, dataset.LabelColumn) {
		return nil
	}
	return e.set.Classes()
}

func (e *evaluation) judgeRows(batch *dataset.Batch, scores, labels *tensor.Tensor) error {
	if scores.Len() != batch.Rows*e.width || labels.Len() != batch.Rows*e.labelWidth {
		return batch.Locate(fmt.Errorf("a row has %d scores and %d labels, and had %d and %d before",
			scores.Len()/batch.Rows, labels.Len()/batch.Rows, e.width, e.labelWidth))
	}
	allScores, allLabels := floats(scores), floats(labels)
	for row := range batch.Rows {
		score, label := allScores[row*e.width:][:e.width], allLabels[row*e.labelWidth:][:e.labelWidth]
		var err error
		switch {
		case slices.ContainsFunc(score, math.IsNaN):
			err = e.explainNaN(batch, row)
		case slices.ContainsFunc(label, math.IsNaN):
			err = fmt.Errorf("the label %q is missing or NaN", e.Label)
		default:
			err = e.judge.add(score, label)
		}
		if err != nil {
			return e.set.RowError(batch.Start+row, err)
		}
	}
	return nil
}

func (e *evaluation) explainNaN(batch *dataset.Batch, row int) error {
	if input := batch.InputWithNaN(0, row); input != "" {
		return fmt.Errorf("the output %s is NaN, and the input %s is missing or NaN", e.port.Key, input)
	}
	return fmt.Errorf("the output %s is NaN; find_nan says where that comes from", e.port.Key)
}

func floats(t *tensor.Tensor) []float64 {
	values := make([]float64, 0, t.Len())
	for _, chunk := range t.Floats(0, t.Len()) {
		values = append(values, chunk...)
	}
	return values
}

// explain adds what a label must be, to the error for one that is text.
func (e *evaluation) explain(err error) error {
	column, _ := e.set.Column(e.Label)
	bad, isOfRow := errors.AsType[*dataset.RowError](err)
	if isOfRow && bad.Row == 0 && column.DType == tensor.String {
		return fmt.Errorf("%w; a label is a number, and a class is its place among the scores, from 0", err)
	}
	return err
}

func (e *evaluation) report(notes []string) (*Report, error) {
	found, err := e.judge.finish()
	if bad, ok := errors.AsType[*arrayfile.RowError](err); ok {
		return nil, e.set.RowError(bad.Row, bad.Err)
	}
	if err != nil {
		return nil, err
	}
	subject := &Subject{
		Output: e.port.Key, Label: e.Label, By: e.By, ClassNames: e.classNames(), Notes: notes,
		outcomes: found, set: e.set,
	}
	report := newReport(subject, nil)
	if e.By != "" {
		column, _ := e.set.Column(e.By)
		for _, group := range e.slicer.groups(column.Spelled) {
			report.Slices = append(report.Slices, Slice{group.value, newReport(subject, group.rows)})
		}
	}
	return report, nil
}
