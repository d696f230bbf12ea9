// Package sandbox says what a coding agent's own sandbox must enforce, and has each
// command prove that it runs there. It knows no agent's settings, and starts no sandbox of its own.
package sandbox

import (
	"errors"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
)

// registries are the hosts that sandboxed code may always reach.
var registries = strings.Fields(`registry.npmjs.org registry.yarnpkg.com pypi.org files.pythonhosted.org proxy.golang.org sum.golang.org
	crates.io index.crates.io static.crates.io rubygems.org index.rubygems.org repo.maven.apache.org repo1.maven.org`)

// SecretVariables are kept out of sandboxed code's environment.
var SecretVariables = slices.Concat(ForgeVariables, strings.Fields(`ELFBOT_TOKEN ELFBOT_AGENT_TOKEN ELFBOT_ADMIN_TOKEN ELFBOT_TELEGRAM_TOKEN ELFBOT_DISCORD_TOKEN
	ELFBOT_GUARDIAN_KEY ELFBOT_DATABASE_URL ELFBOT_REDIS_URL`))

// ForgeVariables are those of them that hold gh's token, which only the courier needs.
var ForgeVariables = strings.Fields("GH_TOKEN GITHUB_TOKEN GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN")

// SelfRun are the names at a project's root from which git, an editor or an agent runs things unasked.
// The firewall knows more, but each name that is missing shows in the project as a stand-in while a command runs.
var SelfRun = strings.Fields(`.claude .codex .cursor .gemini .opencode .agents .mcp.json .vscode .idea .zed .devcontainer
	.envrc .husky .githooks .gitmodules .pre-commit-config.yaml lefthook.yml`)

// templates stay readable. They are cut short because each letter adds two patterns, which Codex matches before every command.
var templates = []string{".env.exa*", ".env.sam*", ".env.templ*"}

// Options are what a profile is made from. The kit keeps them, so that the hook can make the same profile.
type Options struct {
	OS      string `json:"os"` // as Go names it
	Home    string `json:"home"`
	Kit     Kit    `json:"kit"`
	Program string `json:"program"` // elfbot
	Server  string `json:"server"`  // its URL
	// Bubblewrap is the machine's own, for a kit that [Profile.Wraps]; empty if Codex's will do.
	Bubblewrap string `json:"bubblewrap"`
	// Own holds elfbot's data directory and settings file, and Tokens the files there that hold one.
	Own    []string `json:"own"`
	Tokens []string `json:"tokens"`
	// Deny, Except, Hosts and LocalPorts are the user's, as written in elfbot.yaml.
	Deny       []string `json:"deny"`
	Except     []string `json:"except"`
	Hosts      []string `json:"hosts"`
	LocalPorts bool     `json:"local_ports"`
	// Reloads says that a running agent follows changes to its profile. Otherwise it reads that once, at its start.
	Reloads bool `json:"reloads"`
}

// Profile is what the sandbox must enforce. Sandboxed code may write only the project and Writable.
type Profile struct {
	Options Options
	// Hidden holds the absolute paths and patterns that can be neither read nor written, wherever the agent starts.
	Hidden  []string
	Canary  string   // a directory to hide as well, which the proof tries to read
	Visible []string // absolute exceptions to what is hidden
	// Found is what a search of the projects adds.
	Found             Found
	ReadOnlyInProject []string // names at a project's root
	Cache             string
	Hosts             []string // the only ones that may be reached; each may have a port
	// Warnings say what the user asked for and the profile cannot do.
	Warnings []string

	secretNames  []string // the firewall's patterns for files at any depth
	deny, except patterns
	server       *url.URL
}

// CacheDir names the directory of the caches that all sandboxed commands share.
func CacheDir(home string) string { return filepath.Join(home, ".cache", "elfbot-sandbox") }

// Writable lists the directories that sandboxed code may write beside its project.
func (p Profile) Writable() []string { return []string{p.Cache} }

// Mounts reports whether the sandbox covers files with mounts, as on Linux. A path that is missing then gets a stand-in,
// and a pattern costs a search before every command. On macOS the kernel judges each path when it is touched.
func (p Profile) Mounts() bool { return p.Options.OS == "linux" }

// OpensLocalPorts reports whether the profile must allow ports. With mounts, each command has a loopback of its own.
func (p Profile) OpensLocalPorts() bool { return p.Options.LocalPorts && !p.Mounts() }

// NewProfile combines the firewall's lists with the user's.
func NewProfile(o Options) (Profile, error) {
	server, err := url.Parse(o.Server)
	if err != nil {
		return Profile{}, err
	}
	deny, except := parsePatterns(o.Deny, o.Home), parsePatterns(o.Except, o.Home)
	deny.absolute, except.absolute = withRealNames(deny.absolute), withRealNames(except.absolute)
	p := Profile{
		Options: o, Canary: o.Kit.path("hidden"), Hidden: withRealNames(o.Own), Cache: CacheDir(o.Home), Hosts: sorted(registries, o.Hosts),
		deny: deny, except: except, server: server,
	}
	p.addBuiltIn()
	for _, place := range deny.absolute {
		p.Hidden = append(p.Hidden, place)
		if isWild(place) {
			p.Hidden = append(p.Hidden, place+"/**")
		}
	}
	p.Hidden = sorted(p.Hidden)
	for _, name := range SelfRun {
		if !except.matchName(name) && !matchAny(except.fromRoot, name) {
			p.ReadOnlyInProject = append(p.ReadOnlyInProject, name)
		}
	}
	for _, place := range except.absolute {
		if matchAny(p.Hidden, place) && !deny.match(place) && !deny.matchName(path.Base(place)) && !matchAny(withRealNames(o.Own), place) && !matchAny([]string{string(o.Kit)}, place) {
			p.Visible = append(p.Visible, place)
		}
	}
	return p, nil
}

