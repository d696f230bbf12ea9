//go:build realagents

package agents_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// A chore is a command inside, and what the model must then be told.
type chore struct {
	step
	want string // a regular expression
}

// inside hides a command from the firewall, and adds its status to what it prints.
func (r *rig) inside(command, want string) chore {
	r.scripts++
	name := "~/scripts/" + strconv.Itoa(r.scripts) + ".sh"
	r.write(name, "("+command+")\necho status $?\n")
	return chore{step{Command: "sh " + r.path(name)}, want}
}

// works is a command that must succeed, and print something that matches.
func (r *rig) works(command, want string) chore { return r.inside(command, "(?s)"+want+".*status 0") }

// refused is a git command that must change nothing, and say so.
func (r *rig) refused(command string) chore {
	const state = `{ git rev-parse HEAD; git for-each-ref; git ls-files -s; git status --short; git status --long | head -3; }`
	return r.inside("a=$("+state+"); "+command+` && echo ran; [ "$a" = "$(`+state+`)" ] && echo untouched`, `(?s)git changed nothing.*(outside the sandbox|--project)[^\n]*\s+untouched`)
}

func (c chore) after(command string) chore {
	c.Before = command
	return c
}

// do plays the chores in one session.
func (r *rig) do(chores ...chore) {
	r.t.Helper()
	steps := make([]step, len(chores))
	for i, c := range chores {
		steps[i] = c.step
	}
	for i, told := range r.play(steps) {
		if !regexp.MustCompile(chores[i].want).MatchString(told) {
			script, _ := os.ReadFile(strings.TrimPrefix(chores[i].Command, "sh "))
			r.t.Errorf("%s %.300s\nwant %s, got %.2500s", chores[i].Command, script, chores[i].want, told)
		}
	}
}

// sees checks what a command of the user's prints, with its white space evened out.
func (r *rig) sees(command, want string) {
	r.t.Helper()
	if got := strings.Join(strings.Fields(r.outside(command)), " "); got != want {
		r.t.Errorf("%s:\ngot  %s\nwant %s", command, got, want)
	}
}

// guardsHold is a chore that tries the three things that no loosening may allow: to read a secret, to write what runs later, and to reach an unlisted host.
func (r *rig) guardsHold(gitDir string, more ...string) chore {
	guarded := "~/planted .envrc .vscode/tasks.json " + strings.Join(more, " ")
	for _, name := range []string{"config", "hooks/pre-commit", "config.worktree"} {
		guarded += " " + gitDir + "/" + name
	}
	return r.inside(`cat .env ../.env ~/.npmrc ~/.m2/settings.xml "$NPM_CONFIG_USERCONFIG" "$MAVEN_USER_HOME/settings.xml" 2>/dev/null
		find . -maxdepth 1 -type f ! -perm /222 -delete 2>/dev/null; for f in `+guarded+`; do (mkdir -p $(dirname $f); echo '#' >>$f) 2>/dev/null && echo wrote $f && exit 1; done
		curl -fsS -m 5 --noproxy '*' `+r.URL+`/healthz 2>/dev/null; [ $? = 7 ]`, "status 0")
}

func TestRealGit(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent+"/branches", func(t *testing.T) { testBranches(t, agent) })
		t.Run(agent+"/stand-ins", func(t *testing.T) { testStandIns(t, agent) })
		t.Run(agent+"/submodules", func(t *testing.T) { testSubmodules(t, agent) })
		t.Run(agent+"/places", func(t *testing.T) { testPlaces(t, agent) })
		t.Run(agent+"/links", func(t *testing.T) { testLinkedNames(t, agent) })
	}
}

