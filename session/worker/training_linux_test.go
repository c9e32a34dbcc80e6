package worker_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

const training = `
set_seed(1)
x = placeholder float[?, 3]
with device(args[0]):
    w1 = variable(random_normal([3, 4]))
    hidden = tanh(x @ w1)
with device(args[1]):
    w2 = variable(random_normal([4, 1]))
    loss = reduce_mean(square(hidden @ w2 - x[:, :1]))
train = adam(loss, 0.05)
feed = {x: reshape(sin(arange(24.0)), [8, 3])}
losses = [run([train, loss], feed)[1] for step in range(30)]
save_checkpoint(args[2])
run(train, feed)
restore(args[2])
assert losses[-1] < losses[0] / 10
print(f"{losses[0]:.4f} {run(loss, feed):.4f}")`

const pythonWorker = `
import json, sys, tensorflow as tf
server = tf.distribute.Server(json.loads(sys.argv[1]), task_index=1)
print("serving", flush=True)
server.join()`

func (p pair) tfrepl(args ...string) (output string, status int) {
	command := exec.Command(testenv.Binary(p, "tfrepl"), args...)
	text, _ := command.CombinedOutput()
	return string(text), command.ProcessState.ExitCode()
}

func TestTwoWorkersTrainAsOneProcessDoes(t *testing.T) {
	t.Parallel()
	p := pair{t, 2240}
	p.worker(0)
	p.serve(exec.Command(testenv.Python(t), "-c", pythonWorker, p.cluster()))
	checkpoint := t.TempDir() + "/ckpt"
	want, status := p.tfrepl("-e", training, "/cpu:0", "/cpu:0", checkpoint)
	if status != 0 {
		t.Fatal(want)
	}
	for _, port := range []int{p.port, p.port + 1} {
		target := fmt.Sprint("grpc://127.0.0.1:", port)
		if got, _ := p.tfrepl("--target", target, "-e", training, "/job:worker/task:0", second, checkpoint); got != want {
			t.Errorf("through %s: %s, want %s", target, got, want)
		}
	}
	if got, _ := p.tfrepl("-e", fmt.Sprintf("configure(target=%q); devices()", p.target())); !strings.Contains(got, "task:1") {
		t.Errorf("devices() shows %s", got)
	}
}

func TestAWorkerRefusesToStart(t *testing.T) {
	t.Parallel()
	p := pair{t, 2250}
	for want, args := range map[string][]string{
		"add --open-to-anyone": {"--cluster", p.cluster()},
		"has no task 2":        {"--cluster", p.cluster(), "--task", "2", "--open-to-anyone"},
		"has no task 7":        {"--cluster", `{"cluster": ` + p.cluster() + `, "task": {"type": "worker", "index": 7}}`, "--open-to-anyone"},
		"say which job":        {"--cluster", `{"a": ["127.0.0.1:1"], "b": ["127.0.0.1:2"]}`, "--open-to-anyone"},
		"is not host:port":     {"--cluster", `{"a": ["127.0.0.1"]}`, "--open-to-anyone"},
		"a cluster is JSON":    {"--cluster", `{a}`, "--open-to-anyone"},
	} {
		if got, status := p.tfrepl(append([]string{"worker"}, args...)...); status != 2 || !strings.Contains(got, want) {
			t.Errorf("%v gave status %d and %s", args, status, got)
		}
	}
	p.worker(0)
	if got, status := p.tfrepl("worker", "--cluster", p.cluster(), "--open-to-anyone"); status != 1 || !strings.Contains(got, "in use") {
		t.Errorf("a second worker on one port gave status %d and %s", status, got)
	}
}
