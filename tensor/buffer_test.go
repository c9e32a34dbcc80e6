package tensor_test

import (
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func TestDiscardFreesOnlyAWholeBufferThatIsNotOnLoan(t *testing.T) {
	freed := 0
	whole := tensor.Own(tensor.Uint8, tensor.Shape{2, 2}, make([]byte, 4), func() { freed++ })

	whole.Row(0).Discard()
	whole.Reshape(tensor.Shape{4}).Discard()
	whole.Owner().Loans.Add(+1)
	whole.Discard()
	if freed != 0 || whole.Len() != 4 {
		t.Fatalf("a buffer in use was freed %d times, and left %d elements", freed, whole.Len())
	}

	whole.Owner().Loans.Add(-1)
	whole.Discard()
	whole.Discard()
	if freed != 1 || whole.Len() != 0 {
		t.Errorf("the buffer was freed %d times, and left %d elements", freed, whole.Len())
	}
}
