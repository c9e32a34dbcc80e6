package exec

import (
	"crypto/sha256"
	"math"
	"sync"
	"sync/atomic"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tfrepl/tfrepl/capi"
	"github.com/tfrepl/tfrepl/session/internal/lower"
)

// program is a TensorFlow session that holds one small graph and none of the user's state,
// so it can be closed at any time. One run uses it at a time: closing is how a run is cancelled.
type program struct {
	key     programKey
	session *capi.Session
	id      uint64 // of the session
	step    capi.Step
	readers []string // as in lower.States
	prefix  string   // set in the resident session, which must stay open
	bytes   int64
	remote  bool
}

type programKey struct {
	sum     [sha256.Size]byte
	threads Threads
}

var lastID atomic.Uint64

// The programs kept are bounded by the memory that they take. Thread pools count as memory too.
const (
	maxProgramBytes = 192 << 20
	sessionBytes    = 1 << 20
	poolBytes       = 6 << 20
	opBytes         = 5 << 10
	graphCopies     = 4
)

// newProgram gives a program for the caller alone, until it is put in the cache.
// On a cluster it connects to the given tasks alone.
func (rt *Runtime) newProgram(key programKey, graphDef []byte, ops int, tasks []string) (*program, error) {
	config := rt.config(key.threads)
	config.DeviceFilters = append(config.DeviceFilters, tasks...)
	session, err := rt.open(config)
	if err != nil {
		return nil, err
	}
	if err := session.Extend(graphDef); err != nil {
		_ = session.Close() // it holds nothing
		return nil, err
	}
	p := &program{key: key, session: session, id: lastID.Add(1), remote: rt.Remote()}
	p.bytes = int64(sessionBytes + ops*opBytes + len(graphDef)*graphCopies)
	if key.threads.IntraOp || key.threads.InterOp {
		p.bytes += poolBytes
	}
	return p, nil
}

// interrupt makes the run in progress fail, and leaves p unfit for another.
func (p *program) interrupt() {
	if p.prefix == "" {
		p.close()
		return
	}
	_, _ = p.session.Run(lower.Trip(p.prefix), nil, capi.RunOptions{}) // fails only if the session has been closed
}

func (p *program) close() {
	switch {
	case p.remote:
		go func() { _ = p.session.Close() }() // waits for a worker that is gone
	case p.prefix == "":
		_ = p.session.Close() // cannot fail in this process
	}
}

// programCache holds the idle programs.
type programCache struct {
	sync.Mutex
	idle   *simplelru.LRU[programKey, *[]*program]
	bytes  int64
	closed bool
}

func newProgramCache() programCache {
	idle, _ := simplelru.NewLRU[programKey, *[]*program](math.MaxInt, nil) // the size is valid
	return programCache{idle: idle}
}

// take gives an idle program, or nil.
func (c *programCache) take(key programKey) (*program, error) {
	c.Lock()
	defer c.Unlock()
	if c.closed {
		return nil, ErrClosed
	}
	idle, _ := c.idle.Peek(key)
	if idle == nil || len(*idle) == 0 {
		return nil, nil
	}
	p := (*idle)[len(*idle)-1]
	*idle, c.bytes = (*idle)[:len(*idle)-1], c.bytes-p.bytes
	return p, nil
}

func (c *programCache) put(p *program) {
	c.Lock()
	idle, known := c.idle.Get(p.key)
	if !known {
		idle = new([]*program)
		c.idle.Add(p.key, idle)
	}
	*idle, c.bytes = append(*idle, p), c.bytes+p.bytes
	c.trimAndUnlock()
}

// Forget closes the idle programs of a job that will not be run again.
func (rt *Runtime) Forget(job *Job) {
	for {
		p, _ := rt.programs.take(job.key) // a closed cache has none
		if p == nil {
			return
		}
		p.close()
	}
}

func (c *programCache) close() {
	c.Lock()
	c.closed = true
	c.trimAndUnlock()
}

// trimAndUnlock keeps the latest few programs whatever their size, so that a loop can take turns between them.
func (c *programCache) trimAndUnlock() {
	const alwaysKept, maxKeys = 4, 1024
	var evicted []*program
	isOverfull := func(keys int) bool { return keys > maxKeys || keys > alwaysKept && c.bytes > maxProgramBytes }
	for c.idle.Len() > 0 && (c.closed || isOverfull(c.idle.Len())) {
		_, idle, _ := c.idle.RemoveOldest()
		for _, p := range *idle {
			evicted, c.bytes = append(evicted, p), c.bytes-p.bytes
		}
	}
	c.Unlock()
	for _, p := range evicted {
		p.close()
	}
}
