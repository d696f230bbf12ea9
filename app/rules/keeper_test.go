package rules_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/elfbot/elfbot/app/rules"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
	"github.com/elfbot/elfbot/testkit/gatetest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

const (
	allowing = "rules:\n  allow:\n    - Bash(make test)\n"
	denying  = "firewall:\n  deny:\n    - customers/**\n"
	whole    = allowing + denying
	token    = "Zq8madeUpValue4Tests77xYz0123456789abcdEFGHijkl"
)

var (
	bash      = testenv.Bash
	customers = testenv.Call("Read", "path", "customers/list.csv")
)

// server is a gate whose rules follow a file.
type server struct {
	*gatetest.World
	path   string
	keeper atomic.Pointer[rules.Keeper]
	stop   func()
}

func serve(t *testing.T, text string, test func(*server)) {
	s := &server{}
	tune := func(c *gate.Config) {
		c.Rules, c.MaxPending = func() *policy.InForce { return s.keeper.Load().InForce() }, 1
	}
	gatetest.Run(t, gatetest.Options{Tune: tune}, func(t *testing.T, w *gatetest.World) {
		s.World, s.path = w, filepath.Join(t.TempDir(), settings.FileName)
		s.write(text)
		s.start()
		t.Cleanup(func() { s.stop() })
		test(s)
	})
}

func (s *server) start() {
	s.T.Helper()
	read, err := settings.Load(settings.Given{"data": filepath.Dir(s.path)})
	s.Check(err)
	k, err := rules.Open(s.T.Context(), s.DB, read)
	s.Check(err)
	running, err := k.Start(s.T.Context())
	s.Check(err)
	k.Gate, k.Admin, k.Log = s.Gate, s.Admin, slog.New(slog.DiscardHandler)
	s.keeper.Store(k)
	setup := s.Setup(nil)
	setup.InFile = running.AgentInFile
	s.Check(s.Admin.Start(s.T.Context(), setup))
	ctx, cancel := context.WithCancel(s.T.Context())
	var watching sync.WaitGroup
	watching.Go(func() { k.Watch(ctx) })
	s.stop = func() {
		cancel()
		watching.Wait()
	}
	gatetest.Pass(2 * time.Second)
}

func (s *server) restart() {
	s.T.Helper()
	s.stop()
	s.start()
}

// write saves the file. The text "missing" removes it.
func (s *server) write(text string) {
	if text == "missing" {
		s.Check(os.Remove(s.path))
	} else {
		s.Check(os.WriteFile(s.path, []byte(text), 0o600))
	}
}

func (s *server) save(text string) {
	s.write(text)
	gatetest.Pass(2 * time.Second)
}

// expect asks for a call, and withdraws it if it waits.
func (s *server) expect(req call.Request, want string) {
	s.T.Helper()
	s.Must(s.Gate.Withdraw(s.T.Context(), s.Caller, s.Ask(req, want).ID))
}

// proposals checks how many requests about the file are open, and returns them.
func (s *server) proposals(want int) (open []store.Request) {
	s.T.Helper()
	s.Check(s.DB.Do(s.T.Context(), func(tx *store.Tx) { open = tx.OpenProposals(store.ProposeRules) }))
	if len(open) != want {
		s.T.Fatalf("%d requests about the file are open, want %d: %+v", len(open), want, open)
	}
	return open
}

func (s *server) answer(kind call.Answer) {
	s.T.Helper()
	s.Check(s.Answer(s.proposals(1)[0].ID, gatetest.Ada, kind))
	gatetest.Pass(time.Second)
}

func (s *server) count(kind audit.Kind) int { return len(s.Events(audit.Filter{Event: kind})) }

func TestAnAutosaveLoosensNothing(t *testing.T) {
	serve(t, whole, func(s *server) {
		s.save(allowing + "    - Bash\n" + denying)
		s.expect(bash("make deploy"), "pending") // which also shows that the proposal takes no place
		s.expect(bash("make test"), "allow rule")
		half := s.proposals(1)[0]

		s.save(allowing + "    - Bash(npm test\n" + denying)
		s.proposals(0)
		s.expect(bash("make deploy"), "pending")

		s.save(allowing + "    - Bash(npm test *)\n" + denying)
		if err := s.Answer(half.ID, gatetest.Ada, call.AnswerAllow); !errors.Is(err, gate.ErrEnded) {
			t.Errorf("a yes to the earlier text: %v", err)
		}
		last := s.proposals(1)[0]
		if got := last.Call.Input.Text("difference"); got != " rules:\n   allow:\n+    - Bash(npm test *)" {
			t.Errorf("the difference is shown as:\n%s", got)
		}
		if err := s.Answer(last.ID, gatetest.Member, call.AnswerAllow); !errors.Is(err, gate.ErrNotEntitled) {
			t.Errorf("a member's yes: %v", err)
		}
		s.expect(bash("npm test"), "pending")
		s.answer(call.AnswerAllow)
		s.expect(bash("npm test"), "allow rule")
		s.expect(bash("make deploy"), "pending")
	})
}

