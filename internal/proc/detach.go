package proc

import (
	"os"
	"os/exec"
	"syscall"
)

// Detach starts this program again in a session of its own, with no terminal
// and no input. It is the one process that is meant to outlive its starter.
func Detach(args []string, stdout, stderr *os.File) (*os.Process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, args...)
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = stdout, stderr, &syscall.SysProcAttr{Setsid: true}
	err = cmd.Start()
	return cmd.Process, err
}
