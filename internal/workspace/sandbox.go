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

// Past this many hidden files, the user's whole tree is hidden instead.
const mostHiddenFiles = 200

func (p *Pool) strict() bool { return p.Project.Settings.Sandbox.Mode == "strict" }

func (p *Pool) probeSandbox(ctx context.Context) (available bool, err error) {
	if p.Project.Settings.Sandbox.Mode == "off" {
		return false, nil
	}
	probe := proc.ProbeSandbox
	if p.strict() {
		probe = proc.ProbeStrictSandbox
	}
	if err = probe(ctx); err == nil || ctx.Err() != nil {
		return err == nil, ctx.Err()
	}
	if p.strict() {
		return false, fmt.Errorf("the Harnessfile asks for a strict sandbox, and this machine has none: %w", err)
	}
	p.Warn(fmt.Sprintf("Running without a sandbox, so nothing stops an agent from writing to your working tree: %v", err))
	return false, nil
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
func (c *Checkout) Sandbox() *proc.Sandbox {
	p, r := c.pool, c.pool.Snapshot.Repo
	if !p.confined {
		return nil
	}
	box := &proc.Sandbox{
		Writable: []string{c.slot.top, c.Scratch()},
		ReadOnly: []string{r.Root, r.GitDir, r.CommonDir},
		Hidden:   []string{filepath.Dir(p.dir)},
	}
	if c.options.Hide != nil {
		box.ReadOnly = nil
		box.Hidden = append(box.Hidden, r.GitDir, r.CommonDir)
		if files := c.hiddenFiles(); c.options.OnlyProject || len(files) > mostHiddenFiles {
			box.Hidden = append(box.Hidden, r.Root)
		} else {
			box.ReadOnly, box.Hidden = []string{r.Root}, append(box.Hidden, files...)
		}
	}
	if p.strict() {
		box.Strict, box.NoNetwork = true, c.options.NoNetwork
		box.Hidden = append(box.Hidden, credentialPaths()...)
		for _, path := range p.Project.Settings.Sandbox.Writable {
			if rest, ok := strings.CutPrefix(path, "~/"); ok {
				path = filepath.Join(os.Getenv("HOME"), rest)
			}
			allow(box, path)
		}
	}
	return box
}

func (c *Checkout) hiddenFiles() []string {
	var files []string
	for path := range c.pool.Snapshot.Project.All() {
		if c.options.Hide(path) {
			files = append(files, filepath.Join(c.pool.Snapshot.Repo.Dir(), path))
		}
	}
	return files
}

// ForAgent is Env and Sandbox for an agent, which keeps the network and, in a
// strict sandbox, its own state and credentials.
func (c *Checkout) ForAgent(extra map[string]string, paths, variables []string) ([]string, *proc.Sandbox) {
	box := c.Sandbox()
	if box != nil && box.Strict {
		box.NoNetwork = false
		for _, path := range paths {
			allow(box, path)
		}
	}
	return c.env(extra, variables), box
}

func allow(box *proc.Sandbox, path string) {
	box.Hidden = slices.DeleteFunc(box.Hidden, func(hidden string) bool { return hidden == path })
	box.Writable = append(box.Writable, path)
}

func credentialPaths() []string {
	var paths []string
	for name := range strings.FieldsSeq(`
		.ssh .gnupg .netrc .git-credentials .config/git/credentials .config/gh .config/hub .config/glab-cli
		.aws .azure .config/gcloud .kube .docker .terraform.d .vault-token .config/op .password-store .local/share/keyrings
		.npmrc .yarnrc.yml .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .m2/settings.xml .gradle/gradle.properties .pgpass
		.claude .claude.json .codex .gemini .config/opencode .local/share/opencode .mozilla .config/google-chrome .config/chromium`) {
		paths = append(paths, filepath.Join(os.Getenv("HOME"), name))
	}
	return paths
}
