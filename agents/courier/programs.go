package courier

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/internal/files"
)

const (
	programLimit = time.Hour // on each program that the courier runs
	lockRetry    = 20 * time.Millisecond
	maxOutput    = 64 << 20 // of a program whose output the courier reads itself
)

// programs runs the user's own programs, away from the project. It is a value: with returns a changed copy.
type programs struct {
	dir      string
	env      []string
	path     []string
	writable []string // where the sandbox can write, so that no program is taken from there
}

var (
	// keptForGit are those of git's variables that say how to sign in. The others could point it elsewhere, or make it print a credential.
	keptForGit = pattern(`^GIT_(SSH|SSH_COMMAND|SSH_VARIANT|SSL_\w+|PROXY_SSL_\w+|CONFIG_(GLOBAL|SYSTEM|NOSYSTEM|COUNT|KEY_\d+|VALUE_\d+))=`)
	dropped    = pattern(`^(GIT_|ELFBOT_|SSH_ASKPASS|GPG_TTY=|GCM_TRACE|PWD=|OLDPWD=)`)
)

func newPrograms(dir string, writable []string) programs {
	p := programs{dir: dir}
	home, _ := os.UserHomeDir()
	for _, place := range append(writable, "/tmp", os.TempDir()) {
		// With a home in there, the sandbox could write the user's settings too, and so never proves itself confined.
		if place != "" && !files.Within(files.Resolve(home), files.Resolve(place)) {
			p.writable = append(p.writable, files.Resolve(place))
		}
	}
	p.path = slices.DeleteFunc(filepath.SplitList(os.Getenv("PATH")), func(dir string) bool { return !p.trusts(dir) })
	p.env = slices.DeleteFunc(os.Environ(), func(v string) bool { return dropped().MatchString(v) && !keptForGit().MatchString(v) })
	return p.with("PATH="+strings.Join(p.path, string(filepath.ListSeparator)),
		"GIT_TERMINAL_PROMPT=0", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never")
}

// trusts reports whether a path is absolute, and neither it nor a folder above it leads where the sandbox can write.
func (p programs) trusts(path string) bool {
	for part := path; filepath.IsAbs(part); part = filepath.Dir(part) {
		if resolved := files.Resolve(part); slices.ContainsFunc(p.writable, func(dir string) bool { return files.Within(resolved, dir) }) {
			return false
		} else if part == filepath.Dir(part) {
			return true
		}
	}
	return false
}

func (p programs) with(env ...string) programs {
	p.env = slices.Concat(p.env, env)
	return p
}

// configured makes git take these settings, and none from a file of the user's or the system's.
func (p programs) configured(all ...setting) programs {
	env := []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, fmt.Sprint("GIT_CONFIG_COUNT=", len(all))}
	for i, s := range all {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, s.key), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, s.value))
	}
	return p.with(env...)
}

// find looks a program up, by its name or its whole path.
func (p programs) find(name string) (string, error) {
	places := []string{name}
	if !strings.Contains(name, "/") {
		places = nil
		for _, dir := range p.path {
			places = append(places, filepath.Join(dir, name))
		}
	}
	for _, place := range places {
		if _, err := exec.LookPath(place); err == nil && p.trusts(place) {
			return place, nil
		}
	}
	return "", fmt.Errorf("%s is not installed, or only where the sandbox can write", name)
}

// command prepares a program. Call done once it is no longer wanted, which ends it if it still runs.
func (p programs) command(ctx context.Context, name string, args ...string) (cmd *exec.Cmd, done func()) {
	ctx, done = context.WithTimeout(ctx, programLimit)
	path, err := p.find(name)
	cmd = exec.CommandContext(ctx, cmp.Or(path, name), args...)
	cmd.Dir, cmd.Env, cmd.Err, cmd.WaitDelay = p.dir, p.env, err, time.Second
	killWithChildren(cmd)
	return cmd, done
}

// output runs a program to its end. An error holds what it said.
func (p programs) output(ctx context.Context, stdin, name string, args ...string) (string, error) {
	cmd, done := p.command(ctx, name, args...)
	defer done()
	out, said := &capped{most: maxOutput}, &capped{most: maxOutput}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), out, said
	err := finished(cmd.Run())
	if err != nil {
		err = explain(err, said.String())
	}
	return out.String(), cmp.Or(out.err, err)
}

// finished overlooks a process that outlives its command and keeps a stream open, as ssh's ControlPersist does.
func finished(err error) error {
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

// A capped buffer fails once it would hold too much.
type capped struct {
	buffer bytes.Buffer
	most   int
	err    error
}

func (c *capped) Write(data []byte) (int, error) {
	if c.buffer.Len()+len(data) > c.most {
		c.err = fmt.Errorf("a program's output is over the courier's limit of %d MiB", c.most>>20)
		return 0, c.err
	}
	return c.buffer.Write(data)
}

func (c *capped) String() string { return c.buffer.String() }

// cures say what to do about a failure that would have been a question at a terminal.
var cures = []struct{ sign, cure string }{
	{"Host key verification failed", "The host's key is not known. Ask the user to run `git fetch` once in their own terminal, and to accept the key."},
	{"Permission denied (publickey", "No key was accepted, and a locked one cannot be opened from here. Ask the user to run `ssh-add`."},
	{"incorrect passphrase", "The key is locked. Ask the user to run `ssh-add` for it."},
	{"terminal prompts disabled", "No login is stored. Ask the user to run `git fetch` once in their own terminal, or `gh auth setup-git`."},
	{"Authentication failed", "The stored login was refused. Ask the user to run `git fetch` once in their own terminal."},
	{"No pinentry", "The key is locked. Ask the user to unlock it in their own terminal, with `echo | gpg --clearsign`."},
}

// explain makes an error of what a failed program said, with the cure if there is one.
func explain(err error, said string) error {
	const most = 2 << 10
	text := cmp.Or(strings.TrimSpace(said[max(0, len(said)-most):]), err.Error())
	for _, c := range cures {
		if strings.Contains(said, c.sign) {
			return errors.New(text + "\n" + c.cure)
		}
	}
	return errors.New(text)
}
