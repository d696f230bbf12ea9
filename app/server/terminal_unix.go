//go:build unix

package server

import (
	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// hasTerminal is false for a background job, which the shell would stop at its first read.
func hasTerminal() bool {
	if !term.IsTerminal(unix.Stdin) || !term.IsTerminal(unix.Stdout) {
		return false
	}
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	// The ioctl fails on a terminal that has no job control over this process.
	return err != nil || foreground == own
}
