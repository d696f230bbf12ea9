//go:build linux || darwin

package checkpoint

import (
	"io/fs"
	"syscall"
)

// noWait opens a file without waiting, should a script have put a pipe in its place.
const noWait = syscall.O_NONBLOCK

// identity returns a file's inode, its number of names, and when it last changed in any way. No program can set that time.
func identity(info fs.FileInfo) (inode, names uint64, changed int64) {
	stat := info.Sys().(*syscall.Stat_t)
	return stat.Ino, uint64(stat.Nlink), changeTime(stat).Nano() //nolint:unconvert // its type differs by system
}
