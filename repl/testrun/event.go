package testrun

import "time"

// A child reads requests from standard input and writes events to eventsDescriptor, both as streams of JSON objects.
const eventsDescriptor = 3

// request asks a child to run one file. Its paths are absolute, and need not be UTF-8.
type request struct {
	Path    []byte
	TempDir []byte
}

type eventKind string

const (
	planned eventKind = "plan"  // the top level has run, and Cases will follow
	started eventKind = "start" // the case named Name starts
	printed eventKind = "print" // Output is more of what was printed
	passed  eventKind = "pass"  // the case, or before a plan the whole file, has passed
	failed  eventKind = "fail"  // likewise
	skipped eventKind = "skip"  // likewise, for a Reason
	done    eventKind = "done"  // the file has ended
)

type event struct {
	Kind    eventKind
	Name    string        `json:",omitempty"`
	Output  []byte        `json:",omitempty"` // it may end within a character
	Cases   []string      `json:",omitempty"`
	Failure *Failure      `json:",omitempty"`
	Reason  string        `json:",omitempty"`
	Elapsed time.Duration `json:",omitempty"`

	Reusable bool `json:",omitempty"` // when done: the file left nothing in the process
}
