package proc

import (
	"os/exec"
	"syscall"
)

// HandOver starts a program that is the user's from then on, such as their
// browser. It has no terminal, and neither Ctrl-C nor our end stops it.
func HandOver(program string, args ...string) error {
	cmd := exec.Command(program, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return err
	}
	go cmd.Wait()
	return nil
}
