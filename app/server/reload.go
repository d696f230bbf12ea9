package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

const (
	pollRules = 250 * time.Millisecond
	// A change is taken once the file has stayed as it is for this long. One that drops something
	// waits longer, since the first half of a file can be valid by itself.
	settle     = time.Second
	settleDrop = 5 * time.Second
)

// A reading is what was in elfbot.yaml at one moment, or why it could not be used.
type reading struct {
	file settings.File
	err  error
}

func (sv *server) readRules() reading {
	file, err := settings.ReadFile(sv.settings.File.Path)
	return reading{file, err}
}

func (r reading) same(other reading) bool {
	return r.file.Same(other.file) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

func (r reading) missing() bool { return errors.Is(r.err, os.ErrNotExist) }

// watchRules reloads elfbot.yaml whenever a change has settled, until ctx ends.
// It polls the content, which works the same for a rename, a link that is swapped and a network disk.
func (sv *server) watchRules(ctx context.Context) {
	stopSharing := sv.shareFingerprint(ctx)
	defer stopSharing()
	seen, since := sv.readRules(), time.Now()
	for ctxtime.Sleep(ctx, pollRules) {
		if now := sv.readRules(); !now.same(seen) {
			seen, since = now, time.Now()
		}
		sv.reloadIfSettled(ctx, seen, time.Since(since))
	}
}

func (sv *server) reloadIfSettled(ctx context.Context, r reading, unchanged time.Duration) {
	sv.rules.reloading.Lock()
	defer sv.rules.reloading.Unlock()
	if r.same(sv.rules.judged) || unchanged < settle {
		return
	}
	inForce := *sv.rules.file.Load()
	drops := (r.err == nil || r.missing()) && r.file.Drops(inForce)
	switch {
	case r.missing() && !drops:
		sv.rules.judged = r
	case drops && unchanged < settleDrop:
	case drops && r.err == nil && !r.file.Empty() && r.file.LooksCut(inForce):
		sv.rules.judged = r
		sv.refuseRules(ctx, fmt.Errorf("%s seems to be half saved, and would drop rules; if it is whole, end it with a complete line", r.file.Path))
	default:
		sv.reload(ctx, r)
	}
}

// reloadRules is for SIGHUP, which says that the file is whole.
func (sv *server) reloadRules(ctx context.Context) {
	sv.rules.reloading.Lock()
	defer sv.rules.reloading.Unlock()
	sv.reload(ctx, sv.readRules())
}

func (sv *server) reload(ctx context.Context, r reading) {
	sv.rules.judged = r
	next, err := *sv.settings, r.err
	next.File = r.file
	if err == nil && r.file.Empty() && r.file.Drops(*sv.rules.file.Load()) {
		err = fmt.Errorf("%s is empty; to drop every rule, write `rules: {}` in it", r.file.Path)
	}
	if err == nil {
		err = sv.rules.load(&next)
	}
	if err != nil {
		sv.refuseRules(ctx, err)
		return
	}
	reason := r.file.Path
	if changed := r.file.ChangedSettings(sv.settings.File); len(changed) > 0 {
		reason += "; a restart is needed for " + strings.Join(changed, ", ")
	}
	sv.recordReload(ctx, audit.RulesReloaded, reason)
	sv.Log.Info("reloaded the policy; other settings need a restart", "file", reason)
}

func (sv *server) refuseRules(ctx context.Context, cause error) {
	reason := redact.Text(cause.Error())
	sv.recordReload(ctx, audit.RulesRefused, reason)
	// Replicas that share the file all refuse it at about the same time, and one of them speaks.
	const together = time.Minute
	first, err := sv.DB.Claim(ctx, store.RulesRefusalTold(gate.HashToken(sv.rules.file.Load().Fingerprint()+reason)), together)
	if first {
		err = sv.Gate.TellAdmins(ctx, call.NoticeRulesRefused, reason)
	}
	if err != nil {
		sv.Log.Error("telling the admins of the failed reload", "error", err)
	}
	sv.Log.Error("the reload failed, and the old policy stays in force", "error", reason)
}

func (sv *server) recordReload(ctx context.Context, kind audit.Kind, reason string) {
	if err := sv.DB.Record(ctx, audit.Change(kind, audit.Warn, call.Settings, audit.Detail{Reason: reason})); err != nil {
		sv.Log.Error("recording the reload", "error", err)
	}
}
