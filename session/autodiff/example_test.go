package autodiff_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/autodiff"
	"github.com/tfrepl/tfrepl/tensor"
)

func ExampleGradients() {
	ctx := context.Background()
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var xs, first, second []*session.Node
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		xs = []*session.Node{b.Placeholder(tensor.Float32, nil)}
		first = autodiff.Gradients(ctx, b, []*session.Node{b.Op("Pow", xs[0], 3)}, xs)
		second = autodiff.Gradients(ctx, b, first, xs)
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(s.Run(ctx, append(first, second...), session.Feeds{xs[0]: 4}))
	// Output: [48 24] <nil>
}
