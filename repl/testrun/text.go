package testrun

import (
	"fmt"
	"strings"

	"github.com/tfrepl/tfrepl/internal/termtext"
)

// Text words results as go test does.
type Text struct {
	Verbose bool // list the cases that passed too, with their output
	Color   bool
}

// File reports one file, without a final newline.
func (t Text) File(file File) string {
	var report strings.Builder
	ok := Count(file).Failed == 0
	if !ok || t.Verbose {
		writeIndented(&report, "", file.Output)
		writeIndented(&report, "", file.Log)
	}
	for _, c := range file.Cases {
		verdict, output, why := t.paint(green, "--- PASS:"), c.Output, c.Skipped
		switch {
		case c.Failure != nil:
			verdict, why = t.paint(red, "--- FAIL:"), c.Failure.Report
		case c.Skipped != "":
			verdict = t.paint(yellow, "--- SKIP:")
			if !t.Verbose {
				output = ""
			}
		case !t.Verbose:
			continue
		}
		fmt.Fprintf(&report, "%s %s (%.2fs)\n", verdict, oneLine(c.Name), c.Elapsed.Seconds())
		writeIndented(&report, "    ", output)
		writeIndented(&report, "    ", why)
	}
	if len(file.NotRun) > 0 {
		writeIndented(&report, "    ", "not run: "+strings.Join(file.NotRun, ", "))
	}
	fmt.Fprintf(&report, "%s\t%s\t%.3fs", t.verdict(ok, "ok  ", "FAIL"), oneLine(file.Path), file.Elapsed.Seconds())
	if len(file.Cases) == 0 {
		report.WriteString(" [no tests to run]")
	}
	return report.String()
}

// Summary is the last line.
func (t Text) Summary(tally Tally) string {
	return t.verdict(tally.OK(), tally.String(), tally.String())
}

func (t Text) verdict(ok bool, good, bad string) string {
	if ok {
		return t.paint(green, good)
	}
	return t.paint(red, bad)
}

const red, green, yellow = "31", "32", "33"

func (t Text) paint(color, text string) string {
	if t.Color {
		return "\x1b[" + color + "m" + text + "\x1b[0m"
	}
	return text
}

func writeIndented(report *strings.Builder, indent, text string) {
	for line := range strings.Lines(termtext.Escape(text)) {
		report.WriteString(indent + strings.TrimSuffix(line, "\n") + "\n")
	}
}

func oneLine(name string) string { return strings.ReplaceAll(termtext.Escape(name), "\n", `\n`) }
