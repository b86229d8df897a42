package proc

import (
	"context"
	"errors"
)

// A Process is a running program and everything that it has started.
type Process struct {
	stop context.CancelFunc
	done chan struct{}
	exit int
	err  error
}

// Run starts a process and waits for it.
func Run(ctx context.Context, spec Spec) (exit int, err error) {
	p, err := Start(ctx, spec)
	if err != nil {
		return -1, err
	}
	return p.Wait()
}

// Start starts a process, which is stopped when ctx ends.
func Start(ctx context.Context, spec Spec) (*Process, error) {
	if spec.Sandbox != nil {
		return nil, ProbeSandbox(ctx)
	}
	running, stop := context.WithCancel(ctx)
	p := &Process{stop: stop, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		p.exit, p.err = RunTrusted(running, spec)
		if running.Err() != nil {
			p.err = ctx.Err()
		}
		stop()
	}()
	return p, nil
}

// Wait returns the exit code, once the process has ended.
func (p *Process) Wait() (int, error) {
	<-p.done
	return p.exit, p.err
}

// Stop ends the process and waits for that.
func (p *Process) Stop() {
	p.stop()
	<-p.done
}

// Done is closed when Wait would return.
func (p *Process) Done() <-chan struct{} { return p.done }

// ProbeSandbox returns nil where Spec.Sandbox works.
func ProbeSandbox(ctx context.Context) error {
	return errors.New("the sandbox is not built yet")
}
