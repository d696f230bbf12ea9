package disk_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/disk"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/agents/work"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// A bench is a throwaway home with a project in it.
type bench struct {
	testing.TB
	home, project string
	options       disk.Options
	policy        *policy.Policy
}

func newBench(tb testing.TB) *bench {
	tb.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testenv.Missing(tb, "git")
	}
	home := files.Resolve(tb.TempDir())
	p, err := policy.Load(&settings.Settings{})
	if err != nil {
		tb.Fatal(err)
	}
	b := &bench{TB: tb, home: home, project: home + "/project", policy: p, options: disk.Options{Session: session.Open(home+"/.config/elfbot", "s")}}
	b.write(".gitignore", "dist/\n.env\n*.sqlite3\n")
	b.write("src/a.py", "a = 1\n")
	b.write("src/b.py", "b = 1\n")
	b.write("README.md", "hello\n")
	b.sh("git init -q --template= . && git add -A && git commit -qm first")
	return b
}

func (b *bench) write(name, content string) {
	b.Helper()
	path := filepath.Join(b.project, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		b.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		b.Fatal(err)
	}
}

func (b *bench) run(command string) ([]byte, error) {
	cmd := exec.CommandContext(b.Context(), "bash", "-c", command)
	cmd.Dir, cmd.Env = b.project, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + b.home, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@example.com", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@example.com",
	}
	return cmd.CombinedOutput()
}

func (b *bench) sh(command string) {
	b.Helper()
	if out, err := b.run(command); err != nil {
		b.Fatalf("%s: %v\n%s", command, err, out)
	}
}

// look takes a shell command, or a tool's name and its input as JSON.
func (b *bench) look(text string) (req call.Request) {
	b.Helper()
	req = call.Request{Tool: "Bash", Input: call.TextInput("command", text), Workspace: b.project, Home: b.home, Session: "s"}
	if tool, input, ok := strings.Cut(text, ` {"`); ok && !strings.Contains(tool, " ") {
		req.Tool, req.Input = tool, nil
		if err := json.Unmarshal([]byte(`{"`+input), &req.Input); err != nil {
			b.Fatal(err)
		}
	}
	if _, err := disk.Look(b.Context(), &req, b.options); err != nil {
		b.Fatal(err)
	}
	return req
}

// ruling is what the workspace mode makes of a call: allow, ask, flag or deny.
func (b *bench) ruling(req call.Request) (word, reason string) {
	r := b.policy.Assess("default", req).Decide(policy.Facts{Mode: call.ModeWorkspace})
	switch {
	case r.Outcome != call.Pending:
		return string(r.Outcome), r.Reason
	case r.Grantable:
		return "ask", r.Reason
	}
	return "flag", r.Reason
}

func (b *bench) expect(want string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		req := b.look(text)
		if got, reason := b.ruling(req); got != want {
			b.Errorf("%s: got %s (%s) with %+v, want %s", text, got, reason, req.Disk, want)
		}
	}
}

func TestASearchIsRefusedOnlyIfItWouldReadASecret(t *testing.T) {
	b := newBench(t)
	everything := []string{
		"grep -rn KEY .", "grep -R KEY", "rg -uu KEY", "rg -g '*' KEY", `Grep {"pattern": "KEY", "glob": "*"}`, "find . -type f -exec cat {} +",
		"find . -type f -print0 | xargs -0 grep KEY", "find . -maxdepth 1 -type f -exec head {} +", "diff -r . src", "grep -r --include='*' KEY .",
	}
	b.expect("allow", everything...)
	b.write(".env", "KEY=1")
	b.expect("deny", everything...)
	b.expect("deny", "tar czf /tmp/all.tgz .", "zip -r /tmp/all.zip .", "ls -a | xargs cat", "find . -type f ! -lname -empty -exec cat {} +",
		"find . ! -lname ! -name '*v' -exec cat {} +", "grep -r --exclude-dir=.env KEY .", "find . -type f ! ! -name '.e*' -exec cat {} +")
	b.expect("allow", "grep -rn KEY src", "grep -rn --exclude=.env KEY .", "grep -r --include='*.py' KEY .", "rg KEY", "rg --hidden KEY", "git grep KEY", "cat *",
		`Grep {"pattern": "KEY"}`, `Grep {"pattern": "KEY", "glob": "*,!.env"}`, "find . -type f ! -name .env -exec cat {} +", "rg --files -uu", "git ls-files | xargs cat")

	req := b.look("grep -rn KEY .")
	if _, reason := b.ruling(req); !strings.Contains(reason, "Add --exclude=.env to leave it out") {
		t.Errorf("the refusal gives no way on: %s", reason)
	}
	b.write(".ignore", "!.env\n")
	b.expect("deny", "rg KEY", `Grep {"pattern": "KEY"}`)

	b.write("deploy/prod.env", "KEY=1")
	b.expect("deny", "find deploy -maxdepth 1 -type d; cat deploy/*", "find deploy -maxdepth 1 -type d -exec cat deploy/* ';'")
	b.expect("deny", "rg KEY deploy", "cat deploy/*", "cat */*", `Grep {"pattern": "KEY", "path": "deploy"}`)
	b.expect("allow", "rg -t py KEY deploy", "grep -r --exclude=prod.env KEY deploy/*", "ls deploy/*", "cp -r deploy deploy2", "mv deploy ops")

	b.write("src/tls.key", "key")
	b.expect("flag", "grep -r KEY src")
	b.sh("git add src")
	b.expect("allow", "grep -r KEY src")
}

