package agents

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/aymanbagabas/go-udiff"

	"github.com/elfbot/elfbot/agents/disk"
	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/internal/settings"
)

// Change is an edit to an agent's settings that has not been saved yet.
type Change struct {
	Path          string
	before, after string
}

// remove drops the entry, and whatever held nothing else.
func (f *settingsFile) remove(i installed) {
	item := i.entry
	if i.group != nil {
		entries := i.group.Get("hooks")
		entries.Remove(i.entry)
		if len(entries.Children) > 0 {
			return
		}
		item = i.group
	}
	hooks := f.root.Get("hooks")
	i.event.Remove(item)
	if len(i.event.Children) == 0 {
		hooks.Remove(i.event)
	}
	if len(hooks.Children) == 0 && !f.agent.settings.flat {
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
	if a.settings.flat && f.root.Get("version") == nil {
		if _, err := jsonedit.Add(f.root, "version", 1); err != nil {
			return Change{}, err
		}
	}
	for _, on := range a.events {
		if on.optional {
			continue
		}
		e, err := a.entry(on, setup)
		if err != nil {
			return Change{}, err
		}
		// An entry is updated in place, because Codex trusts hooks by their position.
		i := slices.IndexFunc(stale, func(i installed) bool {
			return i.event.Name == on.name && i.coversAll() && (i.group == nil) == a.settings.flat
		})
		if i >= 0 {
			err = jsonedit.Set(stale[i].entry, e)
			stale = slices.Delete(stale, i, i+1)
		} else {
			err = f.add(on.name, e)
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
	if f.agent.settings.flat {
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
	path := disk.Resolve(c.Path)
	mode := os.FileMode(0o644)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return settings.ReplaceFile(path, c.after, mode)
}
