// Bench times tfrepl beside Python TensorFlow. Run it with make bench; docs/performance.md has the method.
package main

import (
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
)

// bench is the programs under test. It works in a temporary folder, and panics at the first failure.
type bench struct {
	bin, tools string
	rounds     int
	chosen     *regexp.Regexp
	peer       *peer
}

func main() {
	rounds := flag.Int("rounds", 5, "turns that each side takes")
	only := flag.String("run", "", "time only the rows that match this `regexp`")
	wide := flag.Bool("wide", false, "time the other features, at two sizes and through each interface")
	flag.Parse()
	log.SetFlags(0)
	if os.Getenv("TFREPL_TOOLS") == "" || os.Getenv("TFREPL_OPENVINO") == "" {
		log.Fatal("TFREPL_TOOLS or TFREPL_OPENVINO is not set: run make bench")
	}
	b := &bench{
		bin: must(filepath.Abs("bin")), tools: filepath.Join(os.Getenv("TFREPL_TOOLS"), "bin"),
		rounds: *rounds, chosen: must(regexp.Compile(*only)),
	}
	sources := must(filepath.Abs("bench/peer"))
	folder := must(os.MkdirTemp("", "tfrepl-bench"))
	defer os.RemoveAll(folder)
	check(os.Chdir(folder))
	check(os.CopyFS("peer", os.DirFS(sources)))
	for _, name := range []string{"JUPYTER_DATA_DIR", "IPYTHONDIR", "XDG_STATE_HOME"} {
		check(os.Setenv(name, folder))
	}
	output(b.ours("tfkernel", "install"))
	b.peer = b.startPeer()
	defer b.peer.stop()

	if *wide {
		b.goWide()
		return
	}
	fmt.Println("| Work | tfrepl | Python | Ratio | Target |\n|---|--:|--:|--:|--:|")
	for _, c := range slices.Concat(b.processContests(), b.workContests(), b.liteContests(), []contest{b.evalContest()}) {
		if b.chosen.MatchString(c.rows[0].title) {
			b.hold(c)
		}
	}
	b.holdToItself()
	b.timeNetworks()
}

// contest is work that both sides do. One turn measures all its rows.
type contest struct {
	rows       []row
	ours, peer func() turn
}

type row struct {
	title  string
	target float64 // the least ratio, or 0
	// rough marks work in int8, where the sides may differ by some steps, as TFLite's own sets of kernels do.
	rough bool
	bytes bool // the figure is memory, not seconds
}

// turn is a figure for each row, and a result that the sides must agree on.
type turn struct {
	figures []float64
	result  float64
	form    string
}

// medians lets the sides take turns, and gives each one's median turn.
func (b *bench) medians(c contest) (ours, peer turn) {
	var ourTurns, peerTurns []turn
	for range b.rounds {
		ours, peer = c.ours(), c.peer()
		isNear := c.rows[0].rough && math.Abs(ours.result/peer.result-1) < 0.02
		if !agree(ours.result, peer.result) && !isNear {
			log.Panicf("%s: our result is %v, the peer's %v", c.rows[0].title, ours.result, peer.result)
		}
		ourTurns, peerTurns = append(ourTurns, ours), append(peerTurns, peer)
	}
	return medianTurn(ourTurns), medianTurn(peerTurns)
}

func agree(ours, peer float64) bool { return math.Abs(ours-peer) <= 1e-3*math.Abs(peer) }

// export gives the folder of one of the models in peer/models.py, which it makes the first time.
func (b *bench) export(model string) string {
	if _, err := os.Stat(model); model != "" && err != nil {
		output(b.tool("python", "peer/models.py", model))
	}
	return model
}

func medianTurn(turns []turn) turn {
	middle := turns[len(turns)/2]
	middle.figures = slices.Clone(middle.figures)
	for i := range middle.figures {
		middle.figures[i] = median(len(turns), func(t int) float64 { return turns[t].figures[i] })
	}
	return middle
}

func median(count int, sample func(i int) float64) float64 {
	samples := make([]float64, count)
	for i := range samples {
		samples[i] = sample(i)
	}
	slices.Sort(samples)
	return samples[count/2]
}

func (b *bench) hold(c contest) {
	ours, peer := b.medians(c)
	for i, r := range c.rows {
		ratio, target := peer.figures[i]/ours.figures[i], ""
		if r.target > 0 {
			target = fmt.Sprint(r.target, "x")
		}
		if ratio < r.target {
			target += " **missed**"
		}
		format := formatSeconds
		if r.bytes {
			format = formatBytes
		}
		fmt.Printf("| %s | %s | %s%s | %sx | %s |\n",
			r.title, format(ours.figures[i]), format(peer.figures[i]), peer.note(), formatRatio(ratio), target)
	}
}

func (t turn) note() string {
	if t.form == "" {
		return ""
	}
	return " (" + t.form + ")"
}

func formatSeconds(seconds float64) string { return render.Duration(time.Duration(seconds * 1e9)) }

func formatBytes(size float64) string { return fmt.Sprintf("%.0f MB", size/1e6) }

func formatRatio(ratio float64) string {
	if ratio >= 100 {
		return fmt.Sprintf("%.0f", ratio)
	}
	return fmt.Sprintf("%.3g", ratio)
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
