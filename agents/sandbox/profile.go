// Package sandbox says what a coding agent's own sandbox must enforce, and has each
// command prove that it runs there. It knows no agent's settings, and confines nothing itself.
package sandbox

import (
	"fmt"
	"io/fs"
	"net/netip"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall"
)

// registries are the hosts that sandboxed code may always reach.
var registries = strings.Fields(`registry.npmjs.org registry.yarnpkg.com pypi.org files.pythonhosted.org proxy.golang.org sum.golang.org
	crates.io index.crates.io static.crates.io rubygems.org index.rubygems.org repo.maven.apache.org repo1.maven.org`)

// SecretVariables are kept out of sandboxed code's environment.
var SecretVariables = strings.Fields(`ELFBOT_TOKEN ELFBOT_AGENT_TOKEN ELFBOT_ADMIN_TOKEN ELFBOT_TELEGRAM_TOKEN ELFBOT_DISCORD_TOKEN
	ELFBOT_GUARDIAN_KEY ELFBOT_DATABASE_URL ELFBOT_REDIS_URL`)

// SelfRun are the names at a project's root from which git, an editor or an agent runs things unasked.
// The firewall knows more, but each name that is missing shows in the project as a stand-in while a command runs.
var SelfRun = strings.Fields(`.claude .codex .cursor .gemini .opencode .agents .mcp.json .vscode .idea .zed .devcontainer
	.envrc .husky .githooks .gitmodules .pre-commit-config.yaml lefthook.yml`)

// templates stay readable. They are cut short because each letter adds two patterns, which the sandbox matches before every command.
var templates = []string{".env.exa*", ".env.sam*", ".env.templ*"}

// Options are what a profile is made from.
type Options struct {
	Home   string
	Kit    Kit
	Server string // its URL
	// Own holds elfbot's data directory and settings file, and Tokens the files there that hold one.
	Own, Tokens []string
	// Deny, Except and Hosts are the user's, as written in elfbot.yaml.
	Deny, Except, Hosts []string
}

// Profile is what the sandbox must enforce. Sandboxed code may write only the project and Cache.
type Profile struct {
	Hidden  []string // absolute paths and patterns that can be neither read nor written
	Canary  string   // a directory to hide as well, which the proof tries to read
	Visible []string // absolute exceptions to what is hidden
	// HiddenInProject holds patterns from a project's root. Each has a wildcard, so it hides only what exists.
	HiddenInProject   []string
	ReadOnlyInProject []string // names at a project's root
	Cache             string
	Hosts             []string // the only ones that may be reached; each may have a port
	// Warnings say what the user asked for and the profile cannot do.
	Warnings []string

	home       string
	tokenFiles []string
	dirs       []string // hidden paths that are known to be directories, which the proof need not try to read
	server     *url.URL
}

// CacheDir is where sandboxed code keeps its caches.
func CacheDir(home string) string { return filepath.Join(home, ".cache", "elfbot-sandbox") }

// NewProfile combines the firewall's lists with the user's.
func NewProfile(o Options) (Profile, error) {
	server, err := url.Parse(o.Server)
	if err != nil {
		return Profile{}, err
	}
	p := Profile{
		Canary: o.Kit.path("hidden"), Hidden: withRealNames(o.Own), Cache: CacheDir(o.Home), Hosts: slices.Concat(registries, o.Hosts),
		home: o.Home, tokenFiles: o.Tokens, server: server,
	}
	deny, except := parsePatterns(o.Deny, o.Home), parsePatterns(o.Except, o.Home)
	deny.absolute, except.absolute = withRealNames(deny.absolute), withRealNames(except.absolute)
	p.addBuiltIn(except)
	p.addDenied(deny)
	for _, name := range SelfRun {
		if !except.matchName(name) && !matchAny(except.fromRoot, name) {
			p.ReadOnlyInProject = append(p.ReadOnlyInProject, name)
		}
	}
	for _, place := range except.absolute {
		if p.Hides(place) && !deny.match(place) && !deny.matchName(path.Base(place)) && !matchAny(withRealNames(o.Own), place) && !matchAny([]string{string(o.Kit)}, place) {
			p.Visible = append(p.Visible, place)
		}
	}
	for _, place := range except.fromRoot {
		if matchAny(p.HiddenInProject, place) {
			p.Warnings = append(p.Warnings, fmt.Sprintf("%s stays hidden from scripts, since the sandbox can except only a file's name", place))
		}
	}
	for _, list := range []*[]string{&p.Hidden, &p.HiddenInProject, &p.Hosts} {
		slices.Sort(*list)
		*list = slices.Compact(*list)
	}
	return p, nil
}

