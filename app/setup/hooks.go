package setup

import (
	"cmp"
	"os"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/install"
)

// hook is an agent to install the hooks in.
type hook struct {
	agent   *agents.Agent
	sandbox bool
}

func (w *wizard) hookChange(h hook) (install.Change, error) {
	path, err := h.agent.SettingsPath("")
	if err != nil {
		return install.Change{}, err
	}
	setup := install.Setup{}
	setup.Hook.Sandbox = h.sandbox
	// The agent may be started from where the variables are not set.
	if cmp.Or(w.Data, os.Getenv("ELFBOT_DATA")) != "" {
		setup.Options.Data = w.settings.Data
	}
	if cmp.Or(w.Config, os.Getenv("ELFBOT_CONFIG")) != "" {
		setup.Config = w.settings.File.Path
	}
	return install.For(h.agent).Install(path, setup)
}

func describeHook(h hook, change install.Change) string {
	what := "hook " + h.agent.Title
	if h.sandbox {
		what += " and turn on its sandbox"
	}
	return listed(what+", in", change.Files())
}

// installHook plans the change anew, since a sandbox's profile follows the elfbot.yaml that has just been written.
func (w *wizard) installHook(h hook) error {
	change, err := w.hookChange(h)
	if err != nil || change.Empty() {
		return err
	}
	if err := change.Save(); err != nil {
		return err
	}
	w.say("\nHooked %s. Still to do: %s", h.agent.Title, h.agent.ToDo)
	for _, warning := range change.Warnings {
		w.say("Note: %s.", warning)
	}
	return nil
}
