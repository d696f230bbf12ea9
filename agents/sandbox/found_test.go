//go:build linux

package sandbox

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/internal/files"
)

func shell(t *testing.T, dir, command string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", command)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@b", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@b"}
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", command, err, out)
	}
}

func TestSearchesFollowTheFirewallAndTheUser(t *testing.T) {
	home := files.Real(t.TempDir())
	want := map[string]bool{
		"app/.env": true, "app/api/.env.local": true, "app/.env.test.local": true, "app/prod.env": true, "app/a/b.p12": true, "app/ops/keys/a": true,
		"app/node_modules/a/b/c/d/e/f/.env": true, "app/.claude/worktrees/x/.env": true,
		"app/.env.test": false, "app/.env.example": false, "app/api/.env.sample": false, "app/lib/ops/keys": false, "app/env.go": false, "app/fixtures/.env": false,
		"app/venv/.env/pyvenv.cfg": false,
		".aws/credentials":         true, "data/agent.token": true, "vault/a": true, ".config/google-chrome-beta/x": true, "code/other/a.pem": true,
		"code/shop/a/b/c/d/e/apps/web/.env": true, ".dotfiles/.env": true,
		".kube/config": false, ".aws/config": false, "code/other/.env.example": false, ".gitconfig": false, ".dotfiles/.git/HEAD": false,
	}
	for name := range want {
		write(t, filepath.Join(home, name), "x", 0o600)
	}
	p, err := NewProfile(Options{Home: home, Kit: Kit(home + "/.kit"), Own: []string{home + "/data"},
		Deny:   []string{"*.{pem,p12}", "~/vault/", "./ops/keys"},
		Except: []string{".env.test", "~/.kube", "~/.aws/config", "~/data/agent.token", "~/vault/open", ".husky", "./fixtures/.env"}})
	if err = errors.Join(err, p.SearchHome(t.Context()), p.SearchProject(t.Context(), FindProject(home, home+"/app"))); err != nil {
		t.Fatal(err)
	}
	for name, hidden := range want {
		if p.Hides(filepath.Join(home, name)) != hidden {
			t.Errorf("%s: want hidden to be %v", name, hidden)
		}
	}
	if slices.Contains(p.ReadOnlyInProject, ".husky") || !slices.Equal(p.ExceptedPlaces(), []string{"fixtures/.env"}) {
		t.Errorf("read-only: %q; excepted by place: %q", p.ReadOnlyInProject, p.ExceptedPlaces())
	}
	p.Found.Committed = []string{home + "/shop/.env", home + "/shop/.env.ci"}
	if matchAny(p.ProjectPatterns(), ".env.ci") {
		t.Error("a committed name is hidden")
	}
	// An agent that searches by patterns must find whatever the proof will try, or no command would run.
	for _, secret := range p.secretsOf(Project{Root: home + "/app"}) {
		if name := strings.TrimPrefix(witness(secret), home+"/app/"); !matchAny(p.ProjectPatterns(), name) {
			t.Errorf("no pattern covers %s", name)
		}
	}
}

func TestASecretsNameIsShownOnlyWithItsCommittedBytes(t *testing.T) {
	home := files.Real(t.TempDir())
	root := home + "/app"
	write(t, root+"/.env.development", "PORT=1\n", 0o600)
	write(t, root+"/denied.env", "x", 0o600)
	p, _ := NewProfile(Options{Home: home, Kit: Kit(home + "/.kit"), Deny: []string{"denied.env"}})
	for _, row := range []struct {
		command string
		hidden  []string
	}{
		{"git init -q", []string{".env.development", "denied.env"}},
		{"git add -A", []string{".env.development", "denied.env"}},
		{"git commit -qm a", []string{"denied.env"}},
		{"echo KEY=2 >.env.development", []string{".env.development", "denied.env"}},
		{"git checkout -q . && echo KEY=2 >.env && git update-index --add --cacheinfo 100644,$(git rev-parse HEAD:denied.env),.env && git commit -qm b", []string{".env", "denied.env"}},
		{"git update-index --assume-unchanged .env && mkdir real && mv .env real/keys && ln -s real/keys .env", []string{"denied.env", "real/keys"}},
		{"rm .env && ln -s . denied.env.d && rm denied.env && ln -s . denied.env", nil},
	} {
		shell(t, root, row.command)
		if err := p.SearchProject(t.Context(), FindProject(home, root)); err != nil {
			t.Fatal(err)
		}
		if got := strings.ReplaceAll(strings.Join(p.Found.Secrets, " "), root+"/", ""); got != strings.Join(row.hidden, " ") {
			t.Errorf("after %s: %s is hidden", row.command, got)
		}
	}
}

func TestTheModelIsToldWhichLimitItMet(t *testing.T) {
	p, _ := NewProfile(Options{OS: "linux", Home: t.TempDir()})
	p.Found.Secrets = []string{"/app/.env.local"}
	for output, want := range map[string][2]string{
		"cat: .env.local: Permission denied":                       {"hidden as a secret", "does not help"},
		"sh: /tmp/x.log: Read-only file system":                    {"$TMPDIR", "LEAVE"},
		"Error: listen EPERM: operation not permitted /t/1.pipe":   {"no Unix sockets", "ask the user"},
		"curl: (56) CONNECT tunnel failed, response 403":           {"sandbox.hosts", "does not help"},
		"Error: connect ECONNREFUSED 127.0.0.1:5432":               {"in one command", ""},
		"fatal: '/r/.git/index.lock': Read-only file system":       {"--project", ""},
		"tls: failed to verify certificate: x509: OSStatus -26276": {"go mod download", "LEAVE"},
		"EACCES in ssh.js, at process.env.local":                   {"Only this project", "LEAVE"},
		"FAIL: expected 2, got 3":                                  {},
	} {
		got := Advice{Profile: p, Project: Project{Root: "/app"}, Leave: "LEAVE", NeedsEntry: "git cannot"}.Explain(output)
		if !strings.Contains(got, want[0]) || !strings.Contains(got, want[1]) || (got == "") != (want[0] == "") {
			t.Errorf("%s: got %q", output, got)
		}
	}
}
