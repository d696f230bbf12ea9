package gate_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/internal/settings"
)

func spellFacts(facts call.Facts) string {
	var lines []string
	for _, list := range facts.Lists {
		lines = append(lines, fmt.Sprintf("%s %d: %s", list.Kind, list.Total, strings.Join(list.Lines, ", ")))
	}
	return strings.Join(lines, "\n")
}

func spellShown(in call.Input) string {
	if facts, _ := in.TakeFacts(); facts != nil {
		return spellFacts(*facts)
	}
	return "no facts"
}

func report(w *world, session string, changes call.Changes) {
	w.T.Helper()
	w.Check(w.Gate.ReportChanges(w.T.Context(), w.Caller, call.ChangeReport{Changes: changes, Context: call.Context{Session: session}}))
}

func expectFacts(w *world, session, want string) {
	w.T.Helper()
	found, err := w.Gate.Facts(w.T.Context(), audit.Filter{Session: session}, 5)
	if w.Check(err); len(found) != 1 || spellFacts(found[0].Facts) != want {
		w.T.Errorf("got %+v, want:\n%s", found, want)
	}
}

func approve(w *world, r call.Request) string {
	id := w.Open(r)
	w.Check(w.Answer(id, ada, call.AnswerAllow))
	return id
}

func TestAPushIsOneOnlyIfARefMoved(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		result := func(id string, ok bool) { w.Check(w.Gate.ReportResult(t.Context(), w.Caller, id, call.Result{OK: ok})) }
		result(approve(w, in("s", bash("git push origin rejected"))), false)
		result(approve(w, in("s", bash("git push origin v1"))), true)
		approve(w, in("s", bash("cd web && git -C . push origin silent")))
		approve(w, in("s", bash("git push --dry-run; make push; git stash push")))
		result(approve(w, in("s", bash("git push -f origin fix"))), true)
		report(w, "s", call.Changes{Pushes: []call.Pushed{{Ref: "origin/fix", Forced: true}}})
		expectFacts(w, "s", "pushes 1: origin/fix --force\npush_worked 1: git push origin v1\n"+
			"push_unknown 1: cd web && git -C . push origin silent\nfailed 1: git push origin rejected")
	})
}

func TestFactsTellWhatWasRefusedLapsedOrLeftTheSandbox(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		leaving := func(command string) call.Request {
			r := in("s", bash(command))
			r.Sandbox = call.SandboxLeaving
			return r
		}
		approve(w, leaving("make out"))
		w.Check(w.Answer(w.Open(leaving("make no")), ada, call.AnswerDeny))
		w.Must(w.Gate.Withdraw(t.Context(), w.Caller, w.Open(in("s", bash("make never")))))
		w.Open(leaving("make slow"))
		late := w.Open(in("s", bash("make late")))
		pass(time.Hour / 2)
		w.Check(tap(w, late, ada, call.AnswerAllow))
		w.Must(w.Try(in("s", bash("make late")), ""))
		approve(w, in("s", call.Request{Tool: "Write", Workspace: "/w/shop", Input: call.TextInput("file_path", "/w/shop/.github/workflows/ci.yml", "content", "the words")}))
		expectFacts(w, "s", "runs_later 1: .github/workflows/ci.yml\nedits 1: .github/workflows/ci.yml\nleft 1: make out\nrefused 1: make no\nlapsed 1: make slow")
	})
}

func TestAClosingMessageCoversTheTimeSinceTheLastAndThePageAllOfIt(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		closing := call.Notice{Kind: call.NoticeClosing, Context: call.Context{Session: "s"}}
		report(w, "s", call.Changes{Files: []call.FileChange{{Name: "a", Before: "1", After: "2"}, {Name: "tmp", After: "1"}}})
		notify(w, closing) // nobody is away, so it is not sent
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		report(w, "S", call.Changes{Files: []call.FileChange{{Name: "another session's", After: "1"}}})
		report(w.AddAgent("ci", nil), "s", call.Changes{Files: []call.FileChange{{Name: "another agent's", After: "1"}}})
		report(w, "s", call.Changes{Commits: []call.Commit{{ID: "abcdef012345", Subject: "Use API_TOKEN=Zq8madeUpValue4Tests77xYz"}}})
		if _, shown := notify(w, closing); spellShown(shown) != "commits 1: abcdef0 Use API_TOKEN=[masked]\nfiles 2: M a, A tmp" {
			t.Errorf("the first has %s", spellShown(shown))
		}
		report(w, "s", call.Changes{Files: []call.FileChange{{Name: "tmp", Before: "1"}}})
		if n, shown := notify(w, closing); spellShown(shown) != "files 1: D tmp" || w.Events(audit.Filter{Request: n.ID})[0].Summary != "" {
			t.Errorf("the second is %+v", w.Events(audit.Filter{Request: n.ID}))
		}
		if all, _ := w.Gate.Facts(t.Context(), audit.Filter{Session: "s", Agent: "default"}, 5); len(all) != 2 || !strings.HasSuffix(spellFacts(all[0].Facts), "files 1: M a") {
			t.Errorf("in all: %+v", all)
		}
	})
}

