package session_test

import (
	"context"
	"fmt"
	"log"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// addTwo builds the graph of the examples.
func addTwo() (s *session.Session, x, y *session.Node) {
	s, err := session.New(session.Options{})
	if err != nil {
		log.Fatal(err)
	}
	err = s.Build(session.Scope{}, func(b *session.Builder) {
		x = b.Placeholder(tensor.Int32, nil).SetName("x")
		y = b.Op("AddV2", x, 2).SetName("y")
	})
	if err != nil {
		log.Fatal(err)
	}
	return s, x, y
}

func ExampleSession_Run() {
	s, x, y := addTwo()
	defer s.Close()
	for _, feeds := range []session.Feeds{{x: 3}, {x: []int{1, 2}}, {x: 2.5}, nil} {
		fmt.Println(s.Run(context.Background(), []*session.Node{y}, feeds))
	}
	// Output:
	// [5] <nil>
	// [[3 4]] <nil>
	// [] cannot feed x int32: 2.5 does not fit int32
	// [] no value was fed for x int32
}

func ExampleSession_Fetch() {
	s, x, y := addTwo()
	defer s.Close()
	fetches := map[string]any{"sum": y, "both": []any{"x", []*session.Node{y}}}
	fmt.Println(s.Fetch(context.Background(), fetches, session.Feeds{x: 3}))
	// Output: map[both:[3 [5]] sum:5] <nil>
}

func ExampleSession_MakeCallable() {
	s, x, y := addTwo()
	defer s.Close()
	f, err := s.MakeCallable([]*session.Node{y}, []*session.Node{x})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(f.Run(context.Background(), 40))
	f.Release()
	fmt.Println(f.Run(context.Background(), 40))
	// Output:
	// [42] <nil>
	// [] the callable has been released
}

func ExampleBuilder_Variable() {
	ctx := context.Background()
	s, x, _ := addTwo()
	defer s.Close()
	var total *session.Variable
	var add *session.Node
	err := s.Build(session.Scope{}, func(b *session.Builder) {
		total = b.Variable(ctx, 0)
		add = b.Op("AssignAddVariableOp", total.Handle, x)
	})
	if err != nil {
		fmt.Println(err)
		return
	}
	// A run reads a variable before it writes it.
	for range 3 {
		fmt.Println(s.Run(ctx, []*session.Node{total.Value}, session.Feeds{x: 10}, session.Targets(add)))
	}
	// Output:
	// [0] <nil>
	// [10] <nil>
	// [20] <nil>
}
