package model

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/tensor"
)

// UntrustedError reports something that a model may do only with [Options.Trust].
type UntrustedError struct {
	Subject string // an op's type, or an asset
	Reason  string
}

func (e *UntrustedError) Error() string {
	return fmt.Sprintf("refused: %s %s\n%s", e.Subject, e.Reason, trustAdvice)
}

const (
	trustAdvice = "if you trust this model, load it with trust=True"

	writesFiles = "writes files"
	connects    = "can open connections"

	urlMark = "://"
)

// refusalOfType says why an untrusted model may not run any op of a type, or gives "".
func refusalOfType(def *graph.OpDef) string {
	traits := opinfo.Of(def)
	switch {
	case traits.Is(opinfo.WritesFiles):
		return writesFiles
	case traits.Is(opinfo.Connects):
		return connects
	case traits.Is(opinfo.LoadsCode):
		return "runs code that cannot be checked"
	case traits.Is(opinfo.EndsProcess):
		return "ends the process"
	case traits.Is(opinfo.Stateful) && !traits.Is(opinfo.Harmless) && opinfo.PathInputs(def.GetName()) == nil:
		return "is not known to be harmless"
	}
	return ""
}

// refusalOf adds the ops that their attributes make harmful.
func refusalOf(def *graph.OpDef, attrs graph.Attrs) string {
	text := func(name string) string { value, _ := attrs[name].(string); return value }
	has := func(name string) bool { values, _ := attrs[name].([]string); return len(values) > 0 }
	scheme, _, isURL := strings.Cut(text("descriptor_source"), urlMark)
	switch {
	case has("debug_urls") || has("debug_ops_spec"):
		return "writes files or opens connections"
	case strings.Contains(text("output_stream"), urlMark):
		return writesFiles
	case strings.Contains(text("vocab_file"), urlMark), isURL && scheme != "local" && scheme != "bytes":
		return connects
	}
	return refusalOfType(def)
}

// guard makes spec refuse to run if it cannot, or if it may not. It judges the op as it will run, with the
// inputs that it has been given, and never by what the file said of those.
func (s *scope) guard(b *graph.Builder, def *graph.OpDef, spec *graph.OpSpec) {
	spec.Refusal = s.impossibility(spec.Type)
	if spec.Refusal != nil || s.model.Options.Trust {
		return
	}
	reason := refusalOf(def, spec.Attrs)
	// forbid refuses the paths that match a pattern: at once if they are known, and during the run if they could be others.
	forbid := func(input int, pattern, why string, always bool) {
		if input >= len(spec.Inputs) || spec.Inputs[input].DType() != tensor.String {
			return // the op cannot be built
		}
		paths := spec.Inputs[input]
		known := paths.Source().Constant()
		switch {
		case known != nil && slices.ContainsFunc(tensor.Values[string](known), regexp.MustCompile(pattern).MatchString):
			reason = why
		case always || paths.Constant() == nil || s.fed[paths.Op()]:
			checker := b.In(graph.Scope{Device: b.Scope().Device, Origin: pathCheck{}})
			spec.Inputs[input] = checked(checker, paths, pattern, &UntrustedError{spec.Type, why})
		}
	}
	// Reading is allowed, but TensorFlow takes URLs such as gs://... for paths too.
	for _, input := range opinfo.PathInputs(spec.Type) {
		forbid(input, "(?s).*"+urlMark+".*", "reads a URL, which opens a connection", false)
	}
	if strings.HasPrefix(spec.Type, "CacheDataset") { // which keeps to memory only if its file has no name
		forbid(1, "(?s).+", writesFiles, true)
	}
	if reason != "" {
		spec.Refusal = &UntrustedError{Subject: spec.Type, Reason: reason}
	}
}

// impossibility says why an op cannot run here however far it is trusted, or gives nil.
func (s *scope) impossibility(opType string) error {
	switch {
	case strings.Contains(opType, "PyFunc"):
		return errors.New(
			"it calls a Python function, which is not in the model's file and is gone with the process that wrote it\n" +
				"feed its outputs, or swap them for ops with the model's replace",
		)
	case strings.HasPrefix(opType, "CudnnRNN") && !slices.ContainsFunc(s.devices, func(d session.Device) bool { return d.Type == "GPU" }):
		return errors.New("it runs only on an NVIDIA GPU, and this session has none\n" +
			"ask for the model with a plain LSTM or GRU layer, which can load the same weights")
	}
	return nil
}

// checked gives paths, having failed the run if any matches a pattern. It also blanks
// those, since TensorFlow may run an op on constant inputs without waiting for the check.
func checked(b *graph.Builder, paths *graph.Node, pattern string, refusal error) *graph.Node {
	// The constants must be inside whatever TensorFlow 1 loop the paths are in.
	beside := b.After(b.Op("Identity", paths))
	constant := func(value any) *graph.Node { return beside.Const(value, tensor.Invalid) }
	// Bytes that are not UTF-8 match no pattern, so the test is made on a mended copy.
	text := b.Op("UnicodeTranscode",
		b.Op("Reshape", paths, constant([]int{-1})), graph.Attrs{"input_encoding": "UTF-8", "output_encoding": "UTF-8"})
	matches := b.Op("Any", b.Op("StaticRegexFullMatch", text, graph.Attrs{"pattern": pattern}), constant(0))
	check := b.Op("Assert",
		b.Op("LogicalNot", matches), []any{constant(strings.ReplaceAll(refusal.Error(), "\n", "; "))})
	return b.After(check).Op("SelectV2", matches, constant(""), paths)
}

// pathCheck is the origin of the ops that [checked] adds.
type pathCheck struct{}

// IsPathCheck reports whether op is no part of its model, and only checks the paths that an untrusted one reads.
func IsPathCheck(op *graph.Op) bool {
	_, isCheck := op.Origin().(pathCheck)
	return isCheck
}

// Unchecked gives the paths that n stands for, if it is the check that an untrusted model's paths go through, and else n.
func Unchecked(n *graph.Node) *graph.Node {
	if op := n.Op(); IsPathCheck(op) && op.Type() == "SelectV2" {
		return op.Inputs()[2]
	}
	return n
}
