package graphdsl

import (
	"context"
	"errors"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// interrupt runs an entry that never ends by itself, and interrupts it soon after it first prints.
func (p *testPrompt) interrupt(code string) {
	p.tb.Helper()
	ctx, cancel := context.WithCancel(p.tb.Context())
	defer cancel()
	err := p.Eval(ctx, cell.Source{Code: code}, interrupter{p, cancel})
	if failure, ok := errors.AsType[*cell.Error](err); !ok || failure.Kind != cell.Interrupted {
		p.tb.Fatalf("%s\ngave %v, not an interrupt", code, err)
	}
}

func TestStateSurvivesEveryKindOfInterrupt(t *testing.T) {
	t.Chdir(t.TempDir())
	const state = `set_seed(7)
w = variable([1.0, 2.0])
noise = random_normal([2])
step = adam(reduce_sum(square(w + noise)), 0.1)
table = raw_ops.MutableHashTableV2(key_dtype=string, value_dtype=int32)
run(raw_ops.LookupTableInsertV2(table, ["a"], [5]))
found = raw_ops.LookupTableFindV2(table, ["a"], -1)
queue = raw_ops.FIFOQueueV2(component_types=[int32])
put, take = raw_ops.QueueEnqueueV2(queue, [1]), raw_ops.QueueDequeueV2(queue, component_types=[int32])
on = placeholder bool[]
def spin(start): return while_loop(lambda h: on, lambda h: [tanh(h * w[0])], [start])[0]
endless = spin(w + cast(found, float))
export("endless", {"on": on}, {"out": endless})
model = load_model("endless")
save("table.csv", ones([2000, 20]))`
	const progress = "run(step); run(put); print(run([w, noise, found, take]))"
	calm, p := newTestPrompt(t), newTestPrompt(t)
	calm.must(state)
	p.must(state)
	for _, code := range []string{
		"while True: pass",
		"while True: run([w, found])",
		"run(endless, {on: True})",
		"run(cond(on, lambda: spin(w), lambda: w), {on: True})",
		"run(gradients(endless, [w]), {on: True})",
		"run(spin(ones([1000, 1000])), {on: True})",
		"run(sgd(endless, 1.0), {on: True})",
		"model(True)",
		"probe(endless, {on: True})",
		"run([take, w, found])",
		"while True: display(ones([1000, 1000]))",
		"while True: load('table.csv')",
		"predict(model, [True, True])",
		"while True: predict(model, [False] * 50)",
		"while True: load_model('endless')",
		"while True: save_checkpoint('state'); restore('state')",
	} {
		p.interrupt("print()\n" + code)
		if got, want := p.must(progress), calm.must(progress); got != want {
			t.Fatalf("after interrupting %s\ngot  %swant %s", code, got, want)
		}
	}
}

func TestAnInterruptedLoopKeepsTheWritesThatItMade(t *testing.T) {
	p := newTestPrompt(t)
	p.must("count = variable(0, int64)\nloop = while_loop(lambda n: n >= 0, lambda n: [assign_add(count, 1)], [count])")
	for p.must("run(count)") == "0\n" {
		p.interrupt("print()\nrun(loop)")
	}
	p.must("reached = run(count)\nassert run(assign_add(count, 1)) == reached + 1")
}