func TestAStopTellsTheFactsOnceAndAWaitIsNoCall(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		told := func(kind call.NoticeKind) string {
			_, shown := notify(w, call.Notice{Kind: kind, Text: "words", Context: call.Context{Session: "s"}})
			return spellShown(shown)
		}
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		if n, _ := notify(w, call.Notice{Kind: call.NoticeClosing, Wait: 1, Context: call.Context{Session: "s"}}); !n.Waiting {
			t.Fatalf("got %+v", n)
		}
		pass(time.Minute)
		report(w, "s", call.Changes{Files: []call.FileChange{{Name: "a", After: "1"}}})
		if failed, ended := told(call.NoticeFailed), told(call.NoticeEnded); failed != "files 1: A a" || ended != "no facts" {
			t.Errorf("the failure has %q, and the end %q", failed, ended)
		}
		expectFacts(w, "s", "files 1: A a")
	})
}

func TestSomeoneBackIsToldOfTheSessionsThatTheyMaySee(t *testing.T) {
	run(t, options{Agent: settings.Changes{"approvers": "members"}}, func(t *testing.T, w *world) {
		here, there := w.Gate.AdminsChat(t.Context()), call.Chat{Platform: ada.Platform(), ID: "-77"}
		act := func(w *world, session string) { w.Ask(in(session, bash("cat .env")), "deny firewall") }
		act(w, "earlier")
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Minute))
		pass(time.Hour)
		act(w, "between")
		pass(time.Second)
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		act(w, "ours")
		pass(time.Minute)
		w.Must(w.Gate.SetAway(t.Context(), ada, time.Hour))
		act(w.AddAgent("ops", settings.Changes{"chats": there.String()}), "theirs")
		act(w.AddAgent("pay", settings.Changes{"approvers": "admins"}), "admins")
		act(w, "")
		pass(2 * time.Hour)
		since, err := w.Gate.AwaySince(t.Context(), ada)
		w.Check(err)
		for _, row := range []struct {
			who     call.Person
			chat    call.Chat
			private bool
			want    string
		}{
			{ada, here, false, ",admins,ours"}, {ada, there, false, "theirs"}, {ada, call.Chat{Platform: ada.Platform(), ID: "1"}, true, ",admins,ours,theirs"},
			{member, here, false, ",ours"}, {member, call.Chat{Platform: ada.Platform(), ID: "2"}, true, "nothing"}, {guest, here, false, "nothing"},
		} {
			sessions, err := w.Gate.Missed(t.Context(), row.who, row.chat, row.private, since, 1)
			names := []string{"nothing"}
			for i, s := range sessions {
				names = append(names[:i], s.Latest.Call.Session)
			}
			if got := strings.Join(slices.Sorted(slices.Values(names)), ","); err != nil || got != row.want {
				t.Errorf("%+v is told of %q, %v", row, got, err)
			}
		}
		w.Must(w.Gate.SetAway(t.Context(), ada, 0))
		if since, _ := w.Gate.AwaySince(t.Context(), ada); !since.IsZero() {
			t.Errorf("still away since %s", since)
		}
	})
}

func TestABadReportOfChangesIsRefused(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		for what, changes := range map[string]call.Changes{
			"nothing": {}, "no name": {Files: make([]call.FileChange, 1)}, "a NUL": {Lost: []string{"a\x00"}}, "a negative count": {Unlisted: -1},
			"a long name": {Lost: []string{strings.Repeat("a", call.MaxChangeText+1)}}, "a long list": {Commits: make([]call.Commit, call.MaxChanges+1)},
		} {
			expectError(t, what, w.Gate.ReportChanges(t.Context(), w.Caller, call.ChangeReport{Changes: changes}), gate.ErrInvalid)
		}
	})
}

func TestTheCouriersLooksAreNoFactsAndItsPushesNeedARef(t *testing.T) {
	run(t, options{}, func(t *testing.T, w *world) {
		for branch, answer := range map[string]call.Answer{"fix": call.AnswerAllow, "lost": call.AnswerAllow, "main": call.AnswerDeny} {
			command := in("s", bash("git push origin "+branch))
			command.Sandbox = call.SandboxInside
			if d, _ := w.Try(command, ""); d.Decision == call.Pending {
				w.Check(w.Answer(d.ID, ada, call.AnswerAllow))
			}
			input, _ := call.Act{Command: command.Command(), Remote: "origin", Pushes: []call.Push{{Ref: "refs/heads/" + branch, New: "abc"}}}.Input()
			w.Check(w.Answer(w.Open(in("s", call.Request{Tool: call.CourierTool, Courier: true, Input: input})), ada, answer))
		}
		for _, command := range []string{"git fetch origin", "gh pr view 1", "gh pr merge 1"} {
			input, _ := call.Act{Command: command, Remote: "origin", Repos: []string{"github.com/acme/app"}}.Input()
			w.Check(w.Answer(w.Open(in("s", call.Request{Tool: call.CourierTool, Courier: true, Input: input})), ada, call.AnswerAllow))
		}
		report(w, "s", call.Changes{Pushes: []call.Pushed{{Ref: "origin/fix"}, {Ref: "origin/fix", Forced: true}, {Ref: "origin/fix"}}})
		found, _ := w.Gate.Facts(t.Context(), audit.Filter{Session: "s"}, 1)
		const want = "pushes 2: origin/fix --force\npush_unknown 1: git push origin lost\ncarried 1: gh pr merge 1\nrefused 1: git push origin main"
		if got := spellFacts(found[0].Facts); got != want || found[0].Lists[0].Count() != 3 {
			t.Error(got)
		}
	})
}
