package events

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

func written(t testing.TB, steps ...int) (folder string, w *Writer) {
	folder = t.TempDir()
	w, err := Create(folder)
	testenv.Must(t, err)
	for _, step := range steps {
		testenv.Must(t, w.Write(step, []Scalar{{"loss", float64(step) / 2}}))
	}
	return folder, w
}

func read(t *testing.T, folder string) (all []*Series, notices string, err error) {
	files, err := Find(t.Context(), folder)
	testenv.Must(t, err)
	all, err = Read(t.Context(), folder, files, func(text string) { notices += text })
	return all, notices, err
}

func TestStepsThatGoBackAreKept(t *testing.T) {
	folder, _ := written(t, 0, 1, 2, 1)
	all, notices, err := read(t, folder)
	testenv.Must(t, err)
	if !slices.Equal(all[0].Values, []float64{0, 0.5, 1, 0.5}) || !strings.Contains(notices, "from 2 to 1") {
		t.Errorf("got %+v, and the notices %q", all[0], notices)
	}
}

func TestAnUnfinishedEventIsLeftOutAndADamagedOneRefused(t *testing.T) {
	folder, w := written(t, 0, 1, 2)
	content, err := os.ReadFile(w.path)
	testenv.Must(t, err)

	testenv.Must(t, os.WriteFile(w.path, content[:len(content)-6], 0o666))
	all, notices, err := read(t, folder)
	testenv.Must(t, err)
	if !slices.Equal(all[0].Steps, []int64{0, 1}) || !strings.Contains(notices, "left out") {
		t.Errorf("got %+v, and the notices %q", all[0], notices)
	}

	content[len(content)-6]++
	testenv.Must(t, os.WriteFile(w.path, content, 0o666))
	_, _, err = read(t, folder)
	testenv.WantError(t, err, "record 3", "checksum", "tfevents")
}

func FuzzEvent(f *testing.F) {
	f.Add("\x10\x0a*!\n\x1f\n\x04lossB\n\x08\x01\x12\x00\"\x04\x00\x00\x00?J\x0b\n\t\n\x07scalars")
	f.Fuzz(func(t *testing.T, record string) {
		r := reader{run: ".", byTag: map[string]*Series{}, isScalar: map[string]bool{}}
		_ = r.event(record) // it may be refused, but must not crash
		for _, series := range r.all {
			if len(series.Steps) != len(series.Values) || !strings.Contains(record, series.Tag) {
				t.Errorf("%q gave %+v", record, series)
			}
		}
	})
}
