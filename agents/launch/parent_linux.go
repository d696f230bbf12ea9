package launch

import "syscall"

// endWithParent has the command killed when this process is, which cannot pass that signal on.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
