package proc

import (
	"os"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS has no subreaper and no signal for a parent's death. A family is what
// is in the leader's session, with all below that. A process that has both left
// the session and lost its parent is out of reach.

const zombie = 5 // SZOMB

func ownExecutable() (string, error) { return os.Executable() }

func ownSession(syscall.Signal) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true}
}

func adoptOrphans() {}

// straysLive reports whether descendants live that are not below a child of ours.
func straysLive(leader int) bool { return len(members(leader)) > 0 }

func killFamily(leader int) {
	for _, pid := range members(leader) {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	_ = syscall.Kill(-leader, syscall.SIGKILL)
}

func members(leader int) []int {
	all, _ := unix.SysctlKinfoProcSlice("kern.proc.all")
	var found []int
	outside := map[int][]int{} // by parent
	for _, p := range all {
		pid := int(p.Proc.P_pid)
		if pid <= 1 || p.Proc.P_stat == zombie {
			continue
		}
		if session, _ := syscall.Getsid(pid); session == leader {
			found = append(found, pid)
		} else {
			parent := int(p.Eproc.Ppid)
			outside[parent] = append(outside[parent], pid)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, outside[found[i]]...)
	}
	return found
}
