package shell

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// filterOf says which files a program takes from the directories that it goes through.
func (r *reader) filterOf(c *invocation) *effect.Filter {
	if !c.tree && c.sweep == nil && !slices.Contains(c.program.operands, readTree) {
		return nil
	}
	f := &effect.Filter{Globs: r.globsOf(c)}
	if c.sweep != nil {
		c.sweep(c, f)
	} else if c.optionRoles["--exclude"] == exclude {
		f.Advice = "--exclude=%s"
	}
	return f
}

func (r *reader) globsOf(c *invocation) (globs []effect.Glob) {
	for _, o := range c.given {
		switch o.role {
		case filter:
			globs = append(globs, SearchGlobs(r.Effects, o.value)...)
		case exclude, excludeFile, excludeDir:
			pattern := strings.TrimSuffix(o.value, "/")
			globs = append(globs, effect.Glob{Pattern: pattern, Excludes: true, Files: o.role != excludeDir && pattern == o.value, Dirs: o.role != excludeFile})
		default:
		}
	}
	return globs
}

// SearchGlobs reads a search's file pattern, which leaves files out if it starts with "!".
func SearchGlobs(e *effect.Effects, pattern string) (globs []effect.Glob) {
	pattern, excludes := strings.CutPrefix(pattern, "!")
	for _, one := range Braces(e, pattern) {
		e.Spend(2 * effect.Step)
		name := strings.TrimSuffix(one, "/")
		globs = append(globs, effect.Glob{Pattern: name, Excludes: excludes, Files: name == one, Dirs: true})
	}
	return globs
}

// LikeRipgrep completes the filter of a search that works as ripgrep does, given the types of file that it is kept to.
func LikeRipgrep(f *effect.Filter, types []string) {
	for _, name := range types {
		if inList("all json sh config tf yaml toml xml txt", name) { // these have secret files among them
			return
		}
	}
	for _, name := range types {
		f.Globs = slices.Insert(f.Globs, 0, effect.Glob{Pattern: "*." + name, Files: true})
	}
	f.Only = slices.ContainsFunc(f.Globs, func(g effect.Glob) bool { return !g.Excludes })
}

// someFiles stands for the files that a search finds: not all of them, and none in particular.
const someFiles = "**/" + place.SomeName

func grepSweep(c *invocation, f *effect.Filter) {
	first := slices.IndexFunc(c.given, func(o option) bool { return o.role == filter || o.role == excludeFile })
	f.Only = first >= 0 && c.given[first].role == filter
	f.SkipsLinks, f.AlsoNamed, f.Advice = !c.has("-R", "-S", "--dereference-recursive"), true, "--exclude=%s"
	// Unlike ripgrep's, its --include is for files alone and has no "!".
	f.Globs = slices.DeleteFunc(f.Globs, func(g effect.Glob) bool { return g.Excludes && (g.Files && g.Dirs || strings.Contains(g.Pattern, "/")) })
	for i, g := range f.Globs {
		f.Globs[i].Dirs = g.Dirs && g.Excludes
	}
}

func ripgrepSweep(c *invocation, f *effect.Filter) {
	var types []string
	unrestricted := 0
	for _, o := range c.given {
		switch {
		case (o.name == "-t" || o.name == "--type") && !c.has("--type-add"):
			types = append(types, o.value)
		case o.name == "-u" || o.name == "--unrestricted":
			unrestricted++
		case strings.HasPrefix(o.name, "--no-ignore") || o.name == "--ignore-file":
			unrestricted = max(unrestricted, 1)
		}
	}
	LikeRipgrep(f, types)
	f.SkipsIgnored = unrestricted == 0
	f.SkipsHidden = unrestricted < 2 && len(types) == 0 && !c.has("--hidden") && !slices.ContainsFunc(c.args, func(arg string) bool { return isOption(arg) && strings.HasSuffix(arg, ".") })
	f.SkipsLinks, f.Advice = !c.has("-L", "--follow"), "-g '!%s'"
}

func agSweep(c *invocation, f *effect.Filter) {
	plain := c.name == "ag" && !c.has("-u", "-U", "-a", "-t", "--hidden", "--unrestricted", "--skip-vcs-ignores", "--all-types", "--all-text")
	f.SkipsHidden, f.SkipsIgnored, f.Advice = plain, plain, "--ignore %s"
}

func grep(r *reader, c *invocation) string {
	if c.has("--files") {
		// Nothing is read. There is no pattern, so the first operand is a directory too.
		for i := len(r.Accesses) - 1; i >= 0 && r.Accesses[i].Command == c.index; i-- {
			r.Accesses[i].Nominal = true
		}
		for _, dir := range c.operands {
			r.touch(effect.List, dir, true)
		}
	}
	if !c.has("-l", "-L", "--files", "--files-with-matches", "--files-without-match") {
		return r.output(c)
	}
	var out strings.Builder
	for i, arg := range c.operands {
		switch {
		case c.roleOf(i) == text && !c.has("--files"):
		case c.tree || c.name != "grep":
			out.WriteString(r.listed(arg+"/"+someFiles, *c.filter) + "\n")
		default:
			out.WriteString(fieldBreak + arg + "\n")
		}
	}
	return out.String()
}
