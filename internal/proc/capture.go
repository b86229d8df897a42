package proc

import (
	"fmt"
	"strings"
	"sync"
)

// A Capture keeps the head and the tail of what is written to it, so that
// endless output costs bounded memory. It is safe across goroutines.
type Capture struct {
	mu               sync.Mutex
	maxHead, maxTail int
	head             []byte
	tail             []byte // up to twice maxTail, so that dropping bytes is rare
	total            int64
}

// NewCapture returns a Capture of the first head and the last tail bytes.
func NewCapture(head, tail int) *Capture {
	return &Capture{maxHead: head, maxTail: tail}
}

// Write never fails.
func (c *Capture) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.total += int64(len(p))
	n := min(len(p), c.maxHead-len(c.head))
	c.head = append(c.head, p[:n]...)
	c.tail = append(c.tail, last(p[n:], c.maxTail)...)
	if len(c.tail) > 2*c.maxTail {
		c.tail = append(c.tail[:0], last(c.tail, c.maxTail)...)
	}
	return len(p), nil
}

// Len returns how many bytes were written, kept or not.
func (c *Capture) Len() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.total
}

// String returns what was written, with a line in place of what was left out.
func (c *Capture) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	tail := last(c.tail, c.maxTail)
	missing := c.total - int64(len(c.head)+len(tail))
	if missing == 0 {
		return string(c.head) + string(tail)
	}
	// Either cut may fall within a character.
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[... %d bytes left out ...]\n%s", c.head, missing, tail), "\uFFFD")
}

func last(p []byte, n int) []byte {
	return p[max(0, len(p)-n):]
}
