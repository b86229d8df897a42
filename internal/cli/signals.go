package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"
	"time"

	"harness.example/harness/internal/proc"
)

// A shell or a supervisor often sends one signal twice. Only a later one is a
// person who will not wait.
const repeatGrace = time.Second

// contextOfSignals returns a context that Ctrl-C, a kill or a closed terminal ends.
func contextOfSignals() (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, proc.StopSignals()...)
	// Caught, so that writing to a closed pipe only fails. Ignoring the signal
	// would do that too, but every child would inherit it.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		first := time.Now()
		for s := range signals {
			if s != syscall.SIGHUP && time.Since(first) > repeatGrace {
				os.Exit(int(exitInterrupted))
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
