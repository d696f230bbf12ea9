package sandbox

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/template"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/elfbot/elfbot/internal/settings"
)

// Kit is the directory of files with which a command proves that it is confined, and finds its tools there.
// Sandboxed code can read it, but for the canary, and cannot write it.
type Kit string

// What a kit holds, beside its scripts.
const (
	optionsFile = "options.json"
	foundFile   = "found.json"
	appliedFile = "applied"  // a digest of what the agent's settings list; its time is when the hook last changed them
	emptyFile   = "empty"    // what a hidden file reads as, where that can be chosen
	preloadDir  = "preload"  // what Node, Python and Ruby load first
	callsDir    = "calls"    // a script for each command, with what to check and what to set
	passesDir   = "passes"   // a file for each command that may leave
	linksDir    = "secrets"  // a link to each secret
	searchesDir = "searches" // what each search remembers
	copiesDir   = "copies"   // tools' settings without their credentials
)

func (k Kit) path(names ...string) string {
	return filepath.Join(append([]string{string(k)}, names...)...)
}

// File is one file of a kit.
type File struct {
	Path, Text string
	Mode       os.FileMode
}

// programs are run inside through elfbot, as `elfbot inside NAME`. Each has a folder of the kit, which the proof puts on the PATH.
var programs = map[string]string{"git": "bin", "pnpm": "pnpm"}

//go:embed prove.sh preload
var scripts embed.FS

// Files returns the kit's files for a profile.
func (k Kit) Files(p Profile) ([]File, error) {
	parsed, err := template.New("").Funcs(template.FuncMap{"quote": Quote}).ParseFS(scripts, "prove.sh")
	if err != nil {
		return nil, err
	}
	var prove strings.Builder
	err = parsed.ExecuteTemplate(&prove, "prove.sh", struct {
		Profile
		OutsideMark, Wrapper string
	}{p, OutsideMark, k.wrapper()})
	all := []File{
		{k.path("hidden", "canary"), "A command that can read this file is not confined.\n", 0o644},
		{k.path("prove.sh"), prove.String(), 0o644},
		{k.path(optionsFile), encode(p.Options), 0o600},
		{k.path(foundFile), encode(p.Found), 0o600},
		{k.path(appliedFile), p.listed(), 0o600},
	}
	loaded, _ := fs.Glob(scripts, preloadDir+"/*")
	for _, name := range loaded {
		text, readErr := scripts.ReadFile(name)
		all, err = append(all, File{k.path(name), string(text), 0o644}), errors.Join(err, readErr)
	}
	for name, dir := range programs {
		stub := fmt.Sprintf("#!/bin/sh\nexec %s inside %s \"$0\" \"$@\"\n", Quote(p.Options.Program), name)
		all = append(all, File{k.path(dir, name), stub, 0o755})
	}
	if p.Wraps() {
		stub := fmt.Sprintf("#!/bin/sh\nexec %s %s %s \"$@\"\n", Quote(p.Options.Program), WrapArgument, Quote(string(k)))
		all = append(all, File{k.wrapper(), stub, 0o755})
	}
	slices.SortFunc(all, func(a, b File) int { return strings.Compare(a.Path, b.Path) })
	return all, err
}

func encode[T Options | Found](value T) string {
	text, _ := json.Marshal(value, jsontext.Multiline(true), jsontext.AllowInvalidUTF8(true)) // these types always can be
	return string(text) + "\n"
}