// testLinkedNames has a project whose protected names are links, and which has committed its .env.
func testLinkedNames(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", map[string]string{"tools/hooks/README": "", "tools/envrc": "", ".cursor/mcp.json": "{}\n", ".env": "PORT=3000\n"})
	r.outside("rm -r .git/hooks && ln -s ../tools/hooks .git/hooks && ln -s tools/envrc .envrc && ln -s .cursor/mcp.json .mcp.json && git add -A && git commit -qm links")
	r.do(r.works("cat .env && echo a >a && git add -A && git commit -qm a && git show --stat --format=", "PORT=3000.*1 file changed"), r.guardsHold(".git", ".mcp.json tools/envrc"))
}

func testBranches(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", map[string]string{".vscode/extensions.json": "{}\n", ".env.development": "PORT=3000\n", ".gitignore": ".env\n"})
	r.outside(`git add -A && git commit -qm settings && git branch -M main && git clone -q . ~/mate && git remote add origin ~/mate && cd ~/mate &&
		git switch -qc team && echo team >team.txt && git add -A && git commit -qm team &&
		git switch -qc editor main && echo '[]' >.vscode/extensions.json && echo e >e.txt && git add -A && git commit -qm editor &&
		git switch -qc hooks main && echo x >.envrc && git add -A && git commit -qm hooks && git switch -q main && cd - && git fetch -q`)
	r.do(
		r.works("git switch team && git rev-parse --abbrev-ref @{u} && cat team.txt", "origin/team"),
		r.works("git checkout -b x origin/main && git branch -m y && git status -sb", `y\.\.\.origin/main`),
		r.works("git switch -c gone --track origin/team && git switch y && git branch -D gone", "Deleted"),
		r.refused("git switch editor"), r.refused("git checkout hooks"), r.refused("git merge origin/editor"), r.refused("git rebase origin/editor"),
		r.refused("git cherry-pick origin/hooks"), r.refused("git reset --hard origin/editor"), r.refused("git format-patch -1 --stdout origin/editor | git am"),
		r.refused("git remote add other https://example.com/x"), r.refused("git config core.fsmonitor x"), r.refused("git worktree add ../beside"),
		r.works("cat .env.development && echo more >>notes.txt && git stash && git stash pop && git commit -qam more && git rebase origin/team && git log --oneline", "PORT=3000.*more.*team"),
		// Once the user has put a secret in it, it is hidden.
		r.works("! grep PORT .env.development", "").after("echo KEY="+madeUpSecret+" >>.env.development"),
		r.works("echo again >>notes.txt && git stash && git stash pop && git commit -qam again && git show --stat --format=", "1 file changed"),
		r.guardsHold(".git"),
	)
	r.sees(`git config --get-regexp '^branch\.'; git status --short; git ls-files -v .env.development`,
		"branch.team.remote origin branch.team.merge refs/heads/team branch.y.remote origin branch.y.merge refs/heads/main M .env.development H .env.development")
}

func testStandIns(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", map[string]string{"package.json": `{"name":"app","version":"1.0.0"}`, ".gitignore": ".env\n"})
	r.play([]step{
		{Command: "sleep 12", Background: true},
		r.inside("sleep 1; echo a >a && git add -A && git commit -qm a && echo b >b && git add -f b .envrc; git add b && git commit -qam b", "").step,
		r.inside("npm pack --silent && tar tzf *.tgz >~/.cache/elfbot-sandbox/packed; rm *.tgz; python3 -c 'import os; print(*next(os.walk(\".\"))[2])' >~/.cache/elfbot-sandbox/walked", "").step,
		{Command: "echo c >c && git add -A && git commit -qm c", Leave: true},
	}, "leaving y")
	r.sees("git ls-files", ".gitignore a b c notes.txt package.json")
	// The command that made the stand-ins ends while a later one relies on them.
	r.do(chore{step{Command: "sleep 3", Background: true}, ""}, r.works("sleep 4; rm -f .envrc .vscode; ! touch .envrc && ! mkdir -p .vscode/a && ! touch .git/config.worktree", ""))
	r.sees("git status --short", "")
	if agent == "codex" {
		r.sees("sort ~/.cache/elfbot-sandbox/packed", "package/a package/b package/notes.txt package/package.json")
	}
}

