package proc

import (
	"os"
	"os/signal"
	"syscall"
)

// StopSignals are those that tell one of our programs to stop: Ctrl-C, a kill,
// and a closed terminal unless it was started under nohup.
func StopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGINT, syscall.SIGTERM}
	}
	return []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP}
}
