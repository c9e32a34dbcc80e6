package keys

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A model that is loaded with another checkpoint than its own may find its variables there in three ways:
// under its own keys, by their names, or by their names under one scope.

// Counterparts gives, for those keys of an exported model's own checkpoint that several variables asked for,
// the keys of s that have the same origins. It fails unless that pairing is certain.
func (s *Stored) Counterparts(own *Stored) (map[string]string, error) {
	misfit := func(format string, args ...any) error {
		const advice = "\nbuild the model, call restore, and export it again"
		return fmt.Errorf("the checkpoint %s does not fit the model: %s%s",
			s.c.Path(), fmt.Sprintf(format, args...), advice)
	}
	ours, theirs := familiesIn(own.origins), familiesIn(s.origins)
	for _, key := range own.c.Keys() {
		isSharedOnlyThere := own.isScoped && own.origins[key] == nil && s.origins[key] != nil
		if isSharedOnlyThere && Weights([]string{key}) != nil {
			return nil, misfit("it has %d variables named %s, and the model one", len(theirs[withoutNumber(key)]), key)
		}
	}
	counterparts := map[string]string{}
	for _, base := range slices.Sorted(maps.Keys(ours)) {
		keys, candidates := ours[base], theirs[base]
		origins := make([][]string, len(keys))
		for i, key := range keys {
			origins[i] = own.origins[key]
		}
		if len(keys) < len(candidates) {
			candidates = s.partMadeAt(origins, keys, candidates)
		}
		isStream := Weights([]string{base}) == nil
		switch {
		case theirs[base] == nil || isStream && len(candidates) != len(keys):
			continue // it records no origins for them, so the keys are all that there is to go by
		case len(candidates) != len(keys):
			return nil, misfit("it has %d variables named %s, and the model %d", len(theirs[base]), base, len(keys))
		}
		paired, agreed := pairByOrigin(origins, candidates, s.origins)
		if agreed != same && !isStream {
			return nil, misfit("the lines that make the variables named %s have been renamed", base)
		}
		for i, key := range keys {
			counterparts[key] = paired[i]
		}
	}
	return counterparts, nil
}

// partMadeAt picks, from a family with more members than a model has, those that the model was exported from.
func (s *Stored) partMadeAt(origins [][]string, keys, family []string) []string {
	isElsewhere := func(key string) bool {
		return !slices.ContainsFunc(origins, func(origin []string) bool { return slices.Equal(origin, s.origins[key]) })
	}
	part := slices.DeleteFunc(slices.Clone(family), isElsewhere)
	isOutside := func(key string) bool { return !slices.Contains(part, key) }
	if len(part) > len(keys) && !slices.ContainsFunc(keys, isOutside) {
		return keys // some passes of one loop, which an export numbers as a checkpoint does
	}
	return part
}

// familiesIn groups keys by what they are without their numbers, each group in the order that its variables were made.
func familiesIn(origins map[string][]string) map[string][]string {
	families := map[string][]string{}
	for key := range origins {
		base := withoutNumber(key)
		families[base] = append(families[base], key)
	}
	for base, keys := range families {
		slices.SortFunc(keys, func(a, b string) int { return cmp.Or(len(a)-len(b), strings.Compare(a, b)) })
		// Of variables with a name, the last has the plain key.
		if keys[0] == base && !strings.HasSuffix(base, "/Variable") {
			families[base] = append(keys[1:], base)
		}
	}
	return families
}

// ByName gives the keys of a model's variables by their names. The checkpoint may record those names, as Keras's does,
// or have them under one scope, as "m/dense/kernel" is under "m"; failing that, some may lie outside the scope.
// It gives nil if it finds no such keys, and fails if it finds several.
func (s *Stored) ByName(names []string) (map[string]string, error) {
	if len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return s.byName[name] == nil }) {
		return s.byRecordedName(names)
	}
	within, scopes := names, s.scopesWith(names)
	if scopes == nil {
		within = slices.DeleteFunc(slices.Clone(names), s.c.Has)
		scopes = s.scopesWith(within)
	}
	if scopes == nil {
		return nil, nil
	}
	if len(scopes) > 1 {
		const advice = "\nload the model under the name that it had, and call restore"
		return nil, fmt.Errorf("%w%s", s.heldTwice(scopes[0]+within[0], scopes[1]+within[0]), advice)
	}
	keys := make(map[string]string, len(names))
	for _, name := range names {
		keys[name] = name
	}
	for _, name := range within {
		keys[name] = scopes[0] + name
	}
	return keys, nil
}

func (s *Stored) byRecordedName(names []string) (map[string]string, error) {
	keys := make(map[string]string, len(names))
	for _, name := range names {
		stored := s.byName[name]
		if len(stored) > 1 {
			return nil, s.heldTwice(stored[0], stored[1])
		}
		if keys[name] != "" {
			return nil, nil // two of the model's variables have this name
		}
		keys[name] = stored[0]
	}
	return keys, nil
}

func (s *Stored) heldTwice(first, second string) error {
	const problem = "the checkpoint %s holds the model's variables more than once, as in %q and %q"
	return fmt.Errorf(problem, s.c.Path(), first, second)
}

// scopesWith lists the scopes that hold all of names, each with its last slash.
func (s *Stored) scopesWith(names []string) (scopes []string) {
	if len(names) == 0 {
		return nil
	}
	for _, key := range s.c.Keys() {
		scope, ends := strings.CutSuffix(key, names[0])
		isScope := scope == "" || strings.HasSuffix(scope, "/")
		lacks := func(name string) bool { return !s.c.Has(scope + name) }
		if ends && isScope && !slices.ContainsFunc(names, lacks) {
			scopes = append(scopes, scope)
		}
	}
	return scopes
}
