package scoreview

import (
	"math"

	"github.com/tfrepl/tfrepl/session/score"
)

// Gate is a report as JSON. Every key is always there, and is null for a metric that was not computed.
type Gate struct {
	Passed bool     `json:"passed"`
	Missed []string `json:"missed"`
	Output string   `json:"output"`
	Label  string   `json:"label"`
	Metrics
	Slices map[string]Metrics `json:"slices"`
	Notes  []string           `json:"notes"`
}

// Metrics are those of the whole set or of a slice.
type Metrics struct {
	Rows      int        `json:"rows"`
	Accuracy  *float64   `json:"accuracy"`
	AUC       *float64   `json:"auc"`
	MAE       *float64   `json:"mae"`
	RMSE      *float64   `json:"rmse"`
	Precision []*float64 `json:"precision"`
	Recall    []*float64 `json:"recall"`
	Confusion any        `json:"confusion"` // null above maxListedClasses
	Worst     []int      `json:"worst"`
}

const (
	maxListedClasses = 100
	maxListedRows    = 10
)

// JSON gives what encoding/json writes for a report and the bounds that it missed.
func JSON(r *score.Report, misses []score.Miss) Gate {
	gate := Gate{
		Passed: len(misses) == 0, Missed: []string{}, Output: r.Output, Label: r.Label,
		Metrics: metricsOf(r), Slices: map[string]Metrics{}, Notes: append([]string{}, r.Notes...),
	}
	for _, miss := range misses {
		gate.Missed = append(gate.Missed, Reason(r, miss))
	}
	for _, slice := range r.Slices {
		key, isText := slice.Value.(string)
		if !isText {
			key = valueText(slice.Value)
		}
		gate.Slices[key] = metricsOf(slice.Report)
	}
	return gate
}

func metricsOf(r *score.Report) Metrics {
	m := Metrics{
		Rows: r.Rows, Accuracy: orNull(r.Accuracy), AUC: orNull(r.AUC), MAE: orNull(r.MAE), RMSE: orNull(r.RMSE),
		Worst: r.Worst(maxListedRows),
	}
	for _, counts := range r.ByClass() {
		m.Precision = append(m.Precision, orNull(counts.Precision()))
		m.Recall = append(m.Recall, orNull(counts.Recall()))
	}
	if r.Classes() > 0 && r.Classes() <= maxListedClasses {
		confusion, _ := r.Confusion() // so small a matrix always fits
		m.Confusion = confusion.List()
	}
	return m
}

func orNull(v float64) *float64 {
	if math.IsNaN(v) || math.IsInf(v, 0) {
		return nil
	}
	return &v
}
