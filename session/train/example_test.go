package train_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/train"
)

// This fits the slope of a line through three points.
func ExampleMinimize() {
	ctx := context.Background()
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	var slope *session.Variable
	var step *session.Node
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		slope = b.Variable(ctx, 0.0)
		loss := b.Op("SquaredDifference", b.Op("Mul", slope.Value, []float32{1, 2, 3}), []float32{2, 4, 6})
		step = train.Minimize(ctx, b, train.NewAdam(0.1), loss, nil)
	})
	for i := 0; i < 300 && err == nil; i++ {
		_, err = s.Run(ctx, []*session.Node{step}, nil)
	}
	if err != nil {
		log.Fatal(err)
	}
	values, err := s.Run(ctx, []*session.Node{slope.Value}, nil)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%.2f\n", values[0].Float(0))
	// Output: 2.00
}
