// Package lower writes a graph as the GraphDef that TensorFlow runs, or that a file holds.
//
// Graphs of one structure give the same bytes, and a variable's reads come before its writes.
package lower

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"strconv"
	"strings"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/wire"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Options says how to lower a run.
type Options struct {
	// Embed writes small constants into the graph, and feeds its variables in packs. That makes
	// a run a little quicker, but graphs that differ only in constants then share no program.
	Embed   bool
	JIT     bool
	Cluster Cluster // nil in this process
	Instance
}

// Instance is what differs between two TensorFlow sessions for one graph.
type Instance struct {
	Prefix string              // of the nodes' names, in a session that holds other graphs too
	Stream func(*graph.Op) int // numbers the kernels that a seeded op has been given; nil for the first
}

// Cluster is where variables and tables live, by name, when they are not in this process.
type Cluster interface {
	Owner() string
	Place(op *graph.Op, name string) string
}

// Program is a run as TensorFlow takes it. Its feeds are those of Fed, then Constants, then States.
type Program struct {
	GraphDef  []byte
	Step      capi.Step
	Sum       [sha256.Size]byte // equal for programs that can stand for each other
	Fed       []int             // which of the run's feeds it takes
	Constants []*tensor.Tensor
	States    States
	Ops       []*graph.Op // those of functions too, by the numbers in their nodes' names
}

// Constants from this size are always fed, so that all programs share them.
const largeConstant = 16 << 10

// lowerToSwitches makes TensorFlow's executor drive a branch or loop itself.
const lowerToSwitches = "_lower_using_switch_merge"

// lowering is the making of one program.
type lowering struct {
	Program
	Options
	*writer
	run       *work.Run
	scope     *scope
	feedNames []string
	identity  []byte // what the GraphDef does not show of the program
}

// Run gives the program for a run.
func Run(run *work.Run, options Options) (*Program, error) {
	l := &lowering{Options: options, writer: newWriter(), run: run}
	l.adjust, l.ordersReads = l.attrsToRun, run.Traits.Is(opinfo.WritesVariable)
	if l.Cluster != nil {
		l.place = l.placeOnCluster
	}
	l.scope = l.newScope(run.Subgraph, l.Prefix)
	l.scope.given = map[*graph.Node]string{}
	l.writeFeeds()
	stateFeeds := l.writeStates()
	for _, op := range run.Ops {
		t := op.Node().Constant()
		switch {
		case op.HoldsState() && l.Cluster == nil:
		case t != nil && !l.embeds(op, t):
			l.writeFed(l.scope.name(op), t.DType())
			l.Constants = append(l.Constants, t)
		default:
			l.op(&l.nodes, l.scope, op)
		}
	}
	fetches, targets := l.roots()
	if l.Prefix != "" {
		targets = append(targets, l.writeTripwire(slices.Concat(fetches, targets))...)
	}
	var err error
	l.GraphDef, err = l.finish()
	l.Step, l.Ops = capi.NewStep(append(l.feedNames, stateFeeds...), fetches, targets), l.numbered
	sum := sha256.New()
	sum.Write(l.GraphDef)
	sum.Write(append(l.identity, strings.Join(fetches, " ")+"^"+strings.Join(targets, " ")...))
	sum.Sum(l.Sum[:0])
	return &l.Program, err
}

func (l *lowering) writeFeeds() {
	if len(l.run.Feeds) == 0 {
		return
	}
	used := map[*graph.Node]bool{}
	for _, op := range l.run.Ops {
		for _, input := range op.Inputs() {
			used[input] = true
		}
	}
	for _, fetch := range l.run.Fetches {
		used[fetch] = true
	}
	for i, feed := range l.run.Feeds {
		if used[feed] {
			name := l.Prefix + "feed" + strconv.Itoa(len(l.Fed))
			l.scope.given[feed] = name
			l.Fed = append(l.Fed, i)
			l.writeFed(name, feed.DType())
		}
	}
}

func (l *lowering) writeFed(name string, dtype tensor.DType) {
	l.placeholder(name, dtype)
	l.feedNames = append(l.feedNames, name)
}

func (l *lowering) embeds(op *graph.Op, t *tensor.Tensor) bool {
	switch {
	case t.DType().IsOpaque():
		return false
	case len(op.Controls()) > 0 || op.Device() != "":
		return true
	case op.Source().Type() != "Const" && l.Cluster == nil: // a pass has computed it from shapes or weights
		return false
	}
	return l.Embed && (l.Cluster != nil || t.Shape().Bytes(t.DType()) < largeConstant)
}

func (l *lowering) roots() (fetches, targets []string) {
	var runs []*graph.Node
	for _, fetch := range l.run.Fetches {
		switch op := l.scope.Needs(fetch); {
		case fetch.Index() >= 0 && (op == nil || fetch.Constant() != nil): // TensorFlow will not fetch a feed
			name := l.Prefix + "fetch" + strconv.Itoa(len(fetches))
			l.node(name, "Identity", "", []string{l.scope.ref(fetch)}, wire.A("T", fetch.DType()))
			fetches = append(fetches, name)
		case fetch.Index() >= 0:
			fetches = append(fetches, l.scope.ref(fetch))
		default:
			runs = append(runs, fetch)
		}
	}
	for _, target := range append(runs, l.run.Targets...) {
		if op := l.scope.Needs(target); op != nil && (op.Node().Constant() == nil || len(op.Controls()) > 0) {
			targets = append(targets, l.scope.name(op))
		}
	}
	if fetches == nil && targets == nil { // all were fed, and TensorFlow wants something to run
		targets = []string{l.Prefix + "nothing"}
		l.node(targets[0], "NoOp", "", nil)
	}
	return fetches, targets
}

