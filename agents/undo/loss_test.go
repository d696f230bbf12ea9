//go:build unix

package undo_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestDestroyedWorkIsAskedAboutAndComesBack(t *testing.T) {
	for _, row := range []struct{ name, setup, script, want string }{
		{"sed with -n", "", "sed -i -n 's/zz/b/p' notes.md", "emptied notes.md"},
		{"distclean", "", "git checkout -q . && git clean -qfdx", "deleted data/shop.db notes.md; reverted app.py"},
		{"a script that then fails", "", "rm -r data; false", "deleted data/shop.db"},
		{"the repository", "", "rm -rf .git", "history .git"},
		{"its objects", "", "rm -rf .git/objects/??", "history .git"},
		{"everything", "", "rm -rf .git .gitignore *", "history .git; deleted .gitignore README.md app.py data/shop.db notes.md test.py"},
		{"a fresh repository", "", "rm -rf .git && git init -q && git add -A && git commit -qm all", "history .git"},
		{"a squash", "", "git reset -q --soft $(git commit-tree 'HEAD^{tree}' -m all)", "history .git"},
		{"a squash with no way back", "git gc -q", "git reset -q --soft HEAD~ && git commit -qm both && git reflog expire --expire=now --all && git gc -q --prune=now", "history .git"},
		{"a squash of a packed branch", "git gc -q", "git reset -q --soft $(git commit-tree 'HEAD^{tree}' -m all)", "history .git"},
		{"a dropped stash", "git stash -q", "git stash drop -q", "history .git"},
		{"a stash made and dropped", "", "git stash -q && git stash drop -q", "reverted app.py"},
		{"staged work", "git add notes.md app.py", "git reset -q --hard", "deleted notes.md; reverted app.py"},
		{"a link in a file's place", "", "ln -sf README.md notes.md", "deleted notes.md"},
		{"a secret", "echo KEY=made-up >.env", "rm .env", "deleted .env"},
		{"a worktree's ignored notes", "git worktree add -q wt && mkdir wt/data && echo mine >wt/data/n", "git worktree remove wt", "deleted wt/data/n"},
		{"a nested repository", "git init -q lib && cd lib && echo 1 >a && git add a && git commit -qm a", "rm -rf lib/.git", "history lib/.git"},
		{"a folder hidden under a cache's name", "", "mv data node_modules", "deleted data/shop.db"},
		{"a planted tag", "", "touch data/CACHEDIR.TAG && rm data/shop.db", "deleted data/shop.db"},
		{"an edited file that git tracks in a cache", "mkdir -p node_modules/x && echo 1 >node_modules/x/fix.js && git add -f node_modules && git commit -qm fix && echo 22 >node_modules/x/fix.js",
			"rm -r node_modules", "deleted node_modules/x/fix.js"},
		{"a template over a folder", "mkdir web && echo 'my own idea' >web/todo && echo 'my own page' >web/index.html", "rm -r web && mkdir web && echo template >web/index.html",
			"deleted web/todo; overwritten web/index.html"},
	} {
		t.Run(row.name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			d.User(row.setup)
			d.Answer(call.Allow)
			before, log := agenttest.ReadTree(d.Root), d.User("git log --oneline --all")
			told := d.Script(row.script)
			if sent := testenv.JSON(d.Requests); strings.Contains(sent+told, "made-up") || strings.Contains(sent+told, "the bank") {
				t.Errorf("a file's content was sent: %s %s", sent, told)
			}
			if got := d.Losses(); got != row.want || !strings.Contains(told, "has put it back") || strings.Contains(told, "kept") {
				t.Errorf("asked about %q, want %q; the agent was told %s", got, row.want, told)
			}
			after := agenttest.ReadTree(d.Root)
			for name, was := range before {
				if after[name] != was && (!strings.HasPrefix(name, ".git/") || strings.HasPrefix(row.want, "history")) {
					t.Errorf("%s: %.80q became %.80q", name, was, after[name])
				}
			}
			if got := d.User("git fsck --no-dangling 2>&1 && git log --oneline --all"); got != log {
				t.Errorf("the history was\n%s\nand is\n%s", log, got)
			}
		})
	}
}

