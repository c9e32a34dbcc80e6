package testrun

// eventsDescriptor is where a child writes its events, as a stream of JSON objects.
const eventsDescriptor = 3

type eventKind string

const (
	planned eventKind = "plan"  // the top level has run, and Cases will follow
	started eventKind = "start" // the case named Text starts
	printed eventKind = "print" // Text is output
	passed  eventKind = "pass"  // the case, or before a plan the whole file, has passed
	failed  eventKind = "fail"  // likewise
	done    eventKind = "done"  // the child is about to exit
)

type event struct {
	Kind    eventKind
	Text    string   `json:",omitempty"`
	Cases   []string `json:",omitempty"`
	Failure *Failure `json:",omitempty"`
	Elapsed int64    `json:",omitempty"` // nanoseconds
}
