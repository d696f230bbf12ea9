//go:build unix

package tools

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/elfbot/elfbot/internal/files"
)

func write(t testing.TB, path, text string) {
	t.Helper()
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func read(path string) string {
	data, _ := os.ReadFile(path)
	return string(data)
}

func TestCopiesKeepRegistriesAndNoCredential(t *testing.T) {
	const secret = "Zq81xTOKENw44kd"
	home, dir := t.TempDir(), t.TempDir()
	want := map[string][]string{
		".npmrc": {"@a:registry=https://a.example/npm/\n", "save-exact=true", "registry=https://b.example/hidden/me/"}, ".yarnrc.yml": {"nodeLinker: pnp", "https://a.example"},
		".m2/settings.xml": {"<mirrorOf>*</mirrorOf><url>https://a.example/m2</url>", "<id>p</id>", "ELFBOT_PROXY_PORT"},
	}
	write(t, home+"/.npmrc", strings.ReplaceAll("@a:registry = https://me:S@a.example/npm/?k=S\r\n//a.example/:_authToken=S\n_auth=S\nsave-exact=true ; S\n"+
		"# _authToken=S\n#S=true\nunknown=S\nproxy=http://me:S@p\nregistry=\"https://b.example/S/me/\"\n//a.example/:_password=true\nS\n", "S", secret))
	write(t, home+"/.yarnrc.yml", strings.ReplaceAll("nodeLinker: pnp # X\nnpmAuthToken: X\nnpmScopes:\n  a:\n    npmRegistryServer: https://X@a.example\n    npmAuthIdent: X\n"+
		"npmRegistries:\n  //X.example: {npmAlwaysAuth: true}\n", "X", secret))
	write(t, home+"/.m2/settings.xml", strings.ReplaceAll(`<?xml version="1.0" encoding="ISO-8859-1"?><settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><!-- X -->
		<servers><server><password>X</password></server></servers><proxies><proxy><password>X</password></proxy></proxies>
		<mirrors><mirror><id>m</id><name>X</name><mirrorOf>*</mirrorOf><url>https://me:X@a.example/m2</url></mirror></mirrors>
		<profiles><profile><id>p</id><properties><sonar.login>X</sonar.login></properties></profile></profiles></settings>`, "X", secret))
	for _, denied := range []bool{false, true} {
		copies, err := CopySettings(home, dir, func(string) bool { return true }, func(string) bool { return denied })
		for name, texts := range want {
			got := read(copies[home+"/"+name])
			for _, text := range texts {
				if err != nil || strings.Contains(got, secret) || strings.Contains(got, "_password") || strings.Contains(got, text) == (denied && text != "ELFBOT_PROXY_PORT") {
					t.Errorf("%s, denied %v, looking for %s: got %q, %v", name, denied, text, got, err)
				}
			}
		}
	}
}

func TestCachesShowTheUsersAndChangeNothingOfThem(t *testing.T) {
	for _, name := range []string{"XDG_CACHE_HOME", "GOPATH", "GOMODCACHE"} {
		t.Setenv(name, "")
	}
	home := t.TempDir()
	cs := Caches{Home: home, Dir: home + "/.cache/elfbot-sandbox"}
	for _, name := range []string{"go/pkg/mod/cache/download/a/@v/v1.zip", "go/pkg/mod/cache/download/a/@v/v1.lock", ".cache/tool/browser-1140/run", ".cache/tool/state", ".cache/tool/0f/built"} {
		write(t, home+"/"+name, "theirs")
	}
	show := func(round string) {
		if err := Show(cs.Plan(cs.Wanted(home, "go test"), round)); err != nil {
			t.Fatal(err)
		}
	}
	show("1")
	for name, isLink := range map[string]bool{"go/pkg/mod/cache/download/a/@v/v1.zip": true, "go/pkg/mod/cache/download/a/@v/v1.lock": false, "any/tool/browser-1140": true, "any/tool/state": false, "any/tool": false} {
		if info, err := os.Lstat(cs.Dir + "/" + name); err != nil || (info.Mode().Type() == os.ModeSymlink) != isLink {
			t.Errorf("%s: got %v, %v", name, info, err)
		}
	}
	write(t, cs.Dir+"/any/tool/state", "ours")
	if read(cs.Dir+"/any/tool/0f/built") != "" || read(home+"/.cache/tool/state") != "theirs" || cs.Plan(cs.Wanted(home, "go test"), "1") != nil {
		t.Error("build results are shown, the user's file has changed, or the round's work would be done again")
	}
	_ = os.RemoveAll(home + "/.cache/tool/browser-1140")
	_ = os.RemoveAll(home + "/go/pkg/mod/cache/download/a/@v/v1.zip")
	write(t, home+"/go/pkg/mod/cache/download/b/@v/v2.zip", "new")
	show("2")
	if files.Exists(cs.Dir+"/go/pkg/mod/cache/download/a/@v/v1.zip") || read(cs.Dir+"/go/pkg/mod/cache/download/b/@v/v2.zip") != "new" {
		t.Error("the second round has not followed the user's modules")
	}
	_ = os.RemoveAll(home + "/go/pkg/mod/cache/download/b")
	if show("3"); files.Exists(cs.Dir + "/go/pkg/mod/cache/download/b") {
		t.Error("a deleted download has left its folders")
	}
	if err := os.Mkdir(cs.Dir+"/any/tool/browser-1140", 0o700); err != nil || read(cs.Dir+"/any/tool/state") != "ours" {
		t.Errorf("after the user deleted a download: %v", err)
	}
}

func TestAProjectsPartsCallForTheirCaches(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"services/api/pom.xml", "node_modules/a/Cargo.toml"} {
		write(t, root+"/"+name, "")
	}
	wanted := Caches{}.Wanted(root, "make test && uvx ruff")
	for variable, want := range map[string]bool{mavenVariable: true, "UV_CACHE_DIR": true, "CARGO_HOME": false, "GOMODCACHE": false} {
		if slices.Contains(wanted, variable) != want {
			t.Errorf("%s: got %q", variable, wanted)
		}
	}
}

