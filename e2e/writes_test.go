//go:build linux

package e2e

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"harness.example/harness/internal/testenv"
)

// Tracing finds every write, where crash points would find those that someone
// thought of. Without HARNESS_SLOW, it takes a sample of them.
func TestKillAtEveryWrite(t *testing.T) {
	w := newCrashWorld(t, false, ":")
	writes := w.killAtWrite(0, "apply")
	w.expectSettled()
	unheard := 0
	points := sample(t, writes, func(i int) bool {
		return strings.HasPrefix(writes[i], "rename") && (strings.Contains(writes[i], "/deliveries/") || strings.Contains(writes[i], "/refs/"))
	})
	for _, n := range points {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			w := newCrashWorld(t, false, ":")
			w.killAtWrite(n, "apply")
			w.harness(0, "apply")
			unheard += w.expectSettled()
		})
	}
	t.Logf("killed at %d of %d writes; at %d, a call had just ended and was made again", len(points), len(writes), unheard)
}

// A tree that `clean` leaves must have its files, since the next snapshot trusts it.
func TestKillCleanAtEveryWrite(t *testing.T) {
	prepare := func(t *testing.T) *crashWorld {
		w := newCrashWorld(t, false, ":")
		w.harness(1, "verify") // its snapshot is under no ref
		w.remove("../cache")
		return w
	}
	writes := prepare(t).killAtWrite(0, "clean")
	points := sample(t, writes, func(i int) bool { return i%8 == 4 })
	for _, n := range points {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			w := prepare(t)
			w.killAtWrite(n, "clean")
			w.harness(0, "apply")
			w.expectSettled()
		})
	}
	t.Logf("killed at %d of %d writes", len(points), len(writes))
}

// sample numbers the writes to kill at: all, or those whose index is chosen.
func sample(t *testing.T, writes []string, chosen func(i int) bool) (points []int) {
	for i := range writes {
		if os.Getenv("HARNESS_SLOW") == "1" || chosen(i) {
			points = append(points, i+1)
		}
	}
	if len(points) == 0 {
		t.Fatalf("no point among the writes %q", writes)
	}
	return points
}

// syscallInfo is the kernel's ptrace_syscall_info, on entry.
type syscallInfo struct {
	op     uint8
	_      [23]byte
	number uint64
	args   [6]uint64
	_      [8]byte
}

// killAtWrite runs harness, and kills it as it is about to change a file for the
// nth time. With 0 it only lists the changes.
func (w *crashWorld) killAtWrite(n int, args ...string) (writes []string) {
	w.t.Helper()
	runtime.LockOSThread() // the tracer is a thread
	defer runtime.UnlockOSThread()
	cmd := w.command("harness", args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Ptrace: true, Setpgid: true}
	if err := cmd.Start(); err != nil {
		testenv.Missing(w.t, "ptrace: "+err.Error())
	}
	defer cmd.Process.Release()
	pid, killed := cmd.Process.Pid, false
	for first := true; ; first = false {
		var status unix.WaitStatus
		thread, err := unix.Wait4(-pid, &status, unix.WALL, nil)
		if err == unix.EINTR {
			continue
		}
		w.must(err)
		if first {
			w.must(unix.PtraceSetOptions(pid, unix.PTRACE_O_TRACESYSGOOD|unix.PTRACE_O_TRACECLONE|unix.PTRACE_O_EXITKILL))
		}
		if !status.Stopped() {
			if thread != pid {
				continue
			} else if !killed && status.ExitStatus() != 0 {
				w.t.Fatalf("harness %s ended with the status %#x", args, status)
			}
			return writes
		}
		signal := status.StopSignal()
		if signal == unix.SIGTRAP|0x80 && !killed {
			if write := describeWrite(thread, w.work); write != "" {
				if writes = append(writes, write); len(writes) == n {
					fmt.Fprintf(&w.transcript, "$ harness %s, killed at %s\n", args, write)
					killed = unix.Kill(pid, unix.SIGKILL) == nil
					continue
				}
			}
		}
		if slices.Contains([]syscall.Signal{unix.SIGTRAP, unix.SIGTRAP | 0x80, unix.SIGSTOP}, signal) {
			signal = 0
		}
		unix.PtraceSyscall(thread, int(signal)) // fails only for a thread that has just ended
	}
}

// describeWrite is "" unless a thread is entering a call that changes a file below root.
func describeWrite(thread int, root string) string {
	var info syscallInfo
	unix.Syscall6(unix.SYS_PTRACE, unix.PTRACE_GET_SYSCALL_INFO, uintptr(thread), unsafe.Sizeof(info), uintptr(unsafe.Pointer(&info)), 0, 0)
	if info.op != unix.PTRACE_SYSCALL_INFO_ENTRY {
		return ""
	}
	opened := func(fd uint64) string {
		path, _ := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", thread, int32(fd)))
		return path
	}
	named := func(arg int) string {
		text := make([]byte, 512)
		unix.PtracePeekData(thread, uintptr(info.args[arg+1]), text) // the page may end after the name does
		path := unix.ByteSliceToString(text)
		if !strings.HasPrefix(path, "/") {
			path = opened(info.args[arg]) + "/" + path
		}
		return path
	}
	var name, path string
	switch info.number {
	case unix.SYS_WRITE, unix.SYS_PWRITE64, unix.SYS_FTRUNCATE, unix.SYS_FCHMOD:
		name, path = "write", opened(info.args[0])
	case unix.SYS_COPY_FILE_RANGE:
		name, path = "write", opened(info.args[2])
	case unix.SYS_OPENAT:
		if info.args[2]&(unix.O_CREAT|unix.O_TRUNC) != 0 {
			name, path = "create", named(0)
		}
	case unix.SYS_RENAMEAT, unix.SYS_RENAMEAT2:
		name, path = "rename", named(0)
	case unix.SYS_SYMLINKAT:
		name, path = "link", named(1)
	case unix.SYS_FCHMODAT, unix.SYS_UTIMENSAT:
		name, path = "touch", named(0)
	case unix.SYS_MKDIRAT:
		name, path = "mkdir", named(0)
	case unix.SYS_UNLINKAT:
		// Go tries a name as a file and then as a folder. Only one of those can change anything.
		if file, err := os.Lstat(named(0)); err == nil && file.IsDir() == (info.args[2]&unix.AT_REMOVEDIR != 0) {
			name, path = "remove", named(0)
		}
	}
	if !strings.HasPrefix(path, root+"/") {
		return ""
	}
	return name + " " + path[len(root):]
}
