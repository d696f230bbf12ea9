package courier

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/elfbot/elfbot/security/forge"
)

// settingsLimit bounds reading git's settings, which may include a pipe that a script has left.
const settingsLimit = 4 * time.Second

// settings is what the courier takes from git's settings for the project.
type settings struct {
	remotes []remote  // those over HTTP or ssh; one with several URLs comes once for each
	trusted []setting // for the git that the courier runs
	partial bool      // it is a partial clone
	base    string    // the remote that `gh repo set-default` chose
}

type setting struct{ key, value string }

// A remote is one URL of one of the project's remotes.
type remote struct {
	forge.Address
	name, url string
	shown     string // the URL without a password or a token
}

var (
	// ofTheUser are the settings that count if they are the user's or the system's. Hooks, aliases and push.* do not.
	ofTheUser = pattern(`^(credential|http|ssh|gpg|user)\.|^(core\.sshcommand|(commit|tag)\.gpgsign)$`)
	// ofTheProject are the plain values that also count from the project's own file.
	ofTheProject = pattern(`^(user\.(email|signingkey)|credential\.(.*\.)?(username|usehttppath))$`)
	// choosesKey is an ssh command that does nothing but pick one of the keys in a .ssh folder.
	choosesKey = pattern(`^ssh( +(-i +(~|/[\w./-]+)/\.ssh/[\w.@-]+|-o *IdentitiesOnly[= ]yes|-F +/dev/null))+$`)
	remoteLine = pattern(`^(\w[\w./-]*)\t(.*) \((?:fetch|push)\)`)
)

// pattern compiles an expression when it is first used, so that the hook starts no slower.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// readSettings asks git what holds in the project, so that the user's includeIf for its folder counts. Neither command runs anything.
func (p *project) readSettings(ctx context.Context) (s settings, err error) {
	ctx, cancel := context.WithTimeout(ctx, settingsLimit)
	defer cancel()
	asUser := p.with("GIT_DIR=" + p.gitDir)
	listed, err := asUser.output(ctx, "", "git", "config", "--list", "--show-scope", "-z")
	if err != nil {
		return s, fmt.Errorf("reading git's settings: %w", err)
	}
	foreign := map[string]bool{}
	for pair := range slices.Chunk(strings.Split(listed, "\x00"), 2) {
		key, value, hasValue := strings.Cut(pair[len(pair)-1], "\n")
		if !hasValue {
			value = "true"
		}
		name, isRemote := strings.CutPrefix(key, "remote.")
		switch users := pair[0] != "local" && pair[0] != "worktree"; {
		case isRemote && strings.HasSuffix(name, ".vcs"):
			foreign[strings.TrimSuffix(name, ".vcs")] = true
		case isRemote && strings.HasSuffix(name, ".promisor"):
			s.partial = true
		case isRemote && strings.HasSuffix(name, ".gh-resolved") && value == "base":
			s.base = strings.TrimSuffix(name, ".gh-resolved")
		case users && ofTheUser().MatchString(key), ofTheProject().MatchString(key), key == "core.sshcommand" && choosesKey().MatchString(value):
			s.trusted = append(s.trusted, setting{key, onlyGetting(key, value)})
		}
	}
	if _, err := os.Stat(filepath.Join(p.gitDir, "HEAD")); err != nil {
		return s, nil //nolint:nilerr // there is no repository yet
	}
	listed, err = asUser.output(ctx, "", "git", "remote", "-v")
	for line := range strings.Lines(listed) {
		if m := remoteLine().FindStringSubmatch(line); m != nil && !foreign[m[1]] {
			address, carried := forge.ParseAddress(m[2])
			if r := (remote{address, m[1], m[2], withoutSecret(m[2])}); carried && !slices.Contains(s.remotes, r) {
				s.remotes = append(s.remotes, r)
			}
		}
	}
	return s, err
}

// onlyGetting makes a credential helper answer get, and never store or erase.
// git's own helper stores by replacing its file, which would uncover that file for every sandboxed command that is running.
func onlyGetting(key, value string) string {
	if !strings.HasPrefix(key, "credential.") || !strings.HasSuffix(key, ".helper") || value == "" {
		return value
	}
	command, isShell := strings.CutPrefix(value, "!")
	if !isShell && !filepath.IsAbs(value) {
		command = "git credential-" + value
	}
	return `!elfbot_get() { test "$1" = get || return 0; ` + command + " get\n}; elfbot_get"
}

func withoutSecret(text string) string {
	u, err := url.Parse(text)
	if err != nil || u.User == nil || !strings.HasPrefix(u.Scheme, "http") {
		return text
	}
	u.User = nil
	return u.String()
}

// get returns the value of the last of the keys to be set.
func (s settings) get(keys ...string) (value string) {
	for _, one := range s.trusted {
		if slices.Contains(keys, one.key) {
			value = one.value
		}
	}
	return value
}

// find returns the remote that a caller means. It goes only to a URL that the project's settings give.
func (s settings) find(name, url string) (remote, error) {
	for _, r := range s.remotes {
		if r.name == name && r.shown == withoutSecret(url) {
			return r, nil
		}
	}
	return remote{}, fmt.Errorf("%w git to %.200q, which is none of the project's remotes", forge.ErrNotCarried, withoutSecret(url))
}
