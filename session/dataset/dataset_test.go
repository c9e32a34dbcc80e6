package dataset_test

import (
	"context"
	"errors"
	"image"
	"image/png"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/dataset"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

func signatureOf(t *testing.T, path string) *model.Signature {
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	t.Cleanup(func() { testenv.Must(t, s.Close()) })
	m, err := model.Load(t.Context(), s, path, model.Options{})
	testenv.Must(t, err)
	return m.Default
}

// takesThree has one input, of three floats a row.
const takesThree = "../model/testdata/compiled"

func bind(t *testing.T, pattern string, options dataset.Options, signature *model.Signature) *dataset.Reader {
	set, err := dataset.Open(t.Context(), pattern)
	testenv.Must(t, err)
	reader, err := set.Bind(options, signature)
	testenv.Must(t, err)
	return reader
}

// writeShards spreads rows that hold their own numbers over files of several formats.
func writeShards(t *testing.T, sizes []int) (pattern string, rows int) {
	folder := t.TempDir()
	for i, size := range sizes {
		numbers := make([]float64, size)
		for j := range numbers {
			numbers[j] = float64(rows + j)
		}
		column := tensor.Vector(numbers...)
		name := string(rune('a'+i)) + []string{".csv", ".npz", ".tsv"}[i%3]
		table := arrayfile.Object{{Name: "p", Value: column}, {Name: "q", Value: column}, {Name: "r", Value: column}}
		testenv.Must(t, arrayfile.Save(t.Context(), filepath.Join(folder, name), table))
		rows += size
	}
	return folder + "/*", rows
}

func TestEachRowComesOnceWithItsNumber(t *testing.T) {
	signature, random := signatureOf(t, takesThree), rand.New(rand.NewPCG(2, 3))
	for range 20 {
		pattern, rows := writeShards(t, []int{1 + random.IntN(9), random.IntN(3), random.IntN(9), random.IntN(9)})
		var seen, told int
		options := dataset.Options{Batch: 1 + random.IntN(8), Progress: func(done, _ int) { told = done }}
		err := bind(t, pattern, options, signature).Each(t.Context(), func(b *dataset.Batch) error {
			fed := b.Feeds[0][signature.Inputs[0].Node].(*tensor.Tensor)
			if b.Start != seen || b.Rows != min(options.Batch, rows-seen) {
				t.Errorf("after %d of %d rows came %d from %d", seen, rows, b.Rows, b.Start)
			}
			for i := range fed.Len() {
				if fed.Float(i) != float64(b.Start+i/3) {
					t.Fatalf("the rows from %d are %v", b.Start, fed)
				}
			}
			seen += b.Rows
			return nil
		})
		if err != nil || seen != rows || told != rows {
			t.Errorf("saw %d of %d rows, and was told of %d (%v)", seen, rows, told, err)
		}
	}
}

func TestReadingKeepsItsMemoryLevel(t *testing.T) {
	path := filepath.Join(t.TempDir(), "long.csv")
	const rows = 600_000
	testenv.Must(t, os.WriteFile(path, []byte("p,q,r\n"+strings.Repeat("0.125,0.25,100.5\n", rows)), 0o666))
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var early, grown int64
	options := dataset.Options{Batch: 1000, Progress: func(done, total int) {
		switch done {
		case rows / 10:
			early = live()
		case rows / 10 * 9:
			grown = live() - early
		}
		if math.Abs(float64(total-rows)) > rows/20 {
			t.Fatalf("after %d rows, %d were estimated as %d", done, rows, total)
		}
	}}
	reader := bind(t, path, options, signatureOf(t, takesThree))
	testenv.Must(t, reader.Each(t.Context(), func(*dataset.Batch) error { return nil }))
	if early == 0 || grown > 2<<20 {
		t.Errorf("nine times the rows took %d bytes more than %d", grown, early)
	}
}

func TestReadingEndsWhenAskedTo(t *testing.T) {
	pattern, _ := writeShards(t, []int{50, 50})
	reader := bind(t, pattern, dataset.Options{Batch: 1}, signatureOf(t, takesThree))
	batches := 0
	err := reader.Each(t.Context(), func(*dataset.Batch) error {
		batches++
		return dataset.Stop
	})
	testenv.Must(t, err)

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err = reader.Each(ctx, func(*dataset.Batch) error {
		batches++
		cancel()
		return nil
	})
	if !errors.Is(err, context.Canceled) || batches != 2 {
		t.Errorf("%d batches came, and then %v", batches, err)
	}
}

func TestAQuantisedInputGetsRealValues(t *testing.T) {
	signature := signatureOf(t, "../diff/testdata/converted/residual.tflite")
	input := signature.Inputs[0]
	quantization := model.QuantizationOf(input.Node)
	_, high := quantization.Range()
	var notices string
	firstStored := func(set *dataset.Set) (first int64) {
		reader, err := set.Bind(dataset.Options{Notice: func(text string) { notices += text }}, signature)
		testenv.Must(t, err)
		testenv.Must(t, reader.Each(t.Context(), func(b *dataset.Batch) error {
			first = b.Feeds[0][input.Node].(*tensor.Tensor).Int(0)
			return nil
		}))
		return first
	}
	shape := append(tensor.Shape{1}, input.Shape[1:]...)
	reals := func(value float64) *dataset.Set {
		return dataset.Of(dataset.Array{Values: tensor.Of(shape, slices.Repeat([]float64{value}, shape.Len()))})
	}
	stored := dataset.Of(dataset.Array{Values: tensor.Of(shape, slices.Repeat([]int8{5}, shape.Len()))})

	folder := t.TempDir()
	white := image.NewGray(image.Rect(0, 0, 1, 1))
	white.Pix[0] = 255
	file, err := os.Create(filepath.Join(folder, "white.png"))
	testenv.Must(t, err)
	testenv.Must(t, errors.Join(png.Encode(file, white), file.Close()))
	images, err := dataset.Open(t.Context(), folder)
	testenv.Must(t, err)

	got := []int64{firstStored(reals(0)), firstStored(reals(high)), firstStored(stored), firstStored(images)}
	if want := []int64{quantization.ZeroPoint[0], 127, 5, 127}; !slices.Equal(got, want) || notices != "" {
		t.Errorf("got %v, want %v; the notices are %q", got, want, notices)
	}
	if firstStored(reals(100 * high)); !strings.Contains(notices, "clipped") {
		t.Errorf("values far out of range gave the notices %q", notices)
	}
}
