package edits

import (
	"iter"
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// definition is a statement's say in the value of a name.
type definition struct {
	name      string
	global    *interp.Global // nil for the name of a node
	cell      *notebookCell
	by        *statement // nil once a later run of the cell has superseded it
	version   *version   // nil if the statement skipped the code that would have set the name
	below     stack      // the name's definitions before this one
	updates   bool       // it was made from the value before, as by n += 1 or terms.append(t)
	addsNodes bool       // it is an update that gave the value other nodes

	missedBy []*notebookCell // have been warned that this update is no longer in force

	// After b = [a], a.append(1) defines b too, without reading it. These are then the definition from b = [a]
	// and its version. Once that is made anew, this one has no value any more.
	aliased        *definition
	aliasedVersion *version
}

func (d *definition) hasValue() bool {
	return d.version != nil && (d.aliased == nil || d.aliased.version == d.aliasedVersion)
}

func (d *definition) setVersion(v *version, before *definition, isFromBefore bool) {
	d.version, d.updates = v, v != nil && before != nil && isFromBefore
	d.addsNodes = d.updates && v.nodeDigest != before.version.nodeDigest
}

// stack is the definitions of one name, oldest first, with one run of each cell. After the cells
//
//	loss = error  |  loss += penalty  |  if decay: loss += more
//
// that of loss has the definition that begins the value, an update, and perhaps a skipped update.
// Its items are never overwritten, so a read can keep it.
type stack []*definition

// all yields the definitions, newest first, with what their cells now give in place of superseded ones.
func (s stack) all() iter.Seq[*definition] {
	return func(yield func(*definition) bool) {
		for _, d := range slices.Backward(s) {
			latest := stack{d}
			if d.by == nil {
				latest = d.cell.defined[d.name]
			}
			for _, d := range slices.Backward(latest) {
				if !yield(d) {
					return
				}
			}
		}
	}
}

// top is the definition that gives the value, or nil.
func (s stack) top() *definition {
	for d := range s.all() {
		if d.hasValue() {
			return d
		}
	}
	return nil
}

func (s stack) without(drop func(*definition) bool) stack {
	if !slices.ContainsFunc(s, drop) {
		return s
	}
	return slices.DeleteFunc(slices.Clone(s), drop)
}

// read is a statement's use of a name, or of one key of the dict that it holds.
type read struct {
	name, key string
	from      stack         // empty for a builtin
	version   *version      // that it saw
	source    *notebookCell // that gave it that
	lacks     []obstacle    // the updates of the name that had been lost, and that the reader went without
	shares    bool          // the statement's results hold the very lists or dicts, so equal ones will not do
	toldOf    uint64        // the digest of the replacement that a run has last spoken of
}

// differsFrom reports whether the reader would have seen something else in v.
func (r *read) differsFrom(v *version) bool {
	return v != r.version && (r.shares || v.digestAt(r.key) != r.version.digestAt(r.key))
}

func (r *read) hasChanged() bool {
	d := r.from.top()
	return d != nil && r.differsFrom(d.version)
}

// causes names the edits behind a change in what was read.
func (r *read) causes() []string {
	if causes := r.from.top().by.causes; causes != nil {
		return causes
	}
	return []string{r.name}
}

func (s *statement) readOf(name string) *read {
	if i := slices.IndexFunc(s.reads, func(r *read) bool { return r.name == name }); i >= 0 {
		return s.reads[i]
	}
	return nil
}

func (s *statement) definitionOf(name string) *definition {
	if i := slices.IndexFunc(s.defines, func(d *definition) bool { return d.name == name }); i >= 0 {
		return s.defines[i]
	}
	return nil
}
