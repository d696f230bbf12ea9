//go:build unix

package undo_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

type fields = agenttest.Fields

// processes stands in for ps, which would show the other tests' processes too. With alive, it lists one that has just started.
func processes(t *testing.T, alive bool) {
	dir, list := t.TempDir(), "1 0 Ss 3-02:00:00"
	if alive {
		list += "\n99999999 1 S 00:00"
	}
	if err := os.WriteFile(filepath.Join(dir, "ps"), []byte("#!/bin/sh\necho '"+list+"'\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
}

func startTask(d *agenttest.Workday) {
	task := agenttest.Tool("Bash", fields{"command": "npm run dev", "run_in_background": true})
	d.Event("PreToolUse", task)
	d.Event("PostToolUse", task, fields{"tool_response": fields{"backgroundTaskId": "b1"}})
}

func TestABackgroundTasksDamageCountsUntilTheAgentSaysItHasEnded(t *testing.T) {
	processes(t, true)
	for name, end := range map[string]fields{
		"Stop":             {"background_tasks": []fields{}},
		"UserPromptSubmit": {"prompt": "<task-notification>\n<task-id>b1</task-id>\n<status>completed</status>"},
	} {
		t.Run(name, func(t *testing.T) {
			d := agenttest.NewWorkday(t, "claude")
			d.Answer(call.Allow)
			startTask(d)
			d.Event("Stop", fields{"background_tasks": []fields{{"id": "b1"}}})
			d.User("rm notes.md && echo 'by hand' >>README.md")
			told := d.Event("PreToolUse", agenttest.Tool("Write", fields{"file_path": d.Path("a"), "content": ""}))
			if d.Losses() != "deleted notes.md" || !strings.Contains(told, `"permissionDecision":"allow"`) || !strings.Contains(told, "has put it back") ||
				d.User("tail -qn1 notes.md README.md") != "ring the bank\nby hand\n" {
				t.Errorf("the agent was told %s", told)
			}
			d.User("rm -r data")
			d.Event(name, end)
			d.Script("true")
			d.User("git checkout -q app.py")
			if d.Script("true"); d.Losses() != "deleted data/shop.db" {
				t.Error(d.Changes())
			}
		})
	}
}

func TestACommandLeftRunningCountsWhileAProcessOfItsTimeLives(t *testing.T) {
	for name, start := range map[string]func(*agenttest.Workday){
		"codex":  func(d *agenttest.Workday) { d.Event("PreToolUse", agenttest.Shell("make slow")) },
		"claude": func(d *agenttest.Workday) { d.Call(agenttest.Shell("nohup make watch &"), "true") },
	} {
		for alive, want := range map[bool]string{true: "deleted notes.md", false: ""} {
			t.Run(name, func(t *testing.T) {
				processes(t, alive)
				d := agenttest.NewWorkday(t, name)
				start(d)
				d.Event("Stop")
				d.User("rm notes.md")
				if d.Script("true"); d.Losses() != want {
					t.Errorf("alive: %v\n%s", alive, d.Changes())
				}
			})
		}
	}
}

func TestUndoPassesOverWhatMayBeTheUsersOwnEdit(t *testing.T) {
	processes(t, true)
	d := agenttest.NewWorkday(t, "claude")
	startTask(d)
	d.Script("echo wrong >>test.py")
	d.User("echo 'by hand' >>README.md")
	if out := d.Undo(undo.Choice{}); d.User("tail -qn1 test.py README.md") != "def test(): pass\nby hand\n" || !strings.Contains(out, "Left alone, unless you name it: 2 ") {
		t.Error(out)
	}
	if out := d.Undo(undo.Choice{ID: 2}); d.User("cat README.md") != "# The shop\n" {
		t.Error(out)
	}
}

func TestAKilledSessionsLastCallCanBeUndoneAndIsBlamedForNothingLater(t *testing.T) {
	processes(t, false)
	d := agenttest.NewWorkday(t, "claude")
	d.Event("PreToolUse", agenttest.Shell("make distclean"))
	d.User("rm notes.md")
	if out := d.Undo(undo.Choice{}); !strings.Contains(out, "restored  notes.md") {
		t.Error(out)
	}
	d.User("rm -r data")
	if changes := d.Changes(); strings.Contains(changes, "shop.db") {
		t.Error(changes)
	}
}

func TestACallThatOutlastsItsTurnStillGetsItsChanges(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	subagents := agenttest.Shell("make slow")
	d.Event("PreToolUse", subagents)
	d.Event("Stop")
	d.User("rm notes.md")
	if d.Event("PostToolUse", subagents); d.Losses() != "deleted notes.md" {
		t.Error(d.Changes())
	}
}

func TestRestoringNeverUncoversAHiddenFile(t *testing.T) {
	processes(t, true)
	d := agenttest.NewWorkday(t, "claude")
	agenttest.Write(t, filepath.Join(os.Getenv("ELFBOT_DATA"), "elfbot.yaml"), "firewall: {deny: [data]}")
	for _, file := range []string{"hidden/canary", "prove.sh"} {
		agenttest.Write(t, d.Path("../.claude/hooks/elfbot/"+file), "a stand-in")
	}
	d.User("echo KEY=1 >.env && echo KEY=2 >.env.local")
	d.Script("echo KEY=changed >.env && git config a.b c && rm .env.local data/shop.db notes.md")
	inodes := d.User("ls -i .env .git/config")

	d.Options.Sandbox = true
	startTask(d)
	out := d.Undo(undo.Choice{})
	tree := agenttest.ReadTree(d.Root)
	if d.User("ls -i .env .git/config") != inodes || d.User("cat .env notes.md; git config a.b; true") != "KEY=1\nring the bank\n" ||
		tree[".env.local"]+tree["data/shop.db"] != "" || strings.Count(out, "hidden from a command that may still be running") != 2 {
		t.Errorf("while a sandboxed command runs:\n%s", out)
	}
	d.Event("Stop", fields{"background_tasks": []fields{}})
	if out := d.Undo(undo.Choice{ID: 1}); d.User("cat .env.local data/*") != "KEY=2\nall the orders\n" {
		t.Errorf("once it has ended:\n%s", out)
	}
}

func TestACallThatWaitedForALossIsJudgedAgain(t *testing.T) {
	d := agenttest.NewWorkday(t, "claude")
	startTask(d)
	d.User("rm notes.md")
	d.Requests = nil
	d.Event("PreToolUse", agenttest.Shell("make deploy"))
	if r := d.Requests; len(r) != 3 || !r[1].IsLoss() || r[2].Command() != "make deploy" {
		t.Errorf("the gate was asked %+v", r)
	}
}

func TestACommandsTemporaryFilesAreNoLossThoughAnotherCallSawThem(t *testing.T) {
	d := agenttest.NewWorkday(t, "codex")
	tests := agenttest.Shell("make test")
	d.Event("PreToolUse", tests)
	d.User("echo scratch >fixture.json && mv notes.md aside.md")
	d.Script("true")
	d.User("rm fixture.json aside.md")
	if d.Event("PostToolUse", tests); d.Losses() != "deleted aside.md" {
		t.Error(d.Changes())
	}
}

func TestAnEditThatNeverReportsHidesNoLaterLoss(t *testing.T) {
	d := agenttest.NewWorkday(t, "codex")
	d.Event("PreToolUse", agenttest.Tool("apply_patch", fields{"command": "*** Begin Patch\n*** Update File: app.py\n@@\n-missing\n+x\n*** End Patch"}))
	if d.Script("git checkout -q app.py"); d.Losses() != "reverted app.py" {
		t.Error(d.Changes())
	}
}
