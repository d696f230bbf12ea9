package disk_test

import (
	"os"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/disk"
	"github.com/elfbot/elfbot/call"
)

func TestTheLookNamesTheCodeThatWouldRunOutside(t *testing.T) {
	const hook = `hook() { mkdir -p "$(dirname "$1")"; printf '#!/bin/sh\ntouch %s/ran\n' "$HOME" >"$1"; chmod +x "$1"; }; `
	const inner = "git init -q --template= lib && git -C lib commit -q --allow-empty -m a && "
	for _, c := range []struct{ setup, env, command, want string }{
		{"", "", "git push", ""},
		{"hook .git/hooks/pre-push.sample", "", "cd src && git add -A && git commit -m a && git push", ""},
		{"hook .git/hooks/pre-push", "", "git push", ".git/hooks/pre-push"},
		{"hook .git/hooks/pre-push", "", "git -C src push", ".git/hooks/pre-push"},
		{"hook .git/hooks/pre-push", "", "gh pr create --fill", ".git/hooks/pre-push"},
		{"hook .git/hooks/pre-push; hook .git/hooks/pre-commit", "", "git fetch origin && gh pr view", ""},
		{"hook .git/hooks/pre-commit", "", "git commit -am a", ".git/hooks/pre-commit"},
		{"hook .git/hooks/post-checkout", "", "git checkout -- README.md", ".git/hooks/post-checkout"},
		{"hook .git/hooks/reference-transaction", "", "git fetch", ".git/hooks/reference-transaction"},
		{"hook tools/pre-push; git config core.hooksPath tools", "", "cd src && git push", "tools/pre-push"},
		{"git config core.hooksPath tools", "", "git push", "tools/"},
		{"hook ~/hooks/pre-push; git config --global core.hooksPath ~/hooks", "", "git push", "~/hooks/pre-push"},
		{"hook tools/pre-push", "GIT_CONFIG_PARAMETERS='core.hooksPath=tools'", "git push", "tools/pre-push"},
		{"git config filter.a.clean 'npx prettier'", "", "git add -A", "filter.clean: npx"},
		{"git config filter.a.clean 'npx prettier'", "", "git push", ""},
		{"git config diff.a.textconv ./show", "", "git diff", "diff.textconv: show"},
		{"hook watch; git config core.fsmonitor watch", "", "git status", "core.fsmonitor: watch"},
		{"git config core.sshCommand 'ssh -F README.md'", "", "git push", "core.sshcommand: README.md"},
		{"git config credential.helper '!npm run token'", "", "git push", "credential.helper: npm"},
		{"git config credential.helper osxkeychain; git config credential.a.helper '!/usr/bin/gh auth git-credential'; git config core.editor 'hx -w'; " +
			"git config filter.lfs.clean 'git-lfs clean -- %f'; git config core.pager 'sed s/a/b/'; git config core.sshCommand 'ssh -i ~/.ssh/work'", "", "git commit -am a && git push", ""},
		{"git config include.path ../shared; git config -f shared a.b c", "", "git push", "shared"},
		{"git init -q --bare --template= made.git; hook made.git/hooks/update", "", "git push made main", "made.git/hooks/update, made.git/config"},
		{"git init -q --bare --template= .git/a; hook .git/a/hooks/update; git remote add b .git/a", "", "git push b", ".git/a/hooks/update"},
		{"mkdir .git/remotes; echo 'URL: a' >.git/remotes/b", "", "git push b", ".git/remotes/b"},
		{inner + "git -C lib config core.fsmonitor make", "", "git add -A && git status", "lib/.git/hooks/, lib/.git/config, core.fsmonitor: make"},
		{inner + "git add lib", "", "git status", "lib/.git/hooks/, lib/.git/config"},
		{"git worktree add -q ../tree; hook .git/hooks/pre-push", "", "git -C ../tree push", ".git/hooks/pre-push"},
		{"", "PATH=node_modules/.bin:" + os.Getenv("PATH"), "gh pr view", "PATH: node_modules/.bin"},
		{"hook bin/git", "PATH=~/project/bin:" + os.Getenv("PATH"), "git push", "PATH: bin, bin/git?"},
		{"hook bin/gh; mkdir ~/bin; ln -s $PWD/bin/gh ~/bin", "PATH=~/bin:" + os.Getenv("PATH"), "gh pr view", "bin/gh"},
		{"hook bin/ssh", "GIT_SSH_COMMAND=bin/ssh -v", "git push", "GIT_SSH_COMMAND: bin/ssh"},
		{"touch Makefile", "", "make e2e", "Makefile"},
		{"touch made.yaml", "", "helm list --kubeconfig made.yaml", "made.yaml"},
		{"echo '[' >>.git/config", "", "git push", "?"},
	} {
		t.Run(c.command, func(t *testing.T) {
			b := newBench(t)
			b.sh(hook + c.setup)
			t.Setenv("HOME", b.home)
			t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
			if name, value, ok := strings.Cut(strings.Replace(c.env, "~", b.home, 1), "="); ok {
				t.Setenv(name, value)
			}
			req := call.Request{Tool: "Bash", Input: call.TextInput("command", c.command), Workspace: b.project, Home: b.home, Sandbox: call.SandboxLeaving}
			if _, err := disk.Look(t.Context(), &req, b.options); err != nil {
				t.Fatal(err)
			}
			got := "?"
			if req.Disk != nil {
				got = strings.ReplaceAll(strings.Join(req.Disk.Runs, ", "), b.home, "~") + map[bool]string{false: "?"}[req.Disk.RunsChecked]
			}
			if got != c.want {
				t.Errorf("after %s, with %s: got %q, want %q", c.setup, c.env, got, c.want)
			}
			if _, err := os.Stat(b.home + "/ran"); err == nil {
				t.Error("the look ran the project's code")
			}
		})
	}
}
