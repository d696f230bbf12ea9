package agents

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/internal/settings"
)

// Install plans the edit that adds the hooks to a settings file, or brings them up to date.
func (a *Agent) Install(path string, setup Setup) (Change, error) {
	if err := setup.complete(); err != nil {
		return Change{}, err
	}
	c := Change{Path: path}
	err := a.editHooks(&c, func(f *settingsFile, own []installed) error {
		setup.keep(own)
		return f.install(setup, own)
	})
	if err == nil && setup.Sandbox {
		err = a.addSandbox(&c, setup)
	}
	if err != nil {
		return Change{}, err
	}
	return c, nil
}

// Uninstall plans the edit that removes elfbot's hooks from a settings file, and its sandbox profile.
func (a *Agent) Uninstall(path string) (Change, error) {
	c := Change{Path: path}
	found := false
	err := a.editHooks(&c, func(f *settingsFile, own []installed) error {
		found = len(own) > 0
		for _, i := range own {
			f.remove(i)
		}
		return nil
	})
	if !found {
		c.files = nil
	}
	if err == nil {
		err = a.removeSandbox(&c)
	}
	if err != nil {
		return Change{}, err
	}
	return c, nil
}

// editHooks hands over elfbot's entries, and refuses if one holds more than elfbot could write again.
func (a *Agent) editHooks(c *Change, edit func(f *settingsFile, own []installed) error) error {
	return c.edit(c.Path, 0o644, func(text string) (string, error) {
		root, err := parseSettings(text, a.settings.comments)
		if err != nil {
			return "", err
		}
		f := &settingsFile{a, root}
		own := f.find()
		if i := slices.IndexFunc(own, func(i installed) bool { return i.args == nil }); i >= 0 {
			return "", fmt.Errorf("a command under %s runs elfbot along with something else; remove it by hand first", own[i].event.Name)
		}
		err = edit(f, own)
		return root.String(), err
	})
}

// complete fills in the defaults. The agent may be started where ELFBOT_DATA and ELFBOT_CONFIG are not set.
func (s *Setup) complete() error {
	var dataErr, configErr, programErr error
	s.Deadline = cmp.Or(s.Deadline, settings.MaxTimeout+time.Minute)
	if cmp.Or(s.Options.Data, env("ELFBOT_DATA")) != "" {
		s.Options.Data, dataErr = settings.DataDir(s.Options.Data)
	}
	if config := cmp.Or(s.Config, env("ELFBOT_CONFIG")); config != "" {
		s.Config, configErr = filepath.Abs(config)
	}
	if s.Program == "" {
		s.Program, programErr = Program()
	}
	return errors.Join(dataErr, configErr, programErr)
}

// keep takes over the flags that tighten the hook, so that installing again without them does not drop them.
func (s *Setup) keep(earlier []installed) {
	for _, i := range earlier {
		o := &s.Options
		o.Requester = cmp.Or(o.Requester, flagValue(i.args, "--requester"))
		o.Chat = cmp.Or(o.Chat, flagValue(i.args, "--chat"))
		o.Mode = cmp.Or(o.Mode, flagValue(i.args, "--mode"))
		s.Sandbox = s.Sandbox || slices.Contains(i.args, "--sandbox")
		s.NoTask = s.NoTask || slices.Contains(i.args, "--no-task")
		if len(s.TrustHook) == 0 {
			s.TrustHook = flagValues(i.args, "--trust-hook")
		}
	}
}

// install writes an entry for each event, and removes the stale ones that it did not reuse.
func (f *settingsFile) install(setup Setup, stale []installed) error {
	flat := f.agent.settings.flat
	if flat && f.root.Get("version") == nil {
		if _, err := jsonedit.Add(f.root, "version", 1); err != nil {
			return err
		}
	}
	for _, on := range f.agent.events {
		if on.optional {
			continue
		}
		e, err := f.agent.entry(on, setup)
		if err != nil {
			return err
		}
		// An entry is updated in place, because Codex trusts hooks by their position.
		i := slices.IndexFunc(stale, func(i installed) bool { return i.event.Name == on.name && i.coversAll() && (i.group == nil) == flat })
		if i >= 0 {
			err = jsonedit.Set(stale[i].entry, e)
			stale = slices.Delete(stale, i, i+1)
		} else {
			err = f.add(on.name, e)
		}
		if err != nil {
			return err
		}
	}
	for _, i := range stale {
		f.remove(i)
	}
	return nil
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
