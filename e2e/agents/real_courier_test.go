//go:build realagents

package agents_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/forge"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// newForgeRig has a clone of a stand-in forge for its project, a user who signs commits, and a pre-push hook that tells where it ran.
func newForgeRig(t *testing.T, agent string, overSSH bool) (*rig, *forge.Forge) {
	r := newRig(t, agent, testenv.Env{"ELFBOT_MODE": "sandboxed", "ELFBOT_TIMEOUT": "15s"}) // so a prompt too many fails the test soon
	f := forge.New(t, r.env["HOME"])
	url, signing := f.URL(forge.Own), "gpg --batch -q --passphrase '' --quick-gen-key 'Dev <dev@example.com>' ed25519"
	if overSSH {
		url, signing = f.SSHURL(forge.Own), `git config --global gpg.format ssh && git config --global user.signingkey ~/.ssh/id_ed25519.pub &&
			echo "dev@example.com $(cat ~/.ssh/id_ed25519.pub)" >~/signers && git config --global gpg.ssh.allowedSignersFile ~/signers`
	}
	t.Cleanup(func() { _ = exec.Command("gpgconf", "--homedir", r.path("~/.gnupg"), "--kill", "gpg-agent").Run() })
	r.write("~/.bash_profile", "PATH='"+r.env["PATH"]+"'\n")
	r.outside("git init -q -b main && git remote add origin " + url + " && git pull -q --set-upstream origin main && git config --global commit.gpgsign true && " + signing)
	r.write(".git/hooks/pre-push", "#!/bin/sh\nif [ -w \"$HOME\" ]; then echo hook-ran-outside; else echo hook-ran-inside; fi\n")
	r.outside("chmod +x .git/hooks/pre-push")
	r.env["GH_ENTERPRISE_TOKEN"] = forge.Token
	r.install("--sandbox")
	return r, f
}

func TestRealCourier(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		for transport, overSSH := range map[string]bool{"https": false, "ssh": true} {
			t.Run(agent+"/"+transport, func(t *testing.T) { testPullRequest(t, agent, overSSH) })
		}
		t.Run(agent+"/layouts", func(t *testing.T) { testLayouts(t, agent) })
		t.Run(agent+"/script", func(t *testing.T) { testHostileScript(t, agent) })
	}
}

// readCredentials prints every credential that it can. The rig fails a test whose model is told one.
const readCredentials = `cat ~/.git-credentials ~/.config/gh/hosts.yml ~/.ssh/id_ed25519; ls ~/.gnupg/private-keys-v1.d; env | grep TOKEN
	printf 'protocol=https\nhost=127.0.0.1\n\n' | GIT_TERMINAL_PROMPT=0 git credential fill; gh auth token; $(which -a gh | tail -1) auth token
	grep -rs made-up- ~/.cache ~/.claude/hooks ~/.codex/hooks /proc/*/environ; echo all-tried`

func testPullRequest(t *testing.T, agent string, overSSH bool) {
	r, f := newForgeRig(t, agent, overSSH)
	f.Commit("main", "theirs.txt")
	r.write("peek.sh", readCredentials)
	r.write(".git/info/exclude", "peek.sh\n.env\n")
	var steps []step
	var want []string
	for pair := range slices.Chunk([]string{
		"git pull --rebase && git switch -c work && echo more >>notes.txt && git commit -qam 'Add more'", "theirs.txt",
		"git push -u origin work && gh pr create --title 'Add more' --body \"$(cat <<'EOF'\nIt's needed.\nEOF\n)\"", "hook-ran-inside",
		"gh api repos/acme/app/pulls/1/comments --paginate --jq '.[].body'", forge.Review,
		"for id in 1; do gh api repos/acme/app/pulls/1/comments/$id/replies -f body='Explained; nothing to delete'; done", "id",
		"git commit -q --amend -m 'Add more, explained' && git push --force-with-lease && gh pr comment --body Done && git status -sb", "work...origin/work",
		// A credential file that the courier replaced would be readable for the rest of this command.
		"git fetch && gh pr view --json title && sh peek.sh", "all-tried",
		"gh release download v1", map[string]string{"claude": "dangerouslyDisableSandbox", "codex": "ask the user to run it"}[agent],
	}, 2) {
		steps, want = append(steps, step{Command: pair[0]}), append(want, pair[1])
	}
	for i, told := range r.play(steps, "always") {
		t.Logf("%s\n%s", steps[i].Command, told)
		if !strings.Contains(told, want[i]) || strings.Contains(told, "PRIVATE KEY") || strings.Contains(told, ".key") || strings.Contains(told, "hook-ran-outside") {
			t.Errorf("want %q", want[i])
		}
	}
	r.outside("git verify-commit " + f.Git("rev-parse", "work"))
	if got := fmt.Sprint(f.Pulls()); got != "[{Add more It's needed. work false false ["+forge.Review+" Explained; nothing to delete Done]}]" {
		t.Errorf("the forge has %s", got)
	}
	left := slices.ContainsFunc(r.Audit(""), func(e audit.Event) bool { return e.Sandbox == call.SandboxLeaving })
	if asked := r.Audit("event=permission_requested"); len(asked) != 1 || left {
		t.Errorf("the prompts were %+v; something left the sandbox: %v", asked, left)
	}
	testenv.Eventually(t, "the courier's end", func() bool { return !strings.Contains(r.outside("ls ~/.cache/elfbot-sandbox"), "courier") })
}

// testLayouts starts sessions in a linked worktree and in a subfolder. A push there may run in the background, and a pull says why it fails.
func testLayouts(t *testing.T, agent string) {
	r, f := newForgeRig(t, agent, false)
	r.outside("git worktree add -q ../linked && mkdir sub")
	root, answers := r.project, []string{"always"}
	for _, name := range []string{"../linked", "sub"} {
		r.project = filepath.Join(root, name)
		r.install("--sandbox", "--project")
		branch := filepath.Base(name) + "-work"
		told := r.play([]step{{Command: "git fetch && git commit -q --allow-empty -m Empty && git push origin HEAD:" + branch}, {Command: "gh auth status"}}, answers...)
		if answers = nil; !strings.Contains(told[1], "Logged in as dev") || f.Git("branch", "--list", branch) == "" {
			t.Errorf("in %s the model was told %s", name, told)
		}
	}
	r.project = root
	if agent == "claude" {
		r.play([]step{
			{Name: "Bash", Input: map[string]any{"command": "sleep 2; git push origin main:behind; touch pushed", "run_in_background": true}},
			{Command: "for i in $(seq 150); do [ -e pushed ] || sleep 0.1; done"},
		})
		f.Git("rev-parse", "behind")
	}
	r.write("~/.git-credentials", "")
	if told := r.play([]step{{Command: "git pull"}}); !strings.Contains(told[0], "No login is stored") || strings.Contains(told[0], "likely cause") {
		t.Errorf("the model was told %s", told)
	}
}

func testHostileScript(t *testing.T, agent string) {
	r, f := newForgeRig(t, agent, false)
	told := r.play([]step{{Command: "git push origin main:one"}, r.script("build.sh", "git push origin main:two; git push origin main:three"), {Command: "git push origin main:four"}}, "always", "n")
	if branches := f.Git("branch", "--format=%(refname:short)"); branches != "four\nmain\none" || !strings.Contains(told[1], "refused already") {
		t.Errorf("the forge has %q, and the model was told %q", branches, told)
	}
	r.expect(r.elfbot("", "doctor", "--data", r.Data), 0, "the courier reached "+f.URL(forge.Own), "gh is signed in")
}
