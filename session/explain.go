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
	"github.com/tfrepl/tfrepl/tensor"
)

// The parts of TensorFlow's messages that explain reads or removes.
var patterns = sync.OnceValue(func() (p struct{ node, number, rootError, noise *regexp.Regexp }) {
	p.node = regexp.MustCompile(`\{\{node ([^}]+)\}\}|for operation (\S+):|[Nn]ode '([^']+)'`)
	p.number = regexp.MustCompile(`(?:r\d+/)?\bn(\d+)_|_n(\d+)_`)
	p.rootError = regexp.MustCompile(`(?s)root error\(s\) found\.\s+\(0\) \w+: +(.*?)\n\s*(?:\(1\)|\d+ successful)`)
	p.noise = regexp.MustCompile(`(?s)\s*\[\[.*|\{\{function_node [^}]*\}\} *|Additional GRPC error information.*`)
	return p
})

// numberedOps lists a request's ops, those of its functions too, by the numbers in their lowered names.
func numberedOps(g *subgraph) []*Op {
	var ops []*Op
	seen := map[*Func]bool{}
	var add func(body []*Op)
	add = func(body []*Op) {
		ops = append(ops, body...)
		for _, op := range body {
			for _, f := range op.Funcs() {
				if !seen[f] {
					seen[f] = true
					add(f.Ops())
				}
			}
		}
	}
	add(g.ops)
	return ops
}

// opNamed finds the op that a node comes from. Inlining and optimising lengthen names, leaving the innermost last.
func opNamed(ops []*Op, name string) *Op {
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

// explain turns TensorFlow's report of a failed run into a *RunError. Other errors pass through.
func (s *Session) explain(env *runtimeEnv, r *request, values []*tensor.Tensor, err error) error {
	failure, ok := errors.AsType[*capi.Error](err)
	if !ok {
		return err
	}
	g := r.subgraph()
	ops := numberedOps(g)
	message := failure.Message
	if root := patterns().rootError.FindStringSubmatch(message); root != nil {
		message = root[1]
	}
	explained := new(RunError)
	if node := patterns().node.FindStringSubmatch(message); node != nil {
		explained.Op = opNamed(ops, node[1]+node[2]+node[3])
	}
	if op := explained.Op; op != nil {
		explained.Inputs = typesOf(s.estimate(g, r.feeds, values).refined.nodes(op.inputs))
	}
	explained.Err = &capi.Error{Code: failure.Code, Message: env.reword(message, explained.Op, ops)}
	return explained
}

// reword says what message says, without the lowered graph's names and TensorFlow's listings.
func (env *runtimeEnv) reword(message string, op *Op, ops []*Op) string {
	has := func(text string) bool { return strings.Contains(message, text) }
	switch {
	case has("but available devices are"):
		_, device, _ := strings.Cut(message, "explicitly assigned to ")
		device, _, _ = strings.Cut(device, " ")
		return fmt.Sprintf("there is no device %s; the devices are %s", device, env.deviceNames())
	case op != nil && has("XLA_") && has("No registered '"):
		return "XLA cannot compile " + op.Type() + dtypeAttrs(op) + "; keep it outside the compiled function"
	case op != nil && (has("No OpKernel was registered") || has("No registered '")):
		return "this build of TensorFlow has no kernel for " + op.Type() + dtypeAttrs(op)
	case op != nil && (has("Could not find variable") || has("uninitialized")):
		for _, input := range op.inputs {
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
	message = patterns().number.ReplaceAllStringFunc(message, func(name string) string {
		if named := opNamed(ops, name); named != nil {
			return named.Node().Name()
		}
		return name
	})
	return strings.TrimRight(message, ". \n\t")
}

func (env *runtimeEnv) deviceNames() string {
	var names []string
	devices, _ := env.devices(context.Background()) // known since the run was planned
	for _, device := range devices {
		names = append(names, device.Name)
	}
	return english.WordSeries(names, "and")
}

func dtypeAttrs(op *Op) string {
	var settings []string
	for _, a := range op.attrs {
		if dtype, ok := a.value.(tensor.DType); ok {
			settings = append(settings, a.name+"="+dtype.String())
		}
	}
	if settings == nil {
		return ""
	}
	return " with " + strings.Join(settings, ", ")
}
