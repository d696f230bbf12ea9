package shell

import (
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// gitPrograms are git's subcommands. What they destroy is in the table of hazards.
func gitPrograms() []program {
	history := options{
		text:    "-S -G -n -I --grep --author --committer --since --until --after --before --max-count --diff-filter",
		write:   "--output",
		read:    "-O --contents",
		outward: "--ext-diff --textconv --show-signature --help -h",
		plain:   "--text",
	}
	message := options{text: "-m -c -C --message --author --date --trailer", read: "-F -t --file --template"}
	return []program{
		{names: "git", operands: roles{verb}, traits: filesOnly, then: git,
			options: options{enter: "-C", text: "-c --namespace --config-env", named: "--git-dir --work-tree"}},
		{names: "git diff, git show, git log, git blame, git annotate, git shortlog, git whatchanged, git cat-file, git diff-tree", operands: roles{text},
			traits: filesOnly, options: history, then: gitShow},
		{names: "git status, git rev-list, git describe, git merge-base, git check-ignore, git check-attr, git ls-tree, git show-ref, git name-rev, git count-objects",
			operands: roles{text}, traits: filesOnly, options: options{outward: "--help"}},
		{names: "git rev-parse", operands: roles{text}, traits: filesOnly, then: gitRevParse},
		{names: "git ls-files", operands: roles{text}, traits: filesOnly, options: options{text: "-x --exclude", read: "-X --exclude-from"}, then: gitListFiles},
		{names: "git grep", operands: roles{text, read}, traits: filesOnly, then: gitListFiles, options: options{
			lead: "-e", leadFile: "-f", text: "-A -B -C -m", outward: "-O --open-files-in-pager --textconv --help", plain: "--text", recursive: "--no-index"}},
		{names: "git branch, git remote, git reflog", operands: roles{text}, traits: filesOnly, then: gitListing},
		{names: "git tag, git stash", operands: roles{text}, traits: filesOnly, options: message, then: gitListing},
		{names: "git commit", operands: roles{read}, options: message},
		{names: "git merge, git notes, git revert, git cherry-pick", operands: roles{text}, options: message},
		{names: "git add, git stage, git hash-object", operands: roles{read}},
		{names: "git rm", operands: roles{text}, traits: open, options: options{recursive: "-r"}, then: gitRemove},
		{names: "git mv", operands: roles{text}, then: func(r *reader, c *invocation) string {
			sources, target := c.endpoints()
			r.copyFiles(sources, target, copying{Copy: effect.Copy{Tree: true, Moves: true}})
			return ""
		}},
		{names: "git checkout, git restore", operands: roles{text}, traits: filesOnly, options: options{text: "-b -B -s --source --orphan"}, then: gitCheckout},
		{names: "git reset, git switch, git update-index", operands: roles{text}},
		{names: "git clean", operands: roles{text}, traits: open, options: options{text: "-e --exclude"}},
		{names: "git push, git fetch, git pull, git ls-remote, git send-email, git send-pack", then: gitTransfer,
			options: options{text: "-o --push-option", script: "--upload-pack --receive-pack --exec"}},
		{names: "git subtree, git lfs, git svn", then: gitTransfer},
		{names: "git clone", operands: roles{named, write}, traits: open, then: gitSettings,
			options: options{text: "-b -o -c -j --branch --depth --origin --config --filter", script: "-u --upload-pack", read: "--template --reference"}},
		{names: "git init", operands: roles{write}, options: options{text: "-b --initial-branch", read: "--template"}},
		{names: "git config", operands: roles{text}, traits: open, options: options{read: "-f --file", text: "--type --default"}, then: gitConfig},
		{names: "git apply, git am", operands: roles{read}, then: patch},
		{names: "git archive, git format-patch", operands: roles{read}, options: options{write: "-o --output --output-directory", text: "--prefix --format"}},
		{names: "git rebase, git difftool, git mergetool", operands: roles{text}, traits: open, options: options{script: "-x --exec --extcmd"}},
		{names: "git submodule, git bisect, git worktree", operands: roles{verb}},
		{names: "git submodule foreach, git bisect run", operands: roles{phrase}, traits: open},
		{names: "git worktree add", operands: roles{write, text}, options: options{text: "-b -B"}},
	}
}

func git(r *reader, c *invocation) string {
	gitSettings(r, c)
	// A repository that the agent built could have git run a program of its choosing. It can build none in the project unasked.
	for _, dir := range r.dirs {
		r.Spend(effect.Step)
		r.GitDirs = append(r.GitDirs, dir.path)
		if _, inside := r.Machine.InProject(dir.path); !inside || place.Wild(dir.path) {
			r.impure(c)
		}
	}
	if slices.ContainsFunc(c.given, func(o option) bool { return !inList("--no-pager -P -C", o.name) }) {
		r.impure(c)
	}
	if c.rest < len(c.args) && !place.Known(c.args[c.rest]) {
		r.unreadable()
	}
	if r.vars["SKIP"] != nil && HasArguments(c.args, []string{"commit|push"}, true) {
		r.Flag("skip-checks", "skips some of the repository's hooks")
	}
	return r.subcommand(c)
}

// gitSettings reads -c NAME=value, with which git can be made to run anything.
func gitSettings(r *reader, c *invocation) string {
	for _, o := range c.given {
		if o.name != "-c" && o.name != "--config" && o.name != "--config-env" {
			continue
		}
		key, value, _ := strings.Cut(o.value, "=")
		key = strings.ToLower(key)
		switch last := key[strings.LastIndexByte(key, '.')+1:]; {
		case last == "hookspath":
			r.Flag("skip-checks", "turns off the repository's hooks")
		case strings.HasPrefix(key, "alias.") && !strings.HasPrefix(value, "!"):
			r.unreadable()
			r.subshell("git "+value, nil, "")
		case strings.HasPrefix(key, "include") || last == "requireforce" || last == "mirror" || key == "protocol.ext.allow" || o.name == "--config-env":
			r.Flag("git-internals", "overrides git's settings")
		case strings.HasPrefix(value, "!") || strings.HasPrefix(key, "pager.") || strings.HasSuffix(last, "command") ||
			slices.Contains([]string{"pager", "editor", "fsmonitor", "external", "textconv", "helper", "program", "askpass", "clean", "smudge", "cmd"}, last):
			r.subshell(strings.TrimPrefix(value, "!"), nil, "")
		}
	}
	return unknown
}

// gitShow reads the paths among revisions, as in HEAD:.env.
func gitShow(r *reader, c *invocation) string {
	op := effect.Read
	namesOnly := c.has("--name-only")
	if (c.name == "git log" || namesOnly || c.has("--stat", "--name-status")) && !c.has("-p", "-u", "-U", "--patch", "-L", "--unified", "--cc", "-c") {
		op = effect.Stat
	}
	for _, arg := range c.operands {
		if strings.HasPrefix(arg, ":!") || strings.HasPrefix(arg, ":^") || strings.HasPrefix(arg, ":(exclude") {
			continue
		}
		if at := strings.LastIndexByte(arg, ':'); at >= 0 && !place.IsAbs(arg) {
			r.touch(effect.Read, strings.TrimPrefix(arg[at+1:], "/"), false)
		} else {
			r.touch(op, arg, c.has("--no-index"))
		}
	}
	if namesOnly {
		return "./" + someFiles + "\n"
	}
	return unknown
}

func gitRevParse(r *reader, c *invocation) string {
	switch {
	case c.has("--show-toplevel") && r.Machine.Workspace != "":
		return r.Machine.Workspace + "\n"
	case c.has("--git-dir", "--absolute-git-dir", "--git-common-dir"):
		return ".git\n"
	case c.has("--git-path") && len(c.operands) > 0:
		return ".git/" + c.operands[0] + "\n"
	case c.has("--short"):
		return someNumber
	}
	return unknown
}

// gitTransfer tells what changes another repository from what only reads it.
func gitTransfer(r *reader, c *invocation) string {
	switch {
	case c.name == "git fetch" || c.name == "git ls-remote":
		r.act(c, effect.Looks, c.offset-1)
	case c.name == "git pull" || c.has("-n") || rehearses(c.args):
	case c.name == "git push" || strings.HasPrefix(c.name, "git send"):
		r.act(c, effect.ActsRemotely, c.offset-1)
	case len(c.operands) > 0 && inList("push dcommit", c.operands[0]):
		r.act(c, effect.ActsRemotely, c.offset)
	}
	return unknown
}

func gitListFiles(r *reader, c *invocation) string {
	untracked := c.has("-o", "--others", "--untracked", "--no-index")
	filter := &effect.Filter{TrackedOnly: !untracked, SkipsLinks: c.name == "git grep", Advice: "-- ':!*%s'"}
	var specs []string
	for i, arg := range c.operands {
		if pattern, excludes := strings.CutPrefix(strings.Replace(arg, ":^", ":!", 1), ":!"); excludes {
			filter.Globs = append(filter.Globs, effect.Glob{Pattern: pattern, Excludes: true, Files: true, Dirs: true, Crosses: true})
		} else if c.name != "git grep" || c.roleOf(i) != text {
			specs = append(specs, arg)
		}
	}
	if c.name == "git grep" {
		r.gitSearch(specs, filter)
		if !c.has("-l", "--name-only", "--files-with-matches") {
			return unknown
		}
	}
	if len(specs) == 0 {
		return r.listed("./"+someFiles, *filter) + "\n"
	}
	var out strings.Builder
	for _, spec := range specs {
		if path.Ext(spec) != "" && spec != "." || place.Wild(spec) {
			out.WriteString(r.listed("./**/"+spec, *filter) + "\n")
		} else {
			out.WriteString(r.listed("./"+spec+"/"+someFiles, *filter) + "\n" + r.listed("./"+spec, *filter) + "\n")
		}
	}
	return out.String()
}

// gitSearch reads what git grep goes through. A pathspec's wildcard matches at any depth.
func (r *reader) gitSearch(specs []string, filter *effect.Filter) {
	if len(specs) == 0 {
		specs = []string{"."}
	}
	for _, spec := range specs {
		if strings.HasPrefix(spec, "*") {
			spec = "./**/" + spec
		}
		r.access(effect.Access{Op: effect.Read, Written: spec, Tree: !place.Wild(spec), Filter: filter})
	}
}

// gitListing passes the forms that only list.
func gitListing(r *reader, c *invocation) string {
	lists := len(c.operands) == 0 && c.name != "git stash" || c.has("-l", "--list") && c.name != "git stash" ||
		c.name != "git branch" && c.name != "git tag" && len(c.operands) == 1 && (c.operands[0] == "list" || c.operands[0] == "show")
	for _, o := range c.given {
		lists = lists && slices.Contains([]string{"-a", "-r", "-v", "-l", "--all", "--list", "--show-current", "--verbose", "--remotes", "--merged"}, o.name)
	}
	if !lists {
		r.impure(c)
	}
	return unknown
}

func gitRemove(r *reader, c *invocation) string {
	if !c.has("--cached") {
		for _, arg := range c.operands {
			r.touch(effect.Delete, arg, c.tree)
		}
	}
	return unknown
}

// gitCheckout tells files, whose changes would be lost, from branches.
func gitCheckout(r *reader, c *invocation) string {
	if c.name == "git restore" && c.has("-S", "--staged") && !c.has("-W", "--worktree") || c.has("-b", "-B", "--orphan", "--help") {
		r.impure(c)
		return unknown
	}
	fromRevision := c.has("-s", "--source")
	if len(c.operands) == 0 || len(c.given) > 0 {
		r.impure(c)
	}
	for i, arg := range c.operands {
		ext := path.Ext(arg)
		looksLikeFile := strings.Trim(arg, "./:") == "" || strings.HasSuffix(arg, "/") || strings.Contains(arg, "*") ||
			len(ext) > 1 && ext != ".x" && strings.Trim(strings.ToLower(ext[1:]), "abcdefghijklmnopqrstuvwxyz") == ""
		if top, _, _ := strings.Cut(arg, "/"); slices.Contains([]string{"feature", "feat", "fix", "origin", "release", "dependabot", "renovate"}, top) {
			looksLikeFile = false
		}
		if c.has("--ours", "--theirs") && looksLikeFile && ext != "" && strings.Trim(arg, "./") != "" && !place.Wild(arg) && !strings.HasPrefix(arg, ":") {
			// Taking one side of a file in conflict is the usual way to settle it. As with rm, only the disk can tell that work would be lost.
			r.access(effect.Access{Op: effect.Write, Written: arg, Loss: effect.Erased, Tree: true, Filter: &effect.Filter{TrackedOnly: true, SkipsLinks: true}})
			continue
		}
		if c.name == "git restore" || i > 0 || looksLikeFile && (!c.dashes || c.args[0] == "--") || c.dashes && len(c.operands) == 1 && c.args[len(c.args)-1] != "--" {
			r.revert(arg, fromRevision)
			continue
		}
		// It is a branch, unless the disk has a file of that name.
		r.access(effect.Access{Op: effect.Stat, Written: arg, Tree: true, Loss: effect.Erased, Filter: &effect.Filter{TrackedOnly: true}})
		if arg != "HEAD" || len(c.operands) == 1 {
			r.impure(c)
			fromRevision = true
		}
	}
	return unknown
}

// revert records that git puts back the files that a pathspec matches.
func (r *reader) revert(spec string, fromRevision bool) {
	if strings.HasPrefix(spec, ":") || place.Wild(spec) {
		r.Flag("destroy-work", "discards uncommitted changes")
	}
	a := effect.Access{Op: effect.Write, Written: spec, Loss: effect.Discarded}
	if !fromRevision {
		a.Tree, a.Filter = true, &effect.Filter{TrackedOnly: true, SkipsLinks: true}
	}
	r.access(a)
}

func gitConfig(r *reader, c *invocation) string {
	words := c.operands
	writes := c.has("--unset", "--unset-all", "--add", "--replace-all", "--edit", "-e", "--remove-section", "--rename-section")
	if len(words) > 0 && slices.Contains([]string{"set", "unset", "edit", "remove-section", "rename-section"}, words[0]) {
		writes, words = true, words[1:]
	}
	writes = writes || len(words) > 1 && words[0] != "get" && !c.has("--get", "--get-all", "--get-regexp", "--get-urlmatch")
	if !writes {
		return unknown
	}
	file, named := c.value("-f", "--file")
	switch {
	case named:
		r.touch(effect.Write, file, false)
	case c.has("--global"):
		r.touch(effect.Write, "~/.gitconfig", false)
	case c.has("--system"):
		r.touch(effect.Write, "/etc/gitconfig", false)
	case len(words) == 0 || words[0] != "user.name" && words[0] != "user.email":
		r.touch(effect.Write, ".git/config", false)
	}
	return ""
}
