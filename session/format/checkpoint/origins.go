package checkpoint

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Agreement is how the origins of some variables that want one key compare with those in a checkpoint.
type Agreement int

// The agreements.
const (
	Settled     Agreement = iota // they are the same, or one side has none
	Renamed                      // some differ, and the others bear out the order
	Conflicting                  // some differ, and the others go against the order
)

// PairByOrigin takes the origins of some variables and the keys that their order gives them, and deals the keys again so that each
// has one whose stored origin is its own. Those of one origin, as from a loop, stay in order. Unless all can be paired so, keys stand.
func PairByOrigin(origins [][]string, keys []string, stored map[string][]string) ([]string, Agreement) {
	theirs := make([][]string, len(keys))
	for i, key := range keys {
		if theirs[i] = stored[key]; theirs[i] == nil || origins[i] == nil {
			return keys, Settled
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
		return paired, Settled
	}
	for i, origin := range here {
		if origin != there[i] && waiting[origin] != nil {
			return keys, Conflicting
		}
	}
	return keys, Renamed
}

var keyNumber = regexp.MustCompile(`_\d+$`)

// familiesIn groups keys by what they are without their numbers, each group in the order that its variables were made.
func familiesIn(origins map[string][]string) map[string][]string {
	families := map[string][]string{}
	for key := range origins {
		base := keyNumber.ReplaceAllString(key, "")
		families[base] = append(families[base], key)
	}
	for base, keys := range families {
		slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		if keys[0] == base &&
			!strings.HasSuffix(base, "/Variable") { // of variables with a name, the last has the plain key
			families[base] = append(keys[1:], base)
		}
	}
	return families
}

// Counterparts gives, for the keys of an exported model's own checkpoint, those of c that have the same origins.
func (c *Checkpoint) Counterparts(own *Checkpoint) (map[string]string, error) {
	ours, stored := own.Keying().Origins(), c.Keying().Origins()
	families, storedFamilies, counterparts := familiesIn(ours), familiesIn(stored), map[string]string{}
	for _, base := range slices.Sorted(maps.Keys(families)) {
		keys, candidates := families[base], storedFamilies[base]
		if len(keys) < len(candidates) { // the model is a part of what was saved
			candidates = slices.DeleteFunc(candidates, func(other string) bool {
				return !slices.ContainsFunc(
					keys,
					func(key string) bool { return slices.Equal(ours[key], stored[other]) },
				)
			})
		}
		if len(keys) != len(candidates) {
			candidates = keys
		}
		origins := make([][]string, len(keys))
		for i, key := range keys {
			origins[i] = ours[key]
		}
		paired, agreement := PairByOrigin(origins, candidates, stored)
		if agreement == Conflicting {
			return nil, fmt.Errorf(
				"the checkpoint %s does not fit the model: the lines that make the variables named %s have been both renamed and moved",
				c.path,
				base,
			)
		}
		for i, key := range keys {
			counterparts[key] = paired[i]
		}
	}
	return counterparts, nil
}

// distinctive spells origins without the first and last steps that all of them share, which may so be renamed freely.
func distinctive(origins [][]string) []string {
	origins = slices.Clone(origins)
	for range 2 {
		for len(origins) > 0 && !slices.ContainsFunc(origins, func(o []string) bool { return len(o) == 0 || o[0] != origins[0][0] }) {
			for i := range origins {
				origins[i] = origins[i][1:]
			}
		}
		for i := range origins {
			origins[i] = slices.Clone(origins[i])
			slices.Reverse(origins[i])
		}
	}
	spelled := make([]string, len(origins))
	for i, origin := range origins {
		spelled[i] = strings.Join(origin, " ")
	}
	return spelled
}
