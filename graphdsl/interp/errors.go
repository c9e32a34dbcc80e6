package interp

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
)

// Error is a failure with hints. A builtin may return any error; the evaluator adds the place and the trace.
type Error struct {
	Kind    cell.ErrorKind
	Message string
	Caught  string // what str(e) gives, if Message alone would leave out too much
	Hints   []string
	Pos     syntax.Pos // where it is reported; the failing call unless set

	cause error
	trace []tracedCall
}

type tracedCall struct {
	function string
	at       syntax.Pos
}

// Errorf makes an error as fmt.Errorf does.
func Errorf(format string, args ...any) *Error {
	err := fmt.Errorf(format, args...)
	return &Error{Kind: cell.RuntimeError, Message: err.Error(), cause: errors.Unwrap(err)}
}

// Failf makes the error of a failed check.
func Failf(format string, args ...any) *Error {
	err := Errorf(format, args...)
	err.Kind = cell.CheckFailed
	return err
}

// AsError gives err itself if it is an *Error, and otherwise wraps it in one.
func AsError(err error) *Error {
	if e, ok := err.(*Error); ok { //nolint:errorlint // a wrapper's own words must not be dropped
		return e
	}
	if errors.Is(err, context.Canceled) {
		return &Error{Kind: cell.Interrupted, Message: "interrupted", cause: err}
	}
	e := &Error{Kind: cell.RuntimeError, Message: err.Error(), cause: err}
	if inner, ok := errors.AsType[*Error](err); ok {
		e.Kind, e.Hints, e.Pos, e.trace = inner.Kind, inner.Hints, inner.Pos, inner.trace
	}
	return e
}

// Stops reports whether err is an interrupt or an exit, which nothing may catch.
func Stops(err error) bool {
	_, exits := errors.AsType[*cell.Exit](err)
	return exits || errors.Is(err, context.Canceled)
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Text is the message with its hints, and without the source line.
func (e *Error) Text() string { return strings.Join(append([]string{e.Message}, e.Hints...), "\n") }

// Hint adds a line of advice.
func (e *Error) Hint(format string, args ...any) *Error {
	if hint := fmt.Sprintf(format, args...); !slices.Contains(e.Hints, hint) {
		e.Hints = append(slices.Clip(e.Hints), hint)
	}
	return e
}

// Suggest adds a hint with those candidates that are near the name, if there are any.
// Of lists of candidates that come as near, the first is taken.
func (e *Error) Suggest(name string, candidates ...[]string) *Error {
	var near []string
	for _, list := range candidates {
		found := Nearest(name, list)
		if len(found) > 0 &&
			(near == nil || slipDistance(name, found[0]) < slipDistance(name, near[0])) {
			near = found
		}
	}
	if near != nil {
		e.Hint("did you mean %s?", strings.Join(near, " or "))
	}
	return e
}

// Report gives the error as front ends take it.
func (e *Error) Report() *cell.Error {
	report := &cell.Error{Kind: e.Kind, Place: e.Pos.Place(), Message: e.Message, Hints: e.Hints}
	for _, call := range e.trace {
		report.Trace = append(report.Trace, cell.Frame{Function: call.function, Call: call.at.Place()})
	}
	return report
}

// Nearest gives up to three candidates that name could be a slip for.
func Nearest(name string, candidates []string) []string {
	const longestName, maxSuggestions = 200, 3
	if len(name) > longestName {
		return nil
	}
	// A name that stands for several things, such as a layer that is called twice, is numbered: tower#1, tower#2.
	numbered := slices.DeleteFunc(slices.Clone(candidates), func(c string) bool {
		return !strings.HasPrefix(c, name+"#")
	})
	if len(numbered) > 0 {
		return numbered
	}
	best := min((len(name)+2)/4, 3)
	var near []string
	for _, candidate := range candidates {
		if candidate == name || max(len(candidate)-len(name), len(name)-len(candidate)) > best {
			continue
		}
		distance := slipDistance(name, candidate)
		if distance < best {
			best, near = distance, nil
		}
		if distance == best && (len(name) > 2 || distance == 0 || strings.HasPrefix(candidate, name[:1])) {
			near = append(near, candidate)
		}
	}
	if near == nil && len(name) > 3 { // perhaps it is the start of a longer name
		near = slices.DeleteFunc(slices.Clone(candidates), func(candidate string) bool {
			return !strings.HasPrefix(candidate, name+"_")
		})
	}
	slices.Sort(near)
	near = slices.Compact(near)
	return near[:min(len(near), maxSuggestions)]
}

// slipDistance is the edit distance, in any case, with two swapped neighbours as one slip.
func slipDistance(a, b string) int {
	a, b = strings.ToLower(a), strings.ToLower(b)
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			if a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:] {
				return 1
			}
			break
		}
	}
	return levenshtein.ComputeDistance(a, b)
}
