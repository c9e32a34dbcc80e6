package exec

import (
	"sync"

	"github.com/tfrepl/tfrepl/capi"
)

// residentSession is the one TensorFlow session that lasts. Queues, iterators and the like cannot
// leave the session that made them, so every graph with one is added here, under a prefix.
type residentSession struct {
	sync.Mutex
	session *capi.Session
	id      uint64
}

func (r *residentSession) program(rt *Runtime, key programKey, graphDef []byte) (*program, error) {
	r.Lock()
	defer r.Unlock()
	if r.session == nil {
		config := rt.config(Threads{IntraOp: true}) // an abort would cost a pool across ops one of its threads for good
		config.GraphOptions.PlacePrunedGraph = true // or one node that cannot be placed fails every run
		session, err := rt.open(config)
		if err != nil {
			return nil, err
		}
		r.session, r.id = session, lastID.Add(1)
	}
	if err := r.session.Extend(graphDef); err != nil {
		return nil, err
	}
	return &program{key: key, session: r.session, id: r.id}, nil
}

func (r *residentSession) close() {
	r.Lock()
	defer r.Unlock()
	if r.session != nil {
		_ = r.session.Close() // cannot fail in this process
	}
}
