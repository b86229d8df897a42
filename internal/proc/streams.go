package proc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"sync"
	"syscall"
	"time"
)

// maxPipeBytes is the most that a pipe holds, short of root's raising it.
const maxPipeBytes = 1 << 20

// streams connects a Spec's reader and writers to a child's descriptors. Unlike
// os/exec's pipes, they neither wait for a stranger that holds one open nor
// drop what a slow writer has yet to take.
type streams struct {
	child  []*os.File    // the child's descriptors, in order
	closed chan struct{} // closed when no process holds an output any more

	lent    []*os.File // those of child that we opened
	input   io.Reader
	inPipe  *os.File
	outputs []output
	unseen  bool // an output goes straight to a file, so closed cannot be known
	copying sync.WaitGroup

	mu  sync.Mutex
	err error
}

type output struct {
	pipe *os.File
	to   io.Writer
}

func openStreams(spec Spec, b *bubble) (*streams, error) {
	s := &streams{closed: make(chan struct{})}
	shared := sameWriter(spec.Stdout, spec.Stderr)
	if b != nil {
		spec.Stderr = b.overhear(spec.Stderr)
	}
	s.addInput(spec.Stdin)
	if shared {
		s.addOutput(spec.Stderr)
		s.child = append(s.child, s.child[1])
	} else {
		s.addOutput(spec.Stdout)
		s.addOutput(spec.Stderr)
	}
	if b != nil {
		s.addOutput(b.reports)
	}
	if s.err != nil {
		s.abandon()
	}
	return s, s.err
}

func sameWriter(a, b io.Writer) bool {
	return a != nil && reflect.ValueOf(a).Comparable() && a == b
}

func (s *streams) addInput(from io.Reader) {
	switch from := from.(type) {
	case nil:
		s.lend(os.Open(os.DevNull))
	case *os.File:
		s.child = append(s.child, from)
	default:
		r, w, err := os.Pipe()
		s.lend(r, err)
		s.input, s.inPipe = from, w
	}
}

func (s *streams) addOutput(to io.Writer) {
	switch to := to.(type) {
	case nil:
		s.lend(os.OpenFile(os.DevNull, os.O_WRONLY, 0))
	case *os.File:
		s.child, s.unseen = append(s.child, to), true
	default:
		r, w, err := os.Pipe()
		s.lend(w, err)
		s.outputs = append(s.outputs, output{r, to})
	}
}

func (s *streams) lend(f *os.File, err error) {
	s.child, s.lent = append(s.child, f), append(s.lent, f)
	s.fail(err)
}

func (s *streams) fail(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = cmp.Or(s.err, err)
}

// abandon closes the streams of a child that did not start.
func (s *streams) abandon() {
	closeAll(s.lent)
	s.inPipe.Close()
	for _, o := range s.outputs {
		o.pipe.Close()
	}
}

// flow starts copying, once the child has its descriptors.
func (s *streams) flow() {
	closeAll(s.lent)
	if s.input != nil {
		go s.feed()
	}
	for _, o := range s.outputs {
		s.copying.Go(func() { s.fail(o.copy()) })
	}
	if !s.unseen {
		go func() {
			s.copying.Wait()
			close(s.closed)
		}()
	}
}

func (s *streams) feed() {
	defer s.inPipe.Close()
	// A child need not read all of its input.
	if _, err := io.Copy(s.inPipe, s.input); err != nil && !errors.Is(err, syscall.EPIPE) && !errors.Is(err, os.ErrClosed) {
		s.fail(fmt.Errorf("reading a process's input: %w", err))
	}
}

// finish returns when all that the child wrote has been passed on. It does not
// wait for the input's reader, which may block for ever.
func (s *streams) finish() error {
	s.inPipe.Close()
	for _, o := range s.outputs {
		_ = o.pipe.SetReadDeadline(time.Now()) // fails only if it is already closed
	}
	s.copying.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

func (o output) copy() error {
	defer o.pipe.Close()
	// Hiding the file's WriteTo keeps a deadline's error recognisable.
	_, err := io.Copy(o.to, struct{ io.Reader }{o.pipe})
	if errors.Is(err, os.ErrDeadlineExceeded) {
		_, err = io.Copy(o.to, io.LimitReader(buffered{o.pipe}, maxPipeBytes))
	}
	if err != nil {
		return fmt.Errorf("writing a process's output: %w", err)
	}
	return nil
}

// buffered reads what a non-blocking pipe holds now.
type buffered struct{ pipe *os.File }

func (b buffered) Read(p []byte) (n int, err error) {
	raw, err := b.pipe.SyscallConn()
	if err == nil {
		err = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) })
	}
	if n <= 0 {
		return 0, cmp.Or(err, io.EOF)
	}
	return n, nil
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}
