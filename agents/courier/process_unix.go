//go:build unix

package courier

import (
	"os/exec"
	"syscall"
)

// detached gives a process a session of its own. So it has no terminal at which anything could prompt.
func detached() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }

// killWithChildren makes a command's cancellation end all that it has started, such as ssh.
func killWithChildren(cmd *exec.Cmd) {
	cmd.SysProcAttr = detached()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}
