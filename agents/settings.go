package agents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/internal/files"
	"github.com/elfbot/elfbot/internal/settings"
)

// SettingsPath names the agent's settings file in a project, or the user's if project is empty.
func (a *Agent) SettingsPath(project string) (string, error) {
	format := a.Settings
	if project != "" {
		return filepath.Abs(filepath.Join(project, format.dir, format.file))
	}
	if dir := settings.Env(format.DirVariable); dir != "" {
		return filepath.Abs(filepath.Join(dir, format.file))
	}
	if home := settings.Env(format.homeVariable); home != "" {
		return filepath.Join(home, format.dir, format.file), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, format.dir, format.file), err
}

// SettingsPaths lists the files that hold for a project: the user's first, then the project's.
func (a *Agent) SettingsPaths(project string) []string {
	user, _ := a.SettingsPath("")
	shared, _ := a.SettingsPath(project)
	paths := slices.Compact([]string{user, shared})
	if a.Settings.localFile != "" {
		paths = append(paths, filepath.Join(filepath.Dir(shared), a.Settings.localFile))
	}
	return paths
}

// SettingsFile is an agent's settings, parsed. A file that does not exist is an empty object.
type SettingsFile struct {
	Agent *Agent
	Root  *jsonedit.Node
}

// ReadSettings reads one of the agent's settings files.
func (a *Agent) ReadSettings(path string) (*SettingsFile, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	root, err := ParseSettings(string(data), a.Settings.Comments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &SettingsFile{a, root}, nil
}

// ParseSettings parses a settings file's text. An empty one is an empty object.
func ParseSettings(text string, comments bool) (*jsonedit.Node, error) {
	// A byte-order mark is not written back: an agent that chokes on one would run with no hooks.
	data, err := files.Text(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	root, err := jsonedit.Parse(data, comments)
	if err == nil && !root.IsObject() {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return nil, fmt.Errorf("it is not valid JSON settings: %w", err)
	}
	return root, nil
}

// Installed is one of elfbot's entries, and where it lies.
type Installed struct {
	Event, Group, Entry *jsonedit.Node // group is nil for an agent with flat entries
	Args                []string       // nil for a command that wraps the hook in something more
}

// Find lists elfbot's entries.
func (f *SettingsFile) Find() []Installed {
	var found []Installed
	consider := func(event, group, entry *jsonedit.Node) {
		command := entry.Get("command").Scalar()
		if args := f.Agent.HookArgs(command); args != nil || strings.Contains(command, "elfbot hook "+f.Agent.Name) {
			found = append(found, Installed{event, group, entry, args})
		}
	}
	for _, event := range f.Root.Get("hooks").Items() {
		for _, item := range event.Items() {
			consider(event, nil, item)
			for _, entry := range item.Get("hooks").Items() {
				consider(event, item, entry)
			}
		}
	}
	return found
}

// CoversAll reports whether no matcher narrows the entry to some tools.
func (i Installed) CoversAll() bool {
	return slices.Contains([]string{"", "*", ".*"}, cmp.Or(i.Group, i.Entry).Get("matcher").Scalar())
}

// UserDir names the directory that holds the user's settings.
func (a *Agent) UserDir() string {
	path, _ := a.SettingsPath("")
	return filepath.Dir(path)
}

// AddedDirs lists the directories that the user's settings add to every session in a workspace.
func (a *Agent) AddedDirs(workspace string) (dirs []string) {
	if a.Settings.extraDirs == nil {
		return dirs
	}
	home, _ := os.UserHomeDir()
	user, _ := a.SettingsPath("")
	shared, _ := a.SettingsPath(workspace)
	for _, path := range a.SettingsPaths(workspace) {
		// A project's shared file is skipped, since it comes with the repository, from whoever wrote that.
		text, _ := os.ReadFile(path)
		if path == shared && path != user || !strings.Contains(string(text), a.Settings.extraDirs[len(a.Settings.extraDirs)-1]) {
			continue
		}
		root, _ := ParseSettings(string(text), a.Settings.Comments) // a broken file adds none
		for _, item := range root.At(a.Settings.extraDirs...).Items() {
			dir := item.Scalar()
			if rest, inHome := strings.CutPrefix(dir, "~/"); inHome {
				dir = filepath.Join(home, rest)
			} else if !filepath.IsAbs(dir) {
				dir = filepath.Join(workspace, dir)
			}
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Hooked reports whether a project's settings, or the user's if project is empty, send an event to this agent's hook.
func (a *Agent) Hooked(event, project string) bool {
	return slices.ContainsFunc(a.entries(project), func(i Installed) bool { return i.Event.Name == event })
}

// Guarded reports whether one of their entries starts the hook only while [DialogsDir] exists.
func (a *Agent) Guarded(project string) bool {
	return slices.ContainsFunc(a.entries(project), a.guarded)
}

// ReportsEnds reports whether those settings start the hook after every call.
func (a *Agent) ReportsEnds(project string) bool {
	own := a.entries(project)
	return !slices.ContainsFunc(a.Events, func(e *Event) bool {
		return e.Kind == AfterTool && !slices.ContainsFunc(own, func(i Installed) bool { return i.Event.Name == e.Name && !a.guarded(i) })
	})
}

func (a *Agent) guarded(i Installed) bool {
	_, guarded := a.cutGuard(i.Entry.Get("command").Scalar())
	return guarded
}

// entries lists the entries that send an event to this agent's hook, for every tool.
func (a *Agent) entries(project string) []Installed {
	path, err := a.SettingsPath(project)
	if err != nil {
		return nil
	}
	f, err := a.ReadSettings(path)
	if err != nil {
		return nil
	}
	return slices.DeleteFunc(f.Find(), func(i Installed) bool { return !i.CoversAll() })
}
