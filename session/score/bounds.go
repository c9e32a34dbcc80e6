package score

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/words"
)

var metricNames = []string{"accuracy", "auc", "precision", "recall", "mae", "rmse", "rows"}

// allClasses is the class of a bound that names none.
const allClasses = -1

// Bound is the least or the most that a metric may be.
type Bound struct {
	Metric string
	Limit  float64
	IsMax  bool

	class int // for precision and recall
}

// ParseBound reads "auc=0.9". A bound on precision or recall holds for every class, or for one as in "recall[1]=0.9".
func ParseBound(text string, isMax bool) (Bound, error) {
	name, number, _ := strings.Cut(text, "=")
	limit, err := strconv.ParseFloat(number, 64)
	if err != nil || math.IsNaN(limit) {
		return Bound{}, fmt.Errorf("a bound is a metric and a number, as in auc=0.9, not %q", text)
	}
	name, index, hasClass := strings.Cut(strings.ToLower(name), "[")
	b := Bound{Metric: name, Limit: limit, IsMax: isMax, class: allClasses}
	if !slices.Contains(metricNames, name) {
		return b, fmt.Errorf("there is no metric %q; there are %s", name, strings.Join(metricNames, ", "))
	}
	if !hasClass {
		return b, nil
	}
	class, err := strconv.ParseUint(strings.TrimSuffix(index, "]"), 10, 31)
	if err != nil || !b.isByClass() {
		return b, fmt.Errorf("only precision and recall take the number of a class, as in recall[1]=0.9, not %q", text)
	}
	b.class = int(class)
	return b, nil
}

func (b Bound) isByClass() bool { return b.Metric == "precision" || b.Metric == "recall" }

// Miss is a bound that does not hold, or cannot be checked.
type Miss struct {
	Bound
	Slice  *Slice // nil for the whole set
	Reason string // such as "auc is 0.61, below 0.9"
}

// Check holds the whole set and each slice to the bounds.
func (r *Report) Check(bounds []Bound) (misses []Miss) {
	for _, bound := range bounds {
		if reason := r.whyNoMetric(bound); reason != "" {
			misses = append(misses, Miss{Bound: bound, Reason: "there is no " + bound.Metric + ": " + reason})
			continue
		}
		if reason := r.miss(bound); reason != "" {
			misses = append(misses, Miss{Bound: bound, Reason: reason})
		}
		for i, slice := range r.Slices {
			if reason := slice.miss(bound); reason != "" {
				misses = append(misses, Miss{bound, &r.Slices[i], reason})
			}
		}
	}
	return misses
}

// whyNoMetric is "" if the metric applies to this kind of model.
func (r *Report) whyNoMetric(b Bound) string {
	isOfRegression := b.Metric == "mae" || b.Metric == "rmse"
	switch {
	case b.Metric == "rows":
	case r.Classes() == 0 && !isOfRegression:
		return r.outcomes.why
	case r.Classes() > 0 && isOfRegression, r.Classes() > 2 && b.Metric == "auc", b.class >= r.Classes():
		return "it is a classifier of " + words.Count(r.Classes(), "class")
	}
	return ""
}

// miss is "" if the bound holds.
func (r *Report) miss(b Bound) string {
	if !b.isByClass() {
		value := map[string]float64{
			"accuracy": r.Accuracy, "auc": r.AUC, "mae": r.MAE, "rmse": r.RMSE, "rows": float64(r.Rows),
		}[b.Metric]
		return b.miss(b.Metric, value, "all the rows have one class")
	}
	for class, counts := range r.ByClass() {
		value, whyNone := counts.Recall(), "no row has that class"
		if b.Metric == "precision" {
			value, whyNone = counts.Precision(), "that class was never guessed"
		}
		reason := b.miss(fmt.Sprintf("%s[%d]", b.Metric, class), value, whyNone)
		if reason != "" && (b.class == allClasses || b.class == class) {
			return reason
		}
	}
	return ""
}

func (b Bound) miss(name string, value float64, whyNone string) string {
	switch {
	case math.IsNaN(value):
		return name + " cannot be computed, since " + whyNone
	case b.IsMax && value > b.Limit:
		return fmt.Sprintf("%s is %s, above %v", name, apartFrom(value, b.Limit), b.Limit)
	case !b.IsMax && value < b.Limit:
		return fmt.Sprintf("%s is %s, below %v", name, apartFrom(value, b.Limit), b.Limit)
	}
	return ""
}

// apartFrom spells a value with enough digits to show on which side of a limit it is.
func apartFrom(value, limit float64) string {
	for digits := 4; ; digits++ {
		shown, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', digits, 64), 64)
		if shown != limit && shown < limit == (value < limit) {
			return fmt.Sprint(shown)
		}
	}
}
