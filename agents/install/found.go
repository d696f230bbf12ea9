package install

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/agents"
)

// Found lists the coding agents that this user has, by their program or their settings folder.
func Found() []*agents.Agent {
	return slices.DeleteFunc(slices.Clone(agents.All), func(a *agents.Agent) bool {
		_, noProgram := exec.LookPath(a.Name)
		_, noFolder := os.Stat(a.UserDir())
		return noProgram != nil && noFolder != nil
	})
}

// SandboxWorks returns nil if the agent's sandbox can be set up on this machine, and otherwise why not. It changes nothing.
func (a Installer) SandboxWorks(ctx context.Context) error {
	path, err := a.SettingsPath("")
	if err == nil {
		err = a.canSandbox(path)
	}
	if err != nil || runtime.GOOS != "linux" {
		return err
	}
	output, err := exec.CommandContext(ctx, "bwrap", "--ro-bind", "/", "/", "--unshare-all", "--proc", "/proc", "true").CombinedOutput()
	if err != nil {
		return fmt.Errorf("bubblewrap does not run here: %w %s", err, strings.TrimSpace(string(output)))
	}
	return nil
}
