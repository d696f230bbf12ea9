package server

import (
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
)

// rules is the part of elfbot.yaml that can change while the server runs.
type rules struct {
	policy atomic.Pointer[policy.Policy]
	words  atomic.Pointer[reply.Words]
}

// load replaces everything or nothing.
func (r *rules) load(s *settings.Settings) error {
	p, err := policy.Load(s)
	if err != nil {
		return err
	}
	words, err := reply.Load(s.File.Sections["words"])
	if err != nil {
		return fmt.Errorf("%s: %w", s.File.Path, err)
	}
	r.policy.Store(p)
	r.words.Store(words)
	return nil
}

// reload takes a missing file for a mistake: an editor may be halfway through saving it.
func (r *rules) reload(s *settings.Settings, log *slog.Logger) {
	next := *s
	var err error
	if next.File, err = settings.ReadFile(s.File.Path); err == nil {
		err = r.load(&next)
	}
	if err != nil {
		log.Error("the reload failed, and the old policy stays in force", "error", err)
		return
	}
	log.Info("reloaded the policy; other settings need a restart", "file", s.File.Path)
}
