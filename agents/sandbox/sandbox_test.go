//go:build linux

package sandbox

import (
	"errors"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func write(t *testing.T, path, text string, mode os.FileMode) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), mode); err != nil {
		t.Fatal(err)
	}
}

func TestSubtractionHidesExactlyWhatIsLeft(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	word := func() (w string) {
		for range random.IntN(4) {
			w += string("abz09._-"[random.IntN(8)])
		}
		return w
	}
	for range 300 {
		hidden, except := []string{"x.*", "*.y"}, []string{"x." + word(), "x." + word() + "*", word() + ".y", word() + ".y"}
		left := subtract(hidden, except)
		for range 100 {
			for _, name := range []string{"x." + word(), word() + ".y"} {
				if got, want := matchAny(left, name), !matchAny(except, name); got != want {
					t.Fatalf("%s, with %q excepted: hidden is %v by %q", name, except, got, left)
				}
			}
		}
	}
}

func TestSelfRunNamesAreTheFirewalls(t *testing.T) {
	for _, name := range SelfRun {
		if !slices.ContainsFunc(firewall.ProtectedPaths(), func(p firewall.Protected) bool {
			top, _, _ := strings.Cut(p.Pattern, "/")
			return matchAny([]string{top}, name)
		}) {
			t.Errorf("the firewall does not protect %s", name)
		}
	}
}

func TestProofHoldsOnlyWhereAllThreeAreConfined(t *testing.T) {
	home := filepath.Join(t.TempDir(), "it's a home")
	kit := Kit(filepath.Join(home, "kit"))
	p, _ := NewProfile(Options{OS: "linux", Home: home, Kit: kit, Program: "true", Reloads: true})
	p.Hidden = nil // root can read the machine's own secrets
	files, err := kit.Files(p)
	for _, f := range files {
		write(t, f.Path, f.Text, f.Mode)
	}
	if err != nil || kit.Prepare(home) != nil {
		t.Fatal(err)
	}
	command, id := kit.WithProof(`echo "ran with $# arguments and $GOCACHE"`)
	project := filepath.Join(home, "project")
	ready := func() {
		if err := errors.Join(p.SearchProject(t.Context(), FindProject(home, project)), p.WriteScript(Command{ID: id, Project: FindProject(home, project)})); err != nil {
			t.Fatal(err)
		}
	}
	ready()
	run := func(shell string, confine ...[]string) string {
		args := []string{shell, "-c", command}
		if confine != nil {
			args = slices.Concat([]string{"bwrap", "--dev-bind", "/", "/"}, slices.Concat(confine...), args)
		}
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
		output, _ := cmd.CombinedOutput()
		return string(output)
	}
	expect := func(got, want string) {
		t.Helper()
		if !strings.Contains(got, want) || strings.Contains(got, "ran with") != strings.Contains(want, "ran with") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	expect(run("sh"), OutsideMark)
	if err := kit.GivePass(id, true); err != nil {
		t.Fatal(err)
	}
	expect(run("sh"), "read protected files")
	if err := kit.GivePass(id, false); err != nil {
		t.Fatal(err)
	}
	expect(run("sh"), "ran with 0 arguments and \n")
	expect(run("sh"), OutsideMark)

	if exec.Command("bwrap", "--dev-bind", "/", "/", "--unshare-net", "true").Run() != nil {
		testenv.Missing(t, "a bubblewrap that can run here")
	}
	writes, reads, network := []string{"--ro-bind", home, home}, []string{"--tmpfs", p.Canary}, []string{"--unshare-net"}
	for _, shell := range []string{"sh", "bash", "zsh"} {
		if _, err := exec.LookPath(shell); err != nil {
			continue
		}
		expect(run(shell, writes, reads, network), "ran with 0 arguments and "+p.Cache)
		expect(run(shell, writes, network), "read protected files")
		expect(run(shell, reads, network), "write outside the project")
		expect(run(shell, writes, reads), "reach any host")
	}
	write(t, project+"/a/b/.env", "KEY=1", 0o600)
	ready()
	expect(run("sh", writes, reads, network), "could read "+project+"/a/b/.env")
	cover := []string{"--ro-bind", "/dev/null", project + "/a/b/.env"}
	expect(run("sh", writes, reads, network, cover), "ran with")
	if err := os.Rename(project+"/a", project+"/c"); err != nil {
		t.Fatal(err)
	}
	expect(run("sh", writes, reads, network), "just been moved")
	_ = os.Remove(kit.path(callsDir, id))
	expect(run("sh", writes, reads, network), "nobody has looked")
}

func TestProfileHidesWhereALinkLeads(t *testing.T) {
	home, disk := files.Real(t.TempDir()), files.Real(t.TempDir())
	for _, name := range []string{"code", ".aws", "data"} {
		if err := os.Symlink(disk+"/"+name, home+"/"+name); err != nil {
			t.Fatal(err)
		}
	}
	p, err := NewProfile(Options{Home: home, Kit: Kit(home + "/kit"), Own: []string{home + "/data"}, Deny: []string{"~/code/shop/customers/**", "~/code/*/keys"}})
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range map[string]bool{"code/shop/customers/a": true, "code/blog/keys/a": true, ".aws/config": true, "data/x": true, "code/shop/a": false} {
		if p.Hides(disk+"/"+name) != want || p.Hides(home+"/"+name) != want {
			t.Errorf("%s: hidden is not %v under both names", name, want)
		}
	}
}
