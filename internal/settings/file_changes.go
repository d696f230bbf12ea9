package settings

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Same reports whether two readings of the file found the same bytes.
func (f File) Same(other File) bool { return f.text == other.text }

// Empty reports whether the file holds no setting and no section.
func (f File) Empty() bool { return len(f.values)+len(f.Sections) == 0 }

// entries lists each value in the sections, behind the keys that lead to it.
func (f File) entries() (entries []string) {
	var walk func(path string, node *yaml.Node)
	walk = func(path string, node *yaml.Node) {
		for i, child := range node.Content {
			switch {
			case node.Kind != yaml.MappingNode:
				walk(path, child)
			case i%2 == 1:
				walk(path+" "+node.Content[i-1].Value, child)
			}
		}
		if node.Value != "" {
			entries = append(entries, path+" "+node.Value)
		}
	}
	for name, node := range f.Sections {
		walk(name, node)
	}
	slices.Sort(entries)
	return entries
}

// Fingerprint is the same for files whose sections differ only in comments, layout and order.
func (f File) Fingerprint() string {
	return fmt.Sprintf("%.6x", sha256.Sum256(fmt.Appendf(nil, "%q", f.entries())))
}

// Drops reports whether the old file's sections hold something that this one's lack.
func (f File) Drops(old File) bool {
	kept := f.entries()
	return slices.ContainsFunc(old.entries(), func(entry string) bool {
		_, found := slices.BinarySearch(kept, entry)
		return !found
	})
}

// LooksCut reports whether the file stops where no finished edit of the old one would.
func (f File) LooksCut(old File) bool {
	isStart := strings.HasPrefix(old.text, f.text)
	content := strings.TrimRight(f.text, " \t")
	midLine := strings.TrimRight(content, "\r\n}])\"'") == content
	return midLine && (isStart || strings.HasSuffix(old.text, "\n")) || isStart && strings.HasSuffix(strings.TrimSpace(content), ":")
}

// ChangedSettings names the settings that differ from the old file's.
func (f File) ChangedSettings(old File) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(f.values)), maps.Keys(old.values))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return f.values[name].text == old.values[name].text })
}
