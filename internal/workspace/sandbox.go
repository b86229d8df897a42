package workspace

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"harness.example/harness/internal/proc"
)

func (p *Pool) strict() bool { return p.Project.Settings.Sandbox.Mode == "strict" }

func (p *Pool) probeSandbox(ctx context.Context) (available bool, err error) {
	if p.Project.Settings.Sandbox.Mode == "off" {
		return false, nil
	}
	probe := proc.ProbeSandbox
	if p.strict() {
		probe = proc.ProbeStrictSandbox
	}
	if err = probe(ctx); ctx.Err() != nil {
		return false, ctx.Err()
	} else if err == nil {
		return true, p.readyStrict()
	}
	if p.strict() {
		return false, fmt.Errorf("the Harnessfile asks for a strict sandbox, and this machine has none: %w", err)
	}
	p.Warn(fmt.Sprintf("Running without a sandbox, so nothing stops an agent from writing to your working tree: %v", err))
	return false, nil
}

// declared returns the further paths that a strict sandbox may write.
func (p *Pool) declared() []string {
	var paths []string
	for _, path := range p.Project.Settings.Sandbox.Writable {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(os.Getenv("HOME"), rest)
		}
		paths = append(paths, filepath.Clean(path))
	}
	return paths
}

// readyStrict makes what a strict sandbox mounts.
func (p *Pool) readyStrict() error {
	if !p.strict() {
		return nil
	}
	for _, path := range p.declared() {
		if _, err := os.Stat(path); err != nil {
			if err := os.MkdirAll(path, 0o700); err != nil {
				return fmt.Errorf("cannot make a folder that the sandbox's `writable` names: %w", err)
			}
		}
	}
	config := p.Snapshot.Repo.HistoryConfig()
	if config == "" {
		return nil
	}
	p.gitConfig = filepath.Join(p.Snapshot.Repo.StateDir(), "sandbox.gitconfig")
	return ensureFile(p.gitConfig, config)
}

// passesOn says whether a variable of the user's reaches a checkout's processes.
func (p *Pool) passesOn(name string) bool {
	if !p.strict() || strings.HasPrefix(name, "LC_") || strings.HasPrefix(name, "HARNESS_GIT_") {
		return true
	}
	return slices.Contains(p.Project.Settings.Sandbox.Env, name) || slices.Contains([]string{
		"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "LANG", "TZ", "CI", "NO_COLOR",
		"GOROOT", "GOPATH", "GOCACHE", "GOMODCACHE", "GOFLAGS", "GOTOOLCHAIN", "JAVA_HOME", "CARGO_HOME", "RUSTUP_HOME", "SSL_CERT_FILE", "SSL_CERT_DIR",
	}, name)
}

// Sandbox confines the checkout's processes. It is nil where there is none.
func (c *Checkout) Sandbox() *proc.Sandbox { return c.sandbox(nil) }

// ForAgent is Env and Sandbox for an agent, which keeps the network and its own
// state and credentials.
func (c *Checkout) ForAgent(extra map[string]string, paths, variables []string) ([]string, *proc.Sandbox) {
	box := c.sandbox(paths)
	if box != nil {
		box.NoNetwork = false
	}
	return c.env(extra, variables), box
}

func (c *Checkout) sandbox(agentPaths []string) *proc.Sandbox {
	p := c.pool
	if !p.confined {
		return nil
	}
	box := &proc.Sandbox{Writable: []string{c.slot.top, c.Scratch()}, Hidden: []string{filepath.Dir(p.dir)}}
	trees := p.Snapshot.Repo.WorkingTrees()
	if p.strict() {
		allowed := append(p.declared(), agentPaths...)
		box.Strict, box.NoNetwork = true, c.options.NoNetwork
		box.Writable = append(box.Writable, allowed...)
		box.Hidden = append(box.Hidden, credentialsExcept(allowed)...)
	} else if cache, err := os.UserCacheDir(); err == nil && slices.ContainsFunc(trees, holdsHome) {
		box.Writable = slices.Concat(box.Writable, []string{cache}, agentPaths)
	}
	for _, tree := range trees {
		c.guardTree(box, tree)
	}
	c.guardGit(box)
	return box
}

// guardTree hides a working tree whole if anything in it is secret, be it a
// hidden test or an ignored .env. A mask for each file would miss those that
// are delivered while the process runs, and copies such as compiled tests.
func (c *Checkout) guardTree(box *proc.Sandbox, tree string) {
	if (box.Strict || c.options.Hide != nil) && !holdsHome(tree) {
		box.Hidden = append(box.Hidden, tree)
		return
	}
	box.ReadOnly = append(box.ReadOnly, tree)
	if c.options.Hide == nil {
		return
	}
	project := filepath.Join(tree, c.pool.Snapshot.Repo.Prefix)
	if !holdsHome(project) {
		box.Hidden = append(box.Hidden, project)
		return
	}
	for path := range c.pool.Snapshot.Project.All() {
		if c.options.Hide(path) {
			box.Hidden = append(box.Hidden, filepath.Join(project, path))
		}
	}
}

// guardGit leaves a strict sandbox only the history, since a remote's address
// or a journal can hold a credential.
func (c *Checkout) guardGit(box *proc.Sandbox) {
	r := c.pool.Snapshot.Repo
	switch {
	case c.options.Hide != nil:
		box.Hidden = append(box.Hidden, r.GitDir, r.CommonDir)
	case box.Strict:
		box.Hidden = append(box.Hidden, r.GitDir, r.CommonDir)
		box.ReadOnly = slices.Concat(box.ReadOnly, r.History(), []string{c.pool.Store.Dir()})
		if c.pool.gitConfig != "" {
			box.StandIns = map[string]string{filepath.Join(r.CommonDir, "config"): c.pool.gitConfig}
		}
	default:
		box.ReadOnly = append(box.ReadOnly, r.GitDir, r.CommonDir)
	}
}

// SandboxHint is a line to add to a failure's output, if the sandbox may be its cause.
func (c *Checkout) SandboxHint(output string) string {
	switch {
	case !c.pool.confined || !strings.Contains(strings.ToLower(output), "read-only file system"):
		return ""
	case c.pool.strict():
		return "\n[harness] The strict sandbox allows writing only in the checkout, and in what its `writable` names.\n"
	}
	return "\n[harness] The sandbox keeps steps from writing to the original repository, or beside their checkout.\n"
}

// holdsHome is true for those who keep their home folder in git. Their tools
// and caches are then in the working tree too.
func holdsHome(folder string) bool {
	home := os.Getenv("HOME")
	if !filepath.IsAbs(home) {
		return false
	}
	_, inside := below(resolveExisting(folder), resolveExisting(filepath.Clean(home)))
	return inside
}
