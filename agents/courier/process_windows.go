package courier

import (
	"os/exec"
	"syscall"
)

// No agent's sandbox is set up on Windows, so no courier runs there.

func detached() *syscall.SysProcAttr { return nil }

func killWithChildren(*exec.Cmd) {}

func describeProcess(int) (name string, parent int, found bool) { return "", 0, false }
