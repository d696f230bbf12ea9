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

	"github.com/aymanbagabas/go-udiff"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/internal/settings"
)

// Change is an edit to an agent's settings that has not been saved yet.
type Change struct {
	Path          string
	before, after string
}

// SettingsPath names the agent's settings file in a project, or the user's if project is empty.
func (a *Agent) SettingsPath(project string) (string, error) {
	if project != "" {
		return filepath.Abs(filepath.Join(project, a.dir, a.file))
	}
	if dir := env(a.dirVariable); dir != "" {
		return filepath.Abs(filepath.Join(dir, a.file))
	}
	home, err := os.UserHomeDir()
	if moved := env("GEMINI_CLI_HOME"); a == gemini && moved != "" {
		home, err = moved, nil
	}
	return filepath.Join(home, a.dir, a.file), err
}

// settingsFile is an agent's settings, parsed. A file that does not exist is an empty object.
type settingsFile struct {
	agent *Agent
	path  string
	text  string
	root  *jsonedit.Node
}

func (a *Agent) readSettings(path string) (*settingsFile, error) {
	raw, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	// A byte-order mark is not written back: an agent that chokes on one would run with no hooks.
	data, err := readText(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	if len(bytes.TrimSpace(data)) == 0 {
		data = []byte("{}\n")
	}
	root, err := jsonedit.Parse(data, a.comments)
	if err == nil && !root.IsObject() {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not valid JSON settings, and was left alone: %w", path, err)
	}
	return &settingsFile{agent: a, path: path, text: string(raw), root: root}, nil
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

// remove drops the entry, and whatever held nothing else.
func (f *settingsFile) remove(i installed) {
	item := i.entry
	if i.group != nil {
		entries := i.group.Get("hooks")
		if entries.Remove(i.entry); len(entries.Children) > 0 {
			return
		}
		item = i.group
	}
	hooks := f.root.Get("hooks")
	if i.event.Remove(item); len(i.event.Children) == 0 {
		hooks.Remove(i.event)
	}
	if len(hooks.Children) == 0 && !f.agent.flat {
		f.root.Remove(hooks)
	}
}

// own lists elfbot's entries, and refuses if one holds more than elfbot could write again.
func (f *settingsFile) own() ([]installed, error) {
	found := f.find()
	if i := slices.IndexFunc(found, func(i installed) bool { return i.args == nil }); i >= 0 {
		return nil, fmt.Errorf("%s was left alone: a command under %s runs elfbot along with something else; remove it by hand first", f.path, found[i].event.Name)
	}
	return found, nil
}

// Install plans the edit that adds the hooks to a settings file, or brings them up to date.
func (a *Agent) Install(path string, setup Setup) (Change, error) {
	f, err := a.readSettings(path)
	if err != nil {
		return Change{}, err
	}
	stale, err := f.own()
	if err != nil {
		return Change{}, err
	}
	// These tighten the hook, so installing again without them must not drop them.
	for _, i := range stale {
		o := &setup.Options
		o.Requester = cmp.Or(o.Requester, flagValue(i.args, "--requester"))
		o.Chat = cmp.Or(o.Chat, flagValue(i.args, "--chat"))
		o.Mode = cmp.Or(o.Mode, flagValue(i.args, "--mode"))
	}
	if a.flat && f.root.Get("version") == nil {
		if _, err := jsonedit.Add(f.root, "version", 1); err != nil {
			return Change{}, err
		}
	}
	for _, event := range a.install {
		e, err := a.entry(event, setup)
		if err != nil {
			return Change{}, err
		}
		// An entry is updated in place, because Codex trusts hooks by their position.
		if i := slices.IndexFunc(stale, func(i installed) bool {
			return i.event.Name == event && i.coversAll() && (i.group == nil) == a.flat
		}); i >= 0 {
			err = jsonedit.Set(stale[i].entry, e)
			stale = slices.Delete(stale, i, i+1)
		} else {
			err = f.add(event, e)
		}
		if err != nil {
			return Change{}, fmt.Errorf("%s was left alone: %w", path, err)
		}
	}
	for _, i := range stale {
		f.remove(i)
	}
	return Change{Path: path, before: f.text, after: f.root.String()}, nil
}

func (f *settingsFile) add(event string, e entry) error {
	hooks, err := member(f.root, "hooks", struct{}{})
	if err != nil || !hooks.IsObject() {
		return cmp.Or(err, errors.New(`"hooks" is not an object`))
	}
	list, err := member(hooks, event, []entry{})
	if err != nil || !list.IsArray() {
		return cmp.Or(err, fmt.Errorf("%q is not a list", "hooks."+event))
	}
	if f.agent.flat {
		_, err = jsonedit.Add(list, "", e)
	} else {
		_, err = jsonedit.Add(list, "", map[string][]entry{"hooks": {e}})
	}
	return err
}

// member returns an object's member, which becomes empty if it was absent or null.
func member[T any](object *jsonedit.Node, name string, empty T) (*jsonedit.Node, error) {
	switch n := object.Get(name); {
	case n == nil:
		return jsonedit.Add(object, name, empty)
	case n.Scalar() == "null":
		return n, jsonedit.Set(n, empty)
	default:
		return n, nil
	}
}

// Uninstall plans the edit that removes elfbot's hooks from a settings file.
func (a *Agent) Uninstall(path string) (Change, error) {
	f, err := a.readSettings(path)
	if err != nil {
		return Change{}, err
	}
	found, err := f.own()
	if err != nil || len(found) == 0 {
		return Change{Path: path}, err
	}
	for _, i := range found {
		f.remove(i)
	}
	return Change{Path: path, before: f.text, after: f.root.String()}, nil
}

// Empty reports whether the file is already as it should be.
func (c Change) Empty() bool { return c.before == c.after }

// Diff is the change as a unified diff. It has no context lines, since settings files hold keys.
func (c Change) Diff() (string, error) {
	return udiff.ToUnified(c.Path, c.Path, c.before, udiff.Lines(c.before, c.after), 0)
}

// Save replaces the file in one step. It keeps its permissions, and a link to it stays a link.
func (c Change) Save() error {
	if c.Empty() {
		return nil
	}
	path := resolve(c.Path, maxHops)
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return settings.ReplaceFile(path, c.after, mode)
}

// installedForUser reports whether the user's settings send every tool to this agent's hook.
func (a *Agent) installedForUser() bool {
	path, err := a.SettingsPath("")
	if err != nil {
		return false
	}
	f, err := a.readSettings(path)
	return err == nil && slices.ContainsFunc(f.find(), func(i installed) bool { return i.event.Name == a.install[0] && i.coversAll() })
}
