package saving

import (
	"slices"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/export"
)

// firstWrites is what the run that gives a variable its first value adds to [session.Session.Writes].
const firstWrites = 2

// noteSaved records that a checkpoint holds the present values of these variables.
func noteSaved(st *lib.State, s *session.Session, variables export.Names) {
	st.SavedWrites = map[uint64]uint64{}
	for v := range variables {
		st.SavedWrites[v.Handle.Op().ID()] = s.Writes(v)
	}
}

// Unsaved names the user's variables that runs have changed since they were made, loaded, or last in a checkpoint.
func Unsaved(st *lib.State) (names []string) {
	for v, name := range variableNames(st) {
		s, err := st.OpenSession() // which is open, since there is a variable
		if err == nil && v.Role == "" && s.Writes(v) > max(firstWrites, st.SavedWrites[v.Handle.Op().ID()]) {
			names = append(names, name.Key)
		}
	}
	slices.Sort(names)
	return names
}
