package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// agentSteps is a Harnessfile of independent steps, whose stand-in for an agent
// runs work and then writes one file. A new `round` has them all built again.
func agentSteps(steps int, work, check string) []byte {
	return fmt.Appendf(nil, `variable "round" { default = "first" }

agent "stand-in" {
  backend = "command"
  command = ["sh", "-ec", "%s; mkdir -p bench; cksum > bench/$(echo $HARNESS_STEP | tr -cd 0-9)"]
}

verifier "shared" {
  check "check" { run = %q }
}

step "write" {
  for_each = [for i in range(%d) : tostring(i)]
  prompt   = "Write file ${each.key} of round ${var.round}."
  writes   = ["bench/${each.key}"]
  verify { use = [verifier.shared] }
}
`, work, check, steps)
}

func (b *bench) wantBuilt(dir string, steps int) func() error {
	return func() error {
		files, err := os.ReadDir(filepath.Join(dir, "bench"))
		if want := fmt.Sprintf("%d built", steps); err == nil && (len(files) != steps || !strings.Contains(b.output(), want)) {
			err = fmt.Errorf("want %s, and got %d files and: %s", want, len(files), b.output())
		}
		return err
	}
}

func (b *bench) overhead() error {
	const steps = 20
	if b.repo == "" {
		fmt.Println("  not measured: it needs -repo PATH")
		return nil
	}
	dir, err := b.newFolder("real")
	if err == nil {
		err = errors.Join(b.git("", "clone", "--quiet", b.repo, dir), writeFile(dir, "Harnessfile", agentSteps(steps, "true", "true")), b.git(dir, "ls-files"))
	}
	if err != nil {
		return err
	}
	fmt.Printf("  %d files; %d steps a run, one at a time, whose agent and check take no time\n", strings.Count(b.output(), "\n"), steps)
	variables := filepath.Join(b.dir, "round.vars")
	apply := entrant{
		name:    "first run, making the checkouts",
		command: command{dir: dir, argv: []string{b.harness, "apply", "-j", "1", "--var-file", variables}},
		before: func(int) error {
			return os.WriteFile(variables, fmt.Appendf(nil, "round = \"%d\"\n", time.Now().UnixNano()), 0o666)
		},
		after: b.wantBuilt(dir, steps),
	}
	if _, err := b.race(0, 1, apply); err != nil {
		return err
	}
	apply.name = "a later run"
	worktree := filepath.Join(b.dir, "worktree")
	fresh := entrant{
		name:    "git worktree add",
		command: command{dir: dir, argv: []string{"git", "worktree", "add", "--quiet", "--detach", worktree}},
		after:   func() error { return b.git(dir, "worktree", "remove", "--force", worktree) },
	}
	got, err := b.race(0, b.rounds, apply, fresh)
	if err == nil {
		b.target("one step of a later run, over a worktree", got[apply.name].over(got[fresh.name])/steps, 0.25)
	}
	return err
}

func (b *bench) parallel() error {
	// Four waves of work and check, and one more check for the last to land.
	const steps, ideal = 32, 4*(4+2)*time.Second + 2*time.Second
	dir, err := b.newFolder("parallel")
	if err == nil {
		err = errors.Join(b.git(dir, "init", "--quiet"), writeFile(dir, "Harnessfile", agentSteps(steps, "sleep 4", "sleep 2")))
	}
	if err != nil {
		return err
	}
	got, err := b.race(0, 1, entrant{name: ours, command: command{dir: dir, argv: []string{b.harness, "apply", "-j", "8"}}, after: b.wantBuilt(dir, steps)})
	if err == nil {
		b.target(fmt.Sprint("over the ideal ", ideal), got[ours].over(figure{wall: ideal}), 1.25)
	}
	return err
}
