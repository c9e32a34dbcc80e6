package graphdsl

import (
	"bufio"
	"context"
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

var (
	sweepDraws = flag.Int("sweep.draws", 25, "how many spoiled calls to make of each function")
	sweepSeed  = flag.Uint64("sweep.seed", 1, "the seed of the mistakes")
	sweepOnly  = flag.String("sweep.only", "", "sweep only the functions that match this pattern")
	sweepFrom  = flag.Int("sweep.from", -1, "run as the child process, from this call on")
)

// sweepPatience is how long one call may take before it counts as a hang.
const sweepPatience = 30 * time.Second

// TestMistakesGiveResultsOrErrors spoils the arguments of working calls of every builtin and of
// the common, stateful, string and quantised raw ops, with values that are known at once or only fed later.
// An abort must be an error like any other. A child process makes the calls, so that one which ends it can be named.
func TestMistakesGiveResultsOrErrors(t *testing.T) {
	testenv.Slow(t)
	if *sweepFrom >= 0 {
		sweepInChild(t)
		return
	}
	for from := 0; from >= 0; {
		from = superviseSweep(t, from)
	}
}

// superviseSweep gives the number of the call to go on from, or -1 after the last.
func superviseSweep(t *testing.T, from int) (next int) {
	ctx, kill := context.WithCancel(t.Context())
	defer kill()
	child := exec.CommandContext(ctx, os.Args[0], "-test.run=^"+t.Name()+"$", fmt.Sprint("-sweep.from=", from),
		fmt.Sprint("-sweep.draws=", *sweepDraws), fmt.Sprint("-sweep.seed=", *sweepSeed), "-sweep.only="+*sweepOnly)
	var log strings.Builder
	child.Stderr, child.Env = &log, append(os.Environ(), "TF_CPP_MIN_LOG_LEVEL=3", "MALLOC_ARENA_MAX=2",
		"TMPDIR="+t.TempDir())
	stdout, err := child.StdoutPipe()
	if err == nil {
		err = child.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	watchdog := time.AfterFunc(sweepPatience, kill)
	defer watchdog.Stop()
	var running, other string
	for lines := bufio.NewScanner(stdout); lines.Scan(); watchdog.Reset(sweepPatience) {
		switch kind, rest, _ := strings.Cut(lines.Text(), " "); kind {
		case "call":
			running = rest
		case "result", "error":
		case "fault":
			t.Errorf("%s\n\t%s", running, rest)
		default:
			other += lines.Text() + "\n"
		}
	}
	err = child.Wait()
	if err == nil && running != "" {
		t.Logf("the last call was %s", running)
		return -1
	}
	number, _, _ := strings.Cut(running, " ")
	last, notStarted := strconv.Atoi(number)
	if notStarted != nil || strings.Contains(other, "--- FAIL") {
		t.Fatalf("the sweep itself failed: %v\n%s%s", err, other, &log)
	}
	t.Errorf("%s\n\tended the process (%v): %s", running, err,
		regexp.MustCompile(`(?m)(: F |^F0|^panic|^fatal|^SIG|^terminate|^.*\(\):).*`).FindString(log.String()))
	return last + 1
}

// workingCall is a call that succeeds after its setup.
type workingCall struct {
	function string
	args     []sweptArg
	example  *interp.Builtin // if set, args are filled in by running its example
}

type sweptArg struct {
	prefix, code string // such as "axis=" and "0"
	dtype        string // if it is an array
	feedable     bool
}

type sweep struct {
	*testPrompt
	mistakes []string
	setup    string
}

func sweepLines(t *testing.T, name string) []string {
	return slices.DeleteFunc(readLines(t, filepath.Join("testdata/sweep", name)), func(line string) bool {
		return line == "" || line[0] == '#'
	})
}

func workingCalls(t *testing.T) (calls []workingCall) {
	for _, b := range builtins() {
		if b.Name != "exit" && b.Params != "" {
			calls = append(calls, workingCall{function: b.Name, example: b})
		}
	}
	keyword := regexp.MustCompile(`^\w+=`)
	for _, line := range sweepLines(t, "calls.txt") {
		parts := strings.Split(line, " | ")
		c := workingCall{function: parts[0]}
		for _, part := range parts[1:] {
			prefix := keyword.FindString(part)
			c.args = append(c.args, sweptArg{prefix: prefix, code: part[len(prefix):]})
		}
		calls = append(calls, c)
	}
	only := regexp.MustCompile(*sweepOnly)
	return slices.DeleteFunc(calls, func(c workingCall) bool { return !only.MatchString(c.function) })
}

func sweepInChild(t *testing.T) {
	limitMemory(t)
	calls := workingCalls(t)
	s := sweep{
		newTestPrompt(t),
		sweepLines(t, "mistakes.txt"),
		strings.Join(readLines(t, "testdata/sweep/setup.tfs"), "\n"),
	}
	for i := *sweepFrom / *sweepDraws; i < len(calls); i++ {
		t.Chdir(t.TempDir())
		c := s.prepare(calls[i])
		s.survey(c)
		hash := fnv.New64()
		fmt.Fprint(hash, c.function, c.args)
		for number := max(i**sweepDraws, *sweepFrom); number < (i+1)**sweepDraws; number++ {
			code := s.spoil(c, rand.New(rand.NewPCG(*sweepSeed, hash.Sum64()+uint64(number%*sweepDraws))))
			fmt.Println("call", number, code)
			if _, err := s.try("sweep_feed = {}; " + code); err == nil {
				fmt.Println("result")
			} else if report := strings.Join(strings.Fields(reportOf(err)), " "); isUnclear(report) {
				fmt.Println("fault", report)
			} else {
				fmt.Println("error", strings.Join(strings.Fields(err.Error()), " "))
			}
		}
		// An abort that kept a lock would show here, as a hang.
		s.must("run([weights, slot, other_slot, rng, raw_ops.LookupTableSizeV2(table)]); assert run(const 1 + 2) == 3")
		s.must("reset()")
	}
}

func isUnclear(report string) bool {
	return slices.ContainsFunc(
		[]string{"internal error", "%!", "<nil>", "0xc0", "&{", "{{node", "runtime error"},
		func(sign string) bool {
			return strings.Contains(report, sign)
		},
	)
}

// prepare makes sure that a call works. For a builtin, it takes the arguments that its example gives it.
func (s sweep) prepare(c workingCall) workingCall {
	if c.example == nil {
		s.must(s.setup + "\nfinish(" + c.code() + ")")
		return c
	}
	var given []lib.Value
	original := c.example.Fn
	c.example.Fn = func(c *interp.Call) (lib.Value, error) {
		given = slices.Clone(c.Args)
		if original == nil { // len and its kin, whose examples can do with any number
			return 1, nil
		}
		return original(c)
	}
	s.must(c.example.Example)
	c.example.Fn = original
	params, err := syntax.ParseParams(&syntax.File{Source: cell.Source{Code: c.example.Params}})
	if err != nil {
		s.tb.Fatal(err)
	}
	byPosition := true
	for _, param := range params {
		if param.Name != "" {
			prefix := strings.Repeat("*", param.Stars)
			if !byPosition && param.Stars == 0 {
				prefix = param.Name + "="
			}
			c.args = append(c.args, sweptArg{prefix: prefix, code: "given_" + param.Name})
		}
		byPosition = byPosition && param.Stars == 0
	}
	if given == nil { // the example uses a short form, or only names the function
		given = slices.Repeat([]lib.Value{1}, len(c.args))
	}
	for i, arg := range c.args {
		s.must(arg.code + " = None")
		s.state.Thread.Lookup(arg.code).Set(given[i])
	}
	s.must(s.setup + "\nfinish([const 1])")
	return c
}

func (c workingCall) code() string {
	args := make([]string, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.prefix + arg.code
	}
	return c.function + "(" + strings.Join(args, ", ") + ")"
}

var mistakeOperand = regexp.MustCompile(`\b[tv]\b`)

// survey finds out which arguments are arrays, and which of those may be nodes.
func (s sweep) survey(c workingCall) {
	for i, arg := range c.args {
		dtype, err := s.try("tensor(" + arg.code + ").dtype")
		if err == nil && arg.prefix != "**" &&
			arg.code != "given_target" {
			c.args[i].code = "later(" + arg.code + ", True)"
			_, err = s.try(c.code())
			c.args[i] = sweptArg{arg.prefix, arg.code, dtype, err == nil}
		}
	}
}

// spoil writes the call with a mistake in one argument or two, or the same in all of one dtype.
func (s sweep) spoil(c workingCall, random *rand.Rand) string {
	c.args = slices.Clone(c.args)
	var open []int
	for i, arg := range c.args {
		switch {
		case arg.code == "given_target": // it would be connected to
		case arg.feedable || arg.dtype == "int32\n":
			open = append(open, slices.Repeat([]int{i}, 8)...)
		default:
			open = append(open, i)
		}
	}
	feeding := random.IntN(2) == 0
	spoiled := map[int]bool{}
	for range pickOne(random, []int{1, 1, 2}) {
		first, everywhere := pickOne(random, open), random.IntN(3) == 0
		if spoiled[first] {
			break
		}
		mistake, dtype := s.mistakeFor(c.args[first], random), c.args[first].dtype
		for i, arg := range c.args {
			if !spoiled[i] &&
				(i == first || everywhere && dtype != "" && arg.dtype == dtype && slices.Contains(open, i)) {
				c.args[i].code, spoiled[i] = applyMistake(mistake, arg.code), true
			}
		}
	}
	for i, arg := range c.args {
		if feeding && arg.feedable && (spoiled[i] || random.IntN(3) == 0) {
			c.args[i].code = fmt.Sprintf("later(%s, %s)", arg.code, pickOne(random, []string{"True", "False"}))
		} else if spoiled[i] && arg.dtype != "" && !arg.feedable && strings.Contains(arg.code, "tensor(") && random.IntN(2) == 0 {
			c.args[i].code = "(" + arg.code + ").tolist()"
		}
	}
	return "finish(" + c.code() + ")"
}

// mistakeFor picks a mistake that can be made with the argument, and for an array mostly one that starts from it.
func (s sweep) mistakeFor(arg sweptArg, random *rand.Rand) string {
	for {
		mistake := pickOne(random, s.mistakes)
		if arg.dtype != "" && !mistakeOperand.MatchString(mistake) && random.IntN(2) == 0 {
			continue
		}
		if _, err := s.try("spoiled = " + applyMistake(mistake, arg.code)); err == nil {
			return mistake
		}
	}
}

func applyMistake(mistake, code string) string {
	return mistakeOperand.ReplaceAllStringFunc(mistake, func(operand string) string {
		if operand == "t" {
			return "tensor(" + code + ")"
		}
		return "(" + code + ")"
	})
}

// limitMemory makes sizes that would fit, but slowly, count as too large.
func limitMemory(t *testing.T) {
	const addressSpace = 6 << 30
	if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: addressSpace, Max: addressSpace}); err != nil {
		t.Log("memory is not limited:", err)
	}
}

func TestMistakesFatalToTensorFlowAreRefused(t *testing.T) {
	p := newTestPrompt(t)
	p.must(`include("testdata/sweep/setup.tfs")`)
	for _, line := range sweepLines(t, "fatal.txt") {
		code, want, _ := strings.Cut(line, " | ")
		_, err := p.try("sweep_feed = {}; finish(" + code + ")")
		if err == nil ||
			!strings.Contains(err.Error(), want) {
			t.Errorf("%s\ngave the error %v, want one with %q", code, err, want)
		}
	}
}
