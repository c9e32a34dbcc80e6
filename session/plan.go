package session

import (
	"context"
	"encoding/binary"
	"math/bits"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/internal/opinfo"
	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/tensor"
)

// plan is what has been worked out for one request and one set of fed shapes. It refers to no node.
type plan struct {
	job      *exec.Job
	peak     int64
	hot      bool
	heats    bool // a hot program could take this one's place
	runs     atomic.Int64
	checked  *lru.Cache[string, struct{}] // by valuesKey; nil where fed values cannot set sizes
	cleanups []runtime.Cleanup
}

const (
	mostPlans         = 1024
	mostCheckedValues = 256
	// Making a hot program costs about what this many runs of it save.
	hotAfter = 200
)

// planCache holds the plans of recent requests, each until one of its nodes is collected.
type planCache struct {
	sync.Mutex
	plans *simplelru.LRU[string, *plan]
}

func newPlanCache() *planCache {
	plans, _ := simplelru.NewLRU(mostPlans, func(_ string, p *plan) { // the size is valid
		for _, cleanup := range p.cleanups {
			cleanup.Stop()
		}
	})
	return &planCache{plans: plans}
}

func (c *planCache) get(key string) *plan {
	c.Lock()
	defer c.Unlock()
	p, _ := c.plans.Get(key)
	return p
}

func (c *planCache) add(key string, r *request, p *plan) {
	for _, n := range slices.Concat(r.Fetches, r.Targets, r.Feeds) {
		p.cleanups = append(p.cleanups, runtime.AddCleanup(n.Op(), c.remove, key))
	}
	c.Lock()
	defer c.Unlock()
	c.plans.Remove(key)
	c.plans.Add(key, p)
}

func (c *planCache) remove(key string) {
	c.Lock()
	defer c.Unlock()
	c.plans.Remove(key)
}

// drop forgets the plans whose keys have a prefix.
func (c *planCache) drop(prefix string) {
	c.Lock()
	defer c.Unlock()
	for _, key := range c.plans.Keys() {
		if strings.HasPrefix(key, prefix) {
			c.plans.Remove(key)
		}
	}
}

func (r *request) appendKey(key []byte, values []*tensor.Tensor) []byte {
	for _, nodes := range [...][]*Node{r.Fetches, r.Targets, r.Feeds} {
		key = binary.AppendUvarint(key, uint64(len(nodes)))
		for _, n := range nodes {
			key = binary.AppendUvarint(key, n.ID())
		}
	}
	for _, value := range values {
		key = append(key, byte(value.Rank()))
		for _, size := range value.Shape() {
			key = binary.AppendUvarint(key, uint64(size))
		}
	}
	return key
}

// planFor also gives the compiled request, if it had to make that.
func (e *engine) planFor(ctx context.Context, r *request, values []*tensor.Tensor) (p *plan, c *compiled, err error) {
	var key string
	cached := !r.once && r.trace == nil
	if cached {
		key = string(r.appendKey(make([]byte, 0, 64), values))
		p = e.plans.get(key)
	}
	if hot := p != nil && (p.hot || p.heats && p.runs.Add(1) > hotAfter); p == nil || hot != p.hot || !fitsEasily(p.peak) {
		if c, err = e.compile(ctx, r, values, hot); err != nil {
			return nil, nil, err
		}
		if p = e.newPlan(c, values, hot); cached {
			e.plans.add(key, r, p)
		}
	}
	if p.checked != nil {
		err = e.checkValues(p, r, values)
	}
	return p, c, err
}

func fitsEasily(peak int64) bool {
	const negligible = 64 << 20
	return peak < negligible || peak < memory.Free()
}

func (e *engine) newPlan(c *compiled, values []*tensor.Tensor, hot bool) *plan {
	p := &plan{job: e.NewJob(c.program, c.run.Traits, c.threads, c.inline), peak: c.estimate.Peak, hot: hot}
	// A seeded op stays in its kernel, so that its draws are those of any other TensorFlow program.
	p.heats = !c.lowering.Embed && !c.run.Traits.Is(opinfo.Seeded|opinfo.SessionBound)
	if slices.ContainsFunc(c.request.Feeds, (*Node).SetsShapes) || c.estimate.Unsized > 0 && slices.ContainsFunc(values, passes.CouldBeSizes) {
		p.checked, _ = lru.New[string, struct{}](mostCheckedValues) // the size is valid
	}
	return p
}

// checkValues refuses fed sizes that cannot fit, or that the graph was not built for.
func (e *engine) checkValues(p *plan, r *request, values []*tensor.Tensor) error {
	key := valuesKey(r.Feeds, values)
	if p.checked.Contains(key) {
		return nil
	}
	run, err := passes.SpecialiseToValues(r.Walk(), values)
	if err != nil {
		return err
	}
	estimate, err := e.check(run)
	if err == nil && fitsEasily(8*estimate.Peak) {
		p.checked.Add(key, struct{}{})
	}
	return err
}

// valuesKey is equal for values that pass the same checks: sizes of one sign, within a factor of two.
func valuesKey(feeds []*Node, values []*tensor.Tensor) string {
	var key []byte
	for i, value := range values {
		switch {
		case feeds[i].SetsShapes():
			value.ReadBytes(func(data []byte) { key = append(key, data...) })
		case passes.CouldBeSizes(value):
			for j := range value.Len() {
				key = append(key, byte(bits.Len64(uint64(value.Int(j)))))
			}
		}
	}
	return string(key)
}
