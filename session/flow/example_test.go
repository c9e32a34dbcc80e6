package flow_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/flow"
	"github.com/tfrepl/tfrepl/tensor"
)

// This counts the steps of the Collatz sequence, with a branch inside a loop.
func Example() {
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var start, steps *session.Node
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		start = b.Placeholder(tensor.Int32, tensor.Shape{})
		steps = flow.While(b, []*session.Node{start, b.Const(0, tensor.Int32)},
			func(v []*session.Node) *session.Node { return b.Op("Greater", v[0], 1) },
			func(v []*session.Node) []*session.Node {
				next := flow.Cond(b, b.Op("Equal", b.Op("FloorMod", v[0], 2), 0),
					func() []any { return []any{b.Op("FloorDiv", v[0], 2)} },
					func() []any { return []any{b.Op("AddV2", b.Op("Mul", v[0], 3), 1)} })
				return append(next, b.Op("AddV2", v[1], 1))
			})[1]
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Fetch(context.Background(), steps, session.Feeds{start: 27}))
	// Output: 111 <nil>
}

func ExampleCompile() {
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var x *session.Node
	var results []*session.Node
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		x = b.Placeholder(tensor.Float32, nil)
		results = flow.Compile(b, func() []*session.Node {
			return []*session.Node{b.Op("AddV2", b.Op("Square", x), 1)}
		})
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Run(context.Background(), results, session.Feeds{x: 3}))
	// Output: [10] <nil>
}
