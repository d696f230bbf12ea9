package sandbox

import (
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Attempt is a call that may be put to a person.
type Attempt struct {
	Effects *effect.Effects
	Dir     string // where it runs
	// Inside and Leaving say how a command would run. For an agent's own tool both are false.
	Inside, Leaving bool
	// Carried says that the courier may take its git or gh to the network.
	Carried bool
	// Writable are the session's other directories, and Barred the names at the project's root that the agent lets no tool or redirection write.
	Writable, Barred []string
}

// Futile says why a call would fail whatever a person answered, and how to go on; nothing if it may work.
func (a Advice) Futile(try Attempt) string {
	// Where leaving frees only writes, the agent also hides until its dialog whether a command leaves.
	confined := try.Inside && a.LeavingFreesAll
	shutIn := try.Inside || try.Leaving && !a.LeavingFreesAll
	for _, access := range try.Effects.Accesses {
		file := access.Path
		if !path.IsAbs(file) {
			file = path.Join(try.Dir, file)
		}
		if access.Boxed || access.Doubtful || access.Found || !place.Known(file) || place.Wild(file) || !path.IsAbs(file) {
			continue
		}
		file = files.Real(file)
		name, _, _ := strings.Cut(strings.TrimPrefix(file, a.Project.Workspace+"/"), "/")
		switch {
		case access.Op.Changes() && slices.Contains(try.Barred, name) && (!try.Leaving || access.Redirect):
			return fmt.Sprintf("the sandbox's profile lets nothing of yours write %s. Ask the user to make the change, or to name it under firewall.except in elfbot.yaml and run `elfbot install %s`.", name, a.Agent)
		case shutIn && access.Op >= effect.Read && files.Exists(file) && a.Profile.Hides(file):
			return fmt.Sprintf("%q is hidden as a secret. %s", path.Base(file), a.beyond("name it under firewall.except"))
		case confined && access.Op.Changes() && !a.mayWrite(file, try.Writable):
			return fmt.Sprintf("the sandbox cannot write %q. If that is needed, %s.", access.Written, a.Leave)
		}
	}
	if !shutIn || try.Carried || !slices.ContainsFunc(try.Effects.Commands, func(c effect.Command) bool { return c.Act == effect.Looks || c.Act == effect.ActsRemotely }) {
		return ""
	}
	if try.Leaving && a.needsRemote(try.Effects) {
		return "leaving the sandbox frees neither the user's credentials nor the remote's host. Run it inside, and if that fails, ask the user to run it."
	}
	for _, address := range try.Effects.URLs {
		if u, err := url.Parse(address); err == nil && u.Hostname() != "" && place.Known(u.Host) && !a.Profile.Reaches(u.Hostname()) {
			return fmt.Sprintf("the sandbox does not open %q. %s", u.Hostname(), a.beyond("add the host to sandbox.hosts"))
		}
	}
	return ""
}

func (a Advice) mayWrite(file string, others []string) bool {
	if rest, below := strings.CutPrefix(file, a.Project.Workspace+"/"); below {
		names := strings.Split(rest, "/")
		return (names[0] == ".claude" || !slices.Contains(a.Profile.ReadOnlyInProject, names[0])) &&
			(names[0] != ".git" || len(names) < 2 || !slices.Contains([]string{"hooks", "config"}, names[1]))
	}
	writable := slices.Concat(others, a.Profile.Writable(), []string{a.Project.Workspace, a.Project.SharedGitDir(), "/dev"})
	return strings.Contains(file, "/claude") || // its temporary folder
		slices.ContainsFunc(writable, func(dir string) bool { return dir != "" && files.Within(file, files.Real(dir)) })
}

// needsRemote reports whether a command talks to the project's remotes, and every one of them is on a host that is shut.
func (a Advice) needsRemote(e *effect.Effects) bool {
	talks := slices.ContainsFunc(e.Commands, func(c effect.Command) bool {
		return c.Program == "gh" || c.Program == "git" && slices.ContainsFunc(c.Words, func(word string) bool { return word == "push" || word == "fetch" || word == "pull" })
	})
	remotes := regexp.MustCompile(`(?m)^\s*url\s*=\s*(?:(?:\w+://)?(?:[^@/\s]+@)?([\w.-]+\.[a-z]+)[:/])?`).FindAllSubmatch(files.Start(a.Project.SharedGitDir()+"/config", 1<<20), -1)
	return talks && len(remotes) > 0 && !slices.ContainsFunc(remotes, func(remote [][]byte) bool { return remote[1] == nil || a.Profile.Reaches(string(remote[1])) })
}
