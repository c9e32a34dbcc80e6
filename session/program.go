package session

import (
	"container/list"
	"crypto/sha256"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/capi"
)

// program is a TensorFlow session that holds one small graph and none of the user's state,
// so it can be closed at any time. One run uses it at a time: closing is how a run is cancelled.
type program struct {
	key     programKey
	session *capi.Session
	home    uint64 // identifies the session
	weight  int
	remote  bool
	trip    *capi.Step // cancels a run in the resident session, which must stay open
	place   *list.Element
}

type programKey struct {
	sum  [sha256.Size]byte
	mode mode
}

// The programs kept are bounded by weight, which follows the threads that each owns.
const (
	mostProgramWeight = 160
	parallelWeight    = 6
)

// programCache holds the idle programs.
type programCache struct {
	sync.Mutex
	idle   map[programKey][]*program
	recent list.List // of *program, idle or not, latest first
	weight int
	closed bool
}

// program gives an idle program for graphDef, or a new one, for the caller alone until it is put back.
// On a cluster it connects to the given tasks alone.
func (env *runtimeEnv) program(key programKey, graphDef []byte, tasks ...string) (*program, error) {
	if p := env.programs.take(key); p != nil {
		return p, nil
	}
	config := env.config(key.mode)
	config.DeviceFilters = append(config.DeviceFilters, tasks...)
	session, err := env.open(config)
	if err != nil {
		return nil, err
	}
	if err := session.Extend(graphDef); err != nil {
		_ = session.Close() // it holds nothing
		return nil, err
	}
	p := &program{key: key, session: session, home: lastID.Add(1), weight: 1, remote: env.remote()}
	if key.mode >= direct {
		p.weight = min(max(parallelWeight, env.threads()/4), mostProgramWeight/4)
	}
	return p, nil
}

// interrupt makes the run in progress fail, and leaves p unfit for another.
func (p *program) interrupt() {
	if p.trip == nil {
		p.close()
		return
	}
	_, _ = p.session.Run(*p.trip, nil, capi.RunOptions{}) // fails only if the session has been closed
}

func (p *program) close() {
	switch {
	case p.remote:
		go func() { _ = p.session.Close() }() // waits for a worker that is gone
	case p.trip == nil:
		_ = p.session.Close() // cannot fail in this process
	}
}

func (c *programCache) take(key programKey) *program {
	c.Lock()
	defer c.Unlock()
	idle := c.idle[key]
	if len(idle) == 0 {
		return nil
	}
	p := idle[len(idle)-1]
	c.idle[key] = idle[:len(idle)-1]
	return p
}

func (c *programCache) put(p *program) {
	c.Lock()
	if c.idle == nil {
		c.idle = map[programKey][]*program{}
	}
	c.idle[p.key] = append(c.idle[p.key], p)
	if p.place == nil {
		p.place = c.recent.PushFront(p)
		c.weight += p.weight
	}
	c.recent.MoveToFront(p.place)
	c.trimAndUnlock()
}

// discard forgets a program that was taken and will not be put back.
func (c *programCache) discard(p *program) {
	c.Lock()
	c.unlist(p)
	c.Unlock()
	p.close()
}

// drop closes the idle programs with this key.
func (c *programCache) drop(key programKey) {
	for p := c.take(key); p != nil; p = c.take(key) {
		c.discard(p)
	}
}

func (c *programCache) close() {
	c.Lock()
	c.closed = true
	c.trimAndUnlock()
}

func (c *programCache) isClosed() bool {
	c.Lock()
	defer c.Unlock()
	return c.closed
}

// unlist takes p out of the cache, and reports whether it was idle.
func (c *programCache) unlist(p *program) bool {
	if p.place != nil {
		c.recent.Remove(p.place)
		c.weight -= p.weight
		p.place = nil
	}
	i := slices.Index(c.idle[p.key], p)
	if i >= 0 {
		c.idle[p.key] = slices.Delete(c.idle[p.key], i, i+1)
	}
	if len(c.idle[p.key]) == 0 {
		delete(c.idle, p.key)
	}
	return i >= 0
}

func (c *programCache) trimAndUnlock() {
	var evicted []*program
	for c.recent.Len() > 0 && (c.closed || c.weight > mostProgramWeight) {
		if p := c.recent.Back().Value.(*program); c.unlist(p) {
			evicted = append(evicted, p)
		}
	}
	c.Unlock()
	for _, p := range evicted {
		p.close()
	}
}