func TestWhatAChangeTightensAppliesAtOnce(t *testing.T) {
	serve(t, whole, func(s *server) {
		s.write(strings.TrimSuffix(denying, "\n"))
		gatetest.Pass(2 * rules.Poll)
		s.expect(bash("make test"), "pending")
		gatetest.Pass(2 * time.Second)
		s.proposals(0)

		open := s.Open(bash("make b"))
		s.save("mode: acceptEdits\nquorum: 1\nrules: {deny: [Bash(make b)]}\n")
		s.Expect(open, "deny rule")
		s.expect(customers, "deny firewall")
		s.expect(testenv.Call("Write", "path", "a", "content", ""), "pending")
		s.answer(call.AnswerDeny)
		s.expect(bash("make b"), "deny rule")
		s.expect(customers, "deny firewall")
	})
}

func TestWhichChangesAreAskedAbout(t *testing.T) {
	const project = "projects: {~/shop: {mode: workspace, rules: {ask: [{rule: refund, quorum: 2}]}}}\n"
	for name, c := range map[string]struct {
		before, after string
		asks          int
	}{
		"a comment and the layout": {whole, "# mine\r\nfirewall: {deny: ['customers/**']}\r\nRules: {allow: Bash(make test)}", 0},
		"a new deny rule":          {denying, denying + "rules: {deny: [WebSearch]}", 0},
		"an ask becomes a deny":    {"rules: {ask: [WebSearch]}", "rules: {deny: [WebSearch]}", 0},
		"a higher quorum":          {project, strings.Replace(project, "2", "3", 1), 0},
		"a stricter project":       {project, strings.Replace(project, "workspace", "plan", 1), 0},
		"a stricter agent":         {"mode: workspace", "mode: default\napprovers: admins\ntimeout: 1h", 0},
		"a word that refuses":      {denying, denying + "words: {deny: [hold on]}", 0},
		"the log's level":          {denying, denying + "log_level: debug", 0},
		"a deny becomes an ask":    {"rules: {deny: [WebSearch]}", "rules: {ask: [WebSearch]}", 1},
		"a lower quorum":           {project, strings.Replace(project, "2", "1", 1), 1},
		"a looser project":         {project, strings.Replace(project, "mode: workspace, ", "", 1), 1},
		"members may answer":       {denying, denying + "rules: {ask: [{rule: refund, approvers: members}]}", 1},
		"a rule for members":       {"rules: {allow: [Read]}", "rules: {allow: [{rule: Read, members: true}]}", 1},
		"a narrower condition":     {"rules: {deny: [pay]}", "rules: {deny: [{rule: pay, when: input.n > 1}]}", 1},
		"an agent's own deny":      {"agents: {ci: {deny: [WebSearch]}}", "rules: {}", 1},
		"an exception":             {denying, denying + "  except: [.env]", 1},
		"a directory":              {"projects: {~/shop: {}}", "projects: {~/shop: {directories: [~/lib]}}", 1},
		"a word that allows":       {denying, denying + "words: {allow: [fine]}", 1},
		"the guardian's words":     {"guardian_instructions: Refunds are risky.", "guardian_instructions: Refunds are", 1},
		"the guardian":             {denying + "guardian: strict", denying, 1},
		"the agent's quorum":       {denying + "quorum: 2", denying, 1},
		"an owner":                 {denying, denying + "owner: telegram:3", 1},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, c.before, func(s *server) {
				s.save(c.after)
				s.proposals(c.asks)
				if waits := s.keeper.Load().Waits(); waits != (c.asks > 0) || s.count(audit.RulesRefused) > 0 {
					t.Errorf("the change waits: %v; %d refusals", waits, s.count(audit.RulesRefused))
				}
			})
		})
	}
}

func TestAStartNeverTakesTextThatWasWaitingOrRefused(t *testing.T) {
	for name, c := range map[string]struct {
		text   string
		refuse bool
		open   int
	}{
		"empty": {}, "missing": {text: "missing"}, "only a comment": {text: "# rules\n"},
		"cut": {text: whole[:len(whole)-6], open: 1}, "cut after a key": {text: allowing + "firewall:\n", open: 1}, "refused": {text: allowing, refuse: true},
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, whole, func(s *server) {
				s.save(c.text)
				if c.refuse {
					s.answer(call.AnswerDeny)
				}
				for range 2 {
					s.restart()
					s.expect(customers, "deny firewall")
					s.proposals(c.open)
				}
				s.save(whole)
				s.proposals(0)
				s.expect(bash("make test"), "allow rule")
			})
		})
	}
}

