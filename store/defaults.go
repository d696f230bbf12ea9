package store

import (
	"context"
	"maps"
	"strings"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/internal/settings"
)

// DefaultSources is where the default agent's settings come from. What neither names takes its default.
type DefaultSources struct {
	Given   settings.Changes `json:"given"`   // by flags, variables and elfbot.yaml, at the last start
	Changed settings.Changes `json:"changed"` // by people, since then or before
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

// SetDefaultSources forgets changes to what is given, so that unsetting a variable brings its default back.
// It forgets changes to the chats too: pairing adds to those, so the agent's own record keeps them.
func (tx *Tx) SetDefaultSources(sources DefaultSources) {
	maps.DeleteFunc(sources.Changed, func(name, _ string) bool { return sources.Given[name] != "" || name == "chats" })
	defaultSources.Put(tx, encode(tx, &sources), 0)
}
