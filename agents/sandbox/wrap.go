package sandbox

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/sandbox/bwrap"
	"github.com/elfbot/elfbot/internal/files"
)

// Codex reads its profile once, for all projects, and on Linux it fails on a protected path that is missing, is a link, or lies in
// a worktree's .git. Its stand-ins also vanish when the first of two commands ends, which opens those names to the other.
// So its profile names nothing in a project but secrets, and it starts bubblewrap through the kit, which adds what each command needs.

// WrapArgument starts the command line by which the kit's bwrap calls elfbot.
const WrapArgument = "wrap"

// Wraps reports whether the kit adds mounts to each command that stays inside.
func (p Profile) Wraps() bool { return p.Mounts() && !p.Options.Reloads }

// WrapperDir is the folder that must come first on the agent's own PATH.
func (k Kit) WrapperDir() string { return k.path("wrapper") }

func (k Kit) wrapper() string { return filepath.Join(k.WrapperDir(), "bwrap") }

// FindBubblewrap returns the machine's own, if it is new enough. Ubuntu lets no other make a sandbox.
func FindBubblewrap(ctx context.Context) string {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if program := filepath.Join(dir, "bwrap"); filepath.IsAbs(dir) && !strings.HasSuffix(dir, Kit("elfbot").WrapperDir()) && files.Exists(program) {
			if help, _ := exec.CommandContext(ctx, program, "--help").Output(); bytes.Contains(help, []byte(bwrap.PinOption)) {
				return program
			}
		}
	}
	return ""
}

// bubblewrap is the one that was found when the kit was installed, or else the one that Codex, the caller, brings.
func (p Profile) bubblewrap() (string, error) {
	caller, _ := os.Readlink(filepath.Join("/proc", strconv.Itoa(os.Getppid()), "exe"))
	dir := filepath.Dir(caller)
	for _, program := range []string{p.Options.Bubblewrap, dir + "/codex-resources/bwrap", dir + "/../codex-resources/bwrap"} {
		if filepath.IsAbs(program) && files.Exists(program) {
			return program, nil
		}
	}
	return "", errors.New("bubblewrap is missing or too old; install that package, and run `elfbot install codex`")
}

// Wrap runs bubblewrap in the place of the kit's, through start, and returns its status. A sandbox of another profile is left as it is.
func (k Kit) Wrap(ctx context.Context, args []string, start func(program string, args []string) int) (int, error) {
	p, err := k.Profile()
	if err != nil {
		return 0, err
	}
	program, err := p.bubblewrap()
	if err != nil {
		return 0, err
	}
	line := bwrap.Parse(args)
	at := slices.Index(line.Command, "--sandbox-policy-cwd")
	if at < 0 || at+1 == len(line.Command) || !line.Covers(files.Real(p.Canary)) {
		return start(program, args), nil
	}
	present, _ := p.Present()
	for _, place := range slices.Concat(present, p.Found.Secrets, []string{k.wrapper()}) { // the proof looks for the last
		if info, err := os.Stat(place); err == nil {
			line.Hide(files.Real(place), info.IsDir())
		}
	}
	if !isFileTool(line.Command) {
		for _, project := range p.writableProjects(line, files.Real(line.Command[at+1])) {
			release, err := p.protectNames(&line, project.Workspace)
			if err != nil {
				return 0, err
			}
			defer release()
			for _, checkout := range append(project.innerWorktrees(), project) {
				p.openGit(ctx, &line, checkout)
			}
			if err := p.softenSecrets(ctx, &line, project); err != nil {
				return 0, err
			}
		}
	}
	if args, err = line.Args(); err != nil {
		return 0, err
	}
	return start(program, args), nil
}

// isFileTool knows the sandbox of Codex's own file tools. The firewall judges those, and one that a person has allowed must be able to write.
func isFileTool(command []string) bool {
	inner := command[slices.Index(command, "--")+1:]
	return len(inner) == 2 && inner[1] == "--codex-run-as-fs-helper"
}

// writableProjects lists the workspace and the folders that were added to it, where a command may write them.
func (p Profile) writableProjects(line bwrap.Line, workspace string) (projects []Project) {
	scratch := []string{files.Real(p.Cache), files.Real("/tmp"), files.Real(os.TempDir())}
	for _, dir := range sorted(line.Writable()) {
		if info, err := os.Stat(dir); err != nil || !info.IsDir() || dir != workspace && slices.Contains(scratch, dir) {
			continue
		}
		project := findProject(p.Options.Home, dir, hasSettings)
		if project.Root != dir && dir != workspace { // adding a folder does not add its repository
			project = Project{Workspace: dir, Root: dir}
		}
		projects = append(projects, project)
	}
	return projects
}

// hasSettings knows a repository by what no script can delete. By deleting HEAD, one would have the repository above opened.
// It also knows the one that `git init` is about to finish.
func hasSettings(r repo.Repo) bool {
	return len(files.Start(r.Root+"/.git", 1))+len(files.Start(r.Root+"/.git/config", 1)) > 0
}

// openGit lets a command write its project's repository, but for what git runs. One that is not truly the project's stays read-only.
func (p Profile) openGit(ctx context.Context, line *bwrap.Line, project Project) {
	access, err := project.GitAccess(ctx)
	if err != nil || slices.ContainsFunc(access.Write, p.Hides) {
		return
	}
	for _, dir := range access.Write {
		line.Open(dir)
	}
	line.Protect(project.Root + "/.git") // where it is a file
	for _, place := range slices.Concat(access.ReadOnly, Found{Modules: modules(project.Repo.GitDir, 0)}.ModuleRuns()) {
		reserveInGitDir(place)
		if target := files.Real(place); files.Exists(target) {
			line.Protect(target)
		}
	}
}

// softenSecrets uncovers a project's files that are still as the last commit has them, though the profile's patterns match them.
// Its other hidden files then read as empty, so that no tool which looks for .env stops at it.
func (p Profile) softenSecrets(ctx context.Context, line *bwrap.Line, project Project) error {
	known := slices.DeleteFunc(slices.Clone(p.Found.Committed), func(file string) bool { return !files.Within(file, project.Root) })
	_, committed := p.sift(ctx, known, project)
	for _, file := range committed {
		line.Show(file)
	}
	empty, err := os.OpenFile(p.Options.Kit.path(emptyFile), os.O_CREATE, 0o444)
	if err != nil {
		return err
	}
	line.Blank(project.Root, empty.Name())
	return empty.Close()
}
