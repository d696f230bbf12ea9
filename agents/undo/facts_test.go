//go:build unix

package undo_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/facts"
	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// told adds up what the hooks have reported, without the commits' ids.
func told(d *agenttest.Workday) string {
	var tally facts.Tally
	for _, report := range d.Reports {
		tally.Add(audit.Event{Detail: audit.Detail{Changes: &report.Changes, Workspace: report.Workspace}})
	}
	var lists []string
	for _, list := range tally.Facts(4).Lists {
		lists = append(lists, fmt.Sprintf("%s %d: %s", list.Kind, list.Total, strings.Join(list.Lines, ", ")))
	}
	return regexp.MustCompile(`\b[0-9a-f]{7} `).ReplaceAllString(strings.Join(lists, "; "), "")
}

func TestTheFactsComeFromWhatTheCallsReallyDid(t *testing.T) {
	const remote = "git commit -qam mine && git clone -q --bare . ../origin.git && git remote add origin ../origin.git && git fetch -q && git branch -q -u origin/main"
	const colleague = remote + " && git clone -q ../origin.git ../other && cd ../other && echo 1 >theirs && git add . && git commit -qm theirs && git push -q"
	const commit = "git commit -q --allow-empty -m "
	for _, row := range []struct{ name, user, calls, want string }{
		{"edits", "", "echo 1 >>app.py; echo 1 >new; echo 1 >tmp | rm tmp test.py", "files 3: M app.py, A new, D test.py"},
		{"an edit that is taken back", "", "echo 1 >>app.py | sed -i 4d app.py", ""},
		{"a build", "", "mkdir dist && echo 1 >dist/a.js && echo 1 >dist/Makefile && echo 1 >run.log", ""},
		{"tracked output", "mkdir dist && echo 1 >dist/a.js && git add -f dist", "echo 2 >>dist/a.js", "files 1: M dist/a.js"},
		{"many files", "", "mkdir gen && cd gen && seq 1200 | xargs touch", "files 1200: A gen/1, A gen/10, A gen/100, A gen/1000"},
		{"commits", "", commit + "one && " + commit + "two | git commit -q --amend --allow-empty -m better", "commits 2: better, one"},
		{"commits with no reflog", "git pack-refs --all && rm -r .git/logs && git config core.logAllRefUpdates false", commit + "one", "commits 1: one"},
		{"a commit that is reset", "", commit + "one | git reset -q --soft HEAD~", ""},
		{"a branch and a stash", "", "git switch -qc side | git stash -q | git stash pop -q", ""},
		{"a push", remote, "git switch -qc fix && " + commit + "one && git push -qu origin fix", "pushes 1: origin/fix; commits 1: one"},
		{"a forced push", remote, commit + "one && git push -q | git commit -q --amend --allow-empty -m two && git push -qf", "pushes 2: origin/main --force, origin/main; commits 1: two"},
		{"a push that fails", colleague, commit + "one | git push -q; false", "commits 1: one"},
		{"a pull and a push", colleague, commit + "one | git pull -q --rebase && git push -q", "pushes 1: origin/main; commits 1: one; files 1: A theirs"},
		{"a hook", "", "mkdir -p .git/hooks && echo id >.git/hooks/pre-push | rm .git/hooks/pre-push", "runs_later 1: .git/hooks/pre-push"},
		{"git's settings", "", "git config core.fsmonitor ./x", "runs_later 1: .git/config; files 1: M .git/config"},
		{"CI and a recipe", "", "mkdir -p .github/workflows && echo 1 >.github/workflows/ci.yml && echo 1 >Makefile",
			"runs_later 2: .github/workflows/ci.yml, Makefile; files 2: A .github/workflows/ci.yml, A Makefile"},
		{"a dependency", `echo '{"scripts":{"a":"b"}}' >package.json`, `echo '{"dependencies":{"x":"1"}, "scripts": {"a": "b"}}' >package.json`, "files 1: M package.json"},
		{"a package's script", `echo '{}' >package.json`, `echo '{"scripts":{"postinstall":"id"}}' >package.json`, "runs_later 1: package.json; files 1: M package.json"},
		{"a loss that stays", "", "rm notes.md", "lost 1: notes.md; files 1: D notes.md"},
		{"a secret in a long subject", "", commit + "'" + strings.Repeat("a ", 55) + "API_TOKEN=Zq8madeUpValue4Tests77xYz'", "commits 1: " + strings.Repeat("a ", 55) + "API_TOKEN=[masked]"},
	} {
		t.Run(row.name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			d.User(row.user)
			for script := range strings.SplitSeq(strings.ReplaceAll(row.calls, "| xargs", "|xargs"), " | ") {
				d.Script(script)
			}
			d.User("echo mine >>README.md && " + commit + "later")
			if d.Event("Stop"); told(d) != row.want {
				t.Errorf("got  %s\nwant %s", told(d), row.want)
			}
		})
	}
}

func TestWhatIsPutBackIsAFactAndNoLongerAChange(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Answer(call.Allow)
	d.Script("rm -rf notes.md .git && echo 1 >new")
	if got := told(d); !strings.HasSuffix(got, "files 1: A new; put_back 2: .git, notes.md") || strings.Contains(got, "lost") || strings.Contains(got, "commits") {
		t.Errorf("after a loss: %s", got)
	}
	d.Reports = nil
	d.Script("echo 1 >>test.py && git commit -qm more test.py")
	d.Undo(undo.Choice{})
	if d.Event("Stop"); told(d) != "put_back 2: .git, test.py" {
		t.Errorf("after an undo: %s", told(d))
	}
	if sent := testenv.JSON(d.Reports); strings.Contains(sent, "pass") || strings.Contains(sent, d.User("git hash-object test.py")[:8]) {
		t.Errorf("a file's content or its hash was sent: %s", sent)
	}
}

func TestChangesWaitForAServerThatIsDown(t *testing.T) {
	d, tool := agenttest.NewWorkday(t, "claude"), agenttest.Shell("make")
	d.Event("PreToolUse", tool)
	d.User("echo 1 >new")
	t.Setenv("ELFBOT_TOKEN", "")
	d.Event("PostToolUse", tool)
	if t.Setenv("ELFBOT_TOKEN", "token"); d.Reports != nil {
		t.Fatal("it got through")
	}
	d.Event("Stop")
	if d.Event("Stop"); len(d.Reports) != 1 || told(d) != "files 1: A new" {
		t.Errorf("got %+v", d.Reports)
	}
}