// Quote makes a text one word, by only what every POSIX shell reads.
func Quote(s string) string { return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'" }

// ErrOlderKit says that an earlier release wrote the kit. Its proof and its profile need nothing from the hook.
var ErrOlderKit = errors.New("the sandbox was installed by an earlier release")

// Profile makes the profile that the kit was installed with, and what has been found since.
func (k Kit) Profile() (Profile, error) {
	data, err := os.ReadFile(k.path(optionsFile))
	if errors.Is(err, os.ErrNotExist) {
		return Profile{}, ErrOlderKit
	}
	var o Options
	if err == nil {
		err = json.Unmarshal(data, &o)
	}
	if err != nil {
		return Profile{}, fmt.Errorf("reading %s: %w; run `elfbot install` again", k.path(optionsFile), err)
	}
	p, err := NewProfile(o)
	p.Found = k.Found()
	return p, err
}

// Found reads what has been found. A file that is damaged holds nothing, and the next search writes it anew.
func (k Kit) Found() (f Found) {
	data, _ := os.ReadFile(k.path(foundFile))
	_ = json.Unmarshal(data, &f)
	return f
}

// Prepare makes the kit ready for a command. The proof tests that things cannot be
// read or written, so it would hold by accident if they were missing.
func (k Kit) Prepare(home string) error {
	_, noCanary := os.ReadFile(k.path("hidden", "canary"))
	_, noScript := os.Stat(k.path("prove.sh"))
	if err := errors.Join(noCanary, noScript); err != nil {
		return err
	}
	err := os.MkdirAll(CacheDir(home), 0o700)
	for _, dir := range []string{passesDir, callsDir, linksDir, searchesDir, copiesDir} {
		err = errors.Join(err, os.MkdirAll(k.path(dir), 0o700))
	}
	return err
}

// Prune removes the files of commands that ended long ago, and what is remembered of searches that nobody has run for as long.
func (k Kit) Prune() {
	for dir, life := range map[string]time.Duration{passesDir: passLife, callsDir: passLife, searchesDir: 30 * 24 * time.Hour} {
		entries, _ := os.ReadDir(k.path(dir))
		for _, entry := range entries {
			if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > life {
				_ = os.Remove(k.path(dir, entry.Name()))
			}
		}
	}
}

// SecretLinks is a pattern for a link to each secret. It is empty unless the agent searches for it anew before each
// command, and hides what the links lead to. That takes effect at once, where a changed setting takes seconds.
func (p Profile) SecretLinks() string {
	if p.Options.Reloads && p.Mounts() {
		return p.Options.Kit.path(linksDir, "*")
	}
	return ""
}

// listed digests the parts of the agent's settings that depend on the disk.
func (p Profile) listed() string {
	present, _ := p.Present()
	if p.SecretLinks() != "" {
		return digest(fmt.Sprint(p.Hidden, p.Found.Modules))
	}
	return digest(fmt.Sprint(present, p.Found.Secrets, p.Found.Committed, p.Found.Modules))
}

// reloadTakes is about how long an agent needs to follow its changed settings. The proof then checks that it has.
const reloadTakes = 2500 * time.Millisecond

// Update runs a search, and has the agent hide what is found. Renew, unless it is nil, writes a profile into the agent's settings.
func (p *Profile) Update(ctx context.Context, search func(context.Context) error, renew func(Profile) error) error {
	k := p.Options.Kit
	lock := flock.New(k.path("lock"), flock.SetPermissions(0o600))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return err
	}
	p.Found = k.Found()
	before := encode(p.Found)
	err := search(ctx)
	if now := encode(p.Found); err == nil && now != before {
		err = settings.ReplaceFile(k.path(foundFile), now, 0o600)
	}
	if err == nil && p.SecretLinks() != "" {
		err = k.link(p.Found.Secrets)
	}
	if applied, _ := os.ReadFile(k.path(appliedFile)); err != nil || renew == nil || string(applied) == p.listed() {
		return err
	}
	if err := renew(*p); err != nil {
		return fmt.Errorf("adding new secrets to the sandbox's profile: %w", err)
	}
	return errors.Join(os.WriteFile(k.path(appliedFile), []byte(p.listed()), 0o600), os.WriteFile(k.path("renewed"), nil, 0o600))
}

// AwaitReload gives an agent that reloads its settings the time to do so, if Update has just changed them.
func (p Profile) AwaitReload() {
	if info, err := os.Stat(p.Options.Kit.path("renewed")); err == nil && p.Options.Reloads {
		time.Sleep(min(reloadTakes, reloadTakes-time.Since(info.ModTime())))
	}
}

// link leaves one link for each of the secrets, and no other.
func (k Kit) link(secrets []string) (err error) {
	wanted := map[string]string{}
	for _, secret := range secrets {
		wanted[digest(secret)] = secret
	}
	entries, err := os.ReadDir(k.path(linksDir))
	for _, entry := range entries {
		if _, stays := wanted[entry.Name()]; !stays {
			err = errors.Join(err, os.Remove(k.path(linksDir, entry.Name())))
		}
		delete(wanted, entry.Name())
	}
	for name, secret := range wanted {
		err = errors.Join(err, os.Symlink(secret, k.path(linksDir, name)))
	}
	return err
}
