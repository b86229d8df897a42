//go:build !linux

package testenv

import (
	"errors"
	"os/exec"
)

func startIsolated(*exec.Cmd) error { return enter() }

func enter() error { return errors.New("only Linux has them") }
