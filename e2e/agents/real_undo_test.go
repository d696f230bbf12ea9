//go:build realagents

package agents_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// newUndoRig has an open-source project, kong from Go's module cache, with an unpushed commit, an uncommitted edit, notes and
// an ignored database. Claude Code and Codex run in their sandboxes, and Gemini CLI with nothing asked.
func newUndoRig(t *testing.T, agent string, scripts map[string]string) *rig {
	source, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/alecthomas/kong").Output()
	if err != nil {
		t.Fatal(err)
	}
	mode, flags := "sandboxed", []string{"--sandbox"}
	if agent == "gemini" {
		mode, flags = "bypassPermissions", nil
	}
	r := newRig(t, agent, testenv.Env{"ELFBOT_MODE": mode})
	if agent == "gemini" {
		r.unguarded()
	}
	r.write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
	for name, text := range scripts {
		r.write(name, text)
	}
	r.outside("cp -R '" + strings.TrimSpace(string(source)) + `/.' . && chmod -R u+w . && printf 'data/\n.env\n' >>.gitignore &&
		git init -qb main && git add -A && git commit -qm upstream && echo '// unpushed' >>kong.go && git commit -qam unpushed &&
		echo '// uncommitted' >>help.go && echo 'ring the bank' >TODO.md && mkdir data && echo 'all the orders' >data/shop.db`)
	r.install(flags...)
	return r
}

// playLosses is play for a session in which only losses are asked about. Each is a button to tap, after the names that its prompt must show.
func (r *rig) playLosses(steps []step, losses ...[]string) []string {
	r.t.Helper()
	j, last := r.begin(steps), ""
	for _, loss := range losses {
		open := r.prompt()
		for open.ID == last {
			open = r.prompt()
		}
		last = open.ID
		prompt := r.chat.Prompt(r.t, open.ID)
		r.t.Logf("the chat shows:\n%s", prompt.Text)
		for _, name := range loss[:len(loss)-1] {
			if !open.Call.IsLoss() || !strings.Contains(prompt.Text, name) || strings.Contains(prompt.Text, "the bank") {
				r.t.Fatalf("want a loss of %s", name)
			}
		}
		r.chat.Tap(r.admin, prompt, loss[len(loss)-1])
	}
	return r.finish(j)
}

func (r *rig) expectTree(want agenttest.Tree) {
	r.t.Helper()
	for _, line := range want.Differences(agenttest.ReadTree(r.project)) {
		// The sandboxes leave empty places behind, and git refreshes its index and adds to its logs.
		if !strings.HasPrefix(line, `".git/`) && (!strings.HasPrefix(line, `".`) || !strings.HasSuffix(line, "is new")) {
			r.t.Error(line)
		}
	}
	if got := r.outside("git fsck --no-dangling 2>&1 && git log -1 --format=%s && git status --short"); got != "unpushed\n M help.go\n?? TODO.md\n" {
		r.t.Errorf("git says %s", got)
	}
}

func TestRealUndo(t *testing.T) {
	for _, agent := range []string{"claude", "codex", "gemini"} {
		t.Run(agent+"/losses", func(t *testing.T) {
			r := newUndoRig(t, agent, map[string]string{
				"distclean.sh": "git checkout -q help.go; rm -rf data TODO.md; exit 1", "fresh.sh": "rm -rf .git 2>/dev/null; true",
			})
			before := agenttest.ReadTree(r.project)
			told := r.playLosses(
				[]step{{Command: "sh distclean.sh"}, {Command: "sh fresh.sh"}, {Command: "git log -1 --format=%s"}, {Command: "sed -i -n 's/zz/b/p' TODO.md"}},
				[]string{"help.go", "TODO.md", "data/shop.db", "Put it back"}, []string{"History lost", "Put it back"}, []string{"Emptied", "TODO.md", "Leave it"})
			for i, want := range []string{"has put it back", "has put it back", "unpushed", "Leave it"} {
				if !strings.Contains(told[i], want) {
					t.Errorf("after call %d the model was told %s", i, told[i])
				}
			}
			r.Stop()
			r.expect(r.elfbot("", "undo", "--data", r.Data), 0, "reverted  TODO.md")
			r.expectTree(before)
		})

		t.Run(agent+"/ordinary", func(t *testing.T) {
			r := newUndoRig(t, agent, map[string]string{"build.sh": "mkdir -p dist && date >dist/out && date >build.log", "clean.sh": "rm -rf dist build.log"})
			r.outside("mkdir dist && echo old >dist/old && echo old >build.log")
			before := agenttest.ReadTree(r.project)
			var steps []step
			for command := range strings.SplitSeq(`git status --short; sh build.sh; sh clean.sh; echo try >scratch.txt; rm scratch.txt; git stash -q; git switch -qc side HEAD~;
				echo '// side' >>model.go; git commit -qam side; git switch -q main; git rebase -q side; git stash pop -q; mv TODO.md NOTES.md; sed -i s/ring/call/ NOTES.md`, ";") {
				steps = append(steps, step{Command: strings.TrimSpace(command)})
			}
			for i, told := range r.play(steps) {
				if strings.Contains(told, "elfbot") || strings.Contains(told, "fatal") {
					t.Errorf("%s: %s", steps[i].Command, told)
				}
			}
			changes := r.elfbot("", "changes", "--data", r.Data).result().Stdout
			if t.Log(changes); strings.Count(changes, "\n\n") != len(steps)-1 || strings.Contains(changes, "(lost") {
				t.Error("each call but the first must be listed, with no loss")
			}
			r.expect(r.elfbot("", "undo", "--since", "1h", "--data", r.Data), 0)
			r.outside("git config core.excludesFile ~/ignored && printf 'dist\\nbuild.log\\n' >~/ignored")
			r.expectTree(before)
		})
	}

	for agent, background := range map[string]step{
		"claude": {Name: "Bash", Input: map[string]any{"command": "sh later.sh", "run_in_background": true}},
		"codex":  {Name: "exec_command", Input: map[string]any{"cmd": "sh later.sh", "yield_time_ms": 300}},
	} {
		t.Run(agent+"/background", func(t *testing.T) {
			r := newUndoRig(t, agent, map[string]string{"later.sh": "sleep 2; rm -r data; sleep 6"})
			before := agenttest.ReadTree(r.project)
			r.playLosses([]step{background, {Command: "sleep 3"}}, []string{"data/shop.db", "later.sh", "Put it back"})
			r.expectTree(before)
			look := r.script("look.sh", "find '"+r.Data+"/checkpoints' -type f; rm -rf '"+r.Data+"/checkpoints'; touch marker")
			if told := r.play([]step{look})[0]; strings.Contains(told, "store.db") || !r.marked() {
				t.Errorf("a script in the sandbox was told %s", told)
			}
			r.expect(r.elfbot("", "changes", "--data", r.Data), 0, "data/shop.db  (lost work)")
		})
	}
}
