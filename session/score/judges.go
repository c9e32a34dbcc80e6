package score

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
	"github.com/tfrepl/tfrepl/tensor/stats"
)

// A judge holds the scores of each row against its label, and keeps a few numbers for it.
type judge interface {
	add(scores, label []float64) error // neither has a NaN
	finish() (*outcomes, error)
}

// outcomes are what metrics are made of, with an element for each row.
type outcomes struct {
	losses []float64 // only their order counts

	// For a classifier:
	classes         int
	labels, guesses []int32
	ranks           []float64 // if it has two classes: how much the row looks like class 1
	threshold       float64   // NaN unless it has one score

	// For a regression:
	absolute []float64 // the mean of the row's errors
	squared  []float64 // that of their squares, or nil if a row has one number
	why      string    // it is no classifier
}

// classJudge is for several scores a row. Only the last row settles whether
// they are probabilities or logits, so it keeps two numbers that serve for either.
type classJudge struct {
	classes         int
	areLogits       bool
	labels, guesses []int32
	own             []float64 // the score of the label's class
	other           []float64 // of two classes, the other's score; of more, the cross-entropy of the scores as logits
}

func (j *classJudge) add(scores, label []float64) error {
	class, err := j.classOf(label)
	if err != nil {
		return err
	}
	top := slices.Max(scores)
	j.areLogits = j.areLogits || top > 1 || slices.Min(scores) < 0
	j.labels = append(j.labels, int32(class))
	j.guesses = append(j.guesses, int32(slices.Index(scores, top)))
	j.own = append(j.own, scores[class])
	if j.classes == 2 {
		j.other = append(j.other, scores[1-class])
	} else {
		j.other = append(j.other, crossEntropy(scores, class))
	}
	return nil
}

func (j *classJudge) classOf(label []float64) (int, error) {
	if len(label) > 1 {
		class, isOneHot := hotClass(label)
		if !isOneHot {
			return 0, errors.New("the label is no class: it is not one-hot, as that of row 0 is")
		}
		return class, nil
	}
	if label[0] != math.Trunc(label[0]) || label[0] < 0 || label[0] >= float64(j.classes) {
		return 0, fmt.Errorf("the label %v is no class: the model has %d, from 0 to %d",
			label[0], j.classes, j.classes-1)
	}
	return int(label[0]), nil
}

func hotClass(label []float64) (class int, isOneHot bool) {
	class = slices.Index(label, 1)
	for i, v := range label {
		if v != 0 && i != class {
			return 0, false
		}
	}
	return class, class >= 0
}

// lead is a - b, and 0 for equal infinities.
func lead(a, b float64) float64 {
	if a == b {
		return 0
	}
	return a - b
}

func crossEntropy(logits []float64, class int) float64 {
	top := slices.Max(logits)
	best := slices.Index(logits, top)
	others := 0.0
	for i, logit := range logits {
		if i != best {
			others += math.Exp(lead(logit, top))
		}
	}
	return lead(top, logits[class]) + math.Log1p(others)
}

// finish writes the losses and ranks over the numbers that they are made from.
func (j *classJudge) finish() (*outcomes, error) {
	found := &outcomes{classes: j.classes, labels: j.labels, guesses: j.guesses, losses: j.own, threshold: math.NaN()}
	if j.classes == 2 {
		found.ranks = j.other
	}
	for row, label := range j.labels {
		own, other := j.own[row], j.other[row]
		switch {
		case !j.areLogits:
			found.losses[row] = -own
		case j.classes == 2:
			found.losses[row] = lead(other, own)
		default:
			found.losses[row] = other
		}
		if j.classes > 2 {
			continue
		}
		first, second := own, other
		if label == 1 {
			first, second = other, own
		}
		found.ranks[row] = second
		if j.areLogits {
			found.ranks[row] = lead(second, first)
		}
	}
	return found, nil
}

// singleJudge is for one number a row. Only the last label settles whether that is a classifier's.
type singleJudge struct {
	threshold      *float64
	dtype          tensor.DType // of the scores
	scores, labels []float64
}

func isNoBit(label float64) bool { return label != 0 && label != 1 }

func (j *singleJudge) add(scores, label []float64) error {
	if j.threshold != nil && isNoBit(label[0]) {
		return fmt.Errorf("the label %v is no class: with a threshold, they are 0 and 1", label[0])
	}
	j.scores, j.labels = append(j.scores, scores[0]), append(j.labels, label[0])
	return nil
}

func (j *singleJudge) finish() (*outcomes, error) {
	odd := slices.IndexFunc(j.labels, isNoBit)
	if odd < 0 {
		return j.asClassifier()
	}
	why := fmt.Sprintf("it is a regression, since row %d has the label %v", odd, j.labels[odd])
	errs := j.scores
	for row, label := range j.labels {
		errs[row] = math.Abs(j.scores[row] - label)
		if !stats.IsFinite(errs[row]) {
			return nil, &arrayfile.RowError{Row: row, Err: errInfinite}
		}
	}
	return &outcomes{losses: errs, absolute: errs, why: why}, nil
}

var errInfinite = errors.New("the output or its label is infinite")

// ThresholdError reports single scores that are no probabilities, and so have no default threshold.
type ThresholdError struct{ Score float64 }

func (e *ThresholdError) Error() string {
	return fmt.Sprintf("the score %.6g is outside [0, 1], so give the threshold above which a score is class 1; "+
		"for logits that is 0", e.Score)
}

func (j *singleJudge) asClassifier() (*outcomes, error) {
	outside := slices.IndexFunc(j.scores, func(score float64) bool { return score < 0 || score > 1 })
	if outside >= 0 && j.threshold == nil {
		return nil, &arrayfile.RowError{Row: outside, Err: &ThresholdError{j.scores[outside]}}
	}
	rows := len(j.scores)
	found := &outcomes{
		classes: 2, labels: make([]int32, rows), guesses: make([]int32, rows),
		ranks: j.scores, losses: j.labels, threshold: 0.5,
	}
	if j.threshold != nil {
		found.threshold = *j.threshold
	}
	limit := roundedTo(j.dtype, found.threshold)
	for row, score := range j.scores {
		label := j.labels[row]
		found.labels[row] = int32(label)
		if score > limit {
			found.guesses[row] = 1
		}
		// Both put the rows in the order of their cross-entropy.
		if outside < 0 {
			found.losses[row] = math.Abs(label - score)
		} else {
			found.losses[row] = (1 - 2*label) * (score - limit)
		}
	}
	return found, nil
}

// roundedTo keeps a score of 0.3 in float32 from being above a threshold of 0.3.
func roundedTo(dtype tensor.DType, v float64) float64 {
	rounded, err := tensor.Convert(tensor.Scalar(v), dtype)
	if err != nil {
		return v
	}
	return rounded.Float(0)
}

// vectorJudge is for a regression with several numbers a row.
type vectorJudge struct{ absolute, squared []float64 }

func (j *vectorJudge) add(scores, label []float64) error {
	var absolute, squared float64
	for i, score := range scores {
		gap := score - label[i]
		absolute += math.Abs(gap)
		squared += gap * gap
	}
	if !stats.IsFinite(absolute) {
		return errInfinite
	}
	j.absolute = append(j.absolute, absolute/float64(len(scores)))
	j.squared = append(j.squared, squared/float64(len(scores)))
	return nil
}

func (j *vectorJudge) finish() (*outcomes, error) {
	const why = "it is a regression, since the label of row 0 has a number for each of the output's, and is not one-hot"
	return &outcomes{losses: j.squared, absolute: j.absolute, squared: j.squared, why: why}, nil
}
