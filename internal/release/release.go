// Package release names the version that the programs were built as.
package release

import "runtime/debug"

// name is set by the linker in a release build.
var name string

// Version is the same for programs that were built together.
func Version() string {
	if name != "" {
		return name
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}
