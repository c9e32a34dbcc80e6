package main

import (
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

func (b *bench) ours(name string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(b.bin, name), args...)
}

func (b *bench) tool(name string, args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(b.tools, name), args...)
}

// output runs a command and gives the words of its last line.
func output(command *exec.Cmd) []string {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err := command.Output()
	if err != nil {
		log.Panicf("%v: %v\n%s%s", command.Path, err, stdout, &stderr)
	}
	text := strings.TrimSpace(string(stdout))
	return strings.Fields(text[strings.LastIndex(text, "\n")+1:])
}

func number(word string) float64 { return must(strconv.ParseFloat(strings.Trim(word, "[]"), 64)) }

// firstResult times a process from its start to its first line, which is a number, and measures its memory.
func firstResult(command *exec.Cmd) turn {
	stdout := must(command.StdoutPipe())
	start := time.Now()
	check(command.Start())
	var word string
	must(fmt.Fscanln(stdout, &word))
	seconds := time.Since(start).Seconds()
	check(command.Wait())
	peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	return turn{figures: []float64{seconds, float64(peak)}, result: number(word)}
}

// wholeRun times a process from start to exit.
func wholeRun(command *exec.Cmd) float64 {
	start := time.Now()
	output(command)
	return time.Since(start).Seconds()
}

const (
	ourGraph  = "x = placeholder int\ny = x + const 2\n"
	peerGraph = "import tensorflow as tf\ntf.compat.v1.disable_eager_execution()\n" +
		"x = tf.compat.v1.placeholder(tf.int32)\ny = x + tf.constant(2)\nrun = tf.compat.v1.Session().run\n"
	firstCell = "int(run(y, {x: 3}))"
)

func (b *bench) firstPrediction(title, model, shape string) contest {
	ours := fmt.Sprintf(`print(float(load_model(%q)(ones(%s))["output_0"][0, 0]))`, model, shape)
	peer := fmt.Sprintf("import tensorflow as tf\nm = tf.saved_model.load(%q)\n"+
		"print(float(m.signatures['serving_default'](tf.ones(%s))['output_0'][0, 0]))", model, shape)
	return contest{
		[]row{{title: "process start to a first prediction, " + title, target: 10}},
		func() turn {
			b.export(model)
			return firstResult(b.ours("tfrepl", "-e", ours))
		},
		func() turn { return firstResult(b.tool("python", "-u", "-c", peer)) },
	}
}

// showing times a command that must list the model's output.
func showing(command *exec.Cmd) turn {
	start := time.Now()
	listed := bytes.Contains(must(command.Output()), []byte("output_0"))
	if !listed {
		log.Panicf("%v does not list output_0", command)
	}
	return turn{figures: []float64{time.Since(start).Seconds()}}
}

const peerTestFile = `import unittest
import tensorflow as tf
with tf.Graph().as_default() as graph:
    x = tf.compat.v1.placeholder(tf.int32)
    y = x + tf.constant(2)
class Sum(unittest.TestCase):
    def test_sum(self) -> None:
        with tf.compat.v1.Session(graph=graph) as session:
            assert session.run(y, {x: %d}) == %[1]d + 2
`

// smallTestFiles times files that each build and run one graph. Python runs them all in one process.
func (b *bench) smallTestFiles() contest {
	const count = 300
	return contest{
		[]row{{title: "`tfrepl test`, for each of 300 small files, against `unittest`"}},
		func() turn { return turn{figures: []float64{b.testFiles(count) / count}} },
		func() turn {
			folder := must(os.MkdirTemp(".", "tests"))
			for i := range count {
				path := filepath.Join(folder, fmt.Sprintf("test_%d.py", i))
				check(os.WriteFile(path, fmt.Appendf(nil, peerTestFile, i), 0o666))
			}
			return turn{figures: []float64{wholeRun(b.tool("python", "-m", "unittest", "discover", folder)) / count}}
		},
	}
}

func (b *bench) jupyter(kernel, setup, cell string, repeats int) (launch, trip float64, result string) {
	words := output(b.tool("python", "peer/roundtrip.py", kernel, setup, cell, strconv.Itoa(repeats)))
	return number(words[0]), number(words[1]), words[2]
}

func (b *bench) processContests() []contest {
	notebook := func(kernel, setup string) func() turn {
		return func() turn {
			launch, trip, result := b.jupyter(kernel, setup, firstCell, 300)
			return turn{figures: []float64{trip, launch}, result: number(result)}
		}
	}
	prompt := func(command func() *exec.Cmd) func() turn {
		return func() turn {
			start := time.Now()
			defer openTerminal(command()).close()
			return turn{figures: []float64{time.Since(start).Seconds()}}
		}
	}
	var cells strings.Builder
	for i := range 500 {
		fmt.Fprintf(&cells, "# %%%%\nh%d = y + %[1]d\n", i)
	}
	const image = "[1, 224, 224, 3]"
	return []contest{
		{
			[]row{
				{title: "process start to first result", target: 18},
				{title: "its peak memory", target: 2.5, bytes: true},
			},
			func() turn { return firstResult(b.ours("tfrepl", "-e", ourGraph+"run([y], {x: 3})")) },
			func() turn { return firstResult(b.tool("python", "-c", peerGraph+"print("+firstCell+", flush=True)")) },
		},
		b.firstPrediction("a small Keras model", "mlp", "[1, 20]"),
		b.firstPrediction("MobileNetV2", "MobileNetV2", image),
		b.firstPrediction("ResNet50", "ResNet50", image),
		b.firstPrediction("DenseNet121", "DenseNet121", image),
		b.smallTestFiles(),
		{
			[]row{{title: "`tfrepl show`, against `saved_model_cli show --all`", target: 50}},
			func() turn { return showing(b.ours("tfrepl", "show", b.export("mlp"))) },
			func() turn { return showing(b.tool("saved_model_cli", "show", "--all", "--dir", "mlp")) },
		},
		{
			[]row{
				{title: "a Jupyter cell's round trip", target: 4},
				{title: "kernel launch to first result", target: 5},
			},
			notebook("tfs", ourGraph),
			notebook("python3", peerGraph),
		},
		{
			[]row{{title: "a round trip in a notebook of 500 cells", target: 4}},
			notebook("tfs", ourGraph+cells.String()), notebook("python3", peerGraph+cells.String()),
		},
		{
			[]row{{title: "start to the prompt, against IPython", target: 10}},
			prompt(func() *exec.Cmd { return b.ours("tfrepl") }),
			prompt(func() *exec.Cmd { return b.tool("ipython", "--no-banner") }),
		},
	}
}
