package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
)

// features is the rest of the work, at a usual size. The peer has the first of it too.
var features, featuresWithoutPeer = []work{
	{name: "parse", title: "parse and run lines", size: 10_000},
	{name: "host_loop", title: "host loop, turns", size: 100_000},
	{name: "host_calls", title: "host calls", size: 100_000},
	{name: "host_dicts", title: "counting words in a dict", size: 100_000},
	{name: "methods", title: "array methods, elements", size: 100_000},
	{name: "tensor_ops", title: "three ops on tensors, elements", size: 100},
	{name: "tensor_ops", title: "three ops on tensors, elements", size: 1_000_000},
	{name: "gradients", title: "gradients, layers deep", size: 100},
	{name: "save_npy", title: "save `.npy`, values", size: 1_000_000},
	{name: "load_npy", title: "load `.npy`, values", size: 1_000_000},
	{name: "npz", title: "save and load `.npz`, values", size: 1_000_000},
	{name: "save_csv", title: "save `.csv`, values", size: 100_000},
	{name: "load_csv", title: "load `.csv`, values", size: 100_000},
	{name: "json_file", title: "save and load `.json`, values", size: 100_000},
	{name: "png", title: "save and load `.png`, pixels", size: 100_000},
	{name: "records", title: "read and parse records", size: 10_000},
	{name: "jsonl", title: "load `.jsonl`, lines", size: 10_000},
	{name: "checkpoint", title: "save and restore a checkpoint, values", size: 1_000_000},
}, []work{
	{name: "show", title: "show a tensor, elements", size: 10_000_000},
	{name: "plot", title: "plot, points", size: 100_000},
	{name: "probe", title: "`probe`, layers", size: 100},
	{name: "find_nan", title: "`find_nan`, layers", size: 100},
	{name: "diff", title: "load two models and `diff`, layers", size: 100},
	{name: "replace_export", title: "`m.replace` and `export`, layers", size: 100},
	{name: "request", title: "`m.request`, rows", size: 100},
	{name: "inside_loop", title: "fetch inside a loop, turns", size: 100},
	{name: "graph_picture", title: "`show_graph`, layers", size: 100},
}

const repeats = 5

func (b *bench) goWide() {
	fmt.Println("| Work | Size | Script | Prompt | Kernel | Go API | Python |\n|---|--:|--:|--:|--:|--:|--:|")
	for i, w := range append(features, featuresWithoutPeer...) {
		for _, w.size = range []int{w.size, 10 * w.size} {
			if b.chosen.MatchString(w.title) {
				b.timeFeature(w, i < len(features))
			}
		}
	}
	for _, size := range []int{1000, 10_000} {
		if title := "complete a name, names"; b.chosen.MatchString(title) {
			fmt.Printf("| %s | %d | | | | %s | |\n", title, size, formatSeconds(completion(size)))
		}
	}
	for _, size := range []int{1000, 10_000} {
		if title := "`tfrepl check`, lines"; b.chosen.MatchString(title) {
			check(os.WriteFile("checked.tfs", []byte(assignments(size)), 0o666))
			fmt.Printf("| %s | %d | %s | | | | |\n",
				title, size, formatSeconds(wholeRun(b.ours("tfrepl", "check", "checked.tfs"))))
		}
	}
	for _, size := range []int{30, 300} {
		if title := "`tfrepl test`, files"; b.chosen.MatchString(title) {
			fmt.Printf("| %s | %d | %s | | | | |\n", title, size, formatSeconds(b.testFiles(size)))
		}
	}
}

func (b *bench) timeFeature(w work, hasPeer bool) {
	if w.name == "parse" {
		check(os.WriteFile(fmt.Sprintf("lines%d.tfs", w.size), []byte(assignments(w.size)), 0o666))
	}
	var ours turn
	var theirs string
	if hasPeer {
		var peer turn
		ours, peer = b.medians(b.contest(w))
		theirs = formatSeconds(peer.figures[0]) + peer.note()
	} else {
		ours = b.inScript(w)
	}
	_, trip, _ := b.jupyter("tfs", w.setup(), "step()", repeats)
	fmt.Printf("| %s | %d | %s | %s | %s | %s | %s |\n", w.title, w.size, formatSeconds(ours.figures[0]),
		formatSeconds(b.atPrompt(w)), formatSeconds(trip), formatSeconds(inProcess(w)), theirs)
}

// assignments is a script that is also Python.
func assignments(lines int) string {
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "value%d = last = [%d, 2.5, 'x'][0] * 2 + 1\n", i, i)
	}
	return text.String()
}

func timeRepeats(step func()) float64 {
	step()
	return median(repeats, func(int) float64 {
		start := time.Now()
		step()
		return time.Since(start).Seconds()
	})
}

func (b *bench) atPrompt(w work) float64 {
	t := openTerminal(b.ours("tfrepl", "-i", "-e", w.setup()))
	defer t.close()
	return timeRepeats(func() { t.enter("step()") })
}

// discard is a front end that shows nothing.
type discard struct{}

func (discard) Format() cell.Format { return cell.Format{Width: 100} }
func (discard) Print(string)        {}
func (discard) Notice(string)       {}
func (discard) Show(cell.Display)   {}

func evaluate(engine *graphdsl.Engine, code string) {
	check(engine.Eval(context.Background(), cell.Source{Name: "bench", Code: code}, discard{}))
}

func inProcess(w work) float64 {
	engine := graphdsl.New(graphdsl.Options{})
	defer engine.Close()
	evaluate(engine, w.setup())
	return timeRepeats(func() { evaluate(engine, "step()") })
}

func completion(names int) float64 {
	engine := graphdsl.New(graphdsl.Options{})
	defer engine.Close()
	evaluate(engine, assignments(names))
	return timeRepeats(func() { engine.Complete("value1", len("value1")) })
}

func (b *bench) testFiles(count int) float64 {
	folder := must(os.MkdirTemp(".", "tests"))
	for i := range count {
		code := fmt.Sprintf("%sassert run(y, {x: %d}) == %d\n", ourGraph, i, i+2)
		check(os.WriteFile(filepath.Join(folder, fmt.Sprint(i, "_test.tfs")), []byte(code), 0o666))
	}
	return wholeRun(b.ours("tfrepl", "test", folder))
}
