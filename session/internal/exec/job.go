package exec

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/capi/tfpb"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/lower"
	"github.com/tfrepl/tfrepl/session/internal/work"
	"github.com/tfrepl/tfrepl/tensor"
)

// Job is a lowered run: which program it needs, and what to feed that beside the user's values.
// It refers to no node, so that a cached one keeps none alive.
type Job struct {
	key       programKey
	traits    opinfo.Traits
	inline    bool
	fed       []int
	constants []*tensor.Tensor
	states    boundStates
	written   []*state
	tasks     []string // of the cluster, the target's first
}

// NewJob takes the traits of the program's ops. An inline job runs on the goroutine that asks for
// it, where neither a cancellation nor an abort can be answered.
func (rt *Runtime) NewJob(p *lower.Program, traits opinfo.Traits, threads Threads, inline bool) *Job {
	job := &Job{key: programKey{p.Sum, threads}, traits: traits, inline: inline, fed: p.Fed, constants: p.Constants}
	job.states.all = rt.states.of(p.States.Ops)
	job.states.adopted, job.states.packed = len(p.States.Readers), p.States.Packed
	if traits.Is(oneDNNTraits) {
		capi.NoteShapes(hashOneDNNShapes(p.Ops))
	}
	job.written = rt.states.of(writtenBy(p.Ops))
	if traits.Is(opinfo.SessionBound) || rt.Remote() {
		rt.states.noteResources(p.Ops)
	}
	if rt.Remote() {
		devices := map[string]bool{}
		for _, op := range p.Ops {
			devices[op.Device()] = true
		}
		job.tasks = rt.cluster.tasksFor(slices.Sorted(maps.Keys(devices)))
	}
	return job
}

const oneDNNTraits = opinfo.Convolution | opinfo.Pool | opinfo.Product

// hashOneDNNShapes is equal for runs that oneDNN prepares alike.
func hashOneDNNShapes(ops []*graph.Op) (hash uint64) {
	for _, op := range ops {
		if !work.Is(op, oneDNNTraits) {
			continue
		}
		for _, input := range op.Inputs() {
			for _, size := range input.Shape() {
				hash = hash*1_000_003 + uint64(size)
			}
		}
	}
	return hash
}

// writtenBy lists the variables whose handles reach anything but a read.
func writtenBy(ops []*graph.Op) (variables []*graph.Op) {
	for _, op := range ops {
		for _, input := range op.Inputs() {
			if v := input.Variable(); v == nil || v.Handle != input {
				continue
			}
			if _, isCall := op.Arguments(); !work.Is(op, opinfo.ReadsVariable) && (!isCall || op.WritesVariables()) {
				variables = append(variables, input.Op())
			}
		}
	}
	return variables
}

func (job *Job) noteWrites() {
	for _, st := range job.written {
		st.version.Add(1)
	}
}

// Call is one run of a job.
type Call struct {
	Values []*tensor.Tensor
	// Tiles, if set, gives the values for several runs in place of Values. They share the cores, and their
	// results follow one another.
	Tiles [][]*tensor.Tensor
	Trace *tfpb.RunMetadata // filled in, if set
	// Lower gives the job's program, for when TensorFlow has no idle session for it.
	Lower func(lower.Instance) (*lower.Program, error)
}

// ErrStillRunning joins the context's error when a cancelled run is inside an op that cannot be stopped.
var ErrStillRunning = errors.New("an op that cannot be stopped is still running in the background")

// ErrNoProgram is the error of a call that needs a new program, and has no Lower.
var ErrNoProgram = errors.New("no program is idle")

// Run gives the values of the job's fetches, but for those that have none.
func (rt *Runtime) Run(ctx context.Context, job *Job, call Call) ([]*tensor.Tensor, error) {
	if rt.Remote() {
		return rt.runWatched(ctx, job, call)
	}
	return rt.run(ctx, job, call)
}

