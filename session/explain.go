package session

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/dustin/go-humanize/english"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/tensor"
)

// The parts of TensorFlow's messages that explain reads or removes.
var patterns = sync.OnceValue(func() (p struct{ node, number, internal, rootError, noise *regexp.Regexp }) {
	p.node = regexp.MustCompile(`\{\{node ([^}]+)\}\}|for operation (\S+):|[Nn]ode '([^']+)'`)
	p.number = regexp.MustCompile(`(?:r\d+/)?\bn(\d+)_|_n(\d+)_`)
	p.internal = regexp.MustCompile(`[\w/]*(?:(?:\b|_)n\d+_|_arg_(?:r\d+/)?feed(\d+)_)[\w/]*(?::\d+)?`)
	p.rootError = regexp.MustCompile(`(?s)root error\(s\) found\.\s+\(0\) \w+: +(.*?)\n\s*(?:\(1\)|\d+ successful)`)
	p.noise = regexp.MustCompile(`(?s)\s*\[\[.*|\{\{function_node [^}]*\}\} *|Additional GRPC error information.*`)
	return p
})

// opNamed finds the op that a node comes from. Inlining lengthens names, leaving the innermost last.
func opNamed(ops []*graph.Op, name string) *graph.Op {
	matches := patterns().number.FindAllStringSubmatch(name, -1)
	if matches == nil {
		return nil
	}
	last := matches[len(matches)-1]
	if number, err := strconv.Atoi(last[1] + last[2]); err == nil && number < len(ops) {
		return ops[number]
	}
	return nil
}

// explainRun compiles the request again if c is nil, since a plan keeps no ops to blame.
func (e *engine) explainRun(
	ctx context.Context, r *request, tier passes.Tier, c *compiled, values []*tensor.Tensor, failure *capi.Error,
) error {
	if c == nil {
		var err error
		c, err = e.compile(ctx, r, values, tier)
		if err != nil {
			return failure
		}
	}
	return e.explain(ctx, c, values, failure)
}

// explain turns TensorFlow's report of a failed run into a *RunError. Other errors pass through.
func (e *engine) explain(ctx context.Context, c *compiled, values []*tensor.Tensor, failure *capi.Error) error {
	message := failure.Message
	if root := patterns().rootError.FindStringSubmatch(message); root != nil {
		message = root[1]
	}
	var op *graph.Op
	if errors.Is(failure, capi.ErrAborted) {
		op = e.findAborter(ctx, c.Run, values)
	} else if node := patterns().node.FindStringSubmatch(message); node != nil {
		op = opNamed(c.program.Ops, node[1]+node[2]+node[3])
	}
	reworded := &capi.Error{Code: failure.Code, Message: e.reword(message, op, c)}
	if op == nil {
		return &graph.RunError{Err: reworded}
	}
	return op.Blame(reworded)
}

// reword says what message says, without the lowered graph's names and TensorFlow's listings.
func (e *engine) reword(message string, op *graph.Op, c *compiled) string {
	has := func(text string) bool { return strings.Contains(message, text) }
	switch {
	case has("but available devices are"):
		_, device, _ := strings.Cut(message, "explicitly assigned to ")
		device, _, _ = strings.Cut(device, " ")
		return fmt.Sprintf("there is no device %s; the devices are %s", device, e.deviceNames())
	case op != nil && has("XLA_") && has("No registered '"):
		return "XLA cannot compile " + op.Type() + dtypeAttrs(op) + "; keep it outside the compiled function"
	case op != nil && (has("No OpKernel was registered") || has("No registered '")):
		return "this build of TensorFlow has no kernel for " + op.Type() + dtypeAttrs(op)
	case op != nil && (has("Could not find variable") || has("uninitialized")):
		for _, input := range op.Inputs() {
			if v := input.Variable(); v != nil && input == v.Handle {
				return "variable " + v.Value.Name() + " is uninitialised"
			}
		}
	case has("OOM when allocating tensor"):
		_, what, _ := strings.Cut(message, "tensor with ")
		what, _, _ = strings.Cut(what, " on /")
		return "there is not enough memory for a tensor of " + what
	case has("Retval[") && has("does not have value"):
		return "a fetched node has no value, because it is on a branch that was not taken"
	}
	message = strings.NewReplacer("{{node ", "", "}}", "").Replace(patterns().noise.ReplaceAllString(message, ""))
	message = patterns().internal.ReplaceAllStringFunc(message, func(name string) string {
		i, err := strconv.Atoi(patterns().internal.FindStringSubmatch(name)[1])
		if err == nil && i < len(c.program.Fed) {
			return c.request.Feeds[c.program.Fed[i]].Name()
		}
		if named := opNamed(c.program.Ops, name); named != nil {
			return named.Source().Node().Name()
		}
		return name
	})
	return strings.TrimRight(message, ". \n\t")
}

func (e *engine) deviceNames() string {
	var names []string
	devices, _ := e.Devices(context.Background()) // known since the run was planned
	for _, device := range devices {
		names = append(names, device.Name)
	}
	return english.WordSeries(names, "and")
}

func dtypeAttrs(op *graph.Op) string {
	var settings []string
	for name, value := range op.AllAttrs() {
		if dtype, ok := value.(tensor.DType); ok {
			settings = append(settings, name+"="+dtype.String())
		}
	}
	if settings == nil {
		return ""
	}
	return " with " + strings.Join(settings, ", ")
}
