package sandbox

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/sandbox/insidegit"
	"github.com/elfbot/elfbot/agents/sandbox/tools"
	"github.com/elfbot/elfbot/internal/files"
)

// A variable is set for a command. With a separator, it goes after the value that the command already has.
type variable struct{ name, value, separator string }

func exports(variables []variable) (lines []string) {
	for _, v := range variables {
		before := ""
		if v.separator != "" {
			before = `"${` + v.name + ":+$" + v.name + v.separator + `}"`
		}
		lines = append(lines, "export "+v.name+"="+before+Quote(v.value))
	}
	return lines
}

// hidingVariables are set wherever secrets are hidden, which in Codex includes a command that has left.
// They keep a hidden file from stopping the tools that look for it. Copies maps hidden settings to their copies.
func (p Profile) hidingVariables(c Command, secrets []string, copies map[string]string) []variable {
	k := p.Options.Kit
	var pairs []string
	for file, copied := range copies {
		pairs = append(pairs, file+"\n"+copied)
	}
	all := []variable{
		{name: "ELFBOT_SANDBOX_COPIES", value: strings.Join(sorted(pairs), "\n")},
		{name: insidegit.ProjectVariable, value: c.Project.Workspace},
		{name: insidegit.AgentVariable, value: c.Agent},
		{"NODE_OPTIONS", `--require "` + k.path(preloadDir, "node.cjs") + `"`, " "},
	}
	if npmrc := copies[tools.Npmrc(p.Options.Home)]; npmrc != "" {
		all = append(all, variable{name: "NPM_CONFIG_USERCONFIG", value: npmrc})
	}
	if !p.Mounts() {
		return append(all, variable{name: insidegit.HiddenVariable, value: strings.Join(secrets, "\n")})
	}
	// A mount looks like a file that cannot be opened, where macOS lets a hidden file look missing.
	return append(all, variable{"PYTHONPATH", k.path(preloadDir), ":"}, variable{"RUBYLIB", k.path(preloadDir), ":"}, variable{"RUBYOPT", "-relfbot_sandbox", " "})
}

// confinedVariables are set for confined commands alone.
func (p Profile) confinedVariables(c Command) []variable {
	// Only a local name that the user listed goes through the proxy to the machine's own loopback.
	direct := strings.Join(slices.DeleteFunc(slices.Clone(localhost), func(name string) bool {
		return slices.ContainsFunc(p.Hosts, func(host string) bool { return (&url.URL{Host: host}).Hostname() == name })
	}), ",")
	all := []variable{{name: "NO_PROXY", value: direct}, {name: "no_proxy", value: direct}, {name: "ELFBOT_SANDBOX_PROGRAM", value: p.Options.Program}}
	for _, v := range p.caches().Variables(c.Project.Workspace) {
		all = append(all, variable{v.Name, v.Value, v.Separator})
	}
	if p.Mounts() {
		return all
	}
	var readOnly []string
	for _, name := range p.ReadOnlyInProject {
		readOnly = append(readOnly, c.Project.Workspace+"/"+name)
	}
	all = append(all, variable{name: insidegit.ReadOnlyVariable, value: strings.Join(readOnly, "\n")})
	// Claude Code shuts out the service that checks certificates. From 1.27 on, Go can use a file instead.
	if p.Options.Reloads && os.Getenv("SSL_CERT_FILE") == "" && slices.Contains(p.caches().Wanted(c.Project.Root, c.Text), "GOMODCACHE") {
		all = append(all, variable{name: "SSL_CERT_FILE", value: "/etc/ssl/cert.pem"})
	}
	return all
}

func (p Profile) caches() tools.Caches {
	return tools.Caches{Home: p.Options.Home, Dir: p.Cache, Mac: p.Options.OS == "darwin"}
}

// swapShims returns the line that puts the sandbox's shims on the PATH in place of the user's.
func (p Profile) swapShims() string {
	theirs, own := p.caches().Shims()
	return fmt.Sprintf(`while case $PATH in *%s*) ;; *) false ;; esac; do PATH=${PATH%%%%%[1]s*}%s${PATH#*%[1]s}; done`, Quote(theirs), Quote(own))
}

// readyTools returns the lines that give the tools their settings, and show them the user's downloads once in each round.
// They run inside, where they can neither copy a secret nor be led to write elsewhere.
func (p Profile) readyTools(c Command, copies map[string]string) []string {
	caches := p.caches()
	wanted := caches.Wanted(c.Project.Root, c.Text)
	lines := []string{p.swapShims(), caches.MavenLine(wanted, copies, Quote)}
	if plan := caches.Plan(wanted, c.Round); len(plan) > 0 && c.Round != "" {
		lines = append(lines, words(Quote(p.Options.Program)+" inside caches", plan))
	}
	return lines
}

// BeforeCommand does, outside, what a command could not: it begins the repository that `git init` is to make at the project's root.
func (p Profile) BeforeCommand(ctx context.Context, project Project, command string) {
	if project.Repo.Root == "" && regexp.MustCompile(`\bgit\s+(-c\s+\S+\s+)*init\b`).MatchString(command) {
		_ = insidegit.Begin(ctx, project.Workspace, p.Options.Kit.path(copiesDir)) // otherwise git says why not
	}
}

// AfterCommand finishes, outside, what a command has left to do in a project: it saves git's new upstreams, and points node_modules back at the user's store.
func (p Profile) AfterCommand(ctx context.Context, project Project) error {
	p.caches().RestorePnpm(project.Workspace)
	if project.Repo.Root == "" {
		return nil
	}
	err := insidegit.SaveSettings(ctx, project.SharedGitDir(), project.Root, p.Options.Kit.path(copiesDir))
	for _, dir := range p.Found.Modules {
		if files.Within(dir, project.Repo.GitDir) {
			err = errors.Join(err, insidegit.SaveSettings(ctx, dir, "", p.Options.Kit.path(copiesDir)))
		}
	}
	return err
}