// AsWritten gives the options under which TensorFlow rewrites nothing.
func AsWritten() *tfpb.GraphOptions {
	return &tfpb.GraphOptions{
		OptimizerOptions: &tfpb.OptimizerOptions{OptLevel: tfpb.OptimizerOptions_L0},
		RewriteOptions:   &tfpb.RewriterConfig{DisableMetaOptimizer: true},
	}
}

var callAsWritten = sync.OnceValue(func() string {
	config, _ := proto.Marshal(&tfpb.ConfigProto{GraphOptions: AsWritten()}) // it holds no text
	return string(config)
})

// attrsToRun gives the attributes that a run needs an op to have.
func (l *lowering) attrsToRun(op *graph.Op) []wire.Attr {
	traits := work.TraitsOf(op)
	switch {
	case traits.Is(opinfo.Portable), traits.Is(opinfo.SessionBound) && op.StringAttr("shared_name") == "":
		return []wire.Attr{wire.A("shared_name", l.resourceName(op))}
	case traits.Is(opinfo.Seeded) && (op.IntAttr("seed") != 0 || op.IntAttr("seed2") != 0):
		// A new kernel would repeat the draws of the last, so each gets a stream of its own.
		const streamStep = 0x9e3779b97f4a7c15 >> 16
		l.identity = binary.AppendUvarint(l.identity, op.Source().ID())
		if l.Stream != nil {
			return []wire.Attr{wire.A("seed2", op.IntAttr("seed2")+l.Stream(op.Source())*streamStep)}
		}
	case traits.Is(opinfo.Loops) && len(op.Funcs()) > 0:
		// Only a loop that the executor drives itself notices a cancelled run.
		return []wire.Attr{wire.A(lowerToSwitches, true)}
	case traits.Is(opinfo.Chooses) && op.Inputs()[0].Shape().Equal(tensor.Shape{}): // a Switch takes no other
		const maxUnfolded = 16
		// Unfolding nested branches takes cubic time, but a loop cannot be unfolded unless those around it are.
		return []wire.Attr{
			wire.A(lowerToSwitches, l.depth < maxUnfolded || l.run.Traits.Is(opinfo.Loops) && hasLoop(op)),
		}
	case traits.Is(opinfo.Calls):
		// A call has options of its own, by which the optimiser would be on.
		return []wire.Attr{wire.A("config", ""), wire.A("config_proto", callAsWritten())}
	case l.JIT && strings.HasPrefix(op.Type(), "StatelessRandom"):
		// XLA would draw other numbers from the same stream.
		return []wire.Attr{wire.A("_XlaCompile", false)}
	}
	return nil
}

func hasLoop(branch *graph.Op) bool {
	for op := range graph.WithBodies([]*graph.Op{branch}) {
		if work.Is(op, opinfo.Loops) {
			return true
		}
	}
	return false
}

func (l *lowering) resourceName(op *graph.Op) string {
	name := "resource" + strconv.FormatUint(op.Source().ID(), 10)
	if l.Cluster != nil {
		return l.Cluster.Owner() + name
	}
	return name
}

func (l *lowering) placeOnCluster(op *graph.Op) string {
	if !work.Is(op, opinfo.Portable|opinfo.SessionBound) {
		return op.Device()
	}
	return l.Cluster.Place(op, l.resourceName(op))
}

// Trip gives the step that cancels a run of the program with this prefix.
func Trip(prefix string) capi.Step { return capi.NewStep(nil, nil, []string{prefix + "trip"}) }

// writeTripwire lets a run be cancelled without closing its session, and gives the targets to add.
// The run waits on a private queue, which it fills itself once its roots are done. Closing the
// queue fails the wait, and with it the run.
func (l *lowering) writeTripwire(roots []string) []string {
	name := func(part string) string { return l.Prefix + part }
	write := func(part, opType string, inputs []string, attrs ...wire.Attr) {
		l.node(name(part), opType, "", inputs, attrs...)
	}
	finished := make([]string, len(roots))
	for i, root := range roots {
		op, _, _ := strings.Cut(root, ":")
		finished[i] = "^" + op
	}
	queue, dtypes := []string{name("queue")}, []tensor.DType{tensor.Bool}
	write("queue",
		"FIFOQueueV2", nil, wire.A("component_types", dtypes), wire.A("shared_name", strings.TrimSuffix(l.Prefix, "/")))
	write("wait", "QueueDequeueV2", queue, wire.A("component_types", dtypes))
	write("finished", "ControlTrigger", finished) // fires even if a root is dead
	write("token",
		"Const", []string{"^" + name("finished")}, wire.A("dtype", tensor.Bool), wire.A("value", tensor.Scalar(true)))
	write("release", "QueueEnqueueV2", []string{name("queue"), name("token")}, wire.A("Tcomponents", dtypes))
	write("trip", "QueueCloseV2", queue, wire.A("cancel_pending_enqueues", true))
	return []string{name("wait"), name("release")}
}
