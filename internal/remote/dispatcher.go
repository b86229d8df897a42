package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"path/filepath"
	"strings"

	"harness.example/harness/internal/proc"
	"harness.example/harness/internal/release"
)

const programName = "harness-remote"

// A dispatcher is the process that speaks to Temporal for us.
type dispatcher struct {
	process *proc.Process
	rpc     *rpc.Client
	stderr  *proc.Capture
}

// findProgram prefers the harness-remote that was installed with this harness.
func findProgram() (string, error) {
	if self, err := os.Executable(); err == nil {
		if beside, err := proc.LookPath(filepath.Join(filepath.Dir(self), programName), "", nil); err == nil {
			return beside, nil
		}
	}
	path, err := proc.LookPath(programName, "", nil)
	if err != nil {
		return "", errors.New("--remote needs the program harness-remote: run `go install ./cmd/harness-remote` in the source of harness, and keep it beside harness or in PATH")
	}
	return path, nil
}

func startDispatcher(ctx context.Context, address string) (*dispatcher, error) {
	program, err := findProgram()
	if err != nil {
		return nil, err
	}
	stdin, requests, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer stdin.Close()
	responses, stdout, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, requests.Close())
	}
	d := &dispatcher{stderr: proc.NewCapture(2<<10, 2<<10)}
	// It outlasts ctx, since stopping a call takes the server too.
	d.process, err = proc.Start(context.WithoutCancel(ctx), proc.Spec{Argv: []string{program, "dispatch"}, Stdin: stdin, Stdout: stdout, Stderr: d.stderr})
	stdout.Close()
	if err != nil {
		return nil, errors.Join(err, requests.Close(), responses.Close())
	}
	d.rpc = rpc.NewClient(pipes{responses, requests})
	var version string
	if err = d.call(ctx, "Version", true, &version); err == nil && version != release.Version() {
		err = fmt.Errorf("%s is version %s, and this harness is %s; install the two together", program, version, release.Version())
	}
	if err == nil {
		err = d.call(ctx, "Connect", address, nil)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	return d, nil
}

type pipes struct {
	io.ReadCloser
	io.WriteCloser
}

func (p pipes) Close() error { return errors.Join(p.WriteCloser.Close(), p.ReadCloser.Close()) }

// start begins a call of one of temporal.Dispatcher's methods.
func (d *dispatcher) start(method string, argument, result any) <-chan *rpc.Call {
	return d.rpc.Go("Dispatcher."+method, argument, result, make(chan *rpc.Call, 1)).Done
}

// call leaves result to be written late if ctx ends.
func (d *dispatcher) call(ctx context.Context, method string, argument, result any) error {
	select {
	case done := <-d.start(method, argument, result):
		return d.explain(done.Error)
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *dispatcher) explain(err error) error {
	if _, refused := errors.AsType[rpc.ServerError](err); err == nil || refused {
		return err
	}
	return fmt.Errorf("%s has stopped (%w) %s", programName, err, strings.TrimSpace(d.stderr.String()))
}

func (d *dispatcher) close() {
	d.rpc.Close()
	d.process.Stop()
}
