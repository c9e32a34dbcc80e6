// Package opinfo says what each of TensorFlow's ops is: what it does to state, what it costs and
// whether a stranger's model may run it. It does not need TensorFlow.
package opinfo

import (
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/capi/tfpb"
)

// Traits is a set of facts about an op, apart from the functions that it calls.
type Traits uint64

// What an op means to the graph.
const (
	NeedsFeed   Traits = 1 << iota
	Placeholder        // made to be fed, with or without a default
	PassesOn           // its output is its one input
	Aliases            // it allocates nothing
	Elementwise        // each output element follows from the input elements in its place
	ReadsShape         // its value follows from its input's shape
	Slices             // its outputs may share the memory of a part of an input
	ReadsPart          // of its first input
	Calls              // one function, once
	Chooses            // one of its functions
	Loops
	HasLayout // it takes images, whose channels come first or last
	Branches  // TensorFlow 1 control flow starts here

	// What it does to state.

	Stateful       // by its definition
	ReadsVariable  // through a resource input
	WritesVariable // likewise
	WritesRef      // to a reference variable of TensorFlow 1
	MovesStream    // of random numbers, which is kept in a variable
	FindsByName    // its variable, and so only in the session that made it
	UsesRefs
	Portable     // it makes a resource that can outlive a TensorFlow session
	SessionBound // it has state that cannot
	Seeded       // it draws from a stream that restarts with its kernel
	ReadsState   // and changes none
	Local        // it checks, prints, or keeps state for the length of one run
	Prints
	Draws         // random numbers, from a state that moves
	DrawsFromSeed // random numbers that follow from its inputs

	// Faults of its kernel.

	Stalls          // for ever on a NaN
	HidesNaN        // in part, where oneDNN is on
	OverwritesInput // its first, which others may hold

	// What it costs.

	Quick          // its time follows from its shapes, and it cannot abort
	ChecksIntegers // among Quick ops: some values of its integer inputs make it fail
	Streams        // it takes little longer than reading and writing its tensors
	Product
	Convolution
	Pool
	Decomposition
	Decodes // a file or record, of a size that nothing tells

	// Whether it can be trusted.

	Harmless // it is stateful, and touches nothing but memory
	WritesFiles
	Connects
	LoadsCode
	EndsProcess
)

// Is reports whether t has any of the given traits.
func (t Traits) Is(any Traits) bool { return t&any != 0 }

var byName, byDef sync.Map

// Named gives the traits that follow from an op's name alone.
func Named(name string) Traits {
	if known, ok := byName.Load(name); ok {
		return known.(Traits)
	}
	var traits Traits
	family := familyOf(name)
	for _, row := range table {
		for pattern := range strings.FieldsSeq(row.ops) {
			if exact, isExact := strings.CutPrefix(pattern, "="); isExact && exact == name || matches(pattern, family) {
				traits |= row.traits
			}
		}
	}
	if images[name].Inputs != nil {
		traits |= HasLayout
	}
	byName.Store(name, traits)
	return traits
}

// familyOf drops the marks of a version from an op's name.
func familyOf(name string) string {
	if n := len(name); n > 2 && name[n-2] == 'V' && name[n-1] >= '0' && name[n-1] <= '9' {
		name = name[:n-2]
	}
	return strings.TrimPrefix(name, "Experimental")
}

func matches(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == name
	}
	matched, _ := path.Match(pattern, name) // the table's patterns are well formed
	return matched
}

// Of adds to [Named] the traits that the op's definition shows. A definition is remembered by its address.
func Of(def *tfpb.OpDef) Traits {
	if known, ok := byDef.Load(def); ok {
		return known.(Traits)
	}
	traits := Named(def.GetName())
	has := func(name string) bool {
		return slices.ContainsFunc(def.GetAttr(), func(a *tfpb.OpDef_AttrDef) bool { return a.GetName() == name })
	}
	if def.GetIsStateful() {
		traits |= Stateful
		switch {
		case traits.Is(Portable):
		case has("shared_name"):
			traits |= SessionBound
		case has("seed") && has("seed2"):
			traits |= Seeded | ReadsState
		}
	}
	if slices.ContainsFunc(def.GetOutputArg(), (*tfpb.OpDef_ArgDef).GetIsRef) {
		traits |= UsesRefs
	}
	byDef.Store(def, traits)
	return traits
}

// Effect is what running an op does besides giving its outputs. A later one covers the earlier.
type Effect int

// The effects.
const (
	Pure            Effect = iota
	Reads                  // state, or a stream of random numbers
	Checks                 // or prints, or keeps state for the length of one run
	WritesVariables        // and nothing else
	WritesOther
)

// Effect needs traits from [Of].
func (t Traits) Effect() Effect {
	switch {
	case t.Is(WritesFiles | Connects | EndsProcess):
		return WritesOther
	case t.Is(WritesVariable | WritesRef | MovesStream):
		return WritesVariables
	case !t.Is(Stateful):
		return Pure
	case t.Is(ReadsVariable | ReadsState | Calls | Chooses | Loops):
		return Reads
	case t.Is(Local):
		return Checks
	}
	return WritesOther
}

// PathInputs lists the inputs through which an op is told of files to read.
func PathInputs(name string) []int { return pathInputs[familyOf(name)] }

// ImagePorts says which of an op's tensors are batches of images.
type ImagePorts struct {
	Inputs []int
	Sizes  bool // its first input is the shape of one
	Output bool // its first
}

// Images is for ops with the trait HasLayout.
func Images(name string) ImagePorts { return images[name] }

// Anonymous gives, for a Portable op, the one that makes the same resource reference-counted.
func Anonymous(name string) string { return anonymous[name] }
