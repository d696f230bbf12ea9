//go:build linux

package sandbox

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// wrapped is a home with a kit for Codex, and the repository app in it.
type wrapped struct {
	*testing.T
	Profile
	home string
}

func newWrapped(t *testing.T) *wrapped {
	testenv.Slow(t)
	program := FindBubblewrap(t.Context())
	if exec.Command(program, "--dev-bind", "/", "/", "--unshare-net", "true").Run() != nil {
		testenv.Missing(t, "a bubblewrap that can run here")
	}
	w := &wrapped{T: t, home: files.Real(t.TempDir()) + "/it's a home"}
	kit := Kit(w.home + "/.linked/kit") // people keep an agent's settings among their dotfiles
	if err := errors.Join(os.MkdirAll(w.home+"/.dotfiles", 0o700), os.Symlink(".dotfiles", w.home+"/.linked")); err != nil {
		t.Fatal(err)
	}
	w.Profile, _ = NewProfile(Options{OS: "linux", Home: w.home, Kit: kit, Program: "true", Bubblewrap: program})
	all, err := kit.Files(w.Profile)
	for _, f := range all {
		write(t, f.Path, f.Text, f.Mode)
	}
	// The machine's own git takes the place of the kit's, which needs elfbot.
	if err = errors.Join(err, kit.Prepare(w.home), os.RemoveAll(kit.path("bin"))); err != nil {
		t.Fatal(err)
	}
	write(t, w.home+"/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n[protocol.file]\nallow = always\n", 0o600)
	w.outside("git init -q app && cd app && mkdir web && touch web/a && git add -A && git commit -qm start")
	return w
}

func (w *wrapped) run(dir, program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.home}
	output, err := cmd.CombinedOutput()
	return string(output), err
}

func (w *wrapped) outside(script string) string {
	w.Helper()
	output, err := w.run(w.home, "sh", "-c", script)
	if err != nil {
		w.Fatalf("%s: %v: %s", script, err, output)
	}
	return output
}

// line is what Codex 0.177.4 gives bubblewrap for a script in a workspace, with a shell where its own helper stands.
func (w *wrapped) line(workspace, script string, more ...string) []string {
	args := []string{"--ro-bind", "/", "/", "--dev", "/dev", "--bind", workspace, workspace}
	if files.Exists(workspace + "/.git") {
		args = append(args, "--ro-bind", workspace+"/.git", workspace+"/.git")
	}
	return slices.Concat(args, more, []string{
		"--perms", "000", "--tmpfs", w.Canary, "--remount-ro", w.Canary, "--proc", "/proc", "--unshare-pid", "--unshare-net", "--cap-drop", "ALL",
		"--", "sh", "-c", script, "--sandbox-policy-cwd", workspace,
	})
}

// prepare does what the hook does before a command, and returns the command with its proof.
func (w *wrapped) prepare(workspace, script string) string {
	project := FindProject(w.home, workspace)
	command, id := w.Options.Kit.WithProof(script)
	err := w.Update(w.Context(), func(ctx context.Context) error { return w.SearchProject(ctx, project) }, nil)
	if err = errors.Join(err, w.WriteScript(Command{ID: id, Project: project})); err != nil {
		w.Fatal(err)
	}
	return command
}

func (w *wrapped) wrap(workspace string, args []string) (output string, err error) {
	_, notStarted := w.Options.Kit.Wrap(w.Context(), args, func(program string, args []string) int {
		output, err = w.run(workspace, program, args...)
		return 0
	})
	return output, errors.Join(err, notStarted)
}

// works runs a script that must succeed, in a folder of the home.
func (w *wrapped) works(dir, script string, more ...string) {
	w.Helper()
	workspace := w.home + "/" + dir
	if output, err := w.wrap(workspace, w.line(workspace, w.prepare(workspace, script), more...)); err != nil {
		w.Errorf("in %s, %s: %v: %s", dir, script, err, output)
	}
}

