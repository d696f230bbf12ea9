//go:build !unix

package wire

import (
	"context"
	"errors"
	"os"
)

// There are no named pipes here, and no sandbox that would need them.

func makePipe(string) error { return errors.ErrUnsupported }

func openPipe(context.Context, *os.File, string, int) (*pipe, error) {
	return nil, errors.ErrUnsupported
}

func transfer(int, []byte, bool) (int, error) { return 0, errors.ErrUnsupported }

func closeFD(int) {}
