package proc

import (
	"context"
	"errors"
	"os"
	"runtime"
	"syscall"
)

// RunTrusted runs a program that cleans up after itself, such as git, without
// a shim: its descendants are left alone. Otherwise it is like Run.
func RunTrusted(ctx context.Context, spec Spec) (exit int, err error) {
	if spec.Sandbox != nil {
		return -1, errors.New("a trusted program takes no sandbox")
	}
	// The kernel signals the child when the thread that started it ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	orphaned := syscall.SIGTERM // which lets git remove its lock files
	if spec.Finishes {
		orphaned = 0
	}
	p, err := start(ctx, spec, func(j job, files []*os.File) (*family, error) { return launchDirectly(j, files, orphaned) })
	if err != nil {
		return -1, err
	}
	return p.Wait()
}

func launchDirectly(j job, files []*os.File, orphaned syscall.Signal) (*family, error) {
	child, err := os.StartProcess(j.Path, j.Argv, &os.ProcAttr{Dir: j.Dir, Env: j.Env, Files: files, Sys: ownSession(orphaned)})
	if err != nil {
		return nil, err
	}
	var state *os.ProcessState
	exited := make(chan struct{})
	f := &family{leader: child.Pid, exited: exited, gone: exited}
	go func() {
		defer close(exited)
		state, err = child.Wait()
	}()
	f.end = func() (int, error) {
		if !isClosed(exited) {
			_ = syscall.Kill(-f.leader, syscall.SIGKILL) // fails only if it has just ended
			<-exited
		}
		if err != nil {
			return -1, err
		}
		return exitCode(state.Sys().(syscall.WaitStatus)), nil
	}
	return f, nil
}
