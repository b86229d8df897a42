package proc

import (
	"bytes"
	"os"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// ownExecutable still works after the file has been replaced or deleted.
func ownExecutable() (string, error) { return "/proc/self/exe", nil }

// ownSession also has the child sent a signal when its parent dies.
func ownSession(orphaned syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Pdeathsig: orphaned}
}

func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // cannot fail since Linux 3.4
}

// straysLive reports whether descendants live that are not below a child of
// ours. A subreaper has none.
func straysLive(int) bool { return false }

// killFamily kills our children. Theirs then become ours, for the next round.
func killFamily(int) {
	// /proc/self/task/*/children would be quicker, but many kernels lack it.
	entries, _ := os.ReadDir("/proc")
	self := strconv.Itoa(os.Getpid())
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat")
		// "pid (name) state parent group ...", where the name may hold anything.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) < 3 || string(fields[1]) != self {
			continue
		}
		// The group's signal catches a chain that forks faster than we look.
		if group, _ := strconv.Atoi(string(fields[2])); group > 1 {
			_ = syscall.Kill(-group, syscall.SIGKILL)
		}
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
}
