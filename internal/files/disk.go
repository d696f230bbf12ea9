package files

import (
	"os"
	"path/filepath"
	"strings"
)

// Disk is this machine's disk, as seen from a workspace, which may be empty.
type Disk struct{ Workspace string }

// Links maps each of the paths that goes through a link to where it leads; nil if none does. A path may start
// with "~", or with "./" for the workspace. It is returned as it was given, and its target with forward slashes.
func (d Disk) Links(paths []string) (links map[string]string) {
	home, _ := os.UserHomeDir()
	for _, path := range paths {
		native := filepath.Clean(filepath.FromSlash(path))
		switch first, rest, _ := strings.Cut(path, "/"); {
		case first == "~" && home != "":
			native = filepath.Join(home, rest)
		case first == "." && d.Workspace != "":
			native = filepath.Join(Resolve(d.Workspace), rest)
		}
		if !filepath.IsAbs(native) {
			continue
		}
		if target := Resolve(native); target != native {
			if links == nil {
				links = map[string]string{}
			}
			links[path] = filepath.ToSlash(target)
		}
	}
	return links
}
