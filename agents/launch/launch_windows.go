package launch

import (
	"errors"
	"os"
)

var caught = []os.Signal{os.Interrupt}

func become(string, []string) error { return errors.ErrUnsupported }

// reachedCommand is always so, since the console sends its interrupt to the command too.
func reachedCommand(os.Signal) bool { return true }

func endLike(state *os.ProcessState) error { return Status(state.ExitCode()) }