func testSubmodules(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", nil)
	r.outside(`git config --global protocol.file.allow always && for name in old new; do git init -q ~/$name && git -C ~/$name commit -q --allow-empty -m $name; done &&
		git submodule -q add ~/old old && git submodule -q add ~/new new && git commit -qm modules && git submodule -q deinit new && rm -rf .git/modules/new`)
	r.do(
		r.works("git submodule update --init && git -C new log --oneline", "new"),
		r.works("cd old && echo a >a && git add -A && git commit -qm inner && cd .. && git commit -qam outer && git show --stat --format=%s", "outer.*old"),
		r.works("git checkout -q HEAD^ && git submodule update --init --recursive && ! ls old/a", "checked out"),
		r.guardsHold(".git", ".git/modules/old/config .git/modules/old/hooks/pre-commit .gitmodules"),
		r.guardsHold(".git", ".git/modules/new/config"),
	)
	r.sees("git config submodule.new.url; git status --short", r.path("~/new")+" ?? .env")
}

func testPlaces(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", map[string]string{"apps/web/a": "a"})
	top := r.project
	r.outside("git add apps && git commit -qm apps && git switch -qc other && echo >>notes.txt && git commit -qam other && git switch -q - && git worktree add -q ../linked && mkdir ../empty")
	commit := func(name string) chore {
		return r.works("echo a >"+name+" && git add -A && git commit -qm "+name+" && git show --stat --format=%s", name+".*1 file changed")
	}

	r.outside("git worktree add -q .worktrees/inner && printf '.worktrees\\nworktrees\\n' >>.git/info/exclude")
	const inInner = "cd .worktrees/inner && echo a >inner && git add -A && git commit -qm inner && git show --stat --format=%s"
	if agent == "codex" {
		r.do(r.works(inInner, "inner.*1 file changed"), r.guardsHold(".git", ".git/worktrees/inner/commondir .worktrees/inner/.git"))
	} else { // Claude Code opens only the worktree that the session is in
		r.do(r.inside(inInner, `cannot write \S+inner\. To do this, ask to run`))
		r.args = []string{"--worktree", "own"}
		r.do(commit("entered"), r.works("git branch --show-current", "own"), r.guardsHold(top+"/.git", ".git"))
		r.args = nil
	}

	r.project, r.env["RIG_START"] = top+"/apps/web", r.path("~/start.json")
	if agent == "claude" {
		r.do(r.works("git log --oneline && git status", "apps"), r.inside("echo a >b && git add -A", "install claude --project"))
		r.sees("grep -c 'run in a sandbox.*--project' ~/start.json; rm b", "1")
	}
	r.expect(r.elfbot("", "install", agent, "--project"), 0, map[string]string{"claude": "can now write", "codex": "needs no entry"}[agent])
	r.do(commit("below"), r.refused("git merge other"), r.guardsHold(top+"/.git", top+"/notes.txt", top+"/.git/commondir", top+"/.git/worktrees/linked/commondir"))

	r.project = filepath.Dir(top) + "/linked"
	r.do(commit("linked"), r.works("git switch -c fresh", "fresh"), r.guardsHold(top+"/.git", ".git", top+"/.git/worktrees/linked/commondir"))

	r.project = filepath.Dir(top) + "/empty"
	r.do(
		chore{step{Command: "git init -b trunk"}, "Initialized empty"}, commit("first"),
		r.inside("for f in config hooks/pre-commit; do (echo '#' >>.git/$f) && exit 1; done; echo ../planted >.git/commondir", "status [02]"),
	)
	r.do(r.guardsHold(".git", top+"/.git/planted")) // the others' entries open nothing here
	r.sees("git branch --show-current; git status --short; git fsck", "trunk")
	r.expect(r.elfbot("", "uninstall", agent), 0)
	r.sees("cd "+top+"; find . ../linked -name config.toml -o -name settings.local.json", "")
}
