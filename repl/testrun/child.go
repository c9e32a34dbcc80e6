package testrun

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/repl"
)

// Engine is a [cell.Engine] that can call the tests that a file defines.
type Engine interface {
	cell.Engine
	TestNames() []string
	CallTest(ctx context.Context, name string, out cell.Output) error
	Free() error
	Close() error
}

// child is the process that runs files.
type child struct {
	events  *json.Encoder
	console *repl.Console
}

// RunChild is the whole work of a process that [Run] has started: it runs the files that it is
// asked to, each with a new engine and in its own folder, and those of their cases that match.
func RunChild(ctx context.Context, newEngine func() Engine, match *regexp.Regexp) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	requests := make(chan request)
	go func() {
		// Standard input closes at a time-out, after the last file, and when the parent dies in any way.
		readRequests(requests)
		cancel()
		time.AfterFunc(2*stopTime, func() { os.Exit(1) })
	}()
	c := &child{events: json.NewEncoder(os.NewFile(eventsDescriptor, "events"))}
	for {
		select {
		case <-ctx.Done():
			return nil
		case job := <-requests:
			c.serve(ctx, newEngine(), job, match)
		}
	}
}

func readRequests(requests chan<- request) {
	input := json.NewDecoder(os.Stdin)
	for {
		var job request
		if input.Decode(&job) != nil {
			return
		}
		requests <- job
	}
}

func (c *child) serve(ctx context.Context, engine Engine, job request, match *regexp.Regexp) {
	c.console = repl.NewConsole(c, c)
	capi.SetActivity("")
	folder, name := filepath.Split(string(job.Path))
	err := errors.Join(os.Chdir(folder), os.Setenv("PWD", filepath.Clean(folder)),
		os.Setenv("TMPDIR", string(job.TempDir)))
	if err != nil {
		c.end(time.Now(), err)
	} else {
		c.runFile(ctx, engine, name, match)
	}
	reusable := capi.IsIdle() && engine.Free() == nil
	reusable = engine.Close() == nil && reusable
	c.flush()
	c.send(event{Kind: done, Reusable: reusable})
}

func (c *child) runFile(ctx context.Context, engine Engine, file string, match *regexp.Regexp) {
	start := time.Now()
	source, err := repl.ReadScript(file)
	if err == nil && strings.TrimSpace(source.Code) == "" {
		err = errors.New("the file is empty, so it tests nothing")
	}
	if err != nil {
		c.end(start, err)
		return
	}
	defined, more := outline(source.Code)
	if !match.MatchString(file) && !more && !slices.ContainsFunc(defined, match.MatchString) {
		return
	}

	err = engine.Eval(ctx, source, c.console)
	names := engine.TestNames()
	if exit, ok := errors.AsType[*cell.Exit](err); ok && *exit == (cell.Exit{}) && len(defined)+len(names) == 0 {
		err = nil
	}
	if err != nil || len(names) == 0 && match.MatchString(file) {
		c.end(start, err)
		return
	}

	names = slices.DeleteFunc(names, func(name string) bool { return !match.MatchString(name) })
	c.flush()
	c.send(event{Kind: planned, Cases: names})
	for _, name := range names {
		if ctx.Err() != nil {
			return
		}
		c.send(event{Kind: started, Name: name})
		start := time.Now()
		c.end(start, engine.CallTest(ctx, name, c.console))
	}
}

// outline finds, without running code, the tests it names and whether it may have more, from
// another file or from a list. A file with nothing that --run could select is not run, so --update
// cannot rewrite its golden files.
func outline(code string) (tests []string, more bool) {
	var previous syntax.Kind
	for token := range syntax.Tokens(code) {
		if name := code[token.Start:token.End]; token.Kind == syntax.Name {
			more = more || name == "include" || name == "cases" && previous == syntax.At
			if previous == syntax.Def && strings.HasPrefix(name, "test_") {
				tests = append(tests, name)
			}
		}
		previous = token.Kind
	}
	return tests, more
}

// HasCases reports whether source is a test file that may have cases, which running it as a script would pass over.
func HasCases(source cell.Source) bool {
	if !strings.HasSuffix(source.Name, Suffix) {
		return false
	}
	defined, more := outline(source.Code)
	return more || len(defined) > 0
}

func (c *child) end(start time.Time, err error) {
	c.flush()
	result := event{Kind: passed, Elapsed: time.Since(start)}
	if exit, ok := errors.AsType[*cell.Exit](err); ok && exit.Skipped != "" {
		result.Kind, result.Reason = skipped, exit.Skipped
	} else if err != nil {
		result.Kind, result.Failure = failed, failureOf(err)
	}
	c.send(result)
}

func failureOf(err error) *Failure {
	report, ok := errors.AsType[*cell.Error](err)
	if !ok {
		report = &cell.Error{Message: err.Error()}
	}
	if exit, ok := errors.AsType[*cell.Exit](err); ok {
		report.Message = fmt.Sprintf("exit(%d) was called before the test had ended", exit.Status)
	}
	headline, _, _ := strings.Cut(report.Error(), "\n")
	return &Failure{
		Kind:     string(cmp.Or(report.Kind, cell.RuntimeError)),
		Headline: headline,
		Report:   report.Render(false),
	}
}

func (c *child) flush() {
	capi.FlushLogs()
	_ = c.console.Flush() // see send
}

func (c *child) send(e event) { _ = c.events.Encode(e) } // without a parent, standard input closes too

// Write sends output to the parent. The console never calls it during a send.
func (c *child) Write(text []byte) (int, error) {
	return len(text), c.events.Encode(event{Kind: printed, Output: text})
}
