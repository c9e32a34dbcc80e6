// Package statedir finds the folder in which tfrepl keeps what outlives a session.
package statedir

import (
	"os"
	"path/filepath"
)

// Path is tfrepl/name under XDG_STATE_HOME, or "" for a user with no home.
func Path(name string) string {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return ""
		}
		state = filepath.Join(home, ".local", "state")
	}
	return filepath.Join(state, "tfrepl", name)
}
