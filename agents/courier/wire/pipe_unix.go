//go:build unix

package wire

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"
)

func makePipe(path string) error { return unix.Mkfifo(path, 0o600) }

// openPipe opens a named pipe in a folder that is held open. It follows no link, never waits, and refuses anything else.
func openPipe(ctx context.Context, dir *os.File, name string, mode int) (*pipe, error) {
	fd, err := unix.Openat(int(dir.Fd()), name, mode|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC|unix.O_NOCTTY, 0)
	if err != nil {
		return nil, err
	}
	var info unix.Stat_t
	if unix.Fstat(fd, &info) != nil || info.Mode&unix.S_IFMT != unix.S_IFIFO {
		closeFD(fd)
		return nil, fmt.Errorf("%s is no pipe", name)
	}
	return &pipe{ctx: ctx, fd: fd}, nil
}

// transfer reads or writes once. If the pipe is not ready, it waits up to a tick and returns nothing.
func transfer(fd int, data []byte, writing bool) (int, error) {
	move, ready := unix.Read, int16(unix.POLLIN)
	if writing {
		move, ready = unix.Write, unix.POLLOUT
	}
	switch n, err := move(fd, data); {
	case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		_, _ = unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: ready}}, int(tick.Milliseconds()))
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	default:
		return n, nil
	}
}

func closeFD(fd int) { _ = unix.Close(fd) }
