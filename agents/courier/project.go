package courier

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"github.com/elfbot/elfbot/agents/repo"
	"github.com/elfbot/elfbot/agents/session"
	"github.com/elfbot/elfbot/internal/files"
	local "github.com/elfbot/elfbot/internal/settings"
)

// A project is the repository that a courier serves. It is fixed when the courier starts.
type project struct {
	programs
	workspace string
	gitDir    string // shared by its worktrees; it may not exist yet
	dir       string // in elfbot's data, for its memory and its mirrors
}

// memory is what is kept about a project from one session to the next.
type memory struct {
	Remotes []string `json:"remotes"` // the URLs that are the project's own
	// Branches lists, for each URL, the refs that the agent made or was allowed to push to.
	Branches map[string][]string `json:"branches"`
	Pushed   []string            `json:"pushed"` // the latest commits that the agent was the first to push
}

func (m memory) owns(r remote) bool { return slices.Contains(m.Remotes, r.shown) }

// openProject finds the session's repository, and records its remotes if no session has before.
func openProject(ctx context.Context, s Session) (*project, error) {
	workspace := files.Resolve(s.Workspace)
	checkout := repo.Find(workspace)
	p := &project{workspace: workspace, gitDir: cmp.Or(checkout.Common, filepath.Join(workspace, ".git"))}
	if checkout.Root != "" && checkout.GitDir != checkout.Common && filepath.Dir(filepath.Dir(checkout.GitDir)) != checkout.Common {
		p.gitDir = checkout.GitDir // a submodule, whose .git is a file
	}
	all := filepath.Join(s.Server.Data, "courier")
	p.dir = filepath.Join(all, "projects", session.Name("project", p.gitDir))
	p.programs = newPrograms(s.workDir(), append([]string{workspace, checkout.Root, p.gitDir, s.Cache}, s.Writable...))
	if err := errors.Join(os.MkdirAll(p.dir, 0o700), os.MkdirAll(s.workDir(), 0o700)); err != nil {
		return nil, err
	}
	current, err := p.readSettings(ctx)
	if err != nil {
		return nil, err
	}
	// A script could make a workspace part of another repository. So only the first that a workspace is seen with is taken on trust.
	seen, name := local.Local(filepath.Join(all, "workspaces")), session.Name("workspace", workspace)
	before, err := seen.Read(name)
	if _, missing := os.Stat(p.memoryFile()); err != nil || missing == nil && before != "" {
		return p, err
	}
	return p, errors.Join(p.remember(ctx, func(m *memory) {
		if m.Remotes != nil || before != "" {
			return
		}
		for _, r := range current.remotes {
			m.Remotes = append(m.Remotes, r.shown)
		}
	}), seen.Write(name, workspace))
}

// marks lists the folders in which a caller may leave its mark. Only this project's sandbox can write there.
func (p *project) marks() []string { return []string{p.gitDir, p.workspace} }

func (p *project) memoryFile() string { return filepath.Join(p.dir, "memory.json") }

func (p *project) recall() (m memory, err error) {
	data, err := os.ReadFile(p.memoryFile())
	if err == nil {
		err = json.Unmarshal(data, &m)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return m, fmt.Errorf("reading %s: %w", p.memoryFile(), err)
	}
	return m, nil
}

// remember changes the memory, which the project's other sessions share.
func (p *project) remember(ctx context.Context, change func(*memory)) error {
	unlock, err := lockFile(ctx, p.memoryFile())
	if err != nil {
		return err
	}
	defer unlock()
	m, err := p.recall()
	if err != nil {
		return err
	}
	if m.Branches == nil {
		m.Branches = map[string][]string{}
	}
	change(&m)
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	return local.ReplaceFile(p.memoryFile(), string(data), 0o600)
}

// lockFile takes the lock that goes with a file or a folder.
func lockFile(ctx context.Context, path string) (unlock func(), err error) {
	ctx, cancel := context.WithTimeout(ctx, programLimit)
	defer cancel()
	lock := flock.New(path + ".lock")
	if _, err := lock.TryLockContext(ctx, lockRetry); err != nil {
		return nil, err
	}
	return func() { _ = lock.Close() }, nil
}
