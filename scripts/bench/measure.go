package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"
)

// A command is a program in a folder.
type command struct {
	dir  string
	argv []string
	env  []string
}

// A figure is what a command took.
type figure struct {
	wall, cpu time.Duration
	megabytes float64
}

func (f figure) over(other figure) float64 { return f.wall.Seconds() / other.wall.Seconds() }

func (f figure) print(name string) {
	progress("  %-34s %9.1f ms %9.1f ms CPU %7.1f MB", name, f.wall.Seconds()*1000, f.cpu.Seconds()*1000, f.megabytes)
}

// once runs a command apart from the user's settings and caches, with every
// telemetry and daemon off.
func (b *bench) once(c command) (figure, error) {
	log, err := os.Create(b.logPath())
	if err != nil {
		return figure{}, err
	}
	defer log.Close()
	self, err := os.Executable()
	if err != nil {
		return figure{}, err
	}
	cmd := &exec.Cmd{Path: self, Args: append([]string{meterName}, c.argv...), Dir: c.dir, Stderr: log}
	cmd.Env = append([]string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + filepath.Join(b.dir, "home"), "GIT_CONFIG_NOSYSTEM=1",
		"TURBO_TELEMETRY_DISABLED=1", "DO_NOT_TRACK=1", "TURBO_DAEMON=false", "TURBO_NO_UPDATE_NOTIFIER=1",
	}, c.env...)
	reading, err := cmd.Output()
	if err != nil {
		output := b.output()
		return figure{}, fmt.Errorf("%.200s in %s: %w\n%s", fmt.Sprint(c.argv), c.dir, err, output[max(0, len(output)-2000):])
	}
	var f figure
	_, err = fmt.Sscan(string(reading), &f.wall, &f.cpu, &f.megabytes)
	return f, err
}

func (b *bench) logPath() string { return filepath.Join(b.dir, "output") }

// output is what the last command printed.
func (b *bench) output() string {
	text, _ := os.ReadFile(b.logPath())
	return string(text)
}

func (b *bench) git(dir string, args ...string) error {
	_, err := b.once(command{dir: dir, argv: append([]string{"git", "-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"}, args...)})
	return err
}

// An entrant is one side of a comparison.
type entrant struct {
	name string
	command
	before func(round int) error // not timed
	after  func() error          // sees that the work was done
}

// race times the entrants in turn, after as many rounds as warmUp that do not
// count. It prints and returns their medians, with the most memory.
func (b *bench) race(warmUp, rounds int, entrants ...entrant) (map[string]figure, error) {
	samples := make([][]figure, len(entrants))
	for round := range warmUp + rounds {
		for i, e := range entrants {
			f, err := b.turn(e, round)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", e.name, err)
			}
			if round >= warmUp {
				samples[i] = append(samples[i], f)
			}
		}
	}
	figures := map[string]figure{}
	for i, e := range entrants {
		figures[e.name] = summary(samples[i])
		figures[e.name].print(e.name)
	}
	return figures, nil
}

func (b *bench) turn(e entrant, round int) (f figure, err error) {
	if e.before != nil {
		if err := e.before(round); err != nil {
			return f, err
		}
	}
	if f, err = b.once(e.command); err == nil && e.after != nil {
		err = e.after()
	}
	return f, err
}

func summary(samples []figure) (f figure) {
	var walls, cpus []time.Duration
	for _, s := range samples {
		walls, cpus, f.megabytes = append(walls, s.wall), append(cpus, s.cpu), max(f.megabytes, s.megabytes)
	}
	slices.Sort(walls)
	slices.Sort(cpus)
	f.wall, f.cpu = walls[len(walls)/2], cpus[len(cpus)/2]
	return f
}

// newFolder makes an empty folder for a workload.
func (b *bench) newFolder(name string) (string, error) {
	dir := filepath.Join(b.dir, name)
	if err := os.RemoveAll(dir); err != nil {
		return "", err
	}
	return dir, os.MkdirAll(dir, 0o777)
}
