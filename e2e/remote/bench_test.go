package remote

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"
)

// fanOut is independent agent steps with a check each, in a repository of 1,000 files.
func fanOut(steps int, seconds float64) string {
	var text strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&text, "-- repo/src/%d/%d.txt --\n%s\n", i/25, i, strings.Repeat(fmt.Sprint("line of file ", i, "\n"), 100))
	}
	fmt.Fprintf(&text, `-- repo/Harnessfile --
agent "a" {
  backend = "command"
  command = ["sh", "-ec", ". $WORK/agent.sh"]
}
budget { usd = 1000 }
step "s" {
  for_each = [for i in range(%d) : "n${i}"]
  prompt   = "Write ${each.key}."
  env      = { KEY = each.key }
  writes   = ["out/${each.key}"]
  verify {
    check "written" { run = "test -s out/${each.key}" }
  }
}
-- agent.sh --
echo '{"usd": 0.01}' >$HARNESS_USAGE_FILE
sleep %g
mkdir -p out && echo $KEY >out/$KEY
`, steps, seconds)
	return text.String()
}

// timeRun returns the wall time of a cold run on one-slot workers, and the CPU
// time of apply with its dispatcher and its git processes.
func timeRun(b *testing.B, workers, steps int, seconds float64) (wall, cpu time.Duration) {
	w := worldOn(b, ownServer(b, false), fanOut(steps, seconds))
	defer w.server.kill()
	for i := range workers {
		defer w.worker(fmt.Sprint("w", i)).kill()
	}
	began := time.Now()
	run := w.apply("-j", strconv.Itoa(workers))
	<-run.done
	wall = time.Since(began)
	run.finish(0)
	if built := len(regexp.MustCompile(`"step_landed"`).FindAllString(w.read(run.name+".out"), -1)); built != steps {
		b.Fatalf("%d of %d steps landed", built, steps)
	}
	return wall, run.cmd.ProcessState.UserTime() + run.cmd.ProcessState.SystemTime()
}

// BenchmarkWorkers compares four workers with one, on agents that only wait.
func BenchmarkWorkers(b *testing.B) {
	for b.Loop() {
		one, _ := timeRun(b, 1, 16, 10)
		four, _ := timeRun(b, 4, 16, 10)
		b.ReportMetric(one.Seconds(), "s/one-worker")
		b.ReportMetric(four.Seconds(), "s/four-workers")
		b.ReportMetric(one.Seconds()/four.Seconds(), "speed-up")
	}
}

// BenchmarkCoordinator measures what a step costs apply, with agents that end at once.
func BenchmarkCoordinator(b *testing.B) {
	const steps = 200
	for b.Loop() {
		wall, cpu := timeRun(b, 4, steps, 0)
		b.ReportMetric(cpu.Seconds()*1000/steps, "cpu-ms/step")
		b.ReportMetric(steps/wall.Seconds(), "steps/s")
	}
}

// BenchmarkWaiting measures what it costs apply to follow a call that says nothing.
func BenchmarkWaiting(b *testing.B) {
	const calls, seconds = 16, 120
	for b.Loop() {
		_, brief := timeRun(b, calls, calls, 0)
		_, long := timeRun(b, calls, calls, seconds)
		b.ReportMetric((long-brief).Seconds()*1000/calls/seconds*60, "cpu-ms/call-minute")
	}
}
