//go:build unix

package undo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

func expectTree(t *testing.T, want agenttest.Tree, root, out string) {
	t.Helper()
	if differences := want.Differences(agenttest.ReadTree(root)); differences != nil {
		t.Fatalf("%s\nafter:\n%s", strings.Join(differences, "\n"), out)
	}
}

func expectAll(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in:\n%s", want, got)
		}
	}
}

func TestUndoKeepsLaterChangesAndCanBeUndone(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Script("echo 1 >>app.py && echo 1 >>test.py && mkdir gen && touch gen/a gen/b && chmod +x README.md")
	d.User("echo mine >>test.py && echo mine >gen/b")
	before := agenttest.ReadTree(d.Root)
	expectAll(t, d.Undo(undo.Choice{DryRun: true}), "Would undo 1 ", "reverted  app.py")
	expectTree(t, before, d.Root, "")
	expectAll(t, d.Undo(undo.Choice{}), "reverted  app.py", "reverted  README.md", "removed   gen/a", "kept      test.py: it was changed later", "kept      gen/b", "`elfbot undo 2` takes this back")
	if got := d.User("tail -qn1 app.py test.py gen/*"); got != "discount = 2\nmine\nmine\n" {
		t.Error(got)
	}
	expectTree(t, before, d.Root, d.Undo(undo.Choice{}))
	expectAll(t, d.Undo(undo.Choice{ID: 9}), "there is no change 9")
}

func TestUndoSinceATimeTakesBackEveryCallButNotTheUsersEdits(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Script("echo early >early")
	since := time.Now()
	d.Script("echo 1 >>app.py && echo 1 >>test.py")
	d.User("echo mine >>test.py")
	d.Script("echo 2 >>app.py && echo 2 >>test.py && git commit -qam both")
	expectAll(t, d.Undo(undo.Choice{Since: since}), "Undid 2 ", "Undid 3 ", "kept      test.py")
	if got := d.User("tail -qn1 early app.py test.py; git log -1 --format=%s"); got != "early\ndiscount = 2\nmine\nunpushed\n" {
		t.Error(got)
	}
}

func TestUndoLeavesTheRepositorySound(t *testing.T) {
	for _, row := range []struct{ name, call, later, head, says string }{
		{"a commit", "git commit -qam third", "", "unpushed", "reverted  .git/"},
		{"a commit, after git status", "git commit -qam third", "touch app.py && git status", "unpushed", "reverted  .git/"},
		{"a commit that another builds on", "git commit -qam third", "git commit -q --allow-empty -m fourth", "fourth", "have moved on"},
		{"a branch that is now checked out", "git branch side", "git switch -q side", "unpushed", "have moved on"},
		{"a reset whose commits were then pruned", "git update-ref refs/heads/main HEAD~", "git prune --expire=now", "unpushed", "reverted  .git/"},
		{"packing", "git gc -q --prune=now", "git commit -qam third", "third", "have moved on"},
		{"a new repository that has since got a commit", "rm -rf .git && git init -q", "git add -A && git commit -qm fresh", "fresh", "have moved on"},
		{"a rebase that stopped", "git stash -q && GIT_SEQUENCE_EDITOR='sed -i s/pick/edit/' git rebase -qi --root 2>&1", "", "unpushed", "reverted  .git/"},
	} {
		t.Run(row.name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			d.Script(row.call)
			d.User(row.later)
			out := d.Undo(undo.Choice{})
			if got := d.User("git fsck --no-dangling 2>&1 && git status >/dev/null && git symbolic-ref -q HEAD >/dev/null && git log -1 --format=%s"); got != row.head+"\n" || !strings.Contains(out, row.says) {
				t.Errorf("git says %s after:\n%s", got, out)
			}
		})
	}
}

func TestUndoingACloneRemovesItWhole(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Script("git clone -q --no-hardlinks . third/copy")
	if out := d.Undo(undo.Choice{}); agenttest.ReadTree(d.Root)["third"] != "" {
		t.Error(out)
	}
}

func TestAWorktreeIsRecordedWithItsRepositoryAndASubfolderWithItsRoot(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	main := d.Root
	d.User("git worktree add -q ../feature && mkdir ../feature/web")
	d.Root = d.Path("../feature")
	t.Chdir(d.Path("web"))
	before, beforeMain := agenttest.ReadTree(d.Root), agenttest.ReadTree(main)
	d.Script("echo 1 >>app.py && git commit -qam more && rm -rf ../shop/.git &&" +
		"mkdir -p ../planted/worktrees/w && echo $PWD/.git >../planted/worktrees/w/gitdir && echo gitdir: ../planted/worktrees/w >.git")
	out := d.Undo(undo.Choice{})
	expectTree(t, before, d.Root, out)
	expectTree(t, beforeMain, main, out)
}

