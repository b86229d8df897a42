package proc

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
	"time"
)

const (
	// stopGrace is how long a process has between SIGINT and SIGKILL.
	stopGrace = 3 * time.Second
	// lingerGrace is how long output may stay open after its process has ended.
	lingerGrace = 500 * time.Millisecond
)

// RunTrusted runs a program that leaves nothing behind, such as git, without
// the cost of containing it. Its results are those of Run.
func RunTrusted(ctx context.Context, spec Spec) (exit int, err error) {
	if len(spec.Argv) == 0 {
		return -1, errors.New("no program to run")
	}
	path, err := LookPath(spec.Argv[0], spec.Dir, spec.Env)
	if err != nil {
		return -1, err
	}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args, cmd.Dir, cmd.Env = spec.Argv, spec.Dir, spec.Env
	cmd.Stdin, cmd.Stdout, cmd.Stderr = spec.Stdin, spec.Stdout, spec.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGINT) }
	cmd.WaitDelay = stopGrace
	err = cmd.Run()
	if cmd.ProcessState == nil {
		return -1, err
	}
	return exitCode(cmd.ProcessState.Sys().(syscall.WaitStatus)), ctx.Err()
}

func exitCode(status syscall.WaitStatus) int {
	if status.Signaled() {
		return 128 + int(status.Signal())
	}
	return status.ExitStatus()
}
