package agenttest

import (
	"crypto/rand"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// Workday is an agent's session in a git project that holds work of the user's: an unpushed commit, an uncommitted
// edit in app.py, an untracked notes.md and an ignored data/shop.db. Its commands really run, and the mode allows them.
type Workday struct {
	*Gate
	T                    *testing.T
	Agent, Session, Root string
	Options              hook.Options
}

// Fields are members of an event's payload.
type Fields map[string]any

// NewWorkday makes the project. Nobody answers a request about a loss, until LossAnswer is set.
func NewWorkday(t *testing.T, agent string) *Workday {
	testenv.Slow(t)
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(t, "git")
	}
	d := &Workday{Gate: UseGate(t, call.Allow, call.ByMode), T: t, Agent: agent, Session: "s1"}
	d.LossAnswer = call.Decision{ID: "r2", Decision: call.Deny, By: call.ByTimeout}
	d.Root = filepath.Join(os.Getenv("HOME"), "shop")
	Write(t, filepath.Join(os.Getenv("HOME"), ".gitconfig"), "[user]\nname = Dev\nemail = dev@example.com\n[init]\ndefaultBranch = main\ntemplateDir =\n")
	Write(t, d.Path(".gitignore"), "data/\ndist/\nnode_modules/\n.env\n")
	t.Chdir(d.Root)
	d.User(`git init -q && printf 'import os\nprice = 1\n' >app.py && echo '# The shop' >README.md && git add -A && git commit -qm first &&
		echo 'def test(): pass' >test.py && git add -A && git commit -qm unpushed &&
		echo 'discount = 2' >>app.py && echo 'ring the bank' >notes.md && mkdir data && echo 'all the orders' >data/shop.db`)
	return d
}

// Path places a name in the project.
func (d *Workday) Path(name string) string { return filepath.Join(d.Root, name) }

func (d *Workday) sh(command string) (string, error) {
	cmd := exec.Command("sh", "-c", command)
	cmd.Dir = d.Root
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// User runs a command that no hook sees, and returns its output.
func (d *Workday) User(command string) string {
	d.T.Helper()
	out, err := d.sh(command)
	if err != nil {
		d.T.Fatalf("%s: %v\n%s", command, err, out)
	}
	return out
}

// Event runs the hook, and returns what it printed.
func (d *Workday) Event(name string, fields ...Fields) string {
	d.T.Helper()
	payload := Fields{"hook_event_name": name, "session_id": d.Session, "cwd": d.Root}
	for _, more := range fields {
		maps.Copy(payload, more)
	}
	var out strings.Builder
	h := hook.Hook{Agent: Lookup(d.T, d.Agent), Options: d.Options}
	if err := h.Run(d.T.Context(), strings.NewReader(testenv.JSON(payload)), &out, io.Discard); err != nil {
		d.T.Fatal(err)
	}
	return out.String()
}

// Tool is the part of a payload that names a call.
func Tool(name string, input Fields) Fields {
	return Fields{"tool_name": name, "tool_input": input, "tool_use_id": rand.Text()}
}

// Shell is Tool for a command.
func Shell(command string) Fields { return Tool("Bash", Fields{"command": command}) }

// Call plays a call that has the effect of a command, and returns what the hook printed after it.
func (d *Workday) Call(tool Fields, effect string) string {
	d.T.Helper()
	before, after := "PreToolUse", "PostToolUse"
	if d.Agent == "gemini" {
		before, after, tool["tool_use_id"] = "BeforeTool", "AfterTool", ""
	}
	d.Event(before, tool)
	if out, err := d.sh(effect); err != nil && !strings.HasSuffix(effect, "false") {
		d.T.Fatalf("%s: %v\n%s", effect, err, out)
	} else if err != nil && d.Agent == "claude" {
		after = "PostToolUseFailure"
	}
	return d.Event(after, tool)
}

// Run plays a command that the firewall can read.
func (d *Workday) Run(command string) string {
	d.T.Helper()
	return d.Call(Shell(command), command)
}

// Script plays a command whose text says nothing of what it does.
func (d *Workday) Script(effect string) string {
	d.T.Helper()
	return d.Call(Shell("make tidy"), effect)
}

// Losses describes the requests about losses since it was last called, as in "deleted a b; emptied c".
func (d *Workday) Losses() string {
	var parts []string
	for _, r := range d.Requests {
		for _, way := range call.WaysOfLosing {
			if names := r.Lost(way); names != nil {
				parts = append(parts, way+" "+strings.Join(names, " "))
			}
		}
	}
	d.Requests = slices.DeleteFunc(d.Requests, call.Request.IsLoss)
	return strings.Join(parts, "; ")
}

// Answer has a person give this answer about every loss.
func (d *Workday) Answer(outcome call.Outcome) {
	d.LossAnswer.Decision, d.LossAnswer.By = outcome, call.ByHuman
}

// Project is the project as `elfbot undo` finds it.
func (d *Workday) Project() undo.Project {
	d.T.Helper()
	shelf, _ := undo.OpenShelf("")
	project, err := undo.Recorded(shelf, d.Root)
	if err != nil {
		d.T.Fatal(err)
	}
	return project
}

// Undo runs `elfbot undo`, and returns what it printed.
func (d *Workday) Undo(choice undo.Choice) string {
	d.T.Helper()
	reverted, err := d.Project().Undo(d.T.Context(), choice)
	if err != nil {
		return err.Error()
	}
	var out strings.Builder
	d.Project().PrintUndo(&out, reverted, choice.DryRun)
	return out.String()
}

// Changes runs `elfbot changes --diff`.
func (d *Workday) Changes() string {
	d.T.Helper()
	var out strings.Builder
	if err := d.Project().PrintChanges(d.T.Context(), &out, undo.Listing{Diff: true}); err != nil {
		d.T.Fatal(err)
	}
	return out.String()
}

// Tree maps each path below a directory to its mode, with its content or its link's target.
type Tree map[string]string

// ReadTree reads a directory, which may be missing.
func ReadTree(root string) Tree {
	tree := Tree{}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == root {
			return nil
		}
		info, err := entry.Info()
		if err != nil {
			return nil
		}
		content, _ := os.Readlink(path)
		if info.Mode().IsRegular() {
			data, _ := os.ReadFile(path)
			content = string(data)
		}
		tree[path[len(root)+1:]] = info.Mode().String() + " " + content
		return nil
	})
	return tree
}

// Differences describes how a later tree departs from this one. Objects that git has gained do not count, since undoing keeps those.
func (t Tree) Differences(later Tree) (lines []string) {
	for name, was := range t {
		if later[name] != was {
			lines = append(lines, fmt.Sprintf("%q: %.60q became %.60q", name, was, later[name]))
		}
	}
	for name := range later {
		if t[name] == "" && !strings.Contains(name, ".git/objects/") {
			lines = append(lines, fmt.Sprintf("%q is new", name))
		}
	}
	return slices.Sorted(slices.Values(lines))
}
