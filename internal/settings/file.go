package settings

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/redact"
	"go.yaml.in/yaml/v3"
)

// sections are the keys of elfbot.yaml that hold policy, not a setting. The
// package that owns each one reads it, and a running server reloads them.
var sections = []string{"rules", "groups", "agents", "projects", "firewall", "sandbox", "guardian_instructions", "words"}

// File is elfbot.yaml, split into settings and sections.
type File struct {
	Path     string
	Sections map[string]*yaml.Node // a section that is absent or empty has no entry
	values   map[string]fileValue
	text     string
}

type fileValue struct {
	text string
	line int
}

// Key gives a YAML key its one spelling: "Max-Pending" is "max_pending".
func Key(s string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(s)), "-", "_")
}

// ReadFile reads an elfbot.yaml. A mistake's error names its line.
func ReadFile(path string) (File, error) {
	path, err := absolute(path)
	if err != nil {
		return File{}, err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return File{Path: path}, fmt.Errorf("reading the settings file: %w", err)
	}
	return ParseFile(path, data)
}

// ParseFile is ReadFile for text that has been read already.
func ParseFile(path string, data []byte) (File, error) {
	file := File{Path: path, Sections: map[string]*yaml.Node{}, values: map[string]fileValue{}, text: string(data)}
	if err := file.parse(data); err != nil {
		return file, file.Mask(fmt.Errorf("%s: %w", path, err))
	}
	return file, nil
}

// Mask hides the file's secrets in an error that quotes it, even where the quotation cuts one short.
func (f File) Mask(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(redact.Quoting(err.Error(), f.text, redact.Text(f.text)))
}

func (f *File) parse(data []byte) error {
	seen := map[string]bool{}
	// Every document is read, so that rules after a stray "---" are not dropped.
	for dec := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		if err := dec.Decode(&doc); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return errors.New(strings.TrimPrefix(err.Error(), "yaml: "))
		}
		root := doc.Content[0]
		if root.Kind != yaml.MappingNode && root.Tag != "!!null" {
			return fmt.Errorf(`line %d: expected "key: value" lines, such as "mode: workspace"`, root.Line)
		}
		for pair := range slices.Chunk(root.Content, 2) {
			key := Key(pair[0].Value)
			if seen[key] {
				return fmt.Errorf("line %d: %q is given twice", pair[0].Line, key)
			}
			seen[key] = true
			if err := f.add(key, pair[1]); err != nil {
				return fmt.Errorf("line %d: %w", pair[0].Line, err)
			}
		}
	}
}

func (f *File) add(key string, node *yaml.Node) error {
	isSection := slices.Contains(sections, key)
	if !isSection && !slices.ContainsFunc(table, func(d definition) bool { return d.name == key }) {
		return fmt.Errorf("unknown key %.40q; `elfbot serve --help` lists the settings, and the sections are %s", key, strings.Join(sections, ", "))
	}
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	switch {
	case node.Tag == "!!null":
	case isSection:
		f.Sections[key] = node
	default:
		text, ok := flatten(node)
		if !ok {
			return fmt.Errorf("%s takes a value or a flat list", key)
		}
		f.values[key] = fileValue{text: text, line: node.Line}
	}
	return nil
}

// flatten spells a YAML list or map as its variable would: "a,b" and "a:1,b:2".
func flatten(node *yaml.Node) (string, bool) {
	if node.Kind == yaml.ScalarNode {
		return strings.TrimSpace(node.Value), true
	}
	var text strings.Builder
	for i, child := range node.Content {
		part, ok := flatten(child)
		if !ok {
			return "", false
		}
		if node.Kind == yaml.MappingNode && i%2 == 1 {
			text.WriteString(":")
		} else if i > 0 {
			text.WriteString(",")
		}
		text.WriteString(part)
	}
	return text.String(), node.Kind != yaml.AliasNode
}

// Sets reports whether the file itself gives the setting a value.
func (f File) Sets(name string) bool { return f.values[name].text != "" }
