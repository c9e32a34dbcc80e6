package session

import (
	"encoding/binary"
	"maps"
	"runtime"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/tensor"
)

// plan is what has been worked out for one set of feeds, fetches and targets.
// Like a binding, it refers to no node. The planCache guards it.
type plan struct {
	cleanups []runtime.Cleanup
	lastUsed uint64
	guarded  []bool            // for sizeClass
	choices  map[uint64]choice // by sizeClass
	bindings [modeCount]*binding
	runs     [modeCount]int
}

// choice is the outcome of an estimate.
type choice struct {
	mode mode
	peak int64
}

const (
	mostPlans       = 512
	mostSizeClasses = 256
	// Settling a program costs about what this many runs of it save.
	settleAfter = 200
)

// planCache holds the plans of recent requests, each until one of its nodes is collected.
type planCache struct {
	sync.Mutex
	plans map[string]*plan
	clock uint64
}

func (r *request) appendKey(key []byte) []byte {
	if r.exact {
		key = append(key, 1)
	}
	for _, nodes := range [...][]*Node{r.fetches, r.targets, r.feeds} {
		key = append(key, 0)
		for _, n := range nodes {
			key = binary.AppendUvarint(key, n.id())
		}
	}
	return key
}

// recalled is what a plan has for one run.
type recalled struct {
	plan    *plan
	choice  choice
	chosen  bool
	binding *binding
	hot     bool
}

func (c *planCache) recall(key []byte, values []*tensor.Tensor) (found recalled) {
	c.Lock()
	defer c.Unlock()
	p := c.plans[string(key)]
	if p == nil {
		return found
	}
	c.clock++
	p.lastUsed, found.plan = c.clock, p
	if found.choice, found.chosen = p.choices[sizeClass(values, p.guarded)]; found.chosen {
		m := found.choice.mode
		p.runs[m]++
		found.binding, found.hot = p.bindings[m], p.runs[m] > settleAfter
	}
	return found
}

func (env *runtimeEnv) addPlan(r *request, g *subgraph, key string) *plan {
	c := &env.plans
	c.Lock()
	if p := c.plans[key]; p != nil {
		c.Unlock()
		return p
	}
	if c.plans == nil {
		c.plans = map[string]*plan{}
	}
	c.clock++
	p := &plan{lastUsed: c.clock, guarded: guardedFeeds(g, r.feeds), choices: map[uint64]choice{}}
	for _, n := range slices.Concat(r.fetches, r.targets, r.feeds) {
		p.cleanups = append(p.cleanups, runtime.AddCleanup(n.op, env.dropPlan, key))
	}
	c.plans[key] = p
	var stale []string
	if len(c.plans) > 2*mostPlans {
		stale = slices.SortedFunc(maps.Keys(c.plans), func(a, b string) int {
			return int(c.plans[a].lastUsed - c.plans[b].lastUsed)
		})[:mostPlans]
	}
	c.Unlock()
	for _, key := range stale {
		env.dropPlan(key)
	}
	return p
}

func (env *runtimeEnv) dropPlan(key string) {
	c := &env.plans
	c.Lock()
	var dropped plan
	if p := c.plans[key]; p != nil {
		dropped = *p
		delete(c.plans, key)
	}
	c.Unlock()
	for _, cleanup := range dropped.cleanups {
		cleanup.Stop()
	}
	for _, b := range dropped.bindings {
		if b != nil && b.bulky {
			env.programs.drop(b.key)
		}
	}
}

func (c *planCache) clear() {
	c.Lock()
	defer c.Unlock()
	for _, p := range c.plans {
		for _, cleanup := range p.cleanups {
			cleanup.Stop()
		}
	}
	c.plans = nil
}

func (c *planCache) remember(p *plan, values []*tensor.Tensor, chosen choice, b *binding) {
	c.Lock()
	defer c.Unlock()
	if len(p.choices) >= mostSizeClasses {
		clear(p.choices)
	}
	p.choices[sizeClass(values, p.guarded)], p.bindings[chosen.mode] = chosen, b
}

func (c *planCache) binding(p *plan, m mode) *binding {
	c.Lock()
	defer c.Unlock()
	return p.bindings[m]
}
