package edits

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"weak"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/graph"
)

// version is one value of a name. It can be compared with others after the value has been changed or released.
type version struct {
	summary
	entries map[string]uint64 // the digests of a dict's items, for the readers of one key
	kind    string            // "variable", "placeholder" or "one"

	value    interp.Value
	released bool
	outcome  *outcome // which this keeps reusable
}

// digestAt is the digest of one key of the value, or of all of it for the key "".
func (v *version) digestAt(key string) uint64 { return cmp.Or(v.entries[key], v.digest) }

func (v *version) release() {
	if v != nil {
		v.value, v.stamps, v.code, v.outcome, v.released = nil, nil, nil, nil, true
	}
}

// isIntact reports whether the value is still kept, and has not been changed in place.
func (v *version) isIntact() bool {
	for m, stamp := range v.stamps {
		if *m.Stamp() != stamp {
			return false
		}
	}
	return !v.released
}

// shares reports whether a list, dict or captured variable is part of both values.
func (v *version) shares(other *version) bool {
	if len(other.stamps) < len(v.stamps) {
		return other.shares(v)
	}
	for m := range v.stamps {
		if other.stamps[m] != 0 {
			return true
		}
	}
	return false
}

// versionsOf describes the values that s, which has just been evaluated, has left in names.
func (t *Tracker) versionsOf(s *statement) map[string]*version {
	versions, scans := map[string]*version{}, map[string]*scan{}
	for name, g := range s.assigned {
		if g.Order > 0 {
			scans[name] = t.scan(s, g.Value())
			versions[name] = t.newVersion(s, g.Value(), scans[name])
		}
	}
	if !s.changedOlder {
		for _, r := range s.reads {
			for _, v := range versions {
				r.shares = r.shares || r.version != nil && v.shares(r.version)
			}
		}
		t.reuse(s, versions, scans)
	}
	for name, n := range s.named {
		versions[name] = t.newVersion(s, n, t.scan(s, n))
		versions[name].release() // such a name does not keep its node alive
	}
	return versions
}

// provenance stands for the contents of objects that cannot be looked into, such as callables.
// They are the same as before only if the same harmless code made them from the same inputs, and built no ops.
func (s *statement) provenance() uint64 {
	if s.effect != Pure || s.since != graph.Now() {
		return uint64(s.stamp)
	}
	digest := digestOf(s.code.Text, nil)
	for _, r := range s.reads {
		if r.version != nil {
			digest = digestOf(digest, r.version.digestAt(r.key))
		}
	}
	return digest
}

func (t *Tracker) newVersion(s *statement, value interp.Value, sc *scan) *version {
	const maxEntries = 1000
	v := &version{summary: sc.summary, kind: "one", value: value}
	switch value := value.(type) {
	case *graph.Node:
		if value.IsPlaceholder() {
			v.kind = "placeholder"
		} else if value.Variable() != nil {
			v.kind = "variable"
		}
	case *interp.Dict:
		v.entries = map[string]uint64{}
		for key, item := range value.All() {
			if key, _ := key.(string); key != "" && value.Len() <= maxEntries {
				v.entries[key] = t.scan(s, item).digest
			}
		}
	}
	return v
}

// outcome is values that a statement made, and that stand or fall together since they share nodes or lists.
type outcome struct {
	versions map[string]*version
	ops      []*graph.Op
	usedAt   interp.Stamp
}

// reuse swaps the new nodes, lists and dicts of s for equal ones that its cell made before.
// What was built on those is then up to date, and can be fed, fetched and changed through the same names.
func (t *Tracker) reuse(s *statement, versions map[string]*version, scans map[string]*scan) {
	if s.cell.id == "" {
		return
	}
	maps.DeleteFunc(scans, func(_ string, sc *scan) bool { return sc.size() == 0 && !sc.opaque })
	names := slices.Sorted(maps.Keys(scans))
	var values interp.Tuple
	separately := 0
	for _, name := range names {
		values = append(values, versions[name].value)
		separately += scans[name].size()
	}
	var whole *scan
	if len(names) == 1 {
		whole = scans[names[0]]
	} else {
		whole = t.scan(s, values)
	}
	// Nodes that an object hides, or that only a name of their own leads to, may be built on the new ones.
	for _, n := range s.named {
		whole.opaque = whole.opaque || n.Op().ID() > uint64(s.since) && !slices.Contains(whole.ops, n.Op())
	}
	switch {
	case whole.opaque:
	case whole.size() < separately:
		t.reuseTogether(s, names, whole, versions)
	default:
		for _, name := range names {
			t.reuseTogether(s, []string{name}, scans[name], versions)
		}
	}
}

func (t *Tracker) reuseTogether(s *statement, names []string, sc *scan, versions map[string]*version) {
	// An older function would cite lines that have moved, and an older list may not be the one that is held now.
	isOlder := func(stamp interp.Stamp) bool { return stamp != s.stamp }
	if sc.code != nil || slices.ContainsFunc(slices.Collect(maps.Values(sc.stamps)), isOlder) {
		return
	}
	key := digestOf(sc.form, strings.Join(names, " "))
	older := s.cell.reusable[key].Value()
	if !older.isReusableBy(s) {
		made := &outcome{versions: map[string]*version{}, ops: sc.ops, usedAt: s.at}
		for _, name := range names {
			made.versions[name], versions[name].outcome = versions[name], made
		}
		s.cell.reusable[key] = weak.Make(made)
		return
	}
	older.usedAt = s.at
	for name, v := range older.versions {
		versions[name] = v
		s.assigned[name].Set(v.value)
	}
	for i, built := range sc.ops {
		t.host.Reuse(older.ops[i], built)
		for name, n := range s.named {
			if n.Op() == built && n.Index() >= 0 {
				s.named[name] = older.ops[i].Output(n.Index())
			}
		}
	}
}

func (o *outcome) isReusableBy(s *statement) bool {
	if o == nil || o.usedAt > s.cell.latestRun && o.usedAt != s.at { // as in x = placeholder int, twice in a cell
		return false
	}
	for _, v := range o.versions {
		if !v.isIntact() {
			return false
		}
	}
	return true
}
