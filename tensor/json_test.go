package tensor_test

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func TestJSONHasTheValuesOrFails(t *testing.T) {
	for value, want := range map[*tensor.Tensor]string{
		tensor.Of(tensor.Shape{2, 1}, []float32{0.1, 2}): "[[0.1],[2]]",
		tensor.Vector[uint8](1, 2):                       "[1,2]",
		tensor.Scalar("né"):                              `"né"`,
		tensor.Vector[int64]():                           "[]",
		tensor.Scalar(math.NaN()):                        "",
		tensor.Scalar("\xff"):                            "",
		tensor.Scalar(1i):                                "",
	} {
		if got, err := json.Marshal(value); string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%v gives %s and %v, want %s", value, got, err, want)
		}
	}
}
