package insidegit

import (
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// A submodule is one entry of .gitmodules.
type submodule struct{ name, path, url string }

// submodules reads a checkout's .gitmodules, with each relative address resolved as git does. Config runs `git config`.
func submodules(root string, config func(args ...string) string) (all []submodule) {
	get := func(key string) string { return strings.TrimSpace(config("--file", root+"/.gitmodules", key)) }
	for key := range strings.Lines(config("--file", root+"/.gitmodules", "--name-only", "--get-regexp", `^submodule\..*\.path$`)) {
		key = strings.TrimSuffix(strings.TrimSpace(key), ".path")
		m := submodule{strings.TrimPrefix(key, "submodule."), get(key + ".path"), get(key + ".url")}
		if strings.HasPrefix(m.url, "./") || strings.HasPrefix(m.url, "../") {
			base := strings.TrimSpace(config("remote.origin.url"))
			if base == "" {
				base = root
			}
			// What comes before the path is a scheme and a host, or ssh's short form for a host.
			at := strings.IndexByte(base, ':') + 1
			if strings.HasPrefix(base[at:], "//") {
				at += 2 + max(0, strings.IndexByte(base[at+2:], '/'))
			}
			m.url = base[:at] + path.Join(base[at:], m.url)
		}
		all = append(all, m)
	}
	return all
}

func (c *command) submodule(action string) (int, error) {
	switch action {
	case "", "status", "summary", "foreach":
		return c.run(c.args...), nil
	case "init", "update":
	default:
		return 0, refusal("The sandbox does not let it change .gitmodules or the repository's settings. " + leave)
	}
	if _, missing := os.Lstat(c.common + "/modules"); missing == nil && !writable(c.common+"/modules") {
		return 0, refusal("The sandbox does not let it write the submodules' repositories. " + c.entryAdvice())
	}
	before, after := c.operands("--depth", "-j", "--jobs", "--reference", "--filter")
	chosen := c.names(slices.Concat([]string{"ls-files", "--full-name", "--"}, before[1:], after)...)
	if len(before)+len(after) == 1 {
		chosen = c.names("-C", c.root, "ls-files")
	}
	var fresh []string
	var known, added []submodule
	for _, m := range submodules(c.root, func(args ...string) string { return c.output(append([]string{"config"}, args...)...) }) {
		registered := c.line("config", "submodule."+m.name+".url") != ""
		if !slices.Contains(chosen, m.path) || !registered && action == "update" && !c.has("--init") {
			continue
		}
		if !registered {
			added = append(added, m)
			c.set("submodule."+m.name+".url", m.url)
		}
		c.set("submodule."+m.name+".active", "true")
		settings := c.gitDir + "/modules/" + m.name + "/config"
		if _, missing := os.Lstat(settings); missing == nil && !writable(settings) {
			known = append(known, m)
		} else {
			fresh = append(fresh, resolve(c.root, m.path))
		}
	}
	if len(known) > 0 && c.has("--remote", "--merge", "--rebase") {
		return 0, errSettings
	}
	for _, m := range added {
		if status := c.save([]string{"submodule", m.name}, "submodule."+m.name+".url", m.url, "submodule."+m.name+".active", "true"); status != 0 {
			return status, nil
		}
	}
	if action == "init" {
		return 0, nil
	}
	status := 0
	if len(fresh) > 0 {
		options := slices.DeleteFunc(slices.Clone(c.args), func(arg string) bool {
			return arg == "--" || slices.Contains(before[1:], arg) || slices.Contains(after, arg)
		})
		status = c.run(slices.Concat(options, []string{"--"}, fresh)...)
	}
	for _, m := range known {
		if status == 0 {
			status = c.update(m)
		}
	}
	return status, nil
}

// update checks out the recorded commit of a submodule whose settings cannot be written. git's own way would first rewrite them.
func (c *command) update(m submodule) int {
	dir, id := resolve(c.root, m.path), c.line("rev-parse", ":0:"+m.path)
	args := []string{"-C", dir, "checkout", "-q", "--detach", id}
	if _, missing := os.Lstat(dir + "/.git"); missing != nil {
		link, _ := filepath.Rel(dir, c.gitDir+"/modules/"+m.name)
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(dir+"/.git", []byte("gitdir: "+link+"\n"), 0o644)); err != nil {
			fmt.Fprintf(os.Stderr, "elfbot: %v\n", err)
			return 1
		}
		args = append(args, "--force")
	} else if c.has("-f", "--force") {
		args = append(args, "--force")
	} else if c.line("-C", dir, "rev-parse", "HEAD") == id {
		args = nil
	}
	inner := func(args ...string) int { return Run(c.program, slices.Concat(c.globals, args), c.start) }
	status := 0
	if _, err := c.try("-C", dir, "cat-file", "-e", id); err != nil {
		status = inner("-C", dir, "fetch")
	}
	if status == 0 && args != nil {
		if status = inner(args...); status == 0 && !c.has("-q", "--quiet") {
			fmt.Printf("Submodule path '%s': checked out '%s'\n", m.path, id)
		}
	}
	if info, err := os.Stat(dir + "/.gitmodules"); status == 0 && err == nil && info.Size() > 0 && c.has("--recursive") {
		return inner("-C", dir, "submodule", "update", "--recursive", map[bool]string{true: "--init", false: "--checkout"}[c.has("--init")])
	}
	return status
}
