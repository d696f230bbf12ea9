// Package forge says what a git or gh command does to a repository's forge. It does no I/O.
// The courier runs only what this package can read, and the firewall judges the same reading.
package forge

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/elfbot/elfbot/call"
)

// Kind is how much an act does. The later ones are graver.
type Kind int

// The kinds of act.
const (
	Routine Kind = iota + 1 // a call.Step
	Look                    // reads the project's own repository
	Propose                 // offers work for review there
	Release                 // anything else
)

// The names of the acts of git.
const (
	GitPush  = "git push"
	GitFetch = "git fetch"
	// AnyGit is named by every git command. In a partial clone, any of them may fetch.
	AnyGit = "git"
)

// pattern compiles an expression when it is first used, so that the hook starts no slower.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

// NameOf names the act that a command leads to, such as "git push" or "gh pr view"; empty if the courier carries none.
// The words start with "git" or "gh".
func NameOf(words []string) string {
	if len(words) > 0 && words[0] == "gh" {
		name, _, _ := findCommand(words[1:])
		return name
	}
	switch verb, rest := GitVerb(words); {
	case verb == "push":
		return GitPush
	case slices.Contains([]string{"fetch", "pull", "ls-remote"}, verb),
		verb == "remote" && slices.ContainsFunc(rest, func(word string) bool { return inList("update show prune set-head", word) }):
		return GitFetch
	}
	return ""
}

// GitVerb finds the subcommand of a git command, and the words after it.
func GitVerb(words []string) (verb string, rest []string) {
	for i := 1; i < len(words) && words[0] == "git"; i++ {
		switch {
		case words[i] == "-C" || words[i] == "-c":
			i++
		case !strings.HasPrefix(words[i], "-"):
			return words[i], words[i+1:]
		}
	}
	return "", nil
}

// PushCommand spells the one command that would make an act's pushes.
// The courier always pushes with a lease. A script's force is spelt --force, since nobody saw how it was written.
func PushCommand(act call.Act) string {
	words := []string{"git", "push"}
	switch forced := slices.ContainsFunc(act.Pushes, func(p call.Push) bool { return p.Forced }); {
	case forced && act.Script:
		words = append(words, "--force")
	case forced:
		words = append(words, "--force-with-lease")
	}
	deletesAll := !slices.ContainsFunc(act.Pushes, func(p call.Push) bool { return p.New != "" })
	if deletesAll {
		words = append(words, "--delete")
	}
	for _, option := range act.Options {
		words = append(words, "--push-option="+option)
	}
	words = append(words, act.Remote)
	for _, p := range act.Pushes {
		name, _ := p.Branch()
		if p.New == "" && !deletesAll {
			name = ":" + name
		}
		words = append(words, name)
	}
	return Quote(words)
}

var plainWord = pattern(`^[\w@%+=:,./-]+$`)

// Quote joins words into one shell command.
func Quote(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord().MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// Unquote undoes Quote. It reports false for any text that Quote would not have written.
func Unquote(command string) (words []string, ok bool) {
	var word strings.Builder
	quoted := false
	for i := 0; i < len(command); i++ {
		switch c := command[i]; {
		case quoted && strings.HasPrefix(command[i:], `'\''`):
			word.WriteByte('\'')
			i += len(`\''`)
		case c == '\'':
			quoted = !quoted
		case c == ' ' && !quoted:
			words = append(words, word.String())
			word.Reset()
		default:
			word.WriteByte(c)
		}
	}
	words = append(words, word.String())
	return words, Quote(words) == command
}

// Address is where a remote's URL leads.
type Address struct {
	SSH                    bool
	User, Host, Port, Path string
}

var (
	scpLike  = pattern(`^(?:([\w.+-]+)@)?([\w.-]+):([^:].*)$`)
	hostName = pattern(`^\w[\w.:-]*$`)
)

// ParseAddress reads a remote's URL. It reports false unless that is for HTTP or ssh.
func ParseAddress(text string) (a Address, ok bool) {
	if strings.Contains(text, "://") {
		u, err := url.Parse(text)
		if err != nil || !inList("https http ssh git+ssh ssh+git", u.Scheme) || !strings.HasPrefix(text, u.Scheme+"://") {
			return a, false
		}
		a = Address{SSH: strings.Contains(u.Scheme, "ssh"), User: u.User.Username(), Host: u.Hostname(), Port: u.Port(), Path: u.Path}
		if strings.HasPrefix(a.Path, "/~") {
			a.Path = a.Path[1:]
		}
	} else if m := scpLike().FindStringSubmatch(text); m != nil {
		a = Address{SSH: true, User: m[1], Host: m[2], Path: m[3]}
	}
	safeUser := !a.SSH || a.User == "" || plainWord().MatchString(a.User) && a.User[0] != '-'
	return a, hostName().MatchString(a.Host) && safeUser && !strings.HasPrefix(a.Path, "-") && !strings.ContainsAny(text+a.Path, "\x00\r\n")
}

// Repo is the repository as HOST/OWNER/NAME.
func (a Address) Repo() string {
	return strings.ToLower(a.Host + "/" + strings.TrimSuffix(strings.Trim(a.Path, "/"), ".git"))
}

func inList(list, word string) bool { return slices.Contains(strings.Fields(list), word) }
