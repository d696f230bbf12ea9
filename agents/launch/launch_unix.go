//go:build unix

package launch

import (
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// caught is the signals that are passed on. One that is ignored at the start, as under nohup, stays ignored for the command too.
var caught = slices.DeleteFunc([]os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGALRM, syscall.SIGABRT, syscall.SIGWINCH,
}, signal.Ignored)

func become(path string, args []string) error {
	return os.NewSyscallError(args[0], syscall.Exec(path, args, os.Environ()))
}

// reachedCommand reports whether the signal is one that a terminal sends to its whole foreground,
// and this process is in that. Many programs take a second interrupt as an order to stop without cleaning up.
func reachedCommand(s os.Signal) bool {
	if s != syscall.SIGINT && s != syscall.SIGQUIT && s != syscall.SIGWINCH {
		return false
	}
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	foreground, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && foreground == syscall.Getpgrp()
}

// endLike returns a command's status, or ends this process by the signal that ended the command.
// It becomes a shell for that, since Go keeps its own handlers for most signals.
func endLike(state *os.ProcessState) error {
	status, _ := state.Sys().(syscall.WaitStatus)
	if !status.Signaled() {
		return Status(state.ExitCode())
	}
	n := int(status.Signal())
	_ = become("/bin/sh", []string{"sh", "-c", "ulimit -c 0; kill -" + strconv.Itoa(n) + " $$; exit " + strconv.Itoa(128+n)})
	return Status(128 + n)
}
