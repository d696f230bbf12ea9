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
)

// SettingsPath names the agent's settings file in a project, or the user's if project is empty.
func (a *Agent) SettingsPath(project string) (string, error) {
	format := a.settings
	if project != "" {
		return filepath.Abs(filepath.Join(project, format.dir, format.file))
	}
	if dir := env(format.dirVariable); dir != "" {
		return filepath.Abs(filepath.Join(dir, format.file))
	}
	if home := env(format.homeVariable); home != "" {
		return filepath.Join(home, format.dir, format.file), nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, format.dir, format.file), err
}

// settingsPaths lists the files that hold for a project: the user's first, then the project's.
func (a *Agent) settingsPaths(project string) []string {
	user, _ := a.SettingsPath("")
	shared, _ := a.SettingsPath(project)
	paths := slices.Compact([]string{user, shared})
	if a.settings.localFile != "" {
		paths = append(paths, filepath.Join(filepath.Dir(shared), a.settings.localFile))
	}
	return paths
}

// settingsFile is an agent's settings, parsed. A file that does not exist is an empty object.
type settingsFile struct {
	agent *Agent
	root  *jsonedit.Node
}

func (a *Agent) readSettings(path string) (*settingsFile, error) {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	root, err := parseSettings(string(data), a.settings.comments)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &settingsFile{a, root}, nil
}

func parseSettings(text string, comments bool) (*jsonedit.Node, error) {
	// A byte-order mark is not written back: an agent that chokes on one would run with no hooks.
	data, err := readText(strings.NewReader(text))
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

// installed is one of elfbot's entries, and where it lies.
type installed struct {
	event, group, entry *jsonedit.Node // group is nil for an agent with flat entries
	args                []string       // nil for a command that wraps the hook in something more
}

func (f *settingsFile) find() []installed {
	var found []installed
	consider := func(event, group, entry *jsonedit.Node) {
		command := entry.Get("command").Scalar()
		if args := f.agent.hookArgs(command); args != nil || strings.Contains(command, "elfbot hook "+f.agent.Name) {
			found = append(found, installed{event, group, entry, args})
		}
	}
	for _, event := range f.root.Get("hooks").Items() {
		for _, item := range event.Items() {
			consider(event, nil, item)
			for _, entry := range item.Get("hooks").Items() {
				consider(event, item, entry)
			}
		}
	}
	return found
}

// coversAll reports whether no matcher narrows the entry to some tools.
func (i installed) coversAll() bool {
	return slices.Contains([]string{"", "*", ".*"}, cmp.Or(i.group, i.entry).Get("matcher").Scalar())
}

// hooked reports whether a project's settings, or the user's if project is empty, send an event to this agent's hook.
func (a *Agent) hooked(event, project string) bool {
	path, err := a.SettingsPath(project)
	if err != nil {
		return false
	}
	f, err := a.readSettings(path)
	return err == nil && slices.ContainsFunc(f.find(), func(i installed) bool { return i.event.Name == event && i.coversAll() })
}
