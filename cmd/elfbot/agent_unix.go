//go:build unix

package main

import "syscall"

// ownSession takes a process out of the group that an agent kills when its hook ends.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
