package model_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

func ExampleLoad() {
	ctx := context.Background()
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	m, err := model.Load(ctx, s, "testdata/embedding", model.Options{})
	if err != nil {
		log.Fatal(err)
	}
	outputs, err := m.Default.Call(ctx, map[string]any{"x": [][]int{{1, 9, 1}}})
	if err != nil {
		log.Fatal(err)
	}
	mean, err := m.Node(ctx, "mean_1/Mean")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(outputs["output_0"].Type())
	fmt.Println(mean)
	// Output:
	// float32[1, 2]
	// net_1/mean_1/Mean float32[?, 3]
}
