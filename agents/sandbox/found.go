package sandbox

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/built"
	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/sandbox/scan"
	"github.com/elfbot/elfbot/internal/files"
)

// Found is what searches of the user's projects have found. Its paths are real ones, sorted.
type Found struct {
	// Projects are those in which the agent has started. They are searched even if they lie outside the home.
	Projects []string `json:"projects"`
	// Secrets are the files and folders to hide.
	Secrets []string `json:"secrets"`
	// Committed are the files of Projects that have a secret's name, and are shown since their bytes are in the last commit.
	Committed []string `json:"committed"`
	// Modules are the git directories of submodules, whose settings and hooks must not be written.
	Modules []string `json:"modules"`
	// Refused are the folders at the top of the home that could not be searched.
	Refused []string `json:"refused"`
}

// ModuleRuns lists the paths from which git would run a program in a submodule.
func (f Found) ModuleRuns() (paths []string) {
	for _, dir := range f.Modules {
		paths = append(paths, dir+"/config", dir+"/hooks")
	}
	return paths
}

// Project is where a session works.
type Project struct {
	Workspace string // where the agent started
	Root      string // of its checkout, or else the workspace
	Repo      repo.Repo
}

// FindProject returns the project that holds a workspace. A repository that holds the whole home counts as none.
func FindProject(home, workspace string) Project { return findProject(home, workspace, hasHead) }

func findProject(home, workspace string, counts func(repo.Repo) bool) Project {
	workspace = files.Real(filepath.ToSlash(workspace))
	project := Project{Workspace: workspace, Root: workspace}
	if found := checkout(workspace, counts); found.Root != "" && !holdsHome(found.Root, home) {
		project.Root, project.Repo = found.Root, found
	}
	return project
}

// hasHead is git's own test. A sandbox's stand-in for .git fails it.
func hasHead(r repo.Repo) bool { return files.Exists(r.GitDir + "/HEAD") }

// checkout returns the nearest one that holds a folder and counts.
func checkout(dir string, counts func(repo.Repo) bool) repo.Repo {
	found := repo.Find(dir)
	switch {
	case found.Root == "" || counts(found):
		return found
	case found.Root == path.Dir(found.Root):
		return repo.Repo{}
	}
	return checkout(path.Dir(found.Root), counts)
}

// SharedGitDir returns the git directory that holds the project's settings.
func (p Project) SharedGitDir() string {
	if files.Exists(p.Repo.Common + "/config") {
		return p.Repo.Common
	}
	return p.Repo.GitDir
}

// Fleeting reports whether a secret lies in a folder that tools delete, or that the profile makes read-only. Once it was
// gone, a stand-in for its path would take that folder's place, or could not be made. So it needs a pattern, from [MakeWild].
func Fleeting(place string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(place), "/"), func(name string) bool {
		return built.Folder(name) >= built.Likely || slices.Contains(SelfRun, name)
	})
}

func holdsHome(dir, home string) bool { return dir == "/" || files.Within(files.Real(home), dir) }

// SearchProject brings Found up to date with one project, at every depth, and forgets what has vanished elsewhere.
func (p *Profile) SearchProject(ctx context.Context, project Project) error {
	root := project.Root
	if holdsHome(root, p.Options.Home) {
		return p.SearchHome(ctx)
	}
	isGitDir := func(dir, name string) bool { return dir == root && name == ".git" }
	result, err := p.search(ctx, root, isGitDir, func(dir, name string) (denied, excepted bool) {
		if len(p.deny.fromRoot)+len(p.except.fromRoot) == 0 {
			return false, false
		}
		for _, from := range []string{root, project.Workspace} {
			if rest, below := strings.CutPrefix(dir+"/"+name, from+"/"); below {
				denied, excepted = denied || matchAny(p.deny.fromRoot, rest), excepted || matchAny(p.except.fromRoot, rest)
			}
		}
		return denied, excepted
	}, project.Workspace)
	if err != nil {
		return err
	}
	secrets, committed := p.sift(ctx, result.Found, project)
	// A script could open a folder of the user's own again, so one that cannot be searched is hidden whole.
	shut := slices.DeleteFunc(result.Shut, func(dir string) bool { return dir == root })
	elsewhere := func(paths []string) []string {
		return slices.DeleteFunc(slices.Clone(paths), func(place string) bool { return files.Within(place, root) || !files.Exists(place) })
	}
	f := &p.Found
	f.Projects = sorted(slices.DeleteFunc(f.Projects, func(dir string) bool { return !files.Exists(dir) }), []string{root})
	f.Secrets, f.Committed = sorted(elsewhere(f.Secrets), secrets, shut), sorted(elsewhere(f.Committed), committed)
	f.Modules = sorted(elsewhere(f.Modules), modules(project.Repo.GitDir, 0))
	return nil
}

// notProjects are the folders at the top of a home that hold no projects. On macOS, opening some of them raises a dialog.
var notProjects = strings.Fields("Library Applications Movies Music Pictures snap")

