package session

import (
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/tensor"
)

// residentSession is the one TensorFlow session that lasts. Queues, iterators and the like cannot
// leave the session that made them, so every graph with one is added here, under a prefix.
type residentSession struct {
	sync.Mutex
	session *capi.Session
	home    uint64
}

func (r *residentSession) program(env *runtimeEnv, b *binding, graphDef []byte) (*program, error) {
	r.Lock()
	defer r.Unlock()
	if r.session == nil {
		config := env.config(parallel)
		config.GraphOptions.PlacePrunedGraph = true // or one node that cannot be placed fails every run
		session, err := env.open(config)
		if err != nil {
			return nil, err
		}
		r.session, r.home = session, lastID.Add(1)
	}
	if err := r.session.Extend(graphDef); err != nil {
		return nil, err
	}
	trip := capi.NewStep(nil, nil, []string{b.prefix + "trip"})
	return &program{key: b.key, session: r.session, home: r.home, weight: 1, trip: &trip}, nil
}

func (r *residentSession) close() {
	r.Lock()
	defer r.Unlock()
	if r.session != nil {
		_ = r.session.Close() // cannot fail in this process
	}
}

// writeTripwire lets a run be cancelled without closing its session, and gives the targets to add.
// The run waits on a private queue, which it fills itself once its roots are done. Closing the
// queue fails the wait, and with it the run.
func (l *lowering) writeTripwire(roots []string) []string {
	name := func(part string) string { return l.prefix + part }
	write := func(part, opType string, inputs []string, attrs ...attr) {
		l.nodes.node(graphNode, name(part), opType, "", inputs, "", attrs...)
	}
	finished := make([]string, len(roots))
	for i, root := range roots {
		op, _, _ := strings.Cut(root, ":")
		finished[i] = "^" + op
	}
	queue, dtypes := []string{name("queue")}, []tensor.DType{tensor.Bool}
	write("queue", "FIFOQueueV2", nil, attr{"component_types", dtypes}, attr{"shared_name", strings.TrimSuffix(l.prefix, "/")})
	write("wait", "QueueDequeueV2", queue, attr{"component_types", dtypes})
	write("finished", "ControlTrigger", finished) // fires even if a root is dead
	write("token", "Const", []string{"^" + name("finished")}, attr{"dtype", tensor.Bool}, attr{"value", tensor.Scalar(true)})
	write("release", "QueueEnqueueV2", []string{name("queue"), name("token")}, attr{"Tcomponents", dtypes})
	write("trip", "QueueCloseV2", queue, attr{"cancel_pending_enqueues", true})
	return []string{name("wait"), name("release")}
}
