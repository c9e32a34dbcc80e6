// Package version tells which build of tfrepl is running.
package version

import (
	"runtime/debug"
	"strings"
)

// stamped is set by the Makefile, through the linker.
var stamped string

// String gives a version such as "0.1.0", or "devel" for a build that has none.
func String() string {
	if stamped != "" {
		return stamped
	}
	if info, ok := debug.ReadBuildInfo(); ok && strings.HasPrefix(info.Main.Version, "v") {
		return info.Main.Version[1:]
	}
	return "devel"
}