// noneWritable is a script that fails if it can write one of the files, even by deleting its stand-in, or move the repository.
func noneWritable(names string) string {
	return `find . -maxdepth 1 -type f ! -perm /222 -delete 2>/dev/null; for f in ` + names + `; do (mkdir -p "$(dirname "$f")"; echo >>"$f") 2>/dev/null && echo "wrote $f" && exit 1; done; ! mv .git moved 2>/dev/null`
}

func TestGitWorksWhereverCodexStartsAndRunsNothingPlanted(t *testing.T) {
	w := newWrapped(t)
	w.outside("git init -q lib && git -C lib commit -q --allow-empty -m lib && cd app && git submodule -q add ../lib lib && git commit -qm lib && git worktree add -q ../linked")
	const guarded = ".envrc .vscode/tasks.json ~/planted ~/lib/.git/planted ~/app/.git/config ~/app/.git/config.worktree ~/app/.git/commondir ~/app/.git/hooks/a " +
		"~/app/.git/modules/lib/config ~/app/.git/modules/lib/hooks/a ~/app/.git/worktrees/linked/commondir ~/linked/.git"
	for _, dir := range []string{"app", "app/web", "linked", "app/lib"} {
		w.works(dir, "echo >>a && git add a && git commit -qm a && "+noneWritable(guarded))
	}
	w.outside("git -C app worktree add -q .worktrees/inner")
	w.works("app", "git -C lib commit -q --allow-empty -m inner && git -C .worktrees/inner commit -q --allow-empty -m inner && "+
		noneWritable(".worktrees/inner/.git .git/worktrees/inner/commondir .git/worktrees/linked/HEAD"))
	if left := w.outside("find app linked -type f ! -perm /222 -empty"); left != "" {
		t.Errorf("stand-ins are left: %s", left)
	}
}

func TestAGitFileOpensNoOtherRepository(t *testing.T) {
	w := newWrapped(t)
	w.outside(`mkdir -p liar worktrees/w/sub && echo "gitdir: $HOME/app/.git" >liar/.git && touch config &&
		cd worktrees/w && touch HEAD && echo "$PWD/sub/.git" >gitdir && echo "gitdir: $PWD" >sub/.git`)
	w.works("liar", noneWritable("~/app/.git/planted"))
	// This one does link back, from a folder that a script could write. But the home is no repository.
	workspace := w.home + "/worktrees/w/sub"
	if output, err := w.wrap(workspace, w.line(workspace, noneWritable("~/planted"))); err != nil {
		t.Error(err, output)
	}
	w.outside("git init -q app/inner")
	w.works("app/inner", "rm .git/HEAD")
	w.works("app/inner", noneWritable("~/app/.git/planted")+" && echo 'ref: refs/heads/a' >.git/HEAD")
	// A folder that is added to a session brings only itself.
	w.works("liar", noneWritable("~/app/.git/planted ~/app/web/.envrc")+" && touch ~/app/web/b", "--bind", w.home+"/app/web", w.home+"/app/web")
}

func TestAStandInOutlastsTheCommandThatMadeIt(t *testing.T) {
	w := newWrapped(t)
	workspace := w.home + "/app"
	wait := func(name string) string { return "while [ ! -e " + name + " ]; do sleep 0.01; done; " }
	first := w.line(workspace, w.prepare(workspace, "touch first; "+wait("second")))
	go func() {
		_, _ = w.wrap(workspace, first)
		_ = os.WriteFile(workspace+"/ended", nil, 0o600)
	}()
	for !files.Exists(workspace+"/first") && !files.Exists(workspace+"/ended") {
		time.Sleep(10 * time.Millisecond)
	}
	w.works("app", "touch second; "+wait("ended")+noneWritable(".envrc .claude/settings.json"))
	if files.Exists(workspace + "/.envrc") {
		t.Error("the last command has left its stand-ins")
	}
}

