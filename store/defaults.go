package store

import (
	"context"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/internal/settings"
)

// DefaultSources is where the default agent's settings come from. The first that names one gives it, and else it takes its default.
type DefaultSources struct {
	Given   settings.Changes `json:"given"`   // by flags and variables, at the last start
	Changed settings.Changes `json:"changed"` // by people, since that setting's line in the file last changed
	File    settings.Changes `json:"file"`    // by the accepted elfbot.yaml
}

// Fixes reports whether people cannot change a setting. The file fixes all that it gives but
// the mode, which setup writes there and people change from day to day.
func (s DefaultSources) Fixes(name string) bool {
	return s.Given[name] != "" || s.File[name] != "" && name != "mode"
}

// Source says where a fixed setting is given.
func (s DefaultSources) Source(name string) string {
	if s.Given[name] != "" {
		return settings.Variable(name) + " or its flag, which a restart reads"
	}
	return "its key in " + settings.FileName
}

// All is every setting that has a source.
func (s DefaultSources) All() settings.Changes { return s.File.Under(s.Changed).Under(s.Given) }

// Edits lists what a file with these values would change. A setting that it drops is empty.
func (s DefaultSources) Edits(file settings.Changes) settings.Changes {
	edits := settings.Changes{}
	for name := range s.File.Under(file) {
		if file[name] != s.File[name] && s.Given[name] == "" {
			edits[name] = file[name]
		}
	}
	return edits
}

// WithFile is the sources once a file with these values is accepted. An edit there outranks an earlier change.
func (s DefaultSources) WithFile(file settings.Changes) DefaultSources {
	changed := maps.Clone(s.Changed)
	for name := range s.Edits(file) {
		delete(changed, name)
	}
	return DefaultSources{Given: s.Given, Changed: changed, File: file}
}

// DefaultSources reads them.
func (r reader) DefaultSources(ctx context.Context) (sources DefaultSources, err error) {
	text, err := defaultSources.read(ctx, r)
	if text != "" {
		err = json.Unmarshal([]byte(text), &sources)
	}
	// A stored length of time may be written as 5M, which was read as minutes and is now refused.
	for _, stored := range []settings.Changes{sources.Given, sources.Changed} {
		for _, name := range []string{"timeout", "escalate_after"} {
			if length, ok := stored[name]; ok {
				stored[name] = strings.ToLower(length)
			}
		}
	}
	return sources, err
}

// DefaultSources reads them.
func (tx *Tx) DefaultSources() DefaultSources {
	sources, _ := get(tx, func() (DefaultSources, error) { return tx.read.DefaultSources(tx.ctx) })
	return sources
}

// SetDefaultSources stores them. It forgets changes to what is fixed, so that unsetting a variable brings its default back.
// It forgets changes to the chats too: pairing adds to those, so the agent's own record keeps them.
func (tx *Tx) SetDefaultSources(sources DefaultSources) {
	maps.DeleteFunc(sources.Changed, func(name, _ string) bool { return sources.Fixes(name) || name == "chats" })
	defaultSources.Put(tx, encode(tx, &sources), 0)
}
