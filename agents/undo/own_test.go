//go:build unix

package undo_test

import (
	"testing"

	"github.com/elfbot/elfbot/testkit/agenttest"
)

// flagged reports whether the look at the disk finds that a command would lose the user's work.
func flagged(d *agenttest.Workday, command string) bool {
	tool := agenttest.Shell(command)
	d.Call(tool, "true")
	disk := d.Last().Disk
	return disk != nil && len(disk.Loses) > 0
}

func TestASessionDiscardsItsOwnWorkUnaskedAndNothingElse(t *testing.T) {
	edit := func(d *agenttest.Workday, file, old, replacement string) {
		d.Call(agenttest.Tool("Edit", fields{"file_path": d.Path(file), "old_string": old, "new_string": replacement}), "sed -i 's/"+old+"/"+replacement+"/' "+file)
	}
	for _, row := range []struct {
		name    string
		work    func(*agenttest.Workday)
		discard string
		own     bool
	}{
		{"its edits", func(d *agenttest.Workday) { edit(d, "test.py", "pass", "fail"); edit(d, "test.py", "def", "fun") }, "git checkout -q test.py", true},
		{"its patch", func(d *agenttest.Workday) {
			d.Call(agenttest.Tool("apply_patch", fields{"command": "*** Begin Patch\n*** Update File: test.py\n@@\n def test(): pass\n+more\n*** Add File: new.py\n+one\n*** End Patch\n"}),
				"echo more >>test.py && echo one >new.py")
		}, "git checkout -q test.py && rm new.py", true},
		{"a file that its script made", func(d *agenttest.Workday) { d.Script("mkdir out2 && echo result >out2/a") }, "rm -r out2", true},
		{"that file, written again by name", func(d *agenttest.Workday) { d.Script("echo result >a.txt"); d.Run("echo more >>a.txt") }, "rm a.txt", true},
		{"its copy of the user's file", func(d *agenttest.Workday) { d.Run("cp notes.md copy.md") }, "rm copy.md", true},
		{"its scratch repository", func(d *agenttest.Workday) {
			d.Script("git init -q try && cd try && echo 1 >a && git add a && git commit -qm a")
			d.Script("cd try && git commit -q --allow-empty -m b")
		}, "rm -rf try", true},

		{"its edit on top of the user's", func(d *agenttest.Workday) { edit(d, "app.py", "price", "cost") }, "git checkout -q app.py", false},
		{"its edit, a test run, and the user's paragraph", func(d *agenttest.Workday) {
			edit(d, "test.py", "pass", "fail")
			d.Script("true")
			d.User("echo mine >>test.py")
		}, "git checkout -q test.py", false},
		{"the user's paragraph while its tests run", func(d *agenttest.Workday) { d.Script("echo result >a.txt"); d.Script("echo mine >>a.txt") }, "rm a.txt", false},
		{"a script's change to a tracked file", func(d *agenttest.Workday) { d.Script("echo more >>test.py") }, "git checkout -q test.py", false},
		{"the user's file under a new name", func(d *agenttest.Workday) { d.Run("mv notes.md old.md") }, "rm old.md", false},
		{"the user's file back from an archive", func(d *agenttest.Workday) {
			d.Script("git stash -qu")
			d.Script("git stash pop -q")
		}, "rm notes.md", false},
		{"another session's file", func(d *agenttest.Workday) { d.Script("echo result >a.txt"); d.Session = "s2" }, "rm a.txt", false},
	} {
		t.Run(row.name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			row.work(d)
			if flagged(d, row.discard) == row.own {
				t.Errorf("before the call: %+v", d.Last().Disk)
			}
			if d.Script(row.discard); (d.Losses() == "") != row.own {
				t.Errorf("after a script did it:\n%s", d.Changes())
			}
		})
	}
}

func TestItsCommitDoesNotMakeTheUsersHistoryItsOwn(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.User("git gc -q")
	d.Script("git commit -qam more")
	if d.Script("rm -rf .git"); d.Losses() != "history .git" {
		t.Error(d.Changes())
	}
}

func TestEditsAreItsOwnWithoutCheckpointsToo(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	d.Options.NoUndo = true
	d.Call(agenttest.Tool("Write", fields{"file_path": d.Path("try.py"), "content": "1\n"}), "echo 1 >try.py")
	d.Script("rm notes.md")
	if flagged(d, "rm try.py") || d.Losses() != "" || len(agenttest.ReadTree(d.Path("../data/checkpoints"))) > 0 {
		t.Errorf("got %+v", d.Last().Disk)
	}
}
