package keys

import (
	"slices"
	"strings"
)

// agreement is how the origins of some variables that ask for one key compare with those in a checkpoint.
type agreement int

const (
	unrecorded  agreement = iota // one side has none
	same                         // though perhaps in another order
	renamed                      // some differ, and the others bear out the order
	conflicting                  // some differ, and the others go against the order
)

// pairByOrigin takes the origins of some variables and the keys that their order gives them. If it can, it gives
// each a key whose stored origin is its own; those of one origin, as from a loop, stay in order. Otherwise keys stand.
func pairByOrigin(origins [][]string, keys []string, stored map[string][]string) ([]string, agreement) {
	theirs := make([][]string, len(keys))
	for i, key := range keys {
		theirs[i] = stored[key]
		if theirs[i] == nil || origins[i] == nil {
			return keys, unrecorded
		}
	}
	here, there := distinctive(origins), distinctive(theirs)
	waiting := map[string][]string{}
	for i, origin := range there {
		waiting[origin] = append(waiting[origin], keys[i])
	}
	if slices.Equal(slices.Sorted(slices.Values(here)), slices.Sorted(slices.Values(there))) {
		paired := make([]string, len(keys))
		for i, origin := range here {
			paired[i], waiting[origin] = waiting[origin][0], waiting[origin][1:]
		}
		return paired, same
	}
	for i, origin := range here {
		if origin != there[i] && waiting[origin] != nil {
			return keys, conflicting
		}
	}
	return keys, renamed
}

// distinctive spells origins without the first and last steps that all of them share, which may so be renamed freely.
func distinctive(origins [][]string) []string {
	origins = slices.Clone(origins)
	for allShare(origins, func(steps []string) string { return steps[0] }) {
		for i, steps := range origins {
			origins[i] = steps[1:]
		}
	}
	for allShare(origins, func(steps []string) string { return steps[len(steps)-1] }) {
		for i, steps := range origins {
			origins[i] = steps[:len(steps)-1]
		}
	}
	spelled := make([]string, len(origins))
	for i, steps := range origins {
		spelled[i] = strings.Join(steps, " ")
	}
	return spelled
}

// allShare reports whether there are origins, and pick finds the same step in each.
func allShare(origins [][]string, pick func(steps []string) string) bool {
	for _, steps := range origins {
		if len(steps) == 0 || pick(steps) != pick(origins[0]) {
			return false
		}
	}
	return len(origins) > 0
}
