package testrun

import "time"

// eventsDescriptor is where a child writes its events, as a stream of JSON objects.
const eventsDescriptor = 3

type eventKind string

const (
	planned eventKind = "plan"  // the top level has run, and Cases will follow
	started eventKind = "start" // the case named Name starts
	printed eventKind = "print" // Output is more of what was printed
	passed  eventKind = "pass"  // the case, or before a plan the whole file, has passed
	failed  eventKind = "fail"  // likewise
	skipped eventKind = "skip"  // likewise, for a Reason
	done    eventKind = "done"  // the child is about to exit
)

type event struct {
	Kind    eventKind
	Name    string        `json:",omitempty"`
	Output  []byte        `json:",omitempty"` // it may end within a character
	Cases   []string      `json:",omitempty"`
	Failure *Failure      `json:",omitempty"`
	Reason  string        `json:",omitempty"`
	Elapsed time.Duration `json:",omitempty"`
}
