package session_test

import (
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

type (
	node    = *graph.Node
	builder = *graph.Builder
	attrs   = graph.Attrs
	feeds   = session.Feeds
)

// fixture is a session whose failures end the test.
type fixture struct {
	testing.TB
	*session.Session
}

func open(t testing.TB) fixture {
	t.Helper()
	s, err := session.New(session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Close(); err != nil {
			t.Error(err)
		}
	})
	return fixture{t, s}
}

func (f fixture) build(build func(b builder)) {
	f.Helper()
	if err := f.Build(graph.Scope{}, build); err != nil {
		f.Fatal(err)
	}
}

func (f fixture) op(opType string, args ...any) (n node) {
	f.Helper()
	f.build(func(b builder) { n = b.Op(opType, args...) })
	return n
}

func (f fixture) placeholder(name string, dtype tensor.DType, shape tensor.Shape) (n node) {
	f.Helper()
	f.build(func(b builder) { n = b.Placeholder(dtype, shape).SetName(name) })
	return n
}

func (f fixture) variable(initial any) (v *graph.Variable) {
	f.Helper()
	f.build(func(b builder) { v = b.Variable(f.Context(), initial) })
	return v
}

func (f fixture) run(fed feeds, fetches ...node) []*tensor.Tensor {
	f.Helper()
	results, err := f.Run(f.Context(), fetches, fed)
	if err != nil {
		f.Fatal(err)
	}
	return results
}

func (f fixture) expect(n node, fed feeds, want string) {
	f.Helper()
	if got := f.run(fed, n)[0].String(); got != want {
		f.Errorf("%v is %s, want %s", n, got, want)
	}
}

func (f fixture) expectError(err error, parts ...string) {
	f.Helper()
	if err == nil {
		f.Fatalf("no error, want one with %q", parts)
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			f.Errorf("error %q lacks %q", err, part)
		}
	}
}

// loop builds "for value := start; keepGoing(value); value = step(value)".
func loop(b builder, start node, keepGoing, step func(node) node) node {
	mark := graph.Now()
	value := b.Param(start.Type())
	condition, next := keepGoing(value), step(value)
	captures := graph.Captures(mark, condition, next)
	params := append([]node{value}, captures...)
	return b.Op("While", append([]node{start}, captures...), attrs{
		"cond": &graph.Func{Name: "cond", Params: params, Results: []node{condition}},
		"body": &graph.Func{Name: "body", Params: params, Results: append([]node{next}, captures...)},
	})
}
