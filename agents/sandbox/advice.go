package sandbox

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Advice is what the model is told about its sandbox.
type Advice struct {
	Profile Profile
	Project Project
	// Agent is the agent's name on elfbot's command line, and Leave completes "To leave, ...".
	Agent, Leave string
	// LeavingFreesAll says that a command that leaves may also read secrets and reach any host.
	LeavingFreesAll bool
	// NeedsEntry says why git cannot do all its work in this project without an entry of the project's own; empty if it can.
	NeedsEntry string
}

// Rules are told when a session starts.
func (a Advice) Rules() string {
	rules := []string{
		"elfbot: your shell commands run in a sandbox, where most need no approval.",
		"- They can write this project and $TMPDIR, which is the place for scratch files. They cannot write git's hooks and settings, or " + strings.Join(a.Profile.ReadOnlyInProject, ", ") + ".",
		"- Secret files, such as .env, are hidden, and may look empty, unless they are as committed. Package registries are open, and other hosts only if the user lists them.",
		"- git fetch, pull and push on this project's remotes, signed commits, and gh's pr, issue, run and api commands all work inside. Do not leave for them: elfbot signs in for you, and asks a person where needed.",
		"- " + a.ports(),
		"- A git command that cannot do all its work changes nothing, and says so. Empty files under the names above are the sandbox's stand-ins: leave them.",
		"- " + a.leaving(),
	}
	if a.NeedsEntry != "" {
		rules = append(rules, "- "+a.entry())
	}
	return strings.Join(rules, "\n")
}

func (a Advice) leaving() string {
	if a.LeavingFreesAll {
		return "To leave the sandbox, " + a.Leave + ". That asks a person."
	}
	return "To write elsewhere, " + a.Leave + ". That asks a person, and frees writes only: secrets stay hidden and unlisted hosts shut, so ask the user to run such a command."
}

// beyond says how to go on with what leaving does not free in every agent. Setting is the user's way to allow it for good.
func (a Advice) beyond(setting string) string {
	way := "Leaving the sandbox does not help, so ask the user to run the command"
	if a.LeavingFreesAll {
		way = "If it is needed, " + a.Leave
	}
	return way + ", or the user can " + setting + " in elfbot.yaml and run `elfbot install " + a.Agent + "`."
}

func (a Advice) entry() string {
	return "For now " + a.NeedsEntry + ". Ask the user to run `elfbot install " + a.Agent + " --project` here, and to start the session again."
}

func (a Advice) ports() string {
	switch {
	case a.Profile.Mounts():
		return "Each command has a loopback of its own, and no Unix sockets: start a server and its client in one command."
	case a.Profile.OpensLocalPorts():
		return "Commands can open local ports, but no Unix sockets."
	}
	return "Commands cannot open local ports, unless the user sets sandbox.local_ports in elfbot.yaml."
}

// The words by which programs report each of the sandbox's limits.
var (
	refusedWrite  = lazy(`(?i)read-only file ?system|\bEROFS\b`)
	refusedAccess = lazy(`(?i)permission denied|\bEACCES\b|operation not permitted|\bEPERM\b|resource busy|\bEBUSY\b`)
	refusedSocket = lazy(`(?i)(listen|bind|connect|socket)\b.{0,60}(EPERM|not permitted)|AF_UNIX|socket\.py.*\n.*\n.*not permitted|sock(et)?\b.*\n(.*\^\n)?PermissionError`)
	refusedHost   = lazy(`(?i)tunnel failed|tunneling socket|blocked.by.(the.)?(network.)?allowlist|allowlist|proxy.{0,40}(403|forbidden)|\b403\b.{0,40}(forbidden|proxy)|returned error: 403|` +
		`could not resolve host|\bENOTFOUND\b|\bEAI_AGAIN\b|failure in name resolution|network is unreachable|\bENETUNREACH\b|UnknownHostException`)
	refusedLocal = lazy(`(?i)(localhost|127\.0\.0\.1|::1).{0,80}(refused|couldn't connect|could not connect)|ECONNREFUSED`)
	refusedTrust = lazy(`x509: OSStatus -26276`)
	refusedStore = lazy(`ERR_PNPM_(UNEXPECTED_STORE|EROFS)`)
)

// lazy compiles an expression only when it is used, since most runs of the hook use none.
func lazy(expression string) func(string) bool {
	return func(text string) bool { return regexp.MustCompile(expression).MatchString(text) }
}

// outputRead bounds how much of each end of a command's output is read.
const outputRead = 8 << 10

// Explain says which of the sandbox's limits a command's output shows, and how to go on; nothing if it shows none.
func (a Advice) Explain(output string) string {
	if len(output) > 2*outputRead {
		output = output[:outputRead] + "\n" + output[len(output)-outputRead:]
	}
	var causes []string
	add := func(shown bool, text string) {
		if shown {
			causes = append(causes, text)
		}
	}
	denied, socket := refusedAccess(output), refusedSocket(output)
	secret := ""
	if denied {
		secret = a.secretNamed(output)
	}
	gitShut := a.NeedsEntry != "" && strings.Contains(output, ".git") && (denied || refusedWrite(output))
	add(gitShut, a.entry())
	add(secret != "", fmt.Sprintf("%q is hidden as a secret, so it cannot be read, changed, moved or deleted. %s", secret, a.beyond("name it under firewall.except")))
	add(socket, a.ports()+" "+a.beyondOrUser())
	add(!gitShut && (refusedWrite(output) || denied && secret == "" && !socket),
		"Only this project and $TMPDIR can be written, and not git's hooks and settings or the files that editors and agents run. A search cannot open the stand-ins for those, which is harmless. If more is needed, "+a.Leave+".")
	add(refusedHost(output), "Only package registries and listed hosts are open. "+a.beyond("add the host to sandbox.hosts"))
	add(refusedLocal(output) && !a.Profile.OpensLocalPorts(), "The machine's own services, and servers that an earlier command started, are out of reach. "+a.ports())
	add(refusedTrust(output), "Go before 1.27 cannot check certificates here. For `go mod download`, "+a.Leave+".")
	add(refusedStore(output), "This pnpm finds the sandbox's store only when it is run by its plain name. Do not reinstall.")
	if len(causes) == 0 {
		return ""
	}
	return "elfbot: that command ran in the sandbox, which is the likely cause if it failed. " + strings.Join(causes, " ")
}

func (a Advice) beyondOrUser() string {
	if a.LeavingFreesAll {
		return "If more is needed, " + a.Leave + "."
	}
	return "If more is needed, ask the user to run the command."
}

// secretNamed returns the name of a hidden file that a text mentions.
func (a Advice) secretNamed(text string) string {
	present, _ := a.Profile.Present()
	places := slices.Concat(a.Profile.secretsOf(a.Project), present)
	home := a.Profile.Options.Home + "/"
	for _, place := range slices.Concat(places, a.Profile.Found.Secrets) {
		name := path.Base(place)
		if slices.Contains(present, place) { // its last name alone, such as ssh, may be any word
			name = strings.TrimPrefix(place, home)
		}
		if strings.Contains(text, name) && regexp.MustCompile(`(^|[^\w.-])`+regexp.QuoteMeta(strings.ToValidUTF8(name, ""))+`($|[^\w.-]|\.\s)`).MatchString(text) {
			return name
		}
	}
	return ""
}