// SearchHome brings Found up to date with the home, and with the projects outside it. It leaves out what can be installed again.
func (p *Profile) SearchHome(ctx context.Context) error {
	home := files.Real(p.Options.Home)
	skips := func(dir, name string) bool {
		if dir == home && name[0] == '.' {
			return !files.Exists(dir + "/" + name + "/.git")
		}
		return dir == home && slices.Contains(notProjects, name) || name == ".git" || name == "site-packages" ||
			built.Folder(name) == built.Certain || name == "pkg" && dir == home+"/go"
	}
	roots := []string{home}
	entries, _ := os.ReadDir(home)
	for _, entry := range entries {
		target := files.Real(home + "/" + entry.Name())
		if entry.Type() == os.ModeSymlink && !skips(home, entry.Name()) && !files.Within(target, home) && !holdsHome(target, home) {
			roots = append(roots, target)
		}
	}
	for _, dir := range p.Found.Projects {
		if rest, inHome := strings.CutPrefix(dir, home+"/"); !inHome || skips(home, strings.Split(rest, "/")[0]) {
			roots = append(roots, dir)
		}
	}
	var found, refused []string
	for _, root := range sorted(roots) {
		result, err := p.search(ctx, root, skips, nil, "")
		if err != nil {
			return err
		}
		found = append(found, result.Found...)
		refused = append(refused, slices.DeleteFunc(result.Shut, func(dir string) bool { return path.Dir(dir) != home })...)
	}
	secrets, committed := p.sift(ctx, found, Project{})
	f := &p.Found
	kept := slices.DeleteFunc(f.Secrets, func(place string) bool { return !files.Exists(place) || slices.Contains(committed, place) })
	f.Secrets, f.Refused = sorted(kept, secrets), refused
	return nil
}

// search finds what has a secret's name or a denied one. ByPlace, which may be nil, adds the rules that depend on where the agent started.
func (p Profile) search(ctx context.Context, root string, skips func(dir, name string) bool, byPlace func(dir, name string) (denied, excepted bool), start string) (scan.Result, error) {
	hiddenDirs := map[string]bool{}
	for _, place := range p.Hidden {
		hiddenDirs[place] = true
	}
	return scan.Search{
		Root: root, Memory: p.Options.Kit.path(searchesDir, digest(root, start, fmt.Sprint(p.secretNames, p.deny, p.except))),
		Skips: func(dir, name string) bool { return skips(dir, name) || hiddenDirs[dir+"/"+name] },
		Wants: func(dir, name string, isDir bool) bool {
			var denied, excepted bool
			if byPlace != nil {
				denied, excepted = byPlace(dir, name)
			}
			return denied || p.deny.matchName(name) || !isDir && !excepted && p.HidesName(name) && !p.except.match(dir+"/"+name)
		},
	}.Run(ctx)
}

func digest(texts ...string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q", texts)))[:32]
}

// sift sorts what a search has found into what must be hidden, by its real path, and what is as the last commit has it.
// Being tracked would prove nothing, since a script can commit a hidden file's name.
func (p Profile) sift(ctx context.Context, found []string, project Project) (secrets, committed []string) {
	byRepo := map[repo.Repo][]string{}
	for _, place := range found {
		actual := files.Real(place)
		info, err := os.Stat(actual)
		denied := p.deny.matchName(path.Base(place)) || slices.ContainsFunc([]string{project.Root, project.Workspace}, func(from string) bool {
			return from != "" && matchAny(p.deny.fromRoot, strings.TrimPrefix(place, from+"/"))
		})
		switch {
		case err != nil || matchAny(p.Hidden, actual):
		case denied && (actual == place || !files.Within(place, actual)):
			secrets = append(secrets, actual)
		case !info.Mode().IsRegular() || info.Size() == 0:
		default:
			r := checkout(path.Dir(actual), hasHead)
			byRepo[r] = append(byRepo[r], actual)
		}
	}
	for r, places := range byRepo {
		var blobs map[string]string
		if r.Root != "" {
			names := make([]string, len(places))
			for i, place := range places {
				names[i] = strings.TrimPrefix(place, r.Root+"/")
			}
			blobs = r.Blobs(ctx, "HEAD", names)
		}
		for _, place := range places {
			if blobs[place] != "" && blobs[place] == blobOf(place) {
				committed = append(committed, place)
			} else {
				secrets = append(secrets, place)
			}
		}
	}
	return secrets, committed
}

// largestShown bounds what is read before every command. A larger file with a secret's name stays hidden.
const largestShown = 4 << 20

func blobOf(file string) string {
	if content := files.Start(file, largestShown); len(content) > 0 && len(content) < largestShown {
		return repo.Blob(content)
	}
	return ""
}

// modules lists the git directories of a repository's submodules, and of theirs. A submodule's name may hold slashes.
func modules(gitDir string, depth int) (dirs []string) {
	if gitDir == "" {
		return nil
	}
	var visit func(dir string, depth int)
	visit = func(dir string, depth int) {
		entries, _ := os.ReadDir(dir)
		for _, entry := range entries {
			switch child := dir + "/" + entry.Name(); {
			case !entry.IsDir() || depth > 16:
			case files.Exists(child + "/config"):
				dirs = append(append(dirs, child), modules(child, depth+1)...)
			default:
				visit(child, depth+1)
			}
		}
	}
	if info, err := os.Lstat(gitDir + "/modules"); err == nil && info.IsDir() {
		visit(gitDir+"/modules", depth)
	}
	return dirs
}

// witness returns a file by which the proof can tell whether a place is hidden: itself, or one that lies in it.
func witness(place string) (file string) {
	if info, err := os.Stat(place); err == nil && !info.IsDir() {
		return place
	}
	_ = filepath.WalkDir(place, func(name string, entry os.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() && len(files.Start(name, 1)) > 0 {
			file = name
			return io.EOF
		}
		return nil
	})
	return file
}
