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

// plan is what has been worked out for one request, one set of fed shapes and one tier. It refers to no node.
type plan struct {
	tier    passes.Tier
	job     *exec.Job
	tiling  tiling
	bounds  *passes.Bounds // nil unless it speculates
	retries bool           // a failure has changed nothing, and a run as written explains it better
	peak    int64          // bytes

	hotAfter int64          // runs; 0 if it stays in its tier
	runs     atomic.Int64   // since its weights were last written
	weights  exec.Variables // that the hot tier folds
	versions atomic.Uint64  // their sum: as folded, or in the cold tier as last seen

	checked  *lru.Cache[string, struct{}] // by valuesKey; nil where fed values cannot set sizes
	cleanups []runtime.Cleanup
}

const (
	maxPlans         = 1024
	maxCheckedValues = 256
)

// Making a hot program costs about what this many runs of it save.
const (
	hotAfterSmallRuns = 200
	hotAfterLoops     = 30
	hotAfterFolding   = 4
)

// nextTier counts a run, and gives the tier that should serve it.
func (p *plan) nextTier() passes.Tier {
	if p.isOutdated() {
		return passes.Cold
	}
	if p.tier != passes.Cold || p.hotAfter == 0 {
		return p.tier
	}
	if versions := p.weights.Sum(); p.versions.Swap(versions) != versions {
		p.runs.Store(0)
	}
	if p.runs.Add(1) >= p.hotAfter {
		return passes.Hot
	}
	return passes.Cold
}

// isOutdated reports whether a hot plan has folded a weight that has since been written.
func (p *plan) isOutdated() bool { return p.tier == passes.Hot && p.weights.Sum() != p.versions.Load() }

// planCache holds the plans of recent requests, each until one of its nodes is collected.
type planCache struct {
	sync.Mutex
	plans *simplelru.LRU[string, *plan]
}

func newPlanCache() *planCache {
	plans, _ := simplelru.NewLRU(maxPlans, func(_ string, p *plan) { // the size is valid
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

// dropOutdated frees what was computed from weights that have since been written, in plans and in programs.
func (e *engine) dropOutdated() {
	for _, p := range e.plans.dropIf(func(_ string, p *plan) bool { return p.isOutdated() }) {
		e.Forget(p.job)
	}
}

func (c *planCache) dropIf(unwanted func(key string, p *plan) bool) (dropped []*plan) {
	c.Lock()
	defer c.Unlock()
	for _, key := range c.plans.Keys() {
		if p, _ := c.plans.Peek(key); unwanted(key, p) {
			c.plans.Remove(key)
			dropped = append(dropped, p)
		}
	}
	return dropped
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

// planFor also gives the compiled request, if it was asked to compile or had to.
func (e *engine) planFor(
	ctx context.Context, r *request, values []*tensor.Tensor, asWritten, mustCompile bool,
) (p *plan, c *compiled, err error) {
	tier := passes.Cold
	if asWritten {
		tier = passes.AsWritten
	}
	var key []byte
	if !r.once && r.trace == nil {
		key = strconv.AppendBool(r.appendKey(make([]byte, 0, 64), values), asWritten)
		p = e.plans.get(string(key))
	}
	if p != nil {
		tier = p.nextTier()
	}
	if p == nil || p.tier != tier || mustCompile || !fitsEasily(p.peak) {
		old := p
		if old != nil && old.isOutdated() {
			e.dropOutdated()
			old = nil
		}
		c, err = e.compile(ctx, r, values, tier)
		if err != nil {
			return nil, nil, err
		}
		p = e.newPlan(c, values)
		if old != nil {
			p.runs.Store(old.runs.Load())
		}
		if key != nil {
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

func (e *engine) newPlan(c *compiled, values []*tensor.Tensor) *plan {
	p := &plan{
		tier:     c.Tier,
		job:      e.NewJob(c.program, c.Traits, c.threads, c.inline),
		tiling:   c.tiling,
		bounds:   c.Bounds,
		retries:  c.Bounds != nil || c.isTiled() || c.threads.InTurn,
		peak:     c.Estimate.Peak,
		hotAfter: c.hotAfter(),
		weights:  e.Variables(slices.Collect(maps.Keys(c.Folded))),
	}
	for _, version := range c.Folded {
		p.versions.Add(version)
	}
	mayBeFedSizes := c.Estimate.Unsized > 0 && slices.ContainsFunc(values, passes.CouldBeSizes)
	if mayBeFedSizes || slices.ContainsFunc(c.request.Feeds, (*graph.Node).SetsShapes) {
		p.checked, _ = lru.New[string, struct{}](maxCheckedValues) // the size is valid
	}
	return p
}

// hotAfter is 0 where the hot tier would gain nothing.
func (c *compiled) hotAfter() int64 {
	switch {
	case c.Traits.Is(opinfo.Seeded | opinfo.SessionBound):
		return 0 // a seeded op stays in its kernel, so that its draws are those of any other TensorFlow program
	case c.Folded != nil:
		return hotAfterFolding
	case c.Traits.Is(opinfo.Loops) && c.Plain:
		return hotAfterLoops
	case !c.lowering.Embed:
		return hotAfterSmallRuns
	}
	return 0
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