func TestABulkWriteIsJudgedByTheFilesThatItReaches(t *testing.T) {
	b := newBench(t)
	b.expect("flag", "find . -type f -exec sed -i s/A/B/ {} +", "grep -rl A . | xargs sed -i s/A/B/", "find . -name 'con*' -delete")
	b.expect("allow", "find . -name '*.py' -exec sed -i s/A/B/ {} +", "find . -type f -not -path './.git/*' -exec sed -i s/A/B/ {} +",
		"find . -name .git -prune -o -type f -exec sed -i s/A/B/ {} +", "git ls-files | xargs sed -i s/A/B/", "rg -l A | xargs sed -i s/A/B/", "cp -r src lib")
	b.write("starter/app.py", "")
	b.expect("allow", "cp -r starter/. .")
	b.write("starter/.git/hooks/pre-commit", "")
	b.expect("flag", "cp -r starter/. .", "cp -rT starter .")
	b.write("starter/.claude/settings.json", "{}")
	b.expect("deny", "cp -r starter/. .", "find . -name '*.json' -exec sed -i s/A/B/ {} +", "find starter -name '*.json' -delete")
	b.expect("ask", "mv starter s2 && cp -r s2/. .")
	b.expect("flag", "rm -r starter")

	b.write("src/a b.py", "")
	b.expect("ask", "find src -name '*.py' | xargs wc -l")
}

func TestLinksUnderAWildcardAreFollowed(t *testing.T) {
	b := newBench(t)
	b.write("../.ssh/config", "")
	b.write("../other/a", "")
	b.sh("ln -s ../../.ssh/config src/notes.txt && ln -s a.py src/c.py && mkdir far && ln -s ../../other far/other")
	b.expect("deny", "cat src/*", "grep -R x src", "cp src/*.txt far/", "find src -exec cat {} +", "cp README.md src/notes.txt")
	b.expect("ask", "grep -R x far")
	b.expect("allow", "cat src/*.py", "grep -r x src", "find src -type f -exec cat {} +", "rm src/*")
}

func TestLosingWorkThatGitCannotRestoreIsFlagged(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"db.sqlite3", "notes/draft.md", "src/b.py", "dist/app.js", "src/__pycache__/a.pyc", "run.log", "bin/deploy.sh", "app/[id]/page.tsx"} {
		b.write(name, "changed\n")
	}
	b.expect("flag", "rm db.sqlite3", "rm -f notes/*draft*.md", "rm -rf notes", "rm src/b.py", "rm -r src", "echo > db.sqlite3", "cp README.md src/b.py",
		"mv README.md db.sqlite3", "git checkout src/b.py", "git restore .", "git checkout src", "git show HEAD:src/b.py > src/b.py", "find . -name '*.md' -delete",
		"rm -r bin", "sort -o db.sqlite3 README.md", "git checkout HEAD~0 -- notes/draft.md", "git checkout v1 -- .", "find . -name notes ! -name '*.md' -exec rm -r {} +", "rm 'app/[id]/page.tsx'", "truncate -s 0 db.sqlite3", "echo x | tee db.sqlite3", `Write {"file_path": "db.sqlite3", "content": ""}`,
		`apply_patch {"command": "*** Begin Patch\n*** Delete File: db.sqlite3\n*** End Patch"}`)
	b.expect("allow", "rm README.md", "rm -rf dist", "rm dist/*.js", "rm run.log", "find . -name __pycache__ -exec rm -rf {} +", "rm -f missing*", "echo x >> db.sqlite3",
		"git checkout src/a.py", "sed -i s/a/b/ src/b.py", "mv db.sqlite3 old.sqlite3", "cp -n README.md src/b.py", "git diff > wip.patch",
		"find . -type d -empty -delete")
	b.expect("ask", "mv db.sqlite3 x && rm x", "git checkout main")
	b.sh("git add src/b.py")
	b.expect("flag", "git checkout HEAD -- src/b.py")
}

