package score

import (
	"iter"
	"slices"
)

// curve lowers the threshold past each distinct score of a binary classifier, and
// yields how many rows of class 0 and of class 1 are then above it.
func (r *Report) curve() iter.Seq2[int, int] {
	counts := r.ByClass()
	ranks := [2][]float64{make([]float64, 0, counts[0].Labelled), make([]float64, 0, counts[1].Labelled)}
	for row := range r.rows() {
		label := r.outcomes.labels[row]
		ranks[label] = append(ranks[label], -r.outcomes.ranks[row]) // so that the highest sorts first
	}
	negatives, positives := ranks[0], ranks[1]
	slices.Sort(negatives)
	slices.Sort(positives)
	return func(yield func(int, int) bool) {
		for n, p := 0, 0; n < len(negatives) || p < len(positives); {
			var next float64
			if p == len(positives) || n < len(negatives) && negatives[n] < positives[p] {
				next = negatives[n]
			} else {
				next = positives[p]
			}
			n += leadingCount(negatives[n:], next)
			p += leadingCount(positives[p:], next)
			if !yield(n, p) {
				return
			}
		}
	}
}

func leadingCount(values []float64, value float64) (count int) {
	for count < len(values) && values[count] == value {
		count++
	}
	return count
}

// areaUnderCurve sums trapezoids in integers, so it is exact and a tie counts a half. It is NaN if a class is absent.
func (r *Report) areaUnderCurve() float64 {
	var twiceArea, negatives, positives int
	for n, p := range r.curve() {
		twiceArea += (n - negatives) * (p + positives)
		negatives, positives = n, p
	}
	return float64(twiceArea) / (2 * float64(negatives) * float64(positives))
}

// ROC gives the false and the true positive rates of a report that has an AUC, at enough points to draw them.
func (r *Report) ROC() (falseRates, trueRates []float64) {
	const resolution = 1.0 / 900
	counts := r.ByClass()
	falseRates, trueRates = []float64{0}, []float64{0}
	// A point is kept if the one after it is far from the last that was kept, so no corner is cut by more than that.
	var keptSum, lastX, lastY float64
	for n, p := range r.curve() {
		x, y := float64(n)/float64(counts[0].Labelled), float64(p)/float64(counts[1].Labelled)
		if x+y-keptSum > resolution && lastX+lastY > keptSum {
			falseRates, trueRates = append(falseRates, lastX), append(trueRates, lastY)
			keptSum = lastX + lastY
		}
		lastX, lastY = x, y
	}
	return append(falseRates, 1), append(trueRates, 1)
}
