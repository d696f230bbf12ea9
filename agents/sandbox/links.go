package sandbox

import (
	"path"
	"slices"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// withRealNames adds to absolute patterns the same ones from where their links lead, since a kernel judges a file by its real path.
func withRealNames(patterns []string) []string {
	all := slices.Clone(patterns)
	for _, pattern := range patterns {
		fixed, below := place.SplitFixed(pattern)
		if actual := files.Real(fixed); actual != fixed {
			all = append(all, path.Join(actual, below))
		}
	}
	return all
}
