//go:build linux

package e2e

import (
	"fmt"
	"math/rand/v2"
	"os"
	"syscall"
	"testing"
	"time"
)

// Each round takes a new project through kill after kill, until an apply passes.
func TestSoak(t *testing.T) {
	wanted := 10
	if os.Getenv("HARNESS_SLOW") == "1" {
		wanted = 500
	}
	random := rand.New(rand.NewPCG(uint64(number(t, "HARNESS_SEED", 1)), 0))
	var kills, rounds, unheard int
	var whole time.Duration // an apply that is left alone
	for ; kills < wanted && !t.Failed(); rounds++ {
		t.Run(fmt.Sprint(rounds), func(t *testing.T) {
			w := newCrashWorld(t, true, "sleep 0.03")
			if rounds%10 == 0 { // the machine's load changes
				began := time.Now()
				w.harness(0, "apply")
				whole = time.Since(began)
			} else {
				for kills < wanted && w.applyKilledAfter(time.Duration(random.Float64()*float64(whole)/2)) {
					kills++
					w.expectNoSurvivor()
				}
				w.harness(0, "apply")
			}
			unheard += w.expectSettled()
		})
	}
	t.Logf("%d kills in %d rounds; %d calls ended just before a kill, and were made again", kills, rounds, unheard)
}

// applyKilledAfter is false if the apply passed first.
func (w *crashWorld) applyKilledAfter(delay time.Duration) (killed bool) {
	w.t.Helper()
	fmt.Fprintf(&w.transcript, "$ harness apply, killed after %s\n", delay)
	cmd := w.command("harness", "apply")
	cmd.Stdout, cmd.Stderr = &w.transcript, &w.transcript
	w.must(cmd.Start())
	defer time.AfterFunc(delay, func() { cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	if killed = cmd.ProcessState.Sys().(syscall.WaitStatus).Signaled(); err != nil && !killed {
		w.t.Fatalf("%v\n%s", err, &w.transcript)
	}
	return killed
}
