package proc

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// ProbeSandbox returns nil where a Sandbox works, which only trying can tell:
// containers and some distributions forbid what bubblewrap needs.
func ProbeSandbox(ctx context.Context) error {
	return probe(ctx, &Sandbox{})
}

// ProbeStrictSandbox returns nil where Strict and NoNetwork work too. They need
// more namespaces, and a /proc of their own.
func ProbeStrictSandbox(ctx context.Context) error {
	return probe(ctx, &Sandbox{Strict: true, NoNetwork: true})
}

func probe(ctx context.Context, sandbox *Sandbox) error {
	exit, err := Run(ctx, Spec{Argv: []string{"/bin/sh", "-c", ":"}, Dir: "/", Sandbox: sandbox})
	if err == nil && exit != 0 {
		return fmt.Errorf("an empty command exits with %d in the sandbox", exit)
	}
	return err
}

// A bubble is what bubblewrap tells us about one launch.
type bubble struct {
	reports    *Capture // JSON documents
	complaints *Capture // the start of standard error
}

type bubbleStatus struct {
	ChildPID int  `json:"child-pid"` // leads the program's process group
	ExitCode *int `json:"exit-code"` // only if the program was reached
}

// enclose returns the job that runs j in a sandbox.
func enclose(j job, sandbox *Sandbox) (*bubble, job, error) {
	if runtime.GOOS != "linux" {
		return nil, j, errors.New("the sandbox needs Linux")
	}
	// On our PATH, since the job's may lead into files that an agent wrote.
	bwrap, err := LookPath("bwrap", "/", nil)
	if err != nil {
		return nil, j, errors.New("the sandbox needs bwrap: install the package bubblewrap")
	}
	mounts, err := mountArgs(sandbox, j)
	if err != nil {
		return nil, j, err
	}
	dir, err := filepath.EvalSymlinks(j.Dir)
	if err != nil {
		return nil, j, err
	}
	// With capabilities, root could unmount a mask. Without a user namespace, it
	// could look through /proc/PID/root into a sandbox that hides less.
	args := []string{"bwrap", "--cap-drop", "ALL", "--unshare-user-try", "--new-session", "--json-status-fd", "3", "--chdir", dir}
	if sandbox.Strict {
		// --die-with-parent would end a PID namespace with its first program,
		// before the last output of the others.
		args = append(args, "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try")
	} else {
		// No PID namespace: /tmp is shared, so names such as /tmp/x.$$ would clash.
		args = append(args, "--die-with-parent")
	}
	if sandbox.NoNetwork {
		args = append(args, "--unshare-net")
	}
	// bubblewrap is not yet confined, so it must load no library from a checkout.
	j.Env = slices.DeleteFunc(slices.Clone(j.Env), func(pair string) bool {
		name, value, _ := strings.Cut(pair, "=")
		if strings.HasPrefix(name, "LD_") {
			args = append(args, "--setenv", name, value)
		}
		return strings.HasPrefix(name, "LD_")
	})
	j.Path, j.Argv = bwrap, slices.Concat(args, mounts, []string{"--"}, j.Argv)
	return &bubble{reports: NewCapture(4096, 0), complaints: NewCapture(1024, 0)}, j, nil
}

// overhear returns a standard error that also keeps bubblewrap's own messages.
func (b *bubble) overhear(stderr io.Writer) io.Writer {
	switch stderr.(type) {
	case nil:
		return b.complaints
	case *os.File:
		return stderr
	}
	return io.MultiWriter(b.complaints, stderr)
}

func (b *bubble) status() (status bubbleStatus) {
	for reports := json.NewDecoder(strings.NewReader(b.reports.String())); reports.Decode(&status) == nil; {
	}
	return status
}

// failure tells bubblewrap's own failure from the program's, as both exit with 1.
func (b *bubble) failure(exit int) error {
	if exit > 128 || b.status().ExitCode != nil {
		return nil
	}
	return fmt.Errorf("cannot start in the sandbox: %s", cmp.Or(strings.TrimSpace(b.complaints.String()), "bwrap failed"))
}