// sorted joins lists into a set.
func sorted(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func (p *Profile) addBuiltIn() {
	var places []string
	for _, protected := range firewall.ProtectedPaths() {
		pattern := protected.Pattern
		switch inHome, isInHome := strings.CutPrefix(pattern, "~/"); {
		case protected.Readable, strings.HasPrefix(pattern, "/proc/"): // the sandbox has a /proc of its own
		case isInHome && !strings.Contains(inHome, "*"):
			places = append(places, filepath.Join(p.Options.Home, inHome))
		case isInHome:
			places = append(places, existing(filepath.Join(p.Options.Home, inHome))...)
		case path.IsAbs(pattern):
			places = append(places, existing(pattern)...)
		default:
			p.secretNames = append(p.secretNames, pattern)
		}
	}
	p.Hidden = append(p.Hidden, slices.DeleteFunc(withRealNames(places), p.except.match)...)
}

// Present splits Hidden into what exists or is a pattern, and what is missing.
func (p Profile) Present() (present, missing []string) {
	for _, place := range p.Hidden {
		if _, err := os.Lstat(place); errors.Is(err, fs.ErrNotExist) && !isWild(place) {
			missing = append(missing, place)
		} else {
			present = append(present, place)
		}
	}
	return present, missing
}

// ProjectPatterns returns patterns, from a project's root, for its secrets. They are for Codex's commands that leave, which cannot
// be told of a new secret. Each has a wildcard, so it hides only what exists. They leave out the templates, the user's exceptions,
// and the names that some project has committed: such a file is hidden by its path. A new .env is too common for that.
func (p Profile) ProjectPatterns() (patterns []string) {
	spared := slices.Concat(templates, p.except.names)
	for _, file := range p.Found.Committed {
		if name := path.Base(file); name != ".env" {
			spared = append(spared, name)
		}
	}
	for _, name := range subtract(p.secretNames, sorted(spared)) {
		patterns = append(patterns, "**/"+name)
	}
	for _, name := range p.deny.names {
		patterns = append(patterns, "**/"+name, "**/"+name+"/**")
	}
	for _, place := range p.deny.fromRoot {
		patterns = append(patterns, MakeWild(place), MakeWild(place)+"/**")
	}
	return sorted(patterns)
}

// HidesName reports whether the built-in names make a file a secret, and the user has not excepted it.
func (p Profile) HidesName(name string) bool {
	return matchName(p.secretNames, name) && !matchName(templates, name) && !p.except.matchName(name)
}

// ExceptedPlaces lists the user's exceptions that name a secret by its place, which a pattern would hide all the same.
func (p Profile) ExceptedPlaces() []string {
	return slices.DeleteFunc(slices.Concat(p.except.absolute, p.except.fromRoot), func(place string) bool { return !p.HidesName(path.Base(place)) })
}

// existing lists what a pattern matches now, with links resolved.
func existing(pattern string) (places []string) {
	matches, _ := filepath.Glob(pattern)
	for _, match := range matches {
		if place, err := filepath.EvalSymlinks(match); err == nil {
			places = append(places, place)
		}
	}
	return places
}

// Hides reports whether an absolute path is hidden.
func (p Profile) Hides(place string) bool {
	return (matchAny(p.Hidden, place) || place == p.Canary) && !matchAny(p.Visible, place) ||
		slices.ContainsFunc(p.Found.Secrets, func(secret string) bool { return files.Within(place, secret) })
}

// Reaches reports whether sandboxed code may reach a host, at some port.
func (p Profile) Reaches(host string) bool {
	return isLocalhost(host) || slices.ContainsFunc(p.Hosts, func(listed string) bool {
		return matchAny([]string{strings.ToLower((&url.URL{Host: listed}).Hostname())}, strings.ToLower(host))
	})
}

// ServerHost returns the entry of Hosts through which sandboxed code could reach elfbot's server, if there is one.
// Some sandboxes open every port of a host.
func (p Profile) ServerHost(portsCount bool) (string, bool) {
	serverPort := p.server.Port()
	if serverPort == "" {
		serverPort = map[string]string{"http": "80", "https": "443"}[p.server.Scheme]
	}
	for _, host := range p.Hosts {
		listed := url.URL{Host: host}
		name, serverName := strings.ToLower(listed.Hostname()), strings.ToLower(p.server.Hostname())
		sameHost := matchAny([]string{name}, serverName) || isLocalhost(name) && isLocalhost(serverName)
		if sameHost && (!portsCount || listed.Port() == "" || listed.Port() == serverPort) {
			return host, true
		}
	}
	return "", false
}

var localhost = []string{"localhost", "127.0.0.1", "::1"}

func isLocalhost(name string) bool {
	address, err := netip.ParseAddr(name)
	return slices.Contains(localhost, name) || err == nil && address.IsUnspecified()
}
