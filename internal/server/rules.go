package server

import (
	"context"
	"fmt"
	"sync/atomic"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/redact"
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

// reloadRules takes a missing file for a mistake: an editor may be halfway through saving it.
func (sv *server) reloadRules(ctx context.Context) {
	next := *sv.settings
	var err error
	next.File, err = settings.ReadFile(next.File.Path)
	if err == nil {
		err = sv.rules.load(&next)
	}
	event := audit.Event{Event: audit.RulesReloaded, Severity: audit.Warn, Detail: audit.Detail{Actor: call.Settings, Reason: next.File.Path}}
	if err != nil {
		event.Event, event.Reason = audit.RulesRefused, redact.Text(err.Error())
	}
	if err := sv.DB.Record(ctx, event); err != nil {
		sv.Log.Error("recording the reload", "error", err)
	}
	if err != nil {
		sv.Log.Error("the reload failed, and the old policy stays in force", "error", err)
		return
	}
	sv.Log.Info("reloaded the policy; other settings need a restart", "file", next.File.Path)
}
