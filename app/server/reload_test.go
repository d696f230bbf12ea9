package server

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

const twoRules = "rules:\n  deny:\n    - Bash(make one)\n    - WebSearch\n"

// watched is a server that has started with twoRules, and follows its file.
type watched struct {
	*server
	*gatetest.World
}

func watch(w *gatetest.World) watched {
	s := &settings.Settings{File: settings.File{Path: filepath.Join(w.T.TempDir(), "elfbot.yaml")}}
	sv := watched{&server{settings: s, core: &core{Config: api.Config{DB: w.DB, Gate: w.Gate, Log: slog.New(slog.DiscardHandler)}}}, w}
	sv.save(twoRules, 0)
	s.File = sv.readRules().file
	w.Check(sv.rules.load(s))
	ctx, cancel := context.WithCancel(w.T.Context())
	w.T.Cleanup(cancel)
	go sv.watchRules(ctx)
	return sv
}

func (sv watched) save(text string, wait time.Duration) {
	sv.Check(os.WriteFile(sv.settings.File.Path, []byte(text), 0o600))
	gatetest.Pass(wait)
}

func (sv watched) denies(req call.Request) bool {
	return sv.rules.policy.Load().Assess("default", req).Decide(policy.Facts{Mode: call.ModeDefault}).Outcome == call.Deny
}

func (sv watched) count(kind audit.Kind) int { return len(sv.Events(audit.Filter{Event: kind})) }

var search = testenv.Call("WebSearch", "query", "go")

func TestAChangeIsReloadedOnceItHasSettled(t *testing.T) {
	gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
		sv := watch(w)
		sv.save(strings.TrimSuffix(twoRules, "    - WebSearch\n"), 4*time.Second)
		if !sv.denies(search) {
			t.Error("the first lines of a slow save dropped a rule")
		}
		sv.save(twoRules+"    - Bash(make two)\nmode: plan\n", 2*time.Second)
		rows := w.Events(audit.Filter{Event: audit.RulesReloaded})
		if !sv.denies(testenv.Bash("make two")) || len(rows) != 1 || !strings.HasSuffix(rows[0].Reason, "restart is needed for mode") {
			t.Errorf("after the whole save, the log has %+v", rows)
		}
		sv.save("rules: {}", 6*time.Second)
		if sv.denies(search) || sv.count(audit.RulesRefused) != 0 {
			t.Error("rules could not be dropped on purpose")
		}
	})
}

func TestABadFileDropsNoRuleAndIsReportedOnce(t *testing.T) {
	for name, text := range map[string]string{
		"missing": "", "empty": "", "only a comment": "# rules\n", "not YAML": "rules: [", "a bad rule": "rules: {deny: [\"Bash(\"]}\n",
		"cut in a word": twoRules[:len(twoRules)-4], "cut after a key": "rules:\n  deny:\n", "edited and cut": "rules:\n  deny:\n    - Web",
	} {
		t.Run(name, func(t *testing.T) {
			gatetest.Run(t, gatetest.Options{}, func(t *testing.T, w *gatetest.World) {
				w.Stop()
				sv := watch(w)
				sv.save(text, 0)
				if name == "missing" {
					w.Check(os.Remove(sv.settings.File.Path))
				}
				gatetest.Pass(2 * time.Minute)
				if refused, told := sv.count(audit.RulesRefused), sv.count(audit.NoticeSent); !sv.denies(search) || refused != 1 || told != 1 {
					t.Errorf("the rule holds: %v; %d refusals, %d notices", sv.denies(search), refused, told)
				}
				sv.save(twoRules, 2*time.Second)
				if sv.count(audit.RulesReloaded) != 1 {
					t.Error("the mended file was not taken")
				}
			})
		})
	}
}
