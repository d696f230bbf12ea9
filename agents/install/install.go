// Package install writes the hooks and the sandbox's profile into a coding agent's settings,
// takes them out again, and checks them for `elfbot doctor`.
package install

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/internal/settings"
)

// Installer changes and checks one agent's settings.
type Installer struct {
	*agents.Agent
	// profile is nil for an agent whose sandbox elfbot cannot set up.
	profile *profileFormat
	// check adds the agent's own findings to the doctor's. It may be nil.
	check func(userSettings string) []doctor.Finding
}

// For returns an agent's installer.
func For(agent *agents.Agent) Installer {
	a := map[string]Installer{"claude": {profile: claudeProfile}, "codex": {profile: codexProfiles, check: checkCodexTrust}}[agent.Name]
	a.Agent = agent
	return a
}

// hooksFile is a settings file whose hooks are being edited.
type hooksFile struct{ agents.SettingsFile }

// Install plans the edit that adds the hooks to a settings file, or brings them up to date.
func (a Installer) Install(path string, setup Setup) (Change, error) {
	if err := setup.complete(); err != nil {
		return Change{}, err
	}
	c := Change{Path: path}
	err := a.editHooks(&c, func(f hooksFile, own []agents.Installed) error {
		setup.keep(own)
		c.Records = !setup.Hook.NoUndo
		return f.install(setup, own)
	})
	if err == nil && setup.Hook.Sandbox {
		err = a.addSandbox(&c, setup)
	}
	if err != nil {
		return Change{}, err
	}
	return c, nil
}

// Uninstall plans the edit that removes elfbot's hooks from a settings file, and its sandbox profile.
func (a Installer) Uninstall(path string) (Change, error) {
	c := Change{Path: path}
	found := false
	err := a.editHooks(&c, func(f hooksFile, own []agents.Installed) error {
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
func (a Installer) editHooks(c *Change, edit func(f hooksFile, own []agents.Installed) error) error {
	return c.edit(c.Path, 0o644, func(text string) (string, error) {
		root, err := agents.ParseSettings(text, a.Settings.Comments)
		if err != nil {
			return "", err
		}
		f := hooksFile{agents.SettingsFile{Agent: a.Agent, Root: root}}
		own := f.Find()
		if i := slices.IndexFunc(own, func(i agents.Installed) bool { return i.Args == nil }); i >= 0 {
			return "", fmt.Errorf("a command under %s runs elfbot along with something else; remove it by hand first", own[i].Event.Name)
		}
		err = edit(f, own)
		return root.String(), err
	})
}

// complete fills in the defaults. The agent may be started where ELFBOT_DATA and ELFBOT_CONFIG are not set.
func (s *Setup) complete() error {
	var dataErr, configErr, programErr error
	s.Deadline = cmp.Or(s.Deadline, settings.MaxTimeout+time.Minute)
	if cmp.Or(s.Options.Data, settings.Env("ELFBOT_DATA")) != "" {
		s.Options.Data, dataErr = settings.DataDir(s.Options.Data)
	}
	if config := cmp.Or(s.Config, settings.Env("ELFBOT_CONFIG")); config != "" {
		s.Config, configErr = filepath.Abs(config)
	}
	if s.Program == "" {
		s.Program, programErr = Program()
	}
	return errors.Join(dataErr, configErr, programErr)
}

// keep takes over the flags that restrict the hook, so that installing again without them does not drop them.
func (s *Setup) keep(earlier []agents.Installed) {
	for _, i := range earlier {
		o := &s.Options
		o.Requester = cmp.Or(o.Requester, flagValue(i.Args, "--requester"))
		o.Chat = cmp.Or(o.Chat, flagValue(i.Args, "--chat"))
		o.Mode = cmp.Or(o.Mode, flagValue(i.Args, "--mode"))
		s.Hook.Sandbox = s.Hook.Sandbox || slices.Contains(i.Args, "--sandbox")
		s.Hook.NoUndo = s.Hook.NoUndo || slices.Contains(i.Args, "--no-undo")
		s.Hook.NoTask = s.Hook.NoTask || slices.Contains(i.Args, "--no-task")
		if len(s.Hook.TrustHook) == 0 {
			s.Hook.TrustHook = flagValues(i.Args, "--trust-hook")
		}
	}
}

// install writes an entry for each event, and removes the stale ones that it did not reuse.
func (f hooksFile) install(setup Setup, stale []agents.Installed) error {
	flat := f.Agent.Settings.Flat
	if flat && f.Root.Get("version") == nil {
		if _, err := jsonedit.Add(f.Root, "version", 1); err != nil {
			return err
		}
	}
	for _, on := range f.Agent.Events {
		if on.Optional {
			continue
		}
		e, err := For(f.Agent).newEntry(on, setup)
		if err != nil {
			return err
		}
		// An entry is updated in place, because Codex trusts hooks by their position.
		i := slices.IndexFunc(stale, func(i agents.Installed) bool {
			return i.Event.Name == on.Name && i.CoversAll() && (i.Group == nil) == flat
		})
		if i >= 0 {
			err = jsonedit.Set(stale[i].Entry, e)
			stale = slices.Delete(stale, i, i+1)
		} else {
			err = f.add(on.Name, e)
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
func (f hooksFile) remove(i agents.Installed) {
	item := i.Entry
	if i.Group != nil {
		entries := i.Group.Get("hooks")
		entries.Remove(i.Entry)
		if len(entries.Children) > 0 {
			return
		}
		item = i.Group
	}
	hooks := f.Root.Get("hooks")
	i.Event.Remove(item)
	if len(i.Event.Children) == 0 {
		hooks.Remove(i.Event)
	}
	if len(hooks.Children) == 0 && !f.Agent.Settings.Flat {
		f.Root.Remove(hooks)
	}
}

func (f hooksFile) add(event string, e entry) error {
	hooks, err := member(f.Root, "hooks", struct{}{})
	if err != nil || !hooks.IsObject() {
		return cmp.Or(err, errors.New(`"hooks" is not an object`))
	}
	list, err := member(hooks, event, []entry{})
	if err != nil || !list.IsArray() {
		return cmp.Or(err, fmt.Errorf("%q is not a list", "hooks."+event))
	}
	if f.Agent.Settings.Flat {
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
