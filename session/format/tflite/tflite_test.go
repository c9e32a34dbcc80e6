package tflite_test

import (
	"errors"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	flatbuffers "github.com/google/flatbuffers/go"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/format/tflite"
	"github.com/tfrepl/tfrepl/tensor"
)

// The files are written by session/model/internal/lite/testdata/fixtures.py.
func fixtures(t testing.TB) (contents [][]byte) {
	t.Helper()
	paths, err := filepath.Glob("testdata/*.tflite")
	testenv.Must(t, err)
	for _, path := range paths {
		data, err := os.ReadFile(path)
		testenv.Must(t, err)
		contents = append(contents, data)
	}
	return contents
}

func TestOpen(t *testing.T) {
	f, err := tflite.Open("testdata/small_int8.tflite")
	testenv.Must(t, err)
	input := f.Signatures[0].Inputs[0]
	if input.Key != "x" || !input.Tensor.Shape.Equal(tensor.Shape{-1, 6, 6, 2}) ||
		input.Tensor.Quantization.PerChannel() {
		t.Errorf("the input is %s %+v", input.Key, input.Tensor)
	}
	first := f.Subgraphs[0].Operators[0]
	if first.Type != "CONV_2D" || first.Options.Int("dilation_h") != 1 || len(first.Inputs[1].Quantization.Scale) != 4 {
		t.Errorf("the first operator is %+v", first)
	}
}

// readWhole fails unless data is refused as damaged, or gives every value that it promises.
func readWhole(t *testing.T, data []byte) {
	t.Helper()
	f, err := tflite.Parse(data)
	if err != nil {
		if !errors.Is(err, tflite.ErrDamaged) {
			t.Fatal(err)
		}
		return
	}
	for _, g := range f.Subgraphs {
		for _, stated := range g.Tensors {
			if !stated.IsConstant() {
				continue
			}
			value, err := stated.Value()
			testenv.Must(t, err)
			if last := value.Len() - 1; last >= 0 {
				value.At(last)
			}
		}
		tflite.MultiplyAdds(g.Operators)
		for _, op := range g.Operators {
			_, optionsErr := op.CustomOptions()
			if _, nodeErr := op.FlexNode(); optionsErr == nil && nodeErr == nil {
				t.Fatal("the options of one op are both a map and a list")
			}
		}
	}
}

func TestDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, data := range fixtures(t) {
		for range 1000 {
			changed := slices.Clone(data)
			for range 1 + random.IntN(3) {
				changed[random.IntN(len(data))] = []byte{0, 1, 0x7f, 0x80, 0xff, byte(random.Int())}[random.IntN(6)]
			}
			readWhole(t, changed)
		}
		if _, err := tflite.Parse(data[:len(data)/2]); !errors.Is(err, tflite.ErrDamaged) {
			t.Errorf("half a file gives %v", err)
		}
	}
}

func TestOverlappingPartsAreRefused(t *testing.T) {
	const count = 20000
	b := flatbuffers.NewBuilder(0)
	repeat := func(element flatbuffers.UOffsetT) flatbuffers.UOffsetT {
		b.StartVector(flatbuffers.SizeUOffsetT, count, flatbuffers.SizeUOffsetT)
		for range count {
			b.PrependUOffsetT(element)
		}
		return b.EndVector(count)
	}
	b.StartObject(0)
	tensors := repeat(b.EndObject())
	b.StartObject(1)
	b.PrependUOffsetTSlot(0, tensors, 0)
	subgraphs := repeat(b.EndObject())
	b.StartObject(3)
	b.PrependUint32Slot(0, 3, 0)
	b.PrependUOffsetTSlot(2, subgraphs, 0)
	b.FinishWithFileIdentifier(b.EndObject(), []byte("TFL3"))
	_, err := tflite.Parse(b.FinishedBytes())
	testenv.WantError(t, err, "far more than it holds")
}

func FuzzParse(f *testing.F) {
	for _, data := range fixtures(f) {
		f.Add(data)
	}
	f.Fuzz(readWhole)
}
