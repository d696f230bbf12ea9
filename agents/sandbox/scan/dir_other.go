//go:build !unix

package scan

import (
	"os"
	"time"
)

// changeTime is always now, so that no listing is kept.
func changeTime(string) (int64, error) { return time.Now().UnixNano(), nil }

func openDir(dir string) (*os.File, error) { return os.Open(dir) }
