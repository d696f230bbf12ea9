package setup

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/internal/settings"
)

// edit returns elfbot.yaml with the settings set and the rules added. If it has none of
// their keys, the new text follows the old, which stays as it is to the byte.
func edit(old []byte, values map[string]string, rules string) ([]byte, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(old)); ; {
		document := new(yaml.Node)
		err := decoder.Decode(document)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		documents = append(documents, document)
	}
	added, inPlace := &yaml.Node{Kind: yaml.MappingNode}, false
	find := func(key string) *yaml.Node {
		for _, document := range documents {
			if value := member(document.Content[0], key); value != nil {
				inPlace = true
				return value
			}
		}
		return addMember(added, key)
	}
	for _, name := range slices.Sorted(maps.Keys(values)) {
		section, key, nested := strings.Cut(name, ".")
		value := find(section)
		if nested {
			if value.Kind != yaml.MappingNode {
				*value = yaml.Node{Kind: yaml.MappingNode}
			}
			if inner := member(value, key); inner != nil {
				value = inner
			} else {
				value = addMember(value, key)
			}
		}
		*value = yaml.Node{Kind: yaml.ScalarNode, Value: values[name], LineComment: value.LineComment}
	}
	if rules != "" {
		var items yaml.Node
		if err := yaml.Unmarshal([]byte(rules), &items); err != nil {
			return nil, err
		}
		addRules(find("rules"), items.Content[0].Content)
	}

	var out bytes.Buffer
	if inPlace {
		if err := encode(&out, documents...); err != nil {
			return nil, err
		}
	} else if len(old) > 0 {
		out.Write(bytes.TrimSuffix(old, []byte("\n")))
		out.WriteByte('\n')
	}
	if len(added.Content) == 0 {
		return out.Bytes(), nil
	}
	if n := len(documents); n > 0 && documents[n-1].Content[0].Style == yaml.FlowStyle {
		out.WriteString("---\n")
	}
	err := encode(&out, added)
	return out.Bytes(), err
}

func encode(w io.Writer, documents ...*yaml.Node) error {
	encoder := yaml.NewEncoder(w)
	encoder.SetIndent(2)
	for _, document := range documents {
		if err := encoder.Encode(document); err != nil {
			return err
		}
	}
	return encoder.Close()
}

func member(mapping *yaml.Node, key string) *yaml.Node {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if settings.Key(mapping.Content[i].Value) == key {
			return mapping.Content[i+1]
		}
	}
	return nil
}

func addMember(mapping *yaml.Node, key string) *yaml.Node {
	value := new(yaml.Node)
	mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, value)
	return value
}

func addRules(section *yaml.Node, rules []*yaml.Node) {
	section.Kind, section.Tag, section.Style = yaml.MappingNode, "", 0
	allow := member(section, "allow")
	if allow == nil {
		allow = addMember(section, "allow")
	}
	if single := *allow; single.Kind != yaml.SequenceNode && single.Kind != 0 && single.Tag != "!!null" {
		*allow = yaml.Node{Content: []*yaml.Node{&single}}
	}
	allow.Kind, allow.Tag, allow.Style = yaml.SequenceNode, "", 0
	allow.Content = append(allow.Content, rules...)
}

// save writes the edited file, private to the user since it may hold a token. It
// changes nothing unless a server could start with the result.
func save(s *settings.Settings, values map[string]string, rules string) error {
	path := s.File.Path
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	old, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return err
	}
	text, err := edit(old, values, rules)
	if err != nil {
		return err
	}
	draft, name := settings.Local(filepath.Dir(path)), filepath.Base(path)+".new"
	if err := draft.Write(name, string(bytes.TrimRight(text, "\n"))); err != nil {
		return err
	}
	defer os.Remove(draft.Path(name))
	edited, err := settings.Load(settings.Given{"data": s.Data, "config": draft.Path(name)})
	if err == nil {
		err = server.CheckSettings(edited)
	}
	if err != nil {
		return err
	}
	return os.Rename(draft.Path(name), path)
}
