package main

import (
	"cmp"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

// A report is the tables of docs/speed.md, as their lines come in.
type report struct {
	machine           string
	timings, findings strings.Builder
	lastTitle         string
}

func (r *report) markdown() string {
	text := r.machine + "\n"
	if r.timings.Len() > 0 {
		text += "\n| Work | harness | ninja | make | Turborepo | Task |\n|---|---|---|---|---|---|\n" + r.timings.String()
	}
	return text + "\n| Work | Measure | Result | At most | Target |\n|---|---|---|---|---|\n" + r.findings.String()
}

func (b *bench) times(got map[string]figure) {
	fmt.Fprintf(&b.timings, "| %s |", b.row.title)
	for _, t := range b.tools() {
		if f, ran := got[t.name]; ran {
			fmt.Fprintf(&b.timings, " %s, %.0f MB", f, f.megabytes)
		}
		b.timings.WriteString(" |")
	}
	b.timings.WriteString("\n")
}

// target sets a result beside its bound. A miss is a finding, and no failure.
func (b *bench) target(what string, got, most float64) {
	verdict := "holds"
	if got > most {
		verdict = "**missed**"
	}
	b.finding(what, got, fmt.Sprintf("%g | %s ", most, verdict))
}

// aside is a result that has no bound.
func (b *bench) aside(what string, got float64) { b.finding(what, got, "| ") }

func (b *bench) finding(what string, got float64, bound string) {
	title := b.row.title + " "
	if b.row.title == b.lastTitle {
		title = ""
	}
	b.lastTitle = b.row.title
	fmt.Fprintf(&b.findings, "| %s| %s | %s | %s|\n", title, what, rounded(got), bound)
	progress("  => %s: %s | %s", what, rounded(got), bound)
}

func rounded(n float64) string {
	if n < 10 {
		return fmt.Sprintf("%.2f", n)
	}
	return fmt.Sprintf("%.1f", n)
}

func (f figure) String() string {
	if s := f.wall.Seconds(); s >= 1 {
		return rounded(s) + " s"
	}
	return fmt.Sprintf("%.0f ms", f.wall.Seconds()*1000)
}

func thousands(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", thousands(n/1000), n%1000)
}

// describeMachine also finds out at once if a peer is missing.
func (b *bench) describeMachine() (string, error) {
	var versions []string
	for _, program := range []string{"git", "ninja", "make", "turbo", "task"} {
		if _, err := b.once(command{argv: []string{program, "--version"}}); err != nil {
			return "", fmt.Errorf("%w.ci/install-peers installs the peers", err)
		}
		versions = append(versions, program+" "+regexp.MustCompile(`\d+(\.\d+)+`).FindString(b.output()))
	}
	return fmt.Sprintf("%d cores of %s, %s, with a load average of %s at the start.\nBuilt with %s, beside %s.",
		runtime.NumCPU(), cmp.Or(findIn("/proc/cpuinfo", `model name\s*: (.*)`), runtime.GOARCH), runtime.GOOS,
		cmp.Or(findIn("/proc/loadavg", `(\S+)`), "unknown"), runtime.Version(), strings.Join(versions, ", ")), nil
}

// findIn returns a pattern's first group in a file, or "".
func findIn(path, pattern string) string {
	text, _ := os.ReadFile(path)
	if match := regexp.MustCompile(pattern).FindSubmatch(text); match != nil {
		return string(match[1])
	}
	return ""
}
