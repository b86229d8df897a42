package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// meterName is this program run again, to start one command. Linux counts the
// parent's memory in a child's peak, and a new process has almost none.
const meterName = "(bench-meter)"

// meter prints what a command took, and sends its output to standard error.
func meter(argv []string) (exit int) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Stdout, cmd.Stderr = os.Stderr, os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	wall, state := time.Since(began), cmd.ProcessState
	bytes := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" { // the others count kibibytes
		bytes *= 1024
	}
	fmt.Println(int64(wall), int64(state.UserTime()+state.SystemTime()), float64(bytes)/1e6)
	return 0
}
