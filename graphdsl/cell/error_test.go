package cell_test

import (
	"fmt"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

func ExampleError_Render() {
	err := &cell.Error{
		Place:   cell.Place{File: "train.tfs", Line: 7, Column: 11, Text: "    y = x @ w"},
		Message: "cannot multiply x float32[?, 3] by w float32[4, 2]: 3 columns against 4 rows",
		Hints:   []string{"w was defined at train.tfs:4"},
		Trace:   []cell.Frame{{Function: "layer", Call: cell.Place{File: "train.tfs", Line: 9, Column: 1}}},
	}
	fmt.Println(err.Render(false))
	// Output:
	// train.tfs:7:11: cannot multiply x float32[?, 3] by w float32[4, 2]: 3 columns against 4 rows
	//   y = x @ w
	//         ^
	//   w was defined at train.tfs:4
	//   in layer, called at train.tfs:9:1
}
