package measure

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSteepestRiseIsExactWhereTheErrorNeverFalls(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 300 {
		rises, errors := make([]float64, 1+random.IntN(200)), []float64{0}
		for i := range rises {
			rises[i] = random.ExpFloat64()
			errors = append(errors, errors[i]+rises[i])
		}
		got, err := steepestRise(len(rises), func(i int) (float64, error) { return errors[i], nil })
		if want := slices.Index(rises, slices.Max(rises)); got != want || err != nil {
			t.Fatalf("of %d steps it gave %d (%v), not %d", len(rises), got, err, want)
		}
	}
}

func TestSteepestRiseFindsOneFaultAmongManyLayersInFewRuns(t *testing.T) {
	runs := 0
	got, _ := steepestRise(1000, func(i int) (float64, error) {
		runs++
		if i > 617 {
			return 1, nil
		}
		return 0, nil
	})
	if got != 617 || runs > 20 {
		t.Errorf("it gave %d after %d runs", got, runs)
	}
}

func TestAnErrorThatIsUndoneIsNotTheWorst(t *testing.T) {
	errors := []float64{0, 900, 0.1, 2, 2.5}
	if got, _ := steepestRise(4, func(i int) (float64, error) { return errors[i], nil }); got != 2 {
		t.Errorf("it gave %d", got)
	}
}
