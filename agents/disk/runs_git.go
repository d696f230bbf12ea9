package disk

import (
	"cmp"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

const (
	gitWorks     = firewall.GitReads | firewall.GitChanges
	gitTransfers = firewall.GitFetches | firewall.GitPushes
	anyGit       = gitWorks | gitTransfers
	gitServes    = firewall.GitServes

	mostRepos = 64 // that one call's look goes through
)

// hooks lists git's hooks by the uses that run them. Any hook counts, since its text cannot show that it leaves the project's code alone.
var hooks = []struct {
	use   firewall.GitUse
	names string
}{
	{firewall.GitPushes, "pre-push"},
	{firewall.GitChanges, "pre-commit pre-merge-commit prepare-commit-msg commit-msg post-commit pre-rebase post-checkout post-merge post-rewrite"},
	{gitWorks, "post-index-change"},
	{firewall.GitChanges | gitTransfers | gitServes, "reference-transaction"},
	{firewall.GitChanges | firewall.GitFetches | gitServes, "pre-auto-gc"},
	{gitServes, "pre-receive update proc-receive post-receive post-update push-to-checkout"},
}

// programSettings lists git's settings that name a program, by the uses that start it. A key is its first and last part.
// Whatever the use, one that names a file in the project counts.
var programSettings = []struct {
	use  firewall.GitUse
	keys string
}{
	{anyGit | gitServes, "core.fsmonitor hook.command core.alternaterefscommand gc.recentobjectshook"},
	{gitWorks | gitServes, "filter.clean filter.smudge filter.process diff.external diff.command diff.textconv merge.driver trailer.cmd trailer.command"},
	{gitTransfers, "credential.helper core.sshcommand core.gitproxy core.askpass remote.uploadpack remote.receivepack"},
	{firewall.GitChanges | firewall.GitPushes, "gpg.program gpg.defaultkeycommand"},
	{gitWorks, "lfs.path lfs.clean lfs.smudge"},
	{0, "core.editor sequence.editor core.pager interactive.difffilter submodule.update"},
}

// gitHelpers are the programs that a setting may name without running the project's code. "true" and its kin switch something on or off.
const gitHelpers = "true false yes no on off 0 1 cat ssh ssh-keygen gh glab aws git-lfs git-crypt gpg gpg2 gpgsm op-ssh-sign git-upload-pack git-receive-pack"

// checkGit goes through each repository in which the call has git work.
func (l *look) checkGit(use firewall.GitUse) {
	dirs := l.GitDirs
	if slices.ContainsFunc(l.Commands, func(c effect.Command) bool { return c.Program == "gh" }) {
		dirs = append(slices.Clip(dirs), ".")
		for _, a := range l.Accesses {
			if a.Op == effect.Enter {
				dirs = append(dirs, a.Path)
			}
		}
	}
	seen := map[repoUse]bool{}
	for _, dir := range dirs {
		l.checkRepo(l.Machine.Abs(dir), use, seen)
	}
}

type repoUse struct {
	dir string
	use firewall.GitUse
}

// checkRepo reports the hooks and the settings' programs that the use would run in a repository, in its submodules and in its remotes on this machine.
func (l *look) checkRepo(dir string, use firewall.GitUse, seen map[repoUse]bool) {
	if dir = files.Real(dir); seen[repoUse{dir, use}] {
		return
	}
	seen[repoUse{dir, use}] = true
	config, err := repo.ReadConfig(l.ctx, dir)
	if err != nil || len(seen) > mostRepos {
		l.gitUnseen = true
		return
	}
	found := repo.Find(dir)
	root := cmp.Or(found.Root, dir)
	if use == gitServes && found.Root != dir {
		root = dir
	}
	l.checkHooks(config.Hooks, use)
	for _, setting := range config.Settings {
		l.checkSetting(setting, root, use)
	}
	if use&gitTransfers != 0 {
		for _, remote := range l.localRemotes(config, found, dir) {
			l.checkRepo(remote, gitServes, seen)
		}
	}
	if found.Root != "" && use != gitServes {
		for _, inner := range l.innerRepos(found.Root, use) {
			l.checkRepo(inner, use, seen)
		}
	}
}

// guarded reports whether a path lies in the project's own git directory, whose hooks and settings the sandbox cannot write.
func (l *look) guarded(file string) bool {
	return l.Machine.Under(files.Real(file), l.repoOf(l.realWorkspace).Common)
}

func (l *look) checkHooks(dir string, use firewall.GitUse) {
	before := len(l.disk.Runs)
	for _, row := range hooks {
		for name := range strings.FieldsSeq(row.names) {
			if dir != "" && row.use&use != 0 && files.Exists(dir+"/"+name) {
				l.runs(dir + "/" + name)
			}
		}
	}
	// A hook could appear there at any time, even by the call's own checkout.
	if len(l.disk.Runs) == before && dir != "" && l.inProject(dir) && !l.guarded(dir) {
		l.runs(dir + "/")
	}
}

func (l *look) checkSetting(s repo.Setting, root string, use firewall.GitUse) {
	if s.File != "" && l.inProject(s.File) && !l.guarded(s.File) {
		l.runs(s.File)
	}
	section, _, _ := strings.Cut(s.Key, ".")
	key := section + path.Ext(s.Key)
	if section == "pager" {
		key = "core.pager"
	}
	if section == "remote" && strings.HasPrefix(s.Value, "ext::") && use&gitTransfers != 0 || section == "url" && strings.HasPrefix(s.Key, "url.ext::") {
		l.runs(key + ": ext::")
	}
	for _, row := range programSettings {
		if !slices.Contains(strings.Fields(row.keys), key) {
			continue
		}
		if file := l.writableIn(s.Value, root); file != "" {
			l.runs(key + ": " + l.shortly(file))
		} else if program, known := helperOf(key, s.Value); row.use&use != 0 && !known {
			l.runs(key + ": " + program)
		}
	}
}

// helperOf names the program of a setting's value, and reports whether the value is one plain call to a known helper.
func helperOf(key, value string) (program string, known bool) {
	line, byShell := strings.CutPrefix(strings.TrimSpace(value), "!")
	if key == "gpg.program" || line == "" {
		line = cmp.Or(path.Base(line), "true") // its path may hold spaces
	}
	program, _, _ = strings.Cut(strings.ReplaceAll(line, `\ `, ""), " ")
	program = path.Base(strings.Trim(program, `"'`))
	builtIn := key == "credential.helper" && !byShell && !path.IsAbs(line) || strings.HasPrefix(program, "git-credential-")
	known = value == "" || builtIn || slices.Contains(strings.Fields(gitHelpers), program)
	return program, known && !strings.ContainsAny(line, ";&|`(") && !strings.Contains(strings.ToLower(line), "command")
}

// localRemotes lists the writable repositories that the settings or the call's own words name, whose hooks would run on this machine.
func (l *look) localRemotes(config repo.Config, found repo.Repo, dir string) (remotes []string) {
	var places []string
	for _, s := range config.Settings {
		switch last := path.Ext(s.Key); last {
		case ".url", ".pushurl", ".remote", ".pushremote", ".pushdefault":
			places = append(places, s.Value)
		case ".insteadof", ".pushinsteadof":
			if base := strings.TrimSuffix(strings.TrimPrefix(s.Key, "url."), last); l.isLocal(base, dir) != "" {
				l.runs("url" + last + ": " + base)
			}
		}
	}
	for _, c := range l.Commands {
		if use, _ := firewall.Vouch(c); use&gitTransfers != 0 {
			for _, word := range c.Words[1:] {
				places = append(places, strings.TrimPrefix(word, "--repo="))
			}
		}
	}
	for _, written := range append(places, "origin") {
		// git tries these endings, from the top of the work tree.
		for _, ending := range []string{"/.git", "", ".git/.git", ".git"} {
			remote := l.isLocal(written+ending, cmp.Or(found.Root, dir))
			if remote != "" && (files.Exists(remote+"/HEAD") || ending == "/.git" && files.Exists(remote)) {
				remotes = append(remotes, strings.TrimSuffix(remote, "/.git"))
			}
		}
	}
	// These old ways to define a remote lie where the sandbox can write.
	for _, folder := range []string{"/remotes", "/branches"} {
		if entries, _ := os.ReadDir(found.Common + folder); found.Root != "" && len(entries) > 0 {
			l.runs(found.Common + folder + "/" + entries[0].Name())
		}
	}
	return remotes
}

// isLocal returns the writable path that a remote's address means; empty if it means none.
func (l *look) isLocal(address, dir string) string {
	if local, ok := place.FromURL(address); ok {
		address = local
	} else if host, _, remote := strings.Cut(address, ":"); remote && !strings.Contains(host, "/") {
		return ""
	}
	if file := l.Machine.Join(dir, l.Machine.ExpandHome(address)); l.writable(file) {
		return file
	}
	return ""
}

// innerRepos lists the repositories below a checkout that git would go into: its submodules, and those that the call could add as such.
func (l *look) innerRepos(root string, use firewall.GitUse) (inner []string) {
	args := []string{"ls-files", "-z", "--stage"}
	if use&firewall.GitChanges != 0 {
		args = append(args, "--others", "--exclude-standard")
	}
	out, err := repo.Git(l.ctx, root, "", args...)
	l.gitUnseen = l.gitUnseen || err != nil
	for line := range strings.SplitSeq(out, "\x00") {
		if strings.HasPrefix(line, "160000 ") {
			_, line, _ = strings.Cut(line, "\t")
		} else if !strings.HasSuffix(line, "/") {
			continue
		}
		if dir := path.Join(root, line); files.Exists(dir + "/.git") {
			inner = append(inner, dir)
		}
	}
	return inner
}
