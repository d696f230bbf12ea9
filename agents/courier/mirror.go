package courier

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/security/forge"
)

// A mirror is the courier's own repository for one remote. It shares no file with the project,
// whose objects a script could swap between the showing and the sending.
type mirror struct {
	programs
	path string
}

// openMirror makes the mirror of that kind if there is none. It fetches nothing.
func (x *exchange) openMirror(ctx context.Context, r remote, kind string) (mirror, error) {
	m := mirror{path: filepath.Join(x.project.dir, session.Name(kind, r.shown)+".git")}
	own := []setting{
		{"remote.origin.url", r.url}, {"core.hooksPath", os.DevNull}, {"gc.autoDetach", "false"}, {"maintenance.autoDetach", "false"},
		{"uploadpack.allowFilter", "true"}, {"i18n.logOutputEncoding", "UTF-8"},
		{"http.lowSpeedLimit", "1"}, {"http.lowSpeedTime", "300"}, // a server that has fallen silent
	}
	m.programs = x.project.configured(append(own, x.settings.trusted...)...).with("GIT_DIR="+m.path, "GIT_ALLOW_PROTOCOL=https:http:ssh", "GIT_NO_REPLACE_OBJECTS=1", "LC_ALL=C",
		"GIT_SSH_COMMAND="+x.settings.sshCommand(), "GIT_SSH_VARIANT=ssh")
	if _, err := os.Stat(filepath.Join(m.path, "objects", "pack")); err == nil { // the last thing that init makes
		return m, os.Chtimes(m.path, time.Time{}, time.Now())
	}
	return m, m.change(ctx, "init", "--quiet", "--bare", "--template=")
}

func (m mirror) git(ctx context.Context, stdin string, args ...string) (string, error) {
	return m.output(ctx, stdin, "git", args...)
}

// change runs a command that writes to the mirror, which the project's other sessions share.
func (m mirror) change(ctx context.Context, args ...string) error {
	unlock, err := lockFile(ctx, m.path)
	if err != nil {
		return err
	}
	defer unlock()
	// Under the lock no other git runs here, so any lock of git's own was left by one that was killed.
	_ = filepath.WalkDir(m.path, func(path string, _ os.DirEntry, _ error) error {
		if strings.HasSuffix(path, ".lock") {
			_ = os.Remove(path)
		}
		return nil
	})
	_, err = m.git(ctx, "", args...)
	return err
}

// A listing is what a remote holds.
type listing struct {
	refs        map[string]string // hashes, by ref
	defaultHead string            // empty if the remote does not say
}

// forgesOwn are the refs that a forge keeps for itself, of which there can be very many.
var forgesOwn = pattern(`^refs/(pull|merge-requests|changes|keep-around|pipelines)/|\^\{\}$`)

func (m mirror) list(ctx context.Context) (listing, error) {
	out, err := m.git(ctx, "", "ls-remote", "--symref", "origin")
	l := listing{refs: map[string]string{}}
	for line := range strings.Lines(out) {
		value, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		switch target, symbolic := strings.CutPrefix(value, "ref: "); {
		case symbolic && ref == "HEAD":
			l.defaultHead = target
		case symbolic || !strings.HasPrefix(ref, "refs/") || forgesOwn().MatchString(ref):
		case len(value) != len(noHash):
			return l, fmt.Errorf("%w a push to a repository with SHA-256 names", forge.ErrNotCarried)
		default:
			l.refs[ref] = value
		}
	}
	return l, err
}

const branchesAndTags = "+refs/heads/*:refs/heads/* +refs/tags/*:refs/tags/*"

// update fetches the commits and trees of the remote's branches and tags, and of some other refs.
func (m mirror) update(ctx context.Context, others []string) error {
	args := strings.Fields("fetch --quiet --prune --no-tags --filter=blob:none origin " + branchesAndTags)
	for _, ref := range others {
		args = append(args, "+"+ref+":"+ref)
	}
	return m.change(ctx, args...)
}

// copyAll makes the mirror a whole copy of the remote.
func (m mirror) copyAll(ctx context.Context) error {
	l, err := m.list(ctx)
	if err == nil && l.defaultHead != "" {
		err = m.change(ctx, "symbolic-ref", "HEAD", l.defaultHead)
	}
	if err != nil {
		return err
	}
	return m.change(ctx, "fetch", "--quiet", "--prune", "origin", "+refs/*:refs/*")
}

// withScratch returns the mirror with a temporary folder for new objects, so that a push that is refused leaves nothing behind.
func (m mirror) withScratch() (scratch mirror, remove func(), err error) {
	dir, err := os.MkdirTemp(m.dir, "objects")
	if err != nil {
		return m, nil, err
	}
	for _, name := range []string{"info", "pack"} {
		_ = os.Mkdir(filepath.Join(dir, name), 0o700) // if not, the write fails
	}
	m.programs = m.with("GIT_OBJECT_DIRECTORY=" + dir)
	err = os.WriteFile(filepath.Join(dir, "info", "alternates"), []byte(filepath.Join(m.path, "objects")+"\n"), 0o600)
	return m, func() { _ = os.RemoveAll(dir) }, err
}
