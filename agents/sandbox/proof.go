package sandbox

import (
	"crypto/rand"
	"embed"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"text/template"
	"time"
)

// OutsideMark is the first line by which a command asks to run with no proof. That counts as leaving the sandbox.
const OutsideMark = "# elfbot: outside"

// passLife is far longer than an agent takes to start an approved command, even after a dialog at its keyboard.
const passLife = 24 * time.Hour

// Kit is the directory of files with which a command proves that it is confined.
// Sandboxed code can read it, but for the canary, and cannot write it.
type Kit string

func (k Kit) path(names ...string) string {
	return filepath.Join(append([]string{string(k)}, names...)...)
}

// File is one file of a kit.
type File struct {
	Path, Text string
	Mode       os.FileMode
}

//go:embed prove.sh git.sh
var scripts embed.FS

// Files returns the kit's files for a profile.
func (k Kit) Files(p Profile) ([]File, error) {
	notTried := func(place string) bool {
		return isWild(place) || slices.Contains(p.dirs, place) || matchAny(p.Visible, place)
	}
	values := struct {
		Dir, Home, GitIgnore, OutsideMark, SelfRun string
		Linux                                      bool
		Secrets                                    []string
		Environment                                map[string]string
	}{
		Dir: string(k), Home: p.home, GitIgnore: filepath.Join(p.home, ".config", "git", "ignore"), OutsideMark: OutsideMark, SelfRun: strings.Join(SelfRun, " "),
		Linux: runtime.GOOS == "linux", Secrets: slices.Concat(p.tokenFiles, slices.DeleteFunc(slices.Clone(p.Hidden), notTried)), Environment: p.environment(),
	}
	parsed, err := template.New("").Funcs(template.FuncMap{"quote": quote}).ParseFS(scripts, "*.sh")
	if err != nil {
		return nil, err
	}
	var prove, git strings.Builder
	err = errors.Join(parsed.ExecuteTemplate(&prove, "prove.sh", values), parsed.ExecuteTemplate(&git, "git.sh", values))
	return []File{
		{k.path("hidden", "canary"), "A command that can read this file is not confined.\n", 0o644},
		{k.path("prove.sh"), prove.String(), 0o644},
		{k.path("bin", "git"), git.String(), 0o755},
	}, err
}

// quote uses only what every POSIX shell reads.
func quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// Prepare makes the kit ready for a command. The proof tests that things cannot be
// read or written, so it would hold by accident if they were missing.
func (k Kit) Prepare(home string) error {
	_, noCanary := os.ReadFile(k.path("hidden", "canary"))
	_, noScript := os.Stat(k.path("prove.sh"))
	if err := errors.Join(noCanary, noScript); err != nil {
		return err
	}
	return errors.Join(os.MkdirAll(k.path("passes"), 0o700), os.MkdirAll(CacheDir(home), 0o700))
}

// WithProof puts a line before a command that ends it with status 77, unless it is confined or has a pass.
func (k Kit) WithProof(command string) string { return k.line(rand.Text()) + command }

// line is made of plain words, since an agent applies the user's own rules only to commands that it can take apart.
func (k Kit) line(id string) string {
	namespace, _ := os.Readlink("/proc/self/ns/net")
	arguments := strings.TrimSpace(id + " " + strings.Trim(namespace, "net:[]"))
	return "set -- " + arguments + "; . " + quote(k.path("prove.sh")) + " || exit 77\n"
}

// CutProof undoes WithProof, and also returns the id of the call. It takes off nothing but that exact line.
func (k Kit) CutProof(command string) (original, id string, found bool) {
	match := regexp.MustCompile(`^set -- ([A-Z2-7]+)`).FindStringSubmatch(command)
	if match == nil {
		return command, "", false
	}
	original, found = strings.CutPrefix(command, k.line(match[1]))
	return original, match[1], found
}

// GivePass lets one call go on unconfined, once. Its proof deletes the pass, which confined code could neither do nor forge.
func (k Kit) GivePass(id string) error {
	passes, _ := os.ReadDir(k.path("passes"))
	for _, pass := range passes {
		info, err := pass.Info()
		if err == nil && time.Since(info.ModTime()) > passLife {
			_ = os.Remove(k.path("passes", pass.Name()))
		}
	}
	return os.WriteFile(k.path("passes", id), nil, 0o600)
}

// AsksOutside reports whether a command starts with [OutsideMark].
func AsksOutside(command string) bool {
	first, _, _ := strings.Cut(strings.TrimSpace(command), "\n")
	return slices.Equal(strings.Fields(strings.ToLower(first)), strings.Fields(OutsideMark))
}
