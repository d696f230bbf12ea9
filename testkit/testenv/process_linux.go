package testenv

import (
	"os"
	"os/exec"
	"syscall"
)

const nobody = 65534

func attributes(cmd *exec.Cmd) *syscall.SysProcAttr {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	return cmd.SysProcAttr
}

// dieWithParent leaves no server behind when a test run is killed.
func dieWithParent(cmd *exec.Cmd) { attributes(cmd).Pdeathsig = syscall.SIGKILL }

// unprivileged hands a command and its directory to another user, since Postgres refuses to run as root.
func unprivileged(cmd *exec.Cmd) error {
	if os.Geteuid() != 0 {
		return nil
	}
	attributes(cmd).Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return os.Chown(cmd.Dir, nobody, nobody)
}