func TestAStartTakesAFileThatChangedWhileTheServerWasDown(t *testing.T) {
	serve(t, whole, func(s *server) {
		s.save(allowing)
		s.stop()
		s.write("rules: {}")
		s.start()
		s.proposals(0)
		s.expect(customers, "allow mode")

		s.save(whole)
		s.answer(call.AnswerAllow)
		s.stop()
		s.write("")
		s.start()
		s.expect(customers, "deny firewall")
	})
}

func TestReloadAcceptsTheFileButNotAnEmptyOne(t *testing.T) {
	serve(t, whole, func(s *server) {
		s.write("")
		if _, err := s.keeper.Load().Reload(s.T.Context(), call.AdminToken); err == nil || !strings.Contains(err.Error(), "rules: {}") {
			t.Errorf("an empty file: %v", err)
		}
		s.save(allowing + "language: ru\n")
		remark, err := s.keeper.Load().Reload(s.T.Context(), call.AdminToken)
		if err != nil || remark != "a restart is needed for language" {
			t.Errorf("got %q, %v", remark, err)
		}
		s.proposals(0)
		s.restart()
		s.expect(customers, "allow mode")
	})
}

func TestABadFileIsReportedOnceAndLeaksNoSecret(t *testing.T) {
	for name, text := range map[string]string{
		"not YAML": "rules: [", "a bad setting": whole + "quorum: many\n",
		"a rule that is cut in the message": "rules:\n  allow:\n    - 'Bash(curl -H \"Authorization: Bearer " + token + token + "\"'\n",
		"a setting that is cut":             whole + "mode: ghp_" + token + "\n",
	} {
		t.Run(name, func(t *testing.T) {
			serve(t, whole, func(s *server) {
				s.save(text)
				gatetest.Pass(10 * time.Second)
				s.expect(customers, "deny firewall")
				s.expect(bash("make test"), "allow rule")
				log := testenv.JSON(s.Events(audit.Filter{}))
				if refused, told := s.count(audit.RulesRefused), s.count(audit.NoticeSent); refused != 1 || told != 1 || strings.Contains(log, token[:10]) {
					t.Errorf("%d refusals and %d notices in %s", refused, told, log)
				}
			})
		})
	}
}

func TestTheRecordHoldsNoSecretOfTheFile(t *testing.T) {
	serve(t, whole, func(s *server) {
		s.save(denying + "# was ghp_" + token + "\nguardian_key: " + token + "\nrules: {allow: ['Bash(deploy --token=ghp_" + token + ")']}")
		s.answer(call.AnswerAllow)
		if all := testenv.JSON(s.Events(audit.Filter{})) + store.RulesAccepted.Recall(s.T.Context(), s.DB); strings.Contains(all, token[:10]) {
			t.Errorf("leaked: %s", all)
		}
	})
}

func TestTheModeFollowsTheFileAndPeopleAlike(t *testing.T) {
	serve(t, "mode: workspace\n", func(s *server) {
		is := func(want call.Mode) {
			t.Helper()
			if got := s.DB.Roster().Agent(store.DefaultAgent).Mode; got != want {
				t.Fatalf("the mode is %s, want %s", got, want)
			}
		}
		change := func(name, value string) error {
			_, err := s.Admin.ChangeAgent(s.T.Context(), gatetest.Ada, store.DefaultAgent, admin.AgentChange{Settings: settings.Changes{name: value}})
			return err
		}
		s.Check(change("mode", "riskyOnly"))
		s.save("mode: workspace\ntimeout: 1h\n")
		s.restart()
		is(call.ModeRiskyOnly)
		if err := change("timeout", "2h"); !errors.Is(err, gate.ErrConflict) {
			t.Errorf("changing another setting that the file gives: %v", err)
		}

		s.save("mode: sandboxed\n") // looser than the file was, and stricter than the agent is
		is(call.ModeSandboxed)
		s.Check(change("mode", "default"))
		s.save("mode: workspace\n") // the reverse
		s.restart()
		is(call.ModeDefault)
		s.answer(call.AnswerAllow)
		is(call.ModeWorkspace)

		s.save("mode: plan\n" + allowing)
		s.expect(bash("make test"), "deny mode")
		s.save("mode: workspace\n")
		s.expect(bash("touch a"), "allow mode")
	})
}