func (rt *Runtime) run(ctx context.Context, job *Job, call Call) ([]*tensor.Tensor, error) {
	p, err := rt.programFor(job, call)
	if err != nil {
		return nil, err
	}
	feeds := make([]*tensor.Tensor, len(job.fed), len(job.fed)+len(job.constants)+len(job.states.all))
	job.place(feeds, call.Values)
	feeds = append(feeds, job.constants...)
	if len(job.states.all) > 0 {
		feeds, err = rt.lease(ctx, &job.states, p, feeds)
		if err != nil {
			rt.programs.put(p)
			return nil, err
		}
	}
	options := capi.RunOptions{CopyResults: job.traits.Is(opinfo.UsesRefs)}
	if call.Trace != nil {
		options.Options, options.Metadata = &tfpb.RunOptions{TraceLevel: tfpb.RunOptions_SOFTWARE_TRACE}, call.Trace
	}
	if rt.Remote() { // or the limit on setting up would apply
		options.Options = cmp.Or(options.Options, new(tfpb.RunOptions))
		options.Options.TimeoutInMs = math.MaxInt32
	}
	if job.traits.Is(opinfo.Prints) {
		defer capi.Printing()()
	}
	var outcome capi.Outcome
	job.noteWrites()
	if job.inline {
		outcome.Results, outcome.Err = p.session.Run(p.step, feeds, options)
	} else {
		var done <-chan capi.Outcome
		if call.Tiles == nil {
			done = p.session.Start(p.step, feeds, options)
		} else {
			done = rt.startTiles(job, p, feeds, call.Tiles)
		}
		select {
		case outcome = <-done:
		case <-ctx.Done():
			return nil, rt.cancel(job, p, done, ctx.Err())
		}
	}
	job.noteWrites()
	rt.states.lockAndCount(job.states.all, -1, 0)
	// After a failure, workers may have forgotten the program.
	if errors.Is(outcome.Err, capi.ErrAborted) || outcome.Err != nil && rt.Remote() {
		p.close()
	} else {
		rt.programs.put(p)
	}
	return outcome.Results, outcome.Err
}

func (job *Job) place(feeds, values []*tensor.Tensor) {
	for at, i := range job.fed {
		feeds[at] = values[i]
	}
}

func (rt *Runtime) startTiles(
	job *Job,
	p *program,
	shared []*tensor.Tensor,
	tiles [][]*tensor.Tensor,
) <-chan capi.Outcome {
	done := make(chan capi.Outcome, 1)
	go func() {
		results := make([][]*tensor.Tensor, len(tiles))
		group, failed := errgroup.WithContext(context.Background())
		group.SetLimit(rt.Cores())
		for i := 0; i < len(tiles) && failed.Err() == nil; i++ {
			group.Go(func() error {
				feeds := slices.Clone(shared)
				job.place(feeds, tiles[i])
				outcome := <-p.session.Start(p.step, feeds, capi.RunOptions{})
				results[i] = outcome.Results
				return outcome.Err
			})
		}
		err := group.Wait()
		done <- capi.Outcome{Results: slices.Concat(results...), Err: err}
	}()
	return done
}

func (rt *Runtime) programFor(job *Job, call Call) (*program, error) {
	p, err := rt.programs.take(job.key)
	if p != nil || err != nil {
		return p, err
	}
	if call.Lower == nil {
		return nil, ErrNoProgram
	}
	var instance lower.Instance
	if job.traits.Is(opinfo.SessionBound) && !rt.Remote() {
		instance.Prefix = "r" + strconv.FormatUint(lastID.Add(1), 10) + "/"
	}
	if job.traits.Is(opinfo.Seeded) {
		instance.Stream = rt.states.nextStream
	}
	lowered, err := call.Lower(instance)
	if err != nil {
		return nil, err
	}
	if instance.Prefix != "" {
		p, err = rt.resident.program(rt, job.key, lowered.GraphDef)
	} else {
		p, err = rt.newProgram(job.key, lowered.GraphDef, len(lowered.Ops), job.tasks)
	}
	if err == nil {
		p.step, p.readers, p.prefix = lowered.Step, lowered.States.Readers, instance.Prefix
		p.bytes += keptFilterBytes(lowered.Ops)
	}
	return p, err
}

// keptFilterBytes is the size of the copies that oneDNN's kernels keep of constant filters.
func keptFilterBytes(ops []*graph.Op) (bytes int64) {
	for _, op := range ops {
		if op.BoolAttr("is_filter_const") {
			filter := op.Inputs()[1]
			bytes += max(filter.Shape().Bytes(filter.DType()), 0)
		}
	}
	return bytes
}

// cancel stops a run as far as its ops allow. Until it has ended, other runs wait for what it may write.
func (rt *Runtime) cancel(job *Job, p *program, done <-chan capi.Outcome, cause error) error {
	const grace = 50 * time.Millisecond
	locks := 0
	if job.traits.Is(opinfo.WritesVariable) {
		locks = 1
	}
	rt.states.lockAndCount(job.states.all, 0, locks)
	stopped := make(chan struct{})
	go func() {
		p.interrupt()
		<-done
		job.noteWrites()
		rt.states.lockAndCount(job.states.all, -1, -locks)
		close(stopped)
	}()
	select {
	case <-stopped:
		return cause
	case <-time.After(grace):
		return fmt.Errorf("%w: %w", cause, ErrStillRunning)
	}
}
