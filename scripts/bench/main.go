// Bench measures harness against ninja, make, Task and Turborepo, on work that
// it generates, and prints the table of docs/speed.md. Tools take turns, so that
// a machine that slows down slows them all.
//
//	go run ./scripts/bench [-rounds N] [-repo PATH] [ROW...]
//
// The peers must be on PATH; .ci/install-peers installs them.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"harness.example/harness/internal/repo"
)

// A bench is one invocation's settings, and the workloads that its rows share.
type bench struct {
	dir, harness, repo string
	rounds             int
	built              map[string]*copyOfWork
	missed             int
}

type row struct {
	name, title string
	run         func(*bench) error
}

func rows() []row {
	return []row{
		{"cold", "Cold build, 1,000 command steps, isolation on", (*bench).cold},
		{"noop", "No-op, 1,000 steps and 10,000 inputs", (*bench).noOp},
		{"touched", "Every file touched but unchanged, 1,000 steps", (*bench).touched},
		{"changed", "One input changed, 1,000 steps", (*bench).changed},
		{"large", "No-op, 10,000 steps and 100,000 inputs", (*bench).large},
		{"overhead", "Overhead for each agent step, in the repository that -repo names", (*bench).overhead},
		{"parallel", "32 agent steps of 4 s at -j 8, with a shared check of 2 s", (*bench).parallel},
		{"scaling", "Ten times the steps, files or journal", (*bench).scaling},
	}
}

func main() {
	b := &bench{built: map[string]*copyOfWork{}}
	flag.StringVar(&b.harness, "harness", "", "measure this `binary` (default: build ./cmd/harness)")
	flag.StringVar(&b.repo, "repo", "", "a git `repository` of 10,000 files or more, which is cloned and left alone")
	flag.IntVar(&b.rounds, "rounds", 5, "how often a tool is timed; ten times that where it takes milliseconds, and once for a build from nothing")
	keep := flag.Bool("keep", false, "leave the workloads on disk, for profiling")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: go run ./scripts/bench [FLAG...] [ROW...]")
		flag.PrintDefaults()
		for _, r := range rows() {
			fmt.Fprintf(os.Stderr, "  %-9s %s\n", r.name, r.title)
		}
	}
	flag.Parse()
	if err := b.run(flag.Args(), *keep); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(names []string, keep bool) (err error) {
	for _, name := range names {
		if !slices.ContainsFunc(rows(), func(r row) bool { return r.name == name }) {
			return fmt.Errorf("there is no row %q; -h lists them", name)
		}
	}
	if b.rounds < 1 {
		return errors.New("-rounds takes 1 or more")
	}
	if b.dir, err = os.MkdirTemp("", "harness-bench-"); err != nil {
		return err
	}
	if keep {
		fmt.Println("Workloads are kept in", b.dir)
	} else {
		defer repo.RemoveAll(b.dir)
	}
	if err := b.findHarness(); err != nil {
		return err
	}
	fmt.Printf("%s/%s, %d cores. Median wall time, and the peak memory of the largest process.\n", runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	for _, r := range rows() {
		if len(names) == 0 || slices.Contains(names, r.name) {
			fmt.Printf("\n%s%s\n", r.title, load())
			if err := r.run(b); err != nil {
				return fmt.Errorf("%s: %w", r.name, err)
			}
		}
	}
	fmt.Printf("\nTargets missed: %d\n", b.missed)
	return nil
}

func (b *bench) findHarness() (err error) {
	if b.harness != "" {
		b.harness, err = filepath.Abs(b.harness)
		return err
	}
	b.harness = filepath.Join(b.dir, "harness")
	if out, err := exec.Command("go", "build", "-o", b.harness, "harness.example/harness/cmd/harness").CombinedOutput(); err != nil {
		return fmt.Errorf("building harness: %w\n%s", err, out)
	}
	return nil
}

func load() string {
	text, err := os.ReadFile("/proc/loadavg")
	if err != nil {
		return ""
	}
	lastMinute, _, _ := strings.Cut(string(text), " ")
	return " (load " + lastMinute + ")"
}

// target prints a ratio beside its bound. A miss is a finding, and no failure.
func (b *bench) target(what string, got, most float64) {
	verdict := "holds"
	if got > most {
		verdict = "MISSED"
		b.missed++
	}
	fmt.Printf("  => %s: %.3g (at most %g) %s\n", what, got, most, verdict)
}