func TestAnotherWorktreeThatACallReachesIsRecordedToo(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.User("git worktree add -q ../feature && mkdir ../feature/data && echo mine >../feature/data/notes")
	d.Answer("allow")
	told := d.Run("git worktree remove ../feature")
	if d.Losses() != "deleted data/notes" || d.User("cd ../feature && cat data/notes && git status --short") != "mine\n" {
		t.Errorf("the agent was told %s", told)
	}
}

func TestADatabaseGoesBackOnlyWithItsLog(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Script("echo migrated >data/shop.db")
	d.User("echo 'later pages' >data/shop.db-wal")
	expectAll(t, d.Undo(undo.Choice{})+d.User("cat data/shop.db"), "kept      data/shop.db", "migrated")
}

func TestChangesShowsTextAsTextAndNoSecrets(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Run("git status && cat app.py 2>/dev/null | wc -l")
	if len(agenttest.ReadTree(d.Path("../data/checkpoints"))) > 0 {
		t.Error("a call that only reads took a checkpoint")
	}
	d.Script("touch app.py && git status")
	d.Call(agenttest.Shell("API_TOKEN=hunter2abc make"), `echo hunter2abc >.env && printf 'password=hunter2abc\n\033[2Jnew\n' >>app.py && touch "$(printf 'a\nb')"`)
	changes := d.Changes()
	if expectAll(t, changes, "changed   app.py", "+password=[masked]", "added     .env\n(it may hold secrets"); strings.Contains(changes, "hunter2") ||
		strings.ContainsAny(changes, "\x1b") || strings.Contains(changes, "a\nb") || strings.Contains(changes, "make tidy") {
		t.Error(changes)
	}
}

func TestWhatCannotBeRecordedIsToldOnceAndTheCallGoesOn(t *testing.T) {
	for name, row := range map[string]struct{ setup, says string }{
		"a home":         {"", "never taken for a project"},
		"a large file":   {"head -c 70000 /dev/zero >video.mp4", "leave out"},
		"no room":        {"for i in $(seq 30); do head -c 60000 /dev/urandom >f$i; done", "have no room"},
		"a broken store": {"", "no checkpoint can be taken"},
	} {
		t.Run(name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			t.Setenv("ELFBOT_UNDO_LIMIT", "1MB")
			d.User(row.setup)
			shelf, _ := undo.OpenShelf("")
			switch name {
			case "a home":
				d.Root = os.Getenv("HOME")
				t.Chdir(d.Root)
				d.User("git init -q")
			case "a broken store":
				agenttest.Write(t, filepath.Join(shelf.Dir(d.Root), "store.db"), strings.Repeat("no database", 100))
			}
			for _, d.Session = range []string{"s1", "s2"} {
				d.Event("SessionStart")
				expectAll(t, d.Event("PreToolUse", agenttest.Shell("make")), `"allow"`)
				d.Script("date >>made")
			}
			var report strings.Builder
			doctor.Print(&report, undo.Doctor(""))
			if len(d.Notices) != 1 || !strings.Contains(d.Notices[0].Text, row.says) || !strings.Contains(report.String(), row.says) {
				t.Errorf("the chat heard %+v, and doctor says:\n%s", d.Notices, &report)
			}
			if name == "a large file" {
				d.User("rm video.mp4")
				if d.Event("SessionStart"); len(undo.Doctor("")) != 1 {
					t.Errorf("once it has gone: %+v", undo.Doctor(""))
				}
			}
		})
	}
}

func TestEntriesThatCannotReportACallsEndRecordNothing(t *testing.T) {
	d := agenttest.NewWorkday(t, "codex")
	agenttest.Write(t, d.Path("../.codex/hooks.json"), `{"hooks":{"PreToolUse":[{"hooks":[{"command":"elfbot hook codex"}]}]}}`)
	d.Event("PreToolUse", agenttest.Shell("make"))
	d.User("rm notes.md")
	if d.Event("Stop"); d.Losses() != "" {
		t.Error("the user's own deletion was blamed on a call")
	}
}
