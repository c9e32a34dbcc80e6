package graph

import (
	"math/rand/v2"
	"sync"
)

// seeds deals the seeds of random streams.
type seeds struct {
	sync.Mutex
	global int64
	source *rand.PCG // nil until a global seed is set
}

// SetSeed makes the random ops built from now on draw the same values in every program that
// builds them in the same order. The streams of older ops go on as they were.
func (g *Graph) SetSeed(seed int64) {
	g.seeds.Lock()
	defer g.seeds.Unlock()
	g.seeds.global, g.seeds.source = seed, rand.NewPCG(uint64(seed), 0)
}

// Seeds gives the pair of seeds for a new random stream. If the op has a seed of its own,
// they are those that Python TensorFlow would use, so both draw the same values.
func (g *Graph) Seeds(opSeed *int64) (seed, seed2 int64) {
	const defaultGlobal, modulus = 87654321, 1<<31 - 1
	g.seeds.Lock()
	defer g.seeds.Unlock()
	switch {
	case opSeed == nil && g.seeds.source == nil:
		return rand.Int64(), rand.Int64()
	case opSeed == nil:
		return g.seeds.global, int64(g.seeds.source.Uint64())
	case g.seeds.source == nil:
		seed = defaultGlobal
	default:
		seed = (g.seeds.global%modulus + modulus) % modulus
	}
	seed2 = (*opSeed%modulus + modulus) % modulus
	if seed == 0 && seed2 == 0 {
		seed2 = modulus
	}
	return seed, seed2
}
