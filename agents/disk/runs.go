package disk

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// recipes are the files that say what a task runner runs. They only help the prompt name the code.
var recipes = map[string]string{
	"make": "Makefile makefile GNUmakefile", "just": "justfile", "npm": "package.json", "pnpm": "package.json", "yarn": "package.json", "bun": "package.json",
}

// steering are the variables that have a shell, git or gh load or start what they name.
const steering = `BASH_ENV ENV ZDOTDIR LD_PRELOAD LD_LIBRARY_PATH DYLD_INSERT_LIBRARIES DYLD_LIBRARY_PATH PYTHONPATH NODE_OPTIONS
	GIT_DIR GIT_COMMON_DIR GIT_EXEC_PATH GIT_SSH GIT_SSH_COMMAND GIT_ASKPASS SSH_ASKPASS GIT_PROXY_COMMAND GIT_EXTERNAL_DIFF
	GIT_EDITOR EDITOR VISUAL GIT_PAGER GH_PAGER PAGER GH_EDITOR GH_BROWSER BROWSER GH_CONFIG_DIR XDG_CONFIG_HOME KUBECONFIG AWS_CONFIG_FILE CURL_HOME`

// findRuns reports the code that a command would run outside the sandbox, and that sandboxed code can write.
func (l *look) findRuns() {
	var use firewall.GitUse
	programs := []string{"git", "ssh", "sh"} // which others start
	moves := slices.ContainsFunc(l.Accesses, func(a effect.Access) bool { return a.Op == effect.Enter })
	for _, c := range l.Commands {
		own, vouched := firewall.Vouch(c)
		use, programs = use|own, append(programs, c.Program)
		for name := range strings.FieldsSeq(recipes[c.Program]) {
			if file := l.Machine.Abs(name); !vouched && !moves && files.Exists(file) {
				l.runs(file)
				break
			}
		}
	}
	l.checkPath(slices.Compact(slices.Sorted(slices.Values(programs))))
	for variable := range strings.FieldsSeq(steering) {
		if file := l.writableIn(strings.ReplaceAll(os.Getenv(variable), string(os.PathListSeparator), " "), l.Machine.Cwd); file != "" {
			l.runs(variable + ": " + l.shortly(file))
		}
	}
	l.checkClientFiles()
	if use != 0 && !l.gitUnseen {
		l.checkGit(use)
	}
	l.disk.RunsChecked = l.ctx.Err() == nil && !l.gitUnseen
}

// runs reports one piece of code, by its path or in words.
func (l *look) runs(code string) {
	if code = l.shortly(code); len(l.disk.Runs) < mostReported && !slices.Contains(l.disk.Runs, code) {
		l.disk.Runs = append(l.disk.Runs, code)
	}
}

// shortly spells a path in the workspace from there.
func (l *look) shortly(file string) string {
	return strings.TrimPrefix(strings.TrimPrefix(file, l.realWorkspace+"/"), l.Machine.Workspace+"/")
}

// checkPath reports the project's directories on the PATH, and the programs that would be found in another writable place.
func (l *look) checkPath(programs []string) {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if dir = filepath.ToSlash(dir); !path.IsAbs(dir) || l.inProject(dir) {
			l.runs("PATH: " + l.shortly(path.Clean(dir)))
		}
	}
	for _, program := range programs {
		if file, err := exec.LookPath(program); err == nil && l.writable(filepath.ToSlash(file)) {
			l.runs(files.Real(filepath.ToSlash(file)))
			l.gitUnseen = l.gitUnseen || program == "git" // it must not be asked
		}
	}
}

// checkClientFiles reports the project's files that a cloud's client is given, since its settings can name a program.
func (l *look) checkClientFiles() {
	for _, a := range l.Accesses {
		if a.Command < 0 || a.Command >= len(l.Commands) || a.Redirect || a.Op < effect.Read {
			continue
		}
		c, file := l.Commands[a.Command], l.Machine.Abs(a.Path)
		if c.Act == effect.Looks && c.Program != "git" && c.Program != "gh" && files.Exists(file) && l.writable(file) {
			l.runs(file)
		}
	}
}

// writableIn returns the first writable file that a command line names; empty if it names none.
func (l *look) writableIn(line, dir string) string {
	line = strings.NewReplacer("${PWD}", dir, "$PWD", dir, "${HOME}", "~", "$HOME", "~").Replace(line)
	for word := range strings.FieldsFuncSeq(line, func(c rune) bool { return strings.ContainsRune(" \t\n\"'!=;&|()<>`", c) }) {
		file := l.Machine.Join(dir, l.Machine.ExpandHome(word))
		if (strings.HasPrefix(word, "./") || files.Exists(file) && (!isDir(file) || strings.ContainsAny(word, "/."))) && l.writable(file) {
			return file
		}
	}
	return ""
}

// inProject reports whether a path, under either of its names, lies in the project or in a directory that was added to the session.
func (l *look) inProject(file string) bool {
	m := l.Machine
	roots := append([]string{m.Workspace, l.repoOf(l.realWorkspace).Root, m.Project, sandbox.CacheDir(m.Home)}, m.Others...)
	if m.Workspace == "" {
		roots = append(roots, m.Cwd)
	}
	return slices.ContainsFunc(append(roots, l.options.Added...), func(root string) bool {
		return root != "" && !m.IsHome(root) && (m.Under(m.Clean(file), m.Clean(m.ExpandHome(root))) || m.Under(files.Real(file), files.Real(m.ExpandHome(root))))
	})
}

// writable reports whether sandboxed code could write a path: one in the project, in the sandbox's cache, or in its temporary folder.
func (l *look) writable(file string) bool {
	if !place.IsAbs(file) || l.inProject(file) {
		return true
	}
	rest, temp := l.Machine.InTemp(l.Machine.Clean(files.Real(file)))
	// Claude Code's sandbox has a folder of its own there.
	return temp && (l.req.Origin.Program != "Claude Code" || strings.Contains("/"+rest, "/claude"))
}
