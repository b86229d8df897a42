package driver

import (
	"bytes"
	"io"
	"os"
	"syscall"
)

// maxLineBytes leaves room for an event that carries a screenshot.
const maxLineBytes = 32 << 20

// Lines is a writer that calls Each, if set, with every line that is not blank.
// A line past maxLineBytes is dropped.
type Lines struct {
	Each func(line []byte)

	line    []byte
	tooLong bool
}

func (l *Lines) Write(p []byte) (int, error) {
	if l.Each == nil {
		return len(p), nil
	}
	for part := range bytes.Lines(p) {
		l.tooLong = l.tooLong || len(l.line)+len(part) > maxLineBytes
		if !l.tooLong {
			l.line = append(l.line, part...)
		}
		if part[len(part)-1] == '\n' {
			l.Flush()
		}
	}
	return len(p), nil
}

// Flush ends a line that has no line feed.
func (l *Lines) Flush() {
	if line := bytes.TrimSpace(l.line); len(line) > 0 && !l.tooLong {
		l.Each(line)
	}
	l.line, l.tooLong = l.line[:0], false
}

// A Tail follows a file of lines that another process appends to.
type Tail struct {
	Lines
	Path   string
	Offset int64
}

// Poll reads what is new, and says whether there was anything.
func (t *Tail) Poll() bool {
	file, size := OpenRegular(t.Path)
	if file == nil {
		return false
	}
	defer file.Close()
	if size <= t.Offset {
		return false
	}
	n, _ := io.Copy(&t.Lines, io.NewSectionReader(file, t.Offset, size-t.Offset))
	t.Offset += n
	return n > 0
}

// OpenRegular opens a file that an agent controls. It returns nil for anything
// but a regular file, since reading a pipe or a device might never end.
func OpenRegular(path string) (file *os.File, size int64) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0
	}
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		file.Close()
		return nil, 0
	}
	return file, info.Size()
}
