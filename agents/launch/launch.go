// Package launch runs an allowed command as if it were this process: with its streams, its signals and its status.
package launch

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"runtime"
	"strconv"

	"github.com/elfbot/elfbot/call"
)

// Status is the status, other than zero, with which a command ended.
type Status int

func (s Status) Error() string { return "exit status " + strconv.Itoa(int(s)) }

// Run returns nil or a [Status] if the command ran, and may not return at all. With no report
// to make, the process becomes the command, except on Windows. Otherwise it stays as its parent.
func Run(args []string, report func(call.Result)) error {
	path, err := exec.LookPath(args[0])
	if err == nil && report == nil && runtime.GOOS != "windows" {
		return become(path, args)
	}
	if report == nil {
		report = func(call.Result) {}
	}
	command := &exec.Cmd{Path: path, Args: args, Stdin: os.Stdin, Stdout: os.Stdout, Stderr: os.Stderr, SysProcAttr: endWithParent()}
	if err == nil {
		err = supervise(command)
	}
	if command.ProcessState == nil {
		report(call.Result{Text: "it could not be started"})
		return err
	}
	report(call.Result{OK: err == nil, Text: command.ProcessState.String()})
	if exit, failed := errors.AsType[*exec.ExitError](err); failed {
		return endLike(exit.ProcessState)
	}
	return err
}

// supervise starts the command, and passes signals on to it until it ends.
func supervise(command *exec.Cmd) error {
	runtime.LockOSThread() // Linux takes the end of the thread that started a child for that of its parent
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, caught...)
	if err := command.Start(); err != nil {
		return err
	}
	// The other end of a pipe must see it close when the command closes it.
	_, _ = os.Stdin.Close(), os.Stdout.Close()
	go func() {
		for s := range signals {
			if !reachedCommand(s) {
				_ = command.Process.Signal(s)
			}
		}
	}()
	return command.Wait()
}
