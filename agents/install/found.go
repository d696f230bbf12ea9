package install

import (
	"os"
	"os/exec"
	"slices"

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
