package settings

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/redact"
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

// Essence is the parts of the file that bear on decisions, in one layout and with no
// comment: the guardian's and the default agent's settings, and the sections.
func (f File) Essence() string { return f.encode(func(_, value string) string { return value }) }

// Shown is Essence with its secrets masked.
func (f File) Shown() string {
	return f.encode(func(key, value string) string {
		if IsSecret(key) {
			return redact.Mask
		}
		return redact.Text(value)
	})
}

func (f File) encode(show func(key, value string) string) string {
	root := &yaml.Node{Kind: yaml.MappingNode}
	add := func(key string, value *yaml.Node) {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, bare(value, func(text string) string { return show(key, text) }))
	}
	for _, def := range table {
		if f.Sets(def.name) && (def.forAgent || def.forGuardian()) {
			add(def.name, &yaml.Node{Kind: yaml.ScalarNode, Value: f.values[def.name].text})
		}
	}
	for _, name := range sections {
		if node := f.Sections[name]; node != nil {
			add(name, node)
		}
	}
	if root.Content == nil {
		return ""
	}
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	_ = encoder.Encode(root) // these nodes were decoded from YAML
	return text.String()
}

// bare copies a node without its comments and its style.
func bare(node *yaml.Node, show func(string) string) *yaml.Node {
	out := &yaml.Node{Kind: node.Kind, Tag: node.Tag, Value: show(node.Value), Anchor: node.Anchor, Alias: node.Alias}
	for _, child := range node.Content {
		out.Content = append(out.Content, bare(child, show))
	}
	return out
}

func (d definition) forGuardian() bool { return strings.HasPrefix(d.name, "guardian") && !d.secret }

// LacksGuardianOf reports whether the file drops one of the old one's settings for the guardian.
func (f File) LacksGuardianOf(old File) bool { return len(f.GuardedAs(old).values) > len(f.values) }

// GuardedAs returns the file with those of the old one's settings for the guardian that it lacks.
func (f File) GuardedAs(old File) File {
	values := map[string]fileValue{}
	for _, def := range table {
		if def.forGuardian() && old.Sets(def.name) {
			values[def.name] = old.values[def.name]
		}
	}
	maps.Copy(values, f.values)
	f.values = values
	return f
}

// ChangedSettings names the settings that differ from the old file's.
func (f File) ChangedSettings(old File) []string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(f.values)), maps.Keys(old.values))
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return f.values[name].text == old.values[name].text })
}