func (p *Profile) addBuiltIn(except patterns) {
	var names, places []string
	for _, protected := range firewall.ProtectedPaths() {
		pattern := protected.Pattern
		switch inHome, isInHome := strings.CutPrefix(pattern, "~/"); {
		case protected.Readable, strings.HasPrefix(pattern, "/proc/"): // the sandbox has a /proc of its own
		case isInHome && !strings.Contains(inHome, "*"):
			places = append(places, filepath.Join(p.home, inHome))
			if protected.Dir {
				p.dirs = append(p.dirs, filepath.Join(p.home, inHome))
			}
		case isInHome:
			places = append(places, existing(filepath.Join(p.home, inHome))...)
		case path.IsAbs(pattern):
			places = append(places, existing(pattern)...)
		default:
			names = append(names, pattern)
		}
	}
	names = subtract(names, slices.Concat(templates, except.names))
	for _, name := range names {
		p.HiddenInProject = append(p.HiddenInProject, "**/"+name)
	}
	places = append(places, findInHome(p.home, func(name string) bool { return matchAny(names, name) })...)
	p.Hidden = append(p.Hidden, slices.DeleteFunc(withRealNames(places), except.match)...)
	p.dirs = withRealNames(p.dirs)
}

// addDenied hides each path with all that lies below it.
func (p *Profile) addDenied(deny patterns) {
	for _, place := range deny.absolute {
		p.Hidden = append(p.Hidden, place)
		if isWild(place) {
			p.Hidden = append(p.Hidden, place+"/**")
		}
	}
	for _, name := range deny.names {
		p.HiddenInProject = append(p.HiddenInProject, "**/"+name, "**/"+name+"/**")
	}
	for _, place := range deny.fromRoot {
		p.HiddenInProject = append(p.HiddenInProject, makeWild(place), makeWild(place)+"/**")
	}
	if len(deny.names) > 0 {
		p.Hidden = append(p.Hidden, findInHome(p.home, deny.matchName)...)
	}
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

// findInHome finds the secret files of the user's other projects, which a pattern from this project's root cannot reach.
func findInHome(home string, secret func(name string) bool) (found []string) {
	const maxDepth, maxEntries = 4, 200_000
	seen := 0
	_ = fs.WalkDir(os.DirFS(home), ".", func(place string, entry fs.DirEntry, err error) error {
		seen++
		switch {
		case err != nil || place == ".":
		case seen > maxEntries:
			return fs.SkipAll
		case entry.Type().IsRegular() && !isWild(place) && secret(entry.Name()):
			found = append(found, filepath.Join(home, place))
		case entry.IsDir() && (entry.Name()[0] == '.' || strings.Count(place, "/")+1 >= maxDepth ||
			slices.Contains([]string{"node_modules", "Library", "venv"}, entry.Name())):
			return fs.SkipDir
		}
		return nil
	})
	return found
}

// Hides reports whether an absolute path is hidden, exceptions aside.
func (p Profile) Hides(place string) bool {
	return matchAny(p.Hidden, place) || matchAny(p.HiddenInProject, strings.TrimPrefix(place, "/"))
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

// environment is set for confined commands alone.
func (p Profile) environment() map[string]string {
	// The sandbox has a loopback of its own. Only a name that the user listed goes through the proxy to the machine's.
	direct := strings.Join(slices.DeleteFunc(slices.Clone(localhost), func(name string) bool {
		return slices.ContainsFunc(p.Hosts, func(host string) bool { return (&url.URL{Host: host}).Hostname() == name })
	}), ",")
	env := map[string]string{"NO_PROXY": direct, "no_proxy": direct}
	for name, dir := range map[string]string{
		"XDG_CACHE_HOME": "", "GOCACHE": "go-build", "GOPATH": "go", "GOMODCACHE": "go/pkg/mod", "CARGO_HOME": "cargo",
		"npm_config_cache": "npm", "YARN_CACHE_FOLDER": "yarn", "PNPM_HOME": "pnpm", "BUN_INSTALL_CACHE_DIR": "bun",
		"PIP_CACHE_DIR": "pip", "UV_CACHE_DIR": "uv",
	} {
		env[name] = filepath.Join(p.Cache, dir)
	}
	return env
}
