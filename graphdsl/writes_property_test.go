package graphdsl

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
)

// Both preludes give the same functions: one builds a graph, and the other does at once what is written.
const (
	inGraph = `vs = [variable(k + 1) for k in range(3)]
def get(k): return vs[k]
def put(k, value): return assign(vs[k], value % 97)
def add(k, value): return assign_add(vs[k], value % 97)
def repeat(n, body): return while_loop(lambda i: i < n, lambda i: [[body(), i + 1][1]], [0])
def each(n, body): return map_fn(lambda i: [body(), i][1], const(arange(n)))
def choose(value, yes, no): return cond(value % 2 == 0, yes, no)
def finish(body):
    run(choose(const 0, body, lambda: None))
    return [int(v) for v in run(vs)]
`
	onHost = `vs = [k + 1 for k in range(3)]
def get(k): return vs[k]
def put(k, value): vs[k] = value % 97
def add(k, value): vs[k] += value % 97
def repeat(n, body): [body() for i in range(n)]
each = repeat
def choose(value, yes, no): yes() if value % 2 == 0 else no()
def finish(body):
    body()
    return vs
`
)

// randomBlock writes a function of random statements.
func randomBlock(random *rand.Rand, code *strings.Builder, name string, depth int) {
	indent := strings.Repeat("    ", depth+1)
	fmt.Fprintf(code, "%sdef %s():\n", indent[4:], name)
	for range 1 + random.IntN(3) {
		value := fmt.Sprintf("get(%d) * 3 + get(%d)", random.IntN(3), random.IntN(3))
		if random.IntN(3) == 0 {
			value = fmt.Sprintf("get(%d)", random.IntN(3))
		}
		kind := random.IntN(5)
		switch {
		case kind < 2 || depth == 3:
			fmt.Fprintf(code, "%s%s(%d, %s)\n", indent, []string{"put", "add"}[kind%2], random.IntN(3), value)
		case kind == 2:
			randomBlock(random, code, "yes", depth+1)
			randomBlock(random, code, "no", depth+1)
			fmt.Fprintf(code, "%schoose(%s, yes, no)\n", indent, value)
		default:
			randomBlock(random, code, "body", depth+1)
			fmt.Fprintf(code, "%s%s(%d, body)\n", indent, []string{"repeat", "each"}[kind%2], random.IntN(4))
		}
	}
}

func TestWritesInBranchesAndLoopsHappenInProgramOrder(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	built, plain := newTestPrompt(t), newTestPrompt(t)
	for range 25 {
		var code strings.Builder
		randomBlock(random, &code, "main", 0)
		code.WriteString("print(finish(main))")
		if got, want := built.must(inGraph+code.String()), plain.must(onHost+code.String()); got != want {
			t.Fatalf("got %s, want %s, of\n%s", got, want, &code)
		}
	}
}
