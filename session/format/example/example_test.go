package example

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

func encoded(t testing.TB, features map[string]*tensor.Tensor) string {
	record, err := Encode(features)
	testenv.Must(t, err)
	return record
}

func TestRandomRecordsComeBackUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	makers := map[string]func(int) *tensor.Tensor{
		"i": func(n int) *tensor.Tensor {
			return tensor.Vector(slices.Repeat([]int64{int64(random.Uint64()) >> random.IntN(64)}, n)...)
		},
		"f": func(n int) *tensor.Tensor { return tensor.Vector(slices.Repeat([]float32{random.Float32()}, n)...) },
		"s": func(n int) *tensor.Tensor {
			return tensor.Vector(slices.Repeat([]string{strings.Repeat("\xff", random.IntN(200))}, n)...)
		},
	}
	for range 300 {
		var records []string
		var written []map[string]*tensor.Tensor
		for range 1 + random.IntN(5) {
			features := map[string]*tensor.Tensor{}
			for _, name := range []string{"i", "f", "s"} {
				if random.IntN(4) > 0 {
					features[name] = makers[name](random.IntN(3))
				}
			}
			records, written = append(records, encoded(t, features)), append(written, features)
		}
		parsed, err := Parse(t.Context(), records)
		testenv.Must(t, err)
		for _, f := range parsed {
			start := 0
			for i, end := range f.Ends {
				want := "[]"
				if values := written[i][f.Name]; values != nil {
					want = fmt.Sprint(values.List())
				}
				if got := fmt.Sprint(f.Values.Rows(start, end).List()); got != want {
					t.Fatalf("record %d has %s = %s, want %s", i, f.Name, got, want)
				}
				delete(written[i], f.Name)
				start = end
			}
		}
		if slices.ContainsFunc(written, func(left map[string]*tensor.Tensor) bool { return len(left) > 0 }) {
			t.Fatalf("these were lost: %v", written)
		}
	}
}

func TestOtherWritersAndMistakes(t *testing.T) {
	x := func(values *tensor.Tensor) string { return encoded(t, map[string]*tensor.Tensor{"x": values}) }
	one, half := x(tensor.Vector[int64](1)), x(tensor.Vector[float32](0.5))
	for want, records := range map[string][]string{
		"int64[2] [1 2] [2]":     {"\n\x0d\n\x0b\n\x01x\x12\x06\x1a\x04\x08\x01\x08\x02"}, // not packed
		"float32[1] [0.5] [1]":   {one + half},                                            // the last counts
		"int64[1] [1] [0 0 1 1]": {x(nil), x(tensor.Vector[float32]()), one, x(tensor.Vector[string]())},
		`record 2 has the feature "x" as float32, but record 1 has it as int64`: {"", one, half},
		"record 1 is not a tf.Example":                                          {one, "hello"},
		"record 0 is not a tf.Example":                                          {one[:len(one)-1]},
		"record 0 is a tf.SequenceExample":                                      {one + "\x12\x00"},
	} {
		features, err := Parse(t.Context(), records)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(features[0].Values.Type(), " ", features[0].Values, " ", features[0].Ends)
		}
		if !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// Where both take a record, Parse finds what the protobuf library does.
func FuzzParse(f *testing.F) {
	f.Add(encoded(f, map[string]*tensor.Tensor{
		"a": tensor.Vector[int64](1, -1),
		"b": tensor.Vector("x"),
		"c": tensor.Vector[float32](2),
	}))
	f.Fuzz(func(t *testing.T, record string) {
		features, err := Parse(t.Context(), []string{record})
		var message tfpb.Example
		if err != nil || proto.Unmarshal([]byte(record), &message) != nil { // it also checks that names are UTF-8
			return
		}
		for _, got := range features {
			want := message.GetFeatures().GetFeature()[got.Name]
			count := len(
				want.GetBytesList().GetValue(),
			) + len(
				want.GetFloatList().GetValue(),
			) + len(
				want.GetInt64List().GetValue(),
			)
			if want == nil || got.Values.Len() != count || got.Ends[0] != count {
				t.Errorf("%q is %v, want %v", got.Name, got.Values, want)
			}
		}
	})
}