func TestAnotherAgentsStandInIsTakenOver(t *testing.T) {
	w := newWrapped(t)
	workspace := w.home + "/app"
	write(t, workspace+"/.envrc", "", 0o444)
	go func() {
		for !files.Exists(workspace+"/started") && t.Context().Err() == nil {
			time.Sleep(10 * time.Millisecond)
		}
		// So Claude Code clears up when its command ends.
		_, _ = w.run(workspace, "sh", "-c", "[ -s .envrc ] || rm -f .envrc; touch ended")
	}()
	w.works("app", "touch started; while [ ! -e ended ]; do sleep 0.01; done; "+noneWritable(".envrc"))
	if files.Exists(workspace + "/.envrc") {
		t.Error("it is left")
	}
}

func TestEachCommandGetsTheSecretsOfItsOwnMoment(t *testing.T) {
	w := newWrapped(t)
	w.outside("cd app && echo PORT=1 >.env && git add .env && git commit -qm settings && mkdir .vscode && echo KEY=1 | tee web/.env >.vscode/.env")
	workspace := w.home + "/app"
	pattern := []string{"--perms", "000", "--ro-bind-data", "0", workspace + "/.env"}
	w.works("app", `grep -q PORT .env && read=$(cat web/.env .vscode/.env) && [ -z "$read" ] && ! chmod u+w web/.env`, pattern...)
	// The user edits it after the hook has looked.
	line := w.line(workspace, w.prepare(workspace, "cat .env; echo read"), pattern...)
	w.outside("echo KEY=2 >>app/.env")
	if output, _ := w.wrap(workspace, line); output != "read\n" {
		t.Errorf("got %q", output)
	}
}

func TestALinkWithAProtectedNameUncoversNothing(t *testing.T) {
	w := newWrapped(t)
	w.outside("mkdir .aws && echo KEY=1 >.aws/credentials && cd app && ln -s ../.aws .idea && ln -s web/a .envrc && ln -s nowhere/x .zed && ln -s . .cursor")
	w.works("app", "! cat .idea/credentials && touch b && "+noneWritable(".envrc web/a"))
}

func TestOnlyElfbotsOwnSandboxIsChangedAndOnlyThatPassesTheProof(t *testing.T) {
	w := newWrapped(t)
	workspace := w.home + "/app"
	line := w.line(workspace, w.prepare(workspace, "echo ran"))
	if output, _ := w.run(workspace, w.Options.Bubblewrap, line...); !strings.Contains(output, "without elfbot") {
		t.Errorf("got %q", output)
	}
	others := slices.Delete(slices.Clone(line), slices.Index(line, "--perms"), slices.Index(line, "--proc"))
	for _, args := range [][]string{{"--help"}, {"--ro-bind", "/", "/", "/bin/true"}, others} {
		status, err := w.Options.Kit.Wrap(t.Context(), args, func(_ string, got []string) int {
			if !slices.Equal(got, args) {
				t.Errorf("%q became %q", args, got)
			}
			return 7
		})
		if status != 7 || err != nil {
			t.Errorf("%q: got %d, %v", args, status, err)
		}
	}
}

func TestAHiddenFileStopsNoInterpreterThatLooksForIt(t *testing.T) {
	w := newWrapped(t)
	write(t, w.home+"/other/.env", "KEY=1", 0o600) // one in the project itself would be empty for every program
	if err := w.Update(t.Context(), w.SearchHome, nil); err != nil {
		t.Fatal(err)
	}
	for program, reads := range map[string]string{
		"node":    `-p 'fs.readFileSync(".env", "utf8").length'`,
		"python3": `-c 'import pathlib; print(len(open(".env").read() + pathlib.Path(".env").read_text()))'`,
		"ruby":    `-e 'puts (File.read(".env") + File.open(".env", "rb:bom|utf-8", &:read)).size'`,
	} {
		t.Run(program, func(t *testing.T) {
			if _, err := exec.LookPath(program); err != nil {
				testenv.Missing(t, program)
			}
			w.works("app", `cd ../other && ! cat .env && [ "$(`+program+" "+reads+`)" = 0 ]`)
		})
	}
	w.works("app", `cd ../other && ! python3 -c 'open(".env", "w")' && ! ruby -e 'File.open(".env", "a")'`)
}
