package remote

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"harness.example/harness/internal/testenv"
)

// Each test has a namespace of its own on the server that they share.
const namespaces = 32

var shared struct {
	once   sync.Once
	server *server
	used   atomic.Int32
}

// A server is a `temporal server start-dev`.
type server struct {
	address, dir string
	args         []string
	process      *exec.Cmd
}

func sharedServer(t testing.TB) (s *server, namespace string) {
	testenv.Program(t, "temporal")
	shared.once.Do(func() {
		dir := filepath.Join(bin, "server")
		args := []string{"--db-filename", filepath.Join(dir, "temporal.db")}
		for i := range namespaces {
			args = append(args, "--namespace", fmt.Sprint("test", i+1))
		}
		shared.server = newServer(t, dir, args...)
	})
	n := shared.used.Add(1)
	if shared.server == nil || n > namespaces {
		return ownServer(t, true), "default"
	}
	return shared.server, fmt.Sprint("test", n)
}

// ownServer is for a test that restarts or measures it.
func ownServer(t testing.TB, durable bool) *server {
	dir := t.TempDir()
	var args []string
	if durable {
		args = []string{"--db-filename", filepath.Join(dir, "temporal.db")}
	}
	s := newServer(t, dir, args...)
	t.Cleanup(s.kill)
	return s
}

func newServer(t testing.TB, dir string, args ...string) *server {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	check(t, free.Close())
	check(t, os.MkdirAll(dir, 0o777))
	s := &server{address: free.Addr().String(), dir: dir}
	_, port, _ := net.SplitHostPort(s.address)
	s.args = append([]string{
		"server", "start-dev", "--headless", "--ip", "127.0.0.1", "--port", port,
		"--dynamic-config-value", "frontend.enableServerVersionCheck=false", // that would leave the machine
	}, args...)
	s.start(t)
	return s
}

func (s *server) start(t testing.TB) {
	log, err := os.Create(filepath.Join(s.dir, "log"))
	check(t, err)
	defer log.Close()
	s.process = exec.Command(testenv.Program(t, "temporal"), s.args...)
	s.process.Env, s.process.Stdout, s.process.Stderr = []string{"HOME=" + s.dir, "USER=test"}, log, log
	check(t, s.process.Start())
	defer func() {
		if t.Failed() {
			s.kill()
		}
	}()
	awaitText(t, log.Name(), `Server: +\S+:\d+`)
}

func (s *server) kill() {
	if s != nil && s.process.ProcessState == nil {
		s.process.Process.Kill()
		s.process.Wait()
	}
}

// stored returns all that the server has written to its database.
func (s *server) stored(t testing.TB) (all []byte) {
	files, _ := filepath.Glob(filepath.Join(s.dir, "temporal.db*"))
	for _, file := range files {
		data, _ := os.ReadFile(file) // a journal comes and goes
		all = append(all, data...)
	}
	return all
}
