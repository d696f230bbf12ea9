//go:build unix

package scan

import (
	"os"

	"golang.org/x/sys/unix"
)

// changeTime says when a folder's status last changed. Unlike the time of modification, no program can set it.
func changeTime(dir string) (int64, error) {
	var stat unix.Stat_t
	err := unix.Lstat(dir, &stat)
	return stat.Ctim.Nano(), err
}

// openDir refuses a link or a pipe that has taken the folder's place.
func openDir(dir string) (*os.File, error) {
	return os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
}