func TestNodeModulesEndsUpNamingTheUsersStore(t *testing.T) {
	t.Setenv("PNPM_HOME", "/theirs")
	project, cs := t.TempDir(), Caches{Home: "/home", Dir: "/own"}
	t.Chdir(project)
	t.Setenv(pnpmVariable, "/own/pnpm/store")
	for _, form := range []string{"a: 1\nstoreDir: STORE/v3\n", "{\n  \"storeDir\": \"STORE/v10\",\n}"} {
		with := func(store string) string { return strings.Replace(form, "STORE", store, 1) }
		write(t, pnpmState, with("/my store"))
		during := ""
		Pnpm([]string{"add", "x"}, func(...string) int { during = read(pnpmState); return 0 })
		after := read(pnpmState)
		write(t, pnpmState, during) // as a killed command leaves it
		if cs.RestorePnpm(project); during != with("/own/pnpm/store") || after != with("/my store") || read(pnpmState) != with("/theirs/store") {
			t.Errorf("during: %q; after: %q; restored: %q", during, after, read(pnpmState))
		}
	}
}

// BenchmarkShowAgain compares a later round, in which nothing is new, with one listing of the user's cache of 100,000 files.
func BenchmarkShowAgain(b *testing.B) {
	home := b.TempDir()
	b.Setenv("XDG_CACHE_HOME", "")
	for i := range 100_000 {
		write(b, fmt.Sprintf("%s/.cache/uv/archive-v0/%d/lib/%d/%d.py", home, i/200, i/10, i), "")
	}
	plan := []string{home + "/own", "round", "UV_CACHE_DIR", home + "/.cache/uv"}
	start := time.Now()
	_ = Show(plan)
	first := time.Since(start)
	start = time.Now()
	_ = filepath.WalkDir(home+"/.cache/uv", func(string, fs.DirEntry, error) error { return nil })
	listing := time.Since(start)
	for b.Loop() {
		_ = Show(plan)
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(listing), "listings")
	b.ReportMetric(float64(first)/float64(listing), "listings-at-first")
}