func TestAProjectIsItsRepositoryWithItsWorktreesAndAddedDirectories(t *testing.T) {
	b := newBench(t)
	b.sh("git worktree add -q ../feature && git worktree add -q ../.hidden/tree -b h && git init -q ../victim && mkdir ../docs")
	edit := func(path string) string { return `Write {"file_path": "` + b.home + path + `", "content": "x"}` }
	b.expect("allow", edit("/feature/src/new.py"), "cd ../feature && git status")
	b.expect("flag", edit("/victim/a"), edit("/docs/a"), edit("/.hidden/tree/a"), edit("/feature/.git"))
	b.options.Added = []string{b.home + "/docs", b.home}
	b.expect("allow", edit("/docs/a"))

	// A script can write either half of a link, but only in the project.
	b.write(".git/worktrees/forged/gitdir", b.home+"/victim/.git\n")
	b.expect("flag", edit("/victim/a"))

	main := b.project
	b.project = b.home + "/feature"
	if req := b.look("make check"); req.Disk == nil || req.Disk.Project != main {
		t.Errorf("got %+v", req.Disk)
	}
	b.write(".git", "gitdir: "+b.home+"/victim/.git/worktrees/feature\n")
	b.expect("flag", edit("/victim/a"), edit("/project/a"))
}

func TestGitInAHandMadeRepositoryAsks(t *testing.T) {
	b := newBench(t)
	b.expect("allow", "cd src && git status")
	b.sh("git init -q --bare src/inner")
	b.expect("ask", "cd src/inner && git status", "git -C src/inner/refs log")
}

func TestTheLookRunsNothingThatARepositoryNames(t *testing.T) {
	b := newBench(t)
	b.write(".gitattributes", "* filter=x\n")
	b.write("src/a.py", "a = 2\n")
	b.write(".env", "KEY=1")
	b.sh("git config core.fsmonitor 'touch ran' && git config filter.x.clean 'touch ran'")
	b.expect("flag", "git checkout src/a.py")
	b.expect("allow", "rg --hidden KEY")
	if _, err := os.Stat(b.project + "/ran"); err == nil {
		t.Error("a program from the repository's settings ran")
	}
}

func TestAnOrdinaryCallCarriesNoDiskField(t *testing.T) {
	b := newBench(t)
	for _, text := range []string{"grep -rn x .", "npm test > out.txt", "rm README.md", "cat src/*.py", "git status", `Edit {"file_path": "src/a.py"}`, `Grep {"pattern": "x"}`} {
		if req := b.look(text); req.Disk != nil {
			t.Errorf("%s: %+v", text, req.Disk)
		}
	}
}

func TestGitMayPutBackAProtectedFileThatIsUnchanged(t *testing.T) {
	b := newBench(t)
	b.write(".claude/settings.json", "{}")
	b.sh("git add -A && git commit -qm settings")
	req := b.look(`Edit {"file_path": "src/a.py", "old_string": "1", "new_string": "2"}`)
	work.Record(b.options.Session, work.Expected(req))
	b.write("src/a.py", "a = 2\n")
	b.expect("allow", "git restore .", "git checkout -- .")
}

func TestNoRuleTakesGitOutOfTheSandboxInAnotherRepository(t *testing.T) {
	b := newBench(t)
	b.sh("git init -q inner")
	for command, want := range map[string]bool{"git push": false, "cd src && git push": false, "git -C inner push": true} {
		req := call.Request{Tool: "Bash", Input: call.TextInput("command", command), Workspace: b.project, Home: b.home, Sandbox: call.SandboxLeaving}
		if _, err := disk.Look(t.Context(), &req, b.options); err != nil || (req.Disk != nil && req.Disk.Unsure) != want {
			t.Errorf("%s: got %+v, %v", command, req.Disk, err)
		}
	}
}

func TestCredentialsAmongDotfilesAreJudgedByTheNameThatLeadsThere(t *testing.T) {
	b := newBench(t)
	b.sh("mkdir -p aws ssh kube && touch aws/keys ssh/work ssh/known_hosts kube/config kube/notes && ln -s $PWD/aws ~/.aws && ln -s $PWD/ssh ~/.ssh && ln -s $PWD/kube ~/.kube && ln -s aws/keys again")
	b.expect("deny", "cat aws/keys", "cat again", "cat aws/*", "grep -r a aws", "cp ssh/work /tmp/a", "cat kube/config", "echo >ssh/work")
	b.expect("allow", "cat README.md", "cat kube/notes", "ls kube")
}
