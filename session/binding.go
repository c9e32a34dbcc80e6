package session

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/tensor"
)

// binding is a request lowered to a program and the values to feed it beside the user's.
// It refers to no node, so that a cached one keeps none alive.
type binding struct {
	key       programKey
	mode      mode
	step      capi.Step
	fed       []int // which of the request's feeds the program takes
	constants []*tensor.Tensor
	states    boundStates
	roles     role
	prefix    string // of the nodes' names, in the resident session
	bulky     bool   // the program holds large constants
	canSettle bool
}

// Constants are fed at first, so that graphs which differ only in them share a program. A
// settled program, made for a graph that is heavy or often run, holds them itself. Large ones
// stay outside, shared by all programs, unless they are few enough to let the optimiser have copies.
const (
	smallConstant     = 16 << 10
	mostEmbeddedBytes = 8 << 20
	mostUnsettledOps  = 4000 // TensorFlow prunes a graph in time proportional to its feeds times its ops
)

// lowering is the making of one binding.
type lowering struct {
	*binding
	*graphWriter
	env        *runtimeEnv
	scope      *scope
	settled    bool
	embedLarge bool
	feedNames  []string
	unshared   []byte // makes the key unique to ops whose kernels have state
}

// lower also gives the program's GraphDef.
func (env *runtimeEnv) lower(r *request, g *subgraph, m mode, settled bool) (*binding, []byte, error) {
	settled = settled || len(g.ops) > mostUnsettledOps
	l := &lowering{binding: &binding{mode: m, roles: traitsOf(g.ops).roles}, env: env, settled: settled}
	l.graphWriter = newGraphWriter(l.adjust)
	l.keepNaN = m == optimized
	if l.roles&sessionBound != 0 && !env.remote() {
		l.prefix = "r" + strconv.FormatUint(lastID.Add(1), 10) + "/"
	}
	if env.remote() {
		l.place = func(op *Op) string { return env.cluster.place(op, env.resourceName(op)) }
	}
	l.scope = l.newScope(g, l.prefix)
	l.embedLarge = env.remote() && settled || m == optimized && largeConstantBytes(g) <= mostEmbeddedBytes

	l.writeFeeds(r)
	for _, op := range g.ops {
		switch {
		case op.state != nil && !env.remote():
		case op.constant != nil && !l.embeds(op):
			l.writeFedConstant(op)
		default:
			l.op(&l.nodes, l.scope, op)
		}
	}
	if !env.remote() {
		l.writeStates()
	}
	fetches, targets := l.roots(r)
	if l.prefix != "" {
		targets = append(targets, l.writeTripwire(slices.Concat(fetches, targets))...)
	}
	l.step = capi.NewStep(l.feedNames, fetches, targets)
	graphDef, err := l.finish()
	l.key = programKey{sha256.Sum256(append(graphDef, l.unshared...)), max(m, serial)}
	return l.binding, graphDef, err
}

func (l *lowering) writeFeeds(r *request) {
	if len(r.feeds) == 0 {
		return
	}
	used := map[*Node]bool{}
	for _, op := range l.scope.ops {
		for _, input := range op.inputs {
			used[input] = true
		}
	}
	for _, fetch := range r.fetches {
		used[fetch] = true
	}
	l.scope.given = map[*Node]string{}
	for i, feed := range r.feeds {
		if used[feed] {
			name := l.prefix + "feed" + strconv.Itoa(len(l.fed))
			l.scope.given[feed] = name
			l.fed = append(l.fed, i)
			l.writeFed(name, feed.typ)
		}
	}
}

// writeFed leaves out the shape, which only the optimiser reads, so that more graphs share a program.
func (l *lowering) writeFed(name string, typ Type) {
	if l.mode != optimized {
		typ.Shape = nil
	}
	l.placeholder(name, typ.DType.Base(), typ.Shape)
	l.feedNames = append(l.feedNames, name)
}

func isLarge(t *tensor.Tensor) bool { return t.Shape().Bytes(t.DType()) >= smallConstant }

func largeConstantBytes(g *subgraph) (total int64) {
	for _, op := range g.ops {
		if t := op.constant; t != nil && isLarge(t) {
			total += t.Shape().Bytes(t.DType())
		}
	}
	return total
}

func (l *lowering) embeds(op *Op) bool {
	switch {
	case op.constant.DType().IsOpaque():
		return false
	case len(op.controls) > 0 || op.Device() != "":
		return true
	case isLarge(op.constant):
		l.bulky = l.bulky || l.embedLarge
		return l.embedLarge
	}
	l.canSettle = !l.settled
	return l.settled
}

func (l *lowering) writeFedConstant(op *Op) {
	l.writeFed(l.scope.name(op), op.outputs[0].typ)
	l.constants = append(l.constants, op.constant)
}

func (l *lowering) roots(r *request) (fetches, targets []string) {
	for _, fetch := range r.fetches {
		switch op := l.scope.needs(fetch); {
		case fetch.index >= 0 && (op == nil || op.constant != nil): // TensorFlow will not fetch a feed
			name := l.prefix + "fetch" + strconv.Itoa(len(fetches))
			l.nodes.node(graphNode, name, "Identity", "", []string{l.scope.ref(fetch)}, "", attr{"T", fetch.DType()})
			fetches = append(fetches, name)
		case fetch.index >= 0:
			fetches = append(fetches, l.scope.ref(fetch))
		case op != nil:
			targets = append(targets, l.scope.name(op))
		}
	}
	for _, target := range r.targets {
		if op := l.scope.needs(target); op != nil {
			targets = append(targets, l.scope.name(op))
		}
	}
	if fetches == nil && targets == nil { // all were fed, and TensorFlow wants something to run
		targets = []string{l.prefix + "nothing"}
		l.nodes.node(graphNode, targets[0], "NoOp", "", nil, "")
	}
	return fetches, targets
}

// adjust gives the attributes that a run needs an op to have.
func (l *lowering) adjust(op *Op) []attr {
	switch {
	case op.def.is(portable), op.def.is(sessionBound) && op.StringAttr("shared_name") == "":
		return []attr{{"shared_name", l.env.resourceName(op)}}
	case op.def.is(seeded) && (op.IntAttr("seed") != 0 || op.IntAttr("seed2") != 0):
		// A new kernel would repeat the draws of the last, so each gets a stream of its own.
		const streamStep = 0x9e3779b97f4a7c15 >> 16
		l.unshared = binary.AppendUvarint(l.unshared, op.id)
		return []attr{{"seed2", op.IntAttr("seed2") + int(op.compiled.Add(1)-1)*streamStep}}
	case op.Type() == "While" || op.Type() == "StatelessWhile":
		// Only a loop that the executor drives itself notices a cancelled run.
		return []attr{{"_lower_using_switch_merge", true}}
	case l.env.options.JIT && strings.HasPrefix(op.Type(), "StatelessRandom"):
		// XLA would draw other numbers from the same stream.
		return []attr{{"_XlaCompile", false}}
	case op.Type() == "ReadVariableOp" && l.mode == optimized:
		// The optimiser cannot see a variable's shape through a fed handle.
		return []attr{{"_shape", op.outputs[0].Shape()}}
	}
	return nil
}

func (env *runtimeEnv) resourceName(op *Op) string {
	name := "resource" + strconv.FormatUint(op.id, 10)
	if env.remote() {
		return env.cluster.owner + name
	}
	return name
}
