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
		got, _ := p.tfrepl("--target", target, "-e", training, "/job:worker/task:0", second, checkpoint)
		if got != want {
			t.Errorf("through %s: %s, want %s", target, got, want)
		}
	}
	listing := fmt.Sprintf("configure(target=%q); devices()", p.target())
	if got, _ := p.tfrepl("-e", listing); !strings.Contains(got, "task:1") {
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
		if got, status := p.tfrepl(append([]string{"worker"}, args...)...); status != 2 ||
			!strings.Contains(got, want) {
			t.Errorf("%v gave status %d and %s", args, status, got)
		}
	}
	p.worker(0)
	if got, status := p.tfrepl("worker", "--cluster", p.cluster(), "--open-to-anyone"); status != 1 ||
		!strings.Contains(got, "in use") {
		t.Errorf("a second worker on one port gave status %d and %s", status, got)
	}
}

const servingAModel = `
with device(args[0]):
    net = load_model("../model/testdata/lstm")
with device(args[1]):
    words = load_model("../model/testdata/signatures")
    x = placeholder float[?, 4, 2]
    y = net(x)["output_0"]
ones_in = ones([1, 4, 2])
parsed = words.signatures["parse"]([example({"word": ["dog"]})])
words.signatures["add"](2)
print([f"{v:.4f}" for v in net(ones_in)["output_0"].tolist()[0] + run(y, {x: ones_in}).tolist()[0]])
print(f"{run(gradients(y, x)[0], {x: ones_in}).sum().item():.4f}", parsed["id"].tolist(), parsed["seen"].tolist(), run(words["count"]).item())
assert (net.variables["head/bias"].device, y.device) == (args[0], args[1])`

func TestTwoWorkersRunLoadedModelsAsOneProcessDoes(t *testing.T) {
	t.Parallel()
	p := pair{t, 2290}
	p.worker(0)
	p.worker(1)
	want, status := p.tfrepl("-e", servingAModel, "/cpu:0", "/cpu:0")
	if status != 0 || !strings.Contains(want, "[1] [7] 12") {
		t.Fatal(want)
	}
	if got, _ := p.tfrepl("--target", p.target(), "-e", servingAModel, "/job:worker/task:0", second); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
