//go:build unix

package insidegit

import "golang.org/x/sys/unix"

func writable(path string) bool { return unix.Access(path, unix.W_OK) == nil }

func device(path string) uint64 {
	var stat unix.Stat_t
	_ = unix.Stat(path, &stat)
	return uint64(stat.Dev) //nolint:unconvert,gosec // its type differs between systems
}
