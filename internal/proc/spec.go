// Package proc starts every process, and sees to it that none outlives its
// caller. What to run, and with which environment, is left to its callers.
package proc

import "io"

// A Spec describes a process.
type Spec struct {
	Argv    []string // Argv[0] is looked up in Env's PATH
	Dir     string
	Env     []string  // the whole environment; nil means ours
	Stdin   io.Reader // nil means none
	Stdout  io.Writer
	Stderr  io.Writer
	Sandbox *Sandbox // nil means unconfined
	// Finishes lets a trusted program run to its end even if we are killed.
	Finishes bool
}

// A Sandbox confines a process and everything that it starts. Paths are
// absolute, and the deepest one that holds a file decides; for one path,
// Hidden beats ReadOnly, which beats Writable. A symlink stands for its target.
// A path that does not exist at the start is left out, so it is ruled by the
// folder around it. A hidden folder looks empty; a hidden file cannot be opened.
type Sandbox struct {
	// Strict makes everything read-only that Writable does not name, and gives
	// the process its own /tmp, /run, /dev and process ids.
	Strict    bool
	Writable  []string
	ReadOnly  []string
	Hidden    []string
	NoNetwork bool
	// StandIns shows, at each path in a hidden folder, another file to read.
	StandIns map[string]string
}
