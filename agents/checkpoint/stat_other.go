//go:build !linux && !darwin

package checkpoint

import "io/fs"

const noWait = 0

// identity has only the time of the last write to go by.
func identity(info fs.FileInfo) (inode, names uint64, changed int64) {
	return 0, 1, info.ModTime().UnixNano()
}
