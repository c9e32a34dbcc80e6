package main

import (
	"bufio"
	"bytes"
	_ "embed"
	"fmt"
	"io"
	"log"
	"os/exec"
	"slices"
	"strings"

	"golang.org/x/tools/txtar"
)

//go:embed work.txtar
var workArchive []byte

// work names a script in work.txtar and a function in peer/work.py.
type work struct {
	name, title string
	size        int
	target      float64
	model       string // from peer/models.py
}

func script(name string) string {
	files := txtar.Parse(workArchive).Files
	return string(files[slices.IndexFunc(files, func(f txtar.File) bool { return f.Name == name+".tfs" })].Data)
}

func (w work) setup() string {
	return fmt.Sprintf("size, model = %d, %q\n%s%s", w.size, w.model, script("common"), script(w.name))
}

func (b *bench) workContests() (contests []contest) {
	for _, w := range []work{
		{"run_small", "`run` of a small graph in a loop", 1, 25, ""},
		{"add_op", "adding 1,000 ops", 1000, 15, ""},
		{"new_op", "define and run one new op, among 10,000", 10_000, 20, ""},
		{"train_small", "an Adam step, three layers of 32, batch 16", 16, 7, ""},
		{"train_loop", "a training step through a `while_loop` of 30", 30, 3, ""},
		{"embedding_sgd", "an `sgd` step on 256 rows of 200,000", 200_000, 2, ""},
		{"embedding_momentum", "the same with momentum", 200_000, 1, ""},
		{"embedding_adam", "the same with Adam", 200_000, 1, ""},
		{"train_large", "an Adam step, three layers of 1,024, batch 256", 256, 0.95, ""},
		{"tensor_ops", "`(a + a) * a - a` on a million floats", 1_000_000, 1, ""},
		{"methods", "a chain of array methods on a million floats", 1_000_000, 1, ""},
		{"matmul", "a 1,024 × 1,024 matrix product", 1024, 1, ""},
		{"convolution", "three convolutions of 8 × 56 × 56 × 64", 8, 1, ""},
		{"wide", "a wide graph: 64 independent layers", 64, 0.95, ""},
		{"feed_fetch", "feed and fetch 100 MB", 25_000_000, 0.95, ""},
		{"load_npy", "load one `.npy` of a million values and drop it, again and again", 1_000_000, 1, ""},
		{"return_npy", "the same, returned from a function", 1_000_000, 1, ""},
		{"load_npys", "load and keep 25 such files", 1_000_000, 1, ""},
		{"load_png", "load a PNG of a million pixels", 1_000_000, 1, ""},
		{"inference", "a small Keras convolutional model, batch 1", 1, 0.95, "convnet"},
		{"inference", "the same, batch 16", 16, 0.95, "convnet"},
	} {
		contests = append(contests, b.contest(w))
	}
	return contests
}

func (b *bench) contest(w work) contest {
	return contest{
		[]row{{title: w.title, target: w.target}},
		func() turn { return b.inScript(w) },
		func() turn { return b.peer.time(w) },
	}
}

func (b *bench) inScript(w work) turn {
	b.export(w.model)
	words := output(b.ours("tfrepl", "-e", w.setup()+script("measure")))
	return turn{figures: []float64{number(words[0])}, result: number(words[1])}
}

// peer is one Python process, which is idle between its turns.
type peer struct {
	command  *exec.Cmd
	requests io.WriteCloser
	answers  *bufio.Scanner
	stderr   bytes.Buffer
}

func (b *bench) startPeer() *peer {
	p := &peer{command: b.tool("python", "peer/serve.py")}
	p.command.Stderr = &p.stderr
	p.requests, p.answers = must(p.command.StdinPipe()), bufio.NewScanner(must(p.command.StdoutPipe()))
	check(p.command.Start())
	p.answer()
	return p
}

func (p *peer) answer() []string {
	if !p.answers.Scan() {
		err := p.command.Wait()
		log.Panicf("the peer ended: %v\n%s", err, &p.stderr)
	}
	return strings.Fields(p.answers.Text())
}

func (p *peer) time(w work) turn {
	must(fmt.Fprintln(p.requests, w.name, w.size, w.model))
	words := p.answer()
	return turn{figures: []float64{number(words[0])}, result: number(words[1]), form: words[2]}
}

func (p *peer) stop() {
	_ = p.command.Process.Kill() // it may have ended already
	_ = p.command.Wait()
}
