package main

import (
	"encoding/json"
	"fmt"
	"os"
	"syscall"
	"time"
)

const scoredNetwork = "MobileNetV3Large"

// peerEval is the shortest script that scores a SavedModel on folders named by their classes' numbers.
const peerEval = `import numpy as np, tensorflow as tf
m = tf.saved_model.load("` + scoredNetwork + `")
data = tf.keras.utils.image_dataset_from_directory("photos", image_size=(224, 224), verbose=False)
classes = np.array(data.class_names, int)
print(np.concatenate([np.argmax(m.serve(x), 1) == classes[y] for x, y in data]).mean(), flush=True)`

// evalContest times each side from process start to the accuracy.
func (b *bench) evalContest() contest {
	return contest{
		[]row{{title: "`tfrepl eval` of MobileNetV3 on 256 images, whole process", target: 5}},
		func() turn {
			if _, err := os.Stat("photos"); err != nil {
				output(b.tool("python", "peer/photos.py", b.export(scoredNetwork), "photos"))
			}
			return b.eval(scoredNetwork, "photos")
		},
		func() turn { return firstResult(b.tool("python", "-c", peerEval)) },
	}
}

// holdToItself prints the rows whose measure is other work of tfrepl's own.
func (b *bench) holdToItself() {
	fmt.Println("\n| Work | tfrepl | Against | Times as much | At most |\n|---|--:|--:|--:|--:|")
	if title := "memory of `tfrepl eval` on a million records"; b.chosen.MatchString(title) {
		large, small := b.evalMemory(1_000_000), b.evalMemory(100_000)
		printMultiple(title, formatBytes(large), formatBytes(small)+" (on 100,000)", large/small, 1.5)
	}
	for _, model := range []string{scoredNetwork, "DenseNet121", "encoder"} {
		for _, w := range []work{
			{"find_nan_model", "`find_nan` of " + model + ", batch 16", 16, 4, model},
			{"probe_model", "`probe` of " + model + ", batch 16", 16, 6, model},
		} {
			if !b.chosen.MatchString(w.title) {
				continue
			}
			call := work{name: "inference", size: w.size, model: model}
			inspection, plain := b.medians(contest{
				[]row{{title: w.title}},
				func() turn { return b.inScript(w) },
				func() turn { return b.inScript(call) },
			})
			slow, quick := inspection.figures[0], plain.figures[0]
			printMultiple(w.title, formatSeconds(slow), formatSeconds(quick)+" (a call)", slow/quick, w.target)
		}
	}
}

func printMultiple(title, ours, against string, multiple, limit float64) {
	verdict := fmt.Sprint(limit, "x")
	if multiple > limit {
		verdict += " **missed**"
	}
	fmt.Printf("| %s | %s | %s | %sx | %s |\n", title, ours, against, formatRatio(multiple), verdict)
}

// evalMemory is the peak of scoring a binary classifier by slice, which keeps the most for each row.
func (b *bench) evalMemory(records int) float64 {
	output(b.ours("tfrepl", "-e", fmt.Sprintf("size = %d\n%s%s", records, script("common"), script("scored_records"))))
	return b.eval("scorer", "scored.tfrecord", "--label", "y", "--by", "group").figures[1]
}

// eval gives the seconds until its answer, the peak memory of the command, and the accuracy that it finds.
func (b *bench) eval(args ...string) turn {
	command := b.ours("tfrepl", append([]string{"eval", "--json"}, args...)...)
	stdout := must(command.StdoutPipe())
	start := time.Now()
	check(command.Start())
	var report struct{ Accuracy float64 }
	check(json.NewDecoder(stdout).Decode(&report))
	seconds := time.Since(start).Seconds()
	check(command.Wait())
	peak := command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10
	return turn{figures: []float64{seconds, float64(peak)}, result: report.Accuracy}
}
