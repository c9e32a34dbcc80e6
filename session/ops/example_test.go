package ops_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/ops"
	"github.com/tfrepl/tfrepl/tensor"
)

func Example() {
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var x, best *session.Node
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		x = b.Placeholder(tensor.Float32, tensor.Shape{tensor.Unknown, 2})
		scores := ops.Relu(b, ops.Add(b, ops.MatMul(b, x, [][]float32{{1, 0, -1}, {0, 1, -1}}), 0.5))
		lastTwo := ops.Index(b, scores, ops.Ellipsis, ops.Slice{Start: 1})
		best = ops.ArgMax(b, lastTwo, -1, tensor.Int32)
	})
	if err != nil {
		log.Fatal(err)
	}
	out, err := s.Run(context.Background(), []*session.Node{best}, session.Feeds{x: [][]float32{{1, 2}, {-3, -1}}})
	fmt.Println(best.Type(), tensor.Values[int32](out[0]), err)
	// Output: int32[?] [0 1] <nil>
}
