//go:build !linux

package testenv

import (
	"errors"
	"os"
)

func parentStderr() (*os.File, error) { return nil, errors.ErrUnsupported }
