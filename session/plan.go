package session

import (
	"context"
	"encoding/binary"
	"maps"
	"math/bits"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/session/graph"
	"github.com/tfrepl/tfrepl/session/internal/exec"
	"github.com/tfrepl/tfrepl/session/internal/passes"
	"github.com/tfrepl/tfrepl/tensor"
)

// plan is what has been worked out for one request and one set of fed shapes. It refers to no node.
type plan struct {
	variant
	job              *exec.Job
	tiling           tiling
	speculative      bool
	retries          bool           // a failure has changed nothing, and a careful run explains it better
	frozen           exec.Variables // that are built into the job, or would be if it were not volatile
	versions         atomic.Uint64  // their sum, as last seen
	peak             int64
	heatsAfter       int64         // runs; 0 if no hot program could take this one's place
	failedAt         atomic.Uint64 // one more than versions was when the weights failed the check
	stale            atomic.Bool   // its program has gone, or is in use
	runs, steadyFrom atomic.Int64
	checked          *lru.Cache[string, struct{}] // by valuesKey; nil where fed values cannot set sizes
	cleanups         []runtime.Cleanup
}

const (
	mostPlans         = 1024
	mostCheckedValues = 256
)

// Making a hot program costs about what this many runs of it save.
const hotAfter, hotAfterWithLoops = 200, 30

// Weights that have been written are built in again once they have stayed the same for this many runs.
const steadyAfter = 20

// next counts a run, and gives the variant that should serve it.
func (p *plan) next() variant {
	v, runs := p.variant, p.runs.Add(1)
	if sum := p.frozen.Sum(); !v.volatile {
		v.volatile = sum != p.versions.Load()
	} else if p.versions.Swap(sum) != sum {
		p.steadyFrom.Store(runs)
	} else if runs > p.steadyFrom.Load()+steadyAfter {
		v.volatile = false
	}
	v.hot = v.hot || p.heatsAfter > 0 && runs > p.heatsAfter
	return v
}

// passedCheck reads the result that follows the fetches of each tile.
func (p *plan) passedCheck(results []*tensor.Tensor, fetches int) bool {
	for i := fetches; i < len(results); i += fetches + 1 {
		if weightsPass := results[i].Float(0) < 1; !weightsPass || !(results[i].Float(1) < 1) {
			if !weightsPass && len(p.frozen) > 0 {
				p.failedAt.Store(p.versions.Load() + 1)
			}
			return false
		}
	}
	return true
}

// weightsFail reports whether speculation is known to be in vain.
func (p *plan) weightsFail() bool { return p.failedAt.Load() == p.versions.Load()+1 }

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
	c.dropIf(func(key string, _ *plan) bool { return strings.HasPrefix(key, prefix) })
}

// dropStale frees what was computed from weights that have since been written.
func (c *planCache) dropStale() {
	c.dropIf(func(_ string, p *plan) bool { return !p.volatile && p.frozen.Sum() != p.versions.Load() })
}

func (c *planCache) dropIf(unwanted func(key string, p *plan) bool) {
	c.Lock()
	defer c.Unlock()
	for _, key := range c.plans.Keys() {
		if p, _ := c.plans.Peek(key); unwanted(key, p) {
			c.plans.Remove(key)
		}
	}
}

func (r *request) appendKey(key []byte, values []*tensor.Tensor) []byte {
	for _, nodes := range [...][]*graph.Node{r.Fetches, r.Targets, r.Feeds} {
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
func (e *engine) planFor(
	ctx context.Context,
	r *request,
	values []*tensor.Tensor,
	careful bool,
) (p *plan, c *compiled, err error) {
	var key []byte
	v, cached := variant{careful: careful}, !r.once && r.trace == nil
	if cached {
		key = strconv.AppendBool(r.appendKey(make([]byte, 0, 64), values), careful)
		if p = e.plans.get(string(key)); p != nil {
			v = p.next()
		}
	}
	if p == nil || v != p.variant || p.stale.Load() || !fitsEasily(p.peak) {
		if c, err = e.compile(ctx, r, values, v); err != nil {
			return nil, nil, err
		}
		old := p
		if p = e.newPlan(c, values, v); old != nil {
			p.runs.Store(old.runs.Load())
		}
		if v.volatile {
			p.frozen = old.frozen
			e.plans.dropStale()
		}
		if cached {
			e.plans.add(string(key), r, p)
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

func (e *engine) newPlan(c *compiled, values []*tensor.Tensor, v variant) *plan {
	p := &plan{
		variant: v, job: e.NewJob(c.program, c.Traits, c.threads, c.inline), tiling: c.tiling,
		speculative: c.Speculative, retries: c.Speculative || c.tiling != tiling{} || c.threads.InTurn,
		frozen: e.Variables(slices.Collect(maps.Keys(c.Frozen))), peak: c.Estimate.Peak,
	}
	for _, version := range c.Frozen {
		p.versions.Add(version)
	}
	switch {
	case c.Traits.Is(opinfo.Seeded | opinfo.SessionBound):
		// A seeded op stays in its kernel, so that its draws are those of any other TensorFlow program.
	case c.Traits.Is(opinfo.Loops) && c.Plain:
		p.heatsAfter = hotAfterWithLoops
	case !c.lowering.Embed:
		p.heatsAfter = hotAfter
	}
	if slices.ContainsFunc(c.request.Feeds, (*graph.Node).SetsShapes) ||
		c.Estimate.Unsized > 0 && slices.ContainsFunc(values, passes.CouldBeSizes) {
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
func valuesKey(feeds []*graph.Node, values []*tensor.Tensor) string {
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