func TestOrdinaryWorkAsksNobody(t *testing.T) {
	const side = "git stash -q && git switch -qc side HEAD~ && echo 1 >side.py && git add side.py && git commit -qm side && git switch -q main && git stash pop -q"
	for _, row := range []struct{ name, setup, script string }{
		{"an edit", "", "sed -i s/2/3/ app.py && sed -i s/ring.*/done/ notes.md"},
		{"formatting back to what git has", "git checkout -q app.py && sed -i 's/= 1/=   1/' app.py", "git checkout -q app.py"},
		{"formatting and committing", "", "sed -i s/discount/rebate/ app.py && git commit -qam format"},
		{"an edit that is staged", "", "sed -i s/discount/rebate/ app.py && git add app.py"},
		{"amending", "", "git commit -qa --amend -m again"},
		{"squashing the last commits", "", "git commit -qam third && git reset -q --soft HEAD~2 && git commit -qm both"},
		{"a stash", "", "git stash -qu"},
		{"a stash popped", "git stash -qu", "git stash pop -q"},
		{"a stash dropped once it was applied", "git stash -q && git stash apply -q", "git stash drop -q"},
		{"a rebase", side, "git rebase -q --autostash side"},
		{"a rebase from the root", "git stash -q", "GIT_COMMITTER_DATE=2020-01-01T00:00:00 git rebase -q --force-rebase --root"},
		{"switching branches", side + " && git commit -qam more", "git switch -q side"},
		{"switching with Windows line ends", side + " && git commit -qam more && git config core.autocrlf true && rm *.py && git checkout -q .", "git switch -q side"},
		{"packing", "", "git gc -q --prune=now"},
		{"deleting what is committed", "", "rm README.md test.py"},
		{"moving", "", "mkdir docs && mv notes.md docs/ && git mv app.py main.py && mv data db"},
		{"moving a repository", "git init -q lib && cd lib && echo 1 >a && git add a && git commit -qm a", "mv lib third"},
		{"build output and logs", "mkdir -p dist/js node_modules/x __pycache__ && for f in dist/js/a.js node_modules/x/i.js __pycache__/a.pyc run.log a.o data/shop.db-wal; do echo $f >$f; done && cp /bin/true shop",
			"rm -r dist node_modules __pycache__ a.o shop data/shop.db-wal && : >run.log"},
	} {
		t.Run(row.name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			d.User(row.setup)
			if told := d.Script(row.script) + d.Event("Stop"); told != "" || strings.Contains(d.Changes(), "(lost") || !strings.Contains(d.Changes(), "make tidy") {
				t.Errorf("the agent was told %s\n%s", told, d.Changes())
			}
		})
	}
}

func TestEachAgentIsToldTheAnswerAndOnlyAYesChangesAnything(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "gemini"} {
		for says, answer := range map[string]call.Decision{
			"has put it back":          {Decision: call.Allow, By: call.ByHuman},
			`Leave it\", so it stays`:  {Decision: call.Deny, By: call.ByHuman},
			"No answer came (timeout)": {Decision: call.Deny, By: call.ByTimeout},
			"No answer came (mode)":    {Decision: call.Allow, By: call.ByMode}, // from a server that does not know losses
		} {
			t.Run(agent+" "+says, func(t *testing.T) {
				d := agenttest.NewWorkday(t, agent)
				d.LossAnswer = answer
				told := d.Script("rm notes.md")
				back := agenttest.ReadTree(d.Root)["notes.md"] != ""
				if !strings.Contains(told, says) || !strings.Contains(told, `"additionalContext"`) || back != (says == "has put it back") {
					t.Errorf("back: %v; the agent was told %s", back, told)
				}
				if d.Losses(); d.Script("true") != "" || d.Losses() != "" {
					t.Error("it was asked or told twice")
				}
			})
		}
	}
}

func TestALossThatReachedNobodyIsAskedAboutLaterUnlessItWasMended(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.LossAnswer.By = call.ByPause
	d.Script("rm notes.md data/shop.db")
	d.Losses()
	d.User("echo 'typed again' >notes.md")
	d.Answer(call.Allow)
	if told := d.Event("Stop"); d.Losses() != "deleted data/shop.db" || !strings.Contains(told, `"decision":"block"`) || d.User("cat notes.md data/*") != "typed again\nall the orders\n" {
		t.Errorf("the agent was told %s", told)
	}
}

func TestOnlyALossThatThePersonWasShownCountsAsApproved(t *testing.T) {
	for command, want := range map[string]string{
		"rm notes.md": "", "rm -r da*": "", "git clean -qfdx": "", "git checkout -q app.py": "", "find . -name '*.md' -delete": "", "cp README.md notes.md": "",
		"sh tidy": "deleted data/shop.db", "cp test.py data && sh tidy": "deleted data/shop.db",
		"rm notes.md && sed -i -n d data/*": "emptied data/shop.db",
	} {
		t.Run(command, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			d.Decision.By = call.ByHuman
			d.User("echo rm data/shop.db >tidy")
			if d.Run(command); d.Losses() != want {
				t.Errorf("want %q:\n%s", want, d.Changes())
			}
		})
	}
}

func TestWhatTheUserDoesWhileNoCommandRunsIsTheirs(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Script("touch one")
	d.User("rm notes.md")
	edit := agenttest.Tool("Write", agenttest.Fields{"file_path": d.Path("src/new.py"), "content": "x\n"})
	d.Call(edit, "mkdir src && echo x >src/new.py && rm -r data") // the user's, while an edit tool writes

	// The agent's own dialog holds a call up, and another one is refused there.
	held, refused := agenttest.Shell("make one"), agenttest.Shell("make two")
	d.Event("PreToolUse", held)
	d.User("git checkout -q app.py")
	d.Decision.By = call.ByRule
	d.Event("PermissionRequest", held, agenttest.Fields{"tool_use_id": ""})
	d.Event("PostToolUse", held)
	d.Event("PreToolUse", refused)
	d.Decision.Decision, d.Decision.By = call.Deny, call.ByHuman
	d.Event("PermissionRequest", refused, agenttest.Fields{"tool_use_id": ""})
	d.User("rm -rf .git")
	d.Event("Stop")
	if changes := d.Changes(); d.Losses() != "" || strings.Contains(changes, "deleted") || strings.Contains(changes, "make one") || !strings.Contains(changes, "added     src/new.py") {
		t.Error(changes)
	}
}
