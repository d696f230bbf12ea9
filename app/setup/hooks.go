package setup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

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
	return install.For(h.agent).Install(path, w.hookSetup(h))
}

func (w *wizard) hookSetup(h hook) install.Setup {
	setup := install.Setup{LocalPorts: w.values[localPortsKey] == "true"}
	setup.Hook.Sandbox = h.sandbox
	// The agent may be started from where the variables are not set.
	if cmp.Or(w.Data, os.Getenv("ELFBOT_DATA")) != "" {
		setup.Options.Data = w.settings.Data
	}
	if cmp.Or(w.Config, os.Getenv("ELFBOT_CONFIG")) != "" {
		setup.Config = w.settings.File.Path
	}
	return setup
}

const localPortsKey = "sandbox.local_ports"

// askForLocalPorts asks on macOS alone, and once. On Linux each command has ports of its own.
func (w *wizard) askForLocalPorts() {
	_, asked := w.values[localPortsKey]
	if file, _ := os.ReadFile(w.settings.File.Path); asked || w.yes || runtime.GOOS != "darwin" || bytes.Contains(file, []byte("local_ports")) {
		return
	}
	w.values[localPortsKey] = fmt.Sprint(w.confirm("May tests in the sandbox open local ports? Scripts can then also reach this Mac's own services, such as a database.", false))
}

// trySandbox reports whether an agent's sandbox can be turned on, and otherwise says why not.
func (w *wizard) trySandbox(ctx context.Context, agent *agents.Agent) bool {
	if agent.Sandbox != nil {
		w.askForLocalPorts()
		w.say("Trying %s's sandbox, and looking for secret files in your home.", agent.Title)
	}
	err := install.For(agent).TrySandbox(ctx, w.hookSetup(hook{agent, true}))
	if errors.Is(err, install.ErrNotTried) {
		w.say("Note: %v.", err)
	} else if err != nil {
		w.say("Without a sandbox, builds and tests will ask: %v.", err)
		return false
	}
	return true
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
