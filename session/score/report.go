package score

import (
	"cmp"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/tensor"
)

// Subject is what a report and its slices have in common.
type Subject struct {
	Output, Label, By string
	ClassNames        []string // nil if the classes have only numbers
	Notes             []string // what the inputs got, where their names do not say

	outcomes *outcomes
	set      *dataset.Set
}

// Classes is how many a classifier has, or 0 for a regression.
func (s *Subject) Classes() int { return s.outcomes.classes }

// ClassName is a class's name, or else its number.
func (s *Subject) ClassName(class int) string {
	if s.ClassNames == nil {
		return strconv.Itoa(class)
	}
	return s.ClassNames[class]
}

// Threshold is the score above which a row is class 1, if the model gives one score.
func (s *Subject) Threshold() (threshold float64, applies bool) {
	return s.outcomes.threshold, s.Classes() > 0 && !math.IsNaN(s.outcomes.threshold)
}

// Path is the file of a row, if that is an image, and otherwise "".
func (s *Subject) Path(row int) string { return s.set.Path(row) }

// Guess gives the right class of a classifier's row, and the one that the model chose.
func (s *Subject) Guess(row int) (label, guess int) {
	return int(s.outcomes.labels[row]), int(s.outcomes.guesses[row])
}

// ErrorAt is the mean absolute error of a regression's row.
func (s *Subject) ErrorAt(row int) float64 { return s.outcomes.absolute[row] }

// Report is how well a model does on some rows. A metric that does not apply, or cannot be computed, is NaN.
type Report struct {
	*Subject
	Rows          int
	Accuracy, AUC float64
	MAE, RMSE     float64
	Slices        []Slice // sorted by value

	members []int32 // the rows of a slice; nil for all
}

// Slice is the report on the rows that have one value in a column.
type Slice struct {
	Value any // a bool, int, float64 or string, or nil where a number is missing
	*Report
}

func newReport(subject *Subject, members []int32) *Report {
	nan := math.NaN()
	r := &Report{Subject: subject, members: members, Rows: len(members), Accuracy: nan, AUC: nan, MAE: nan, RMSE: nan}
	if members == nil {
		r.Rows = len(r.outcomes.losses)
	}
	if r.Classes() == 0 {
		r.MAE, r.RMSE = r.meanErrors()
		return r
	}
	right := 0
	for row := range r.rows() {
		if label, guess := r.Guess(row); label == guess {
			right++
		}
	}
	r.Accuracy = float64(right) / float64(r.Rows)
	if r.Classes() == 2 {
		r.AUC = r.areaUnderCurve()
	}
	return r
}

// rows yields their numbers in the whole set.
func (r *Report) rows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := range r.Rows {
			row := i
			if r.members != nil {
				row = int(r.members[i])
			}
			if !yield(row) {
				return
			}
		}
	}
}

func (r *Report) meanErrors() (absolute, rootSquared float64) {
	var squared float64
	for row := range r.rows() {
		gap := r.outcomes.absolute[row]
		absolute += gap
		if r.outcomes.squared == nil {
			squared += gap * gap
		} else {
			squared += r.outcomes.squared[row]
		}
	}
	return absolute / float64(r.Rows), math.Sqrt(squared / float64(r.Rows))
}

// ClassCounts are the rows that have a class as their label, as the model's guess, and as both.
type ClassCounts struct{ Labelled, Guessed, Right int }

// Precision is NaN for a class that was never guessed.
func (c ClassCounts) Precision() float64 { return float64(c.Right) / float64(c.Guessed) }

// Recall is NaN for a class that no row has.
func (c ClassCounts) Recall() float64 { return float64(c.Right) / float64(c.Labelled) }

// ByClass gives the counts of each class.
func (r *Report) ByClass() []ClassCounts {
	if r.Classes() == 0 {
		return nil
	}
	counts := make([]ClassCounts, r.Classes())
	for row := range r.rows() {
		label, guess := r.Guess(row)
		counts[label].Labelled++
		counts[guess].Guessed++
		if label == guess {
			counts[label].Right++
		}
	}
	return counts
}

// PerClass gives [ClassCounts.Precision] or [ClassCounts.Recall] for each class.
func (r *Report) PerClass(metric func(ClassCounts) float64) (values []float64) {
	for _, counts := range r.ByClass() {
		values = append(values, metric(counts))
	}
	return values
}

// Confusion counts a classifier's rows, with labels down and guesses across. It fails only for lack of memory.
func (r *Report) Confusion() (*tensor.Tensor, error) {
	return r.confusion(r.Classes(), func(class int) int { return class })
}

// ConfusionSeen is [Report.Confusion] without the classes that are no row's label or guess.
func (r *Report) ConfusionSeen() (classes []int, counts *tensor.Tensor, err error) {
	places := make([]int, r.Classes())
	for class, counts := range r.ByClass() {
		if counts.Labelled+counts.Guessed > 0 {
			places[class] = len(classes)
			classes = append(classes, class)
		}
	}
	counts, err = r.confusion(len(classes), func(class int) int { return places[class] })
	return classes, counts, err
}

func (r *Report) confusion(size int, placeOf func(class int) int) (*tensor.Tensor, error) {
	shape := tensor.Shape{size, size}
	if err := memory.Check(shape.Bytes(tensor.Int32)); err != nil {
		return nil, fmt.Errorf("the confusion matrix of %d classes %w", size, err)
	}
	counts := make([]int32, shape.Len())
	for row := range r.rows() {
		label, guess := r.Guess(row)
		counts[placeOf(label)*size+placeOf(guess)]++
	}
	return tensor.Of(shape, counts), nil
}

// Worst gives the numbers of up to count rows with the greatest loss, worst first. Of equals, the earlier comes first.
func (r *Report) Worst(count int) []int {
	losses := r.outcomes.losses
	worseFirst := func(a, b int) int { return cmp.Or(cmp.Compare(losses[b], losses[a]), cmp.Compare(a, b)) }
	count = max(min(count, r.Rows), 0)
	var worst []int
	keepWorst := func() {
		slices.SortFunc(worst, worseFirst)
		worst = worst[:min(count, len(worst))]
	}
	// Once some have been kept, only a row that beats the last of them need be looked at.
	full := false
	for row := range r.rows() {
		if count == 0 || full && worseFirst(row, worst[count-1]) > 0 {
			continue
		}
		worst = append(worst, row)
		if len(worst) == 2*count {
			keepWorst()
			full = true
		}
	}
	keepWorst()
	return worst
}
