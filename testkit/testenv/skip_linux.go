package testenv

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

func parentStderr() (*os.File, error) {
	path := fmt.Sprintf("/proc/%d/fd/2", os.Getppid())
	if info, err := os.Stat(path); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeCharDevice) != 0 {
		return os.OpenFile(path, os.O_WRONLY, 0)
	}
	// A socket cannot be opened anew. A file can, but with an offset of its own, so the parent would write over our lines.
	parent, err := unix.PidfdOpen(os.Getppid(), 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(parent)
	fd, err := unix.PidfdGetfd(parent, unix.Stderr, 0)
	if err != nil {
		return nil, err
	}
	return os.NewFile(uintptr(fd), path), nil
}
