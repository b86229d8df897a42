package driver

import (
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"harness.example/harness/lang"
)

// An Env is a process's environment. Its methods never change it.
type Env []string

// EnvOf returns base (nil means ours) with the agent's own variables.
func EnvOf(a *lang.Agent, base []string) Env {
	if base == nil {
		base = os.Environ()
	}
	env := Env(base)
	for _, name := range slices.Sorted(maps.Keys(a.Env)) {
		env = env.With(name, a.Env[name])
	}
	return env
}

// Get returns a variable's value, or "".
func (e Env) Get(name string) string {
	for _, entry := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// FirstSet returns the first of the names that has a value, or "".
func (e Env) FirstSet(names ...string) string {
	for _, name := range names {
		if e.Get(name) != "" {
			return name
		}
	}
	return ""
}

// Named returns the names of the variables that start with one of the prefixes.
func (e Env) Named(prefixes ...string) []string {
	var names []string
	for _, entry := range e {
		name, _, _ := strings.Cut(entry, "=")
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
			names = append(names, name)
		}
	}
	return names
}

// With sets a variable.
func (e Env) With(name, value string) Env { return append(e.Without(name), name+"="+value) }

// WithDefault sets a variable unless it has a value.
func (e Env) WithDefault(name, value string) Env {
	if e.Get(name) != "" {
		return e
	}
	return e.With(name, value)
}

// Without removes variables. The result is never nil, which would mean ours.
func (e Env) Without(names ...string) Env {
	return slices.DeleteFunc(append(Env{}, e...), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.Contains(names, name)
	})
}

// Folder returns the folder that a variable names, or else its default below
// HOME, or "" when neither is set.
func (e Env) Folder(name, belowHome string) string {
	if folder := e.Get(name); folder != "" {
		return folder
	}
	if home := e.Get("HOME"); home != "" {
		return filepath.Join(home, belowHome)
	}
	return ""
}

// StateDir returns where harness keeps a backend's files between calls.
func (e Env) StateDir(backend string) string {
	cache := ".cache"
	if runtime.GOOS == "darwin" {
		cache = "Library/Caches"
	}
	if folder := e.Folder("XDG_CACHE_HOME", cache); folder != "" {
		return filepath.Join(folder, "harness", "agents", backend)
	}
	return ""
}
