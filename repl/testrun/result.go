package testrun

import (
	"fmt"
	"time"
)

// File is what came of one test file.
type File struct {
	Path    string
	Cases   []Case
	NotRun  []string // cases that a crash or a time-out kept from starting
	Output  string   // of the top level, if that is no case itself
	Log     string   // what the process wrote past the language, as the Print op does
	Start   time.Time
	Elapsed time.Duration
}

// Case is a call of a test function, or a file's top level.
type Case struct {
	Name    string
	Output  string
	Failure *Failure // nil unless it failed
	Skipped string   // the reason, if it was
	Elapsed time.Duration
}

// Failure is why a case failed.
type Failure struct {
	Kind     string // a [cell.ErrorKind], "Crash" or "Timeout"
	Headline string
	Report   string
}

// Tally counts cases.
type Tally struct {
	Passed, Failed, Skipped int
}

// OK is true if there was a case and none failed.
func (t Tally) OK() bool { return t.Passed+t.Skipped > 0 && t.Failed == 0 }

func (t Tally) String() string {
	text := fmt.Sprintf("%d passed, %d failed", t.Passed, t.Failed)
	if t.Skipped > 0 {
		text += fmt.Sprintf(", %d skipped", t.Skipped)
	}
	return text
}

// Count tallies the cases of some files.
func Count(files ...File) Tally {
	var tally Tally
	for _, file := range files {
		for _, c := range file.Cases {
			switch {
			case c.Failure != nil:
				tally.Failed++
			case c.Skipped != "":
				tally.Skipped++
			default:
				tally.Passed++
			}
		}
	}
	return tally
}

// keptOutput is how much of a case's output is kept, from the end.
const keptOutput = 256 << 10

// tail is a writer that keeps the end of what it is given.
type tail struct {
	data    []byte
	dropped int
}

func (t *tail) Write(data []byte) (int, error) {
	t.data = append(t.data, data...)
	if len(t.data) > 2*keptOutput {
		t.trim()
	}
	return len(data), nil
}

func (t *tail) trim() {
	if excess := len(t.data) - keptOutput; excess > 0 {
		t.data, t.dropped = append(t.data[:0], t.data[excess:]...), t.dropped+excess
	}
}

// take gives the text and starts afresh.
func (t *tail) take() string {
	t.trim()
	text := string(t.data)
	if t.dropped > 0 {
		text = fmt.Sprintf("[%d earlier bytes are left out]\n%s", t.dropped, text)
	}
	*t = tail{}
	return text
}
