package main

import (
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

// A command that is added under a harmless one, such as config, must be thought about too.
func TestAnAgentMayRunOnlyTheHarmlessCommands(t *testing.T) {
	want := []string{"check", "completion", "config check", "health", "mcp", "run", "version"}
	var got []string
	for _, node := range kong.Must(grammar(nil)).Model.Leaves(false) {
		var words []string
		for n := node; n.Parent != nil; n = n.Parent {
			words = slices.Insert(words, 0, n.Name)
		}
		command := strings.Join(words, " ")
		req := call.Request{Tool: "Bash", Input: call.TextInput("command", "elfbot "+command)}
		if new(firewall.Firewall).Check(req).Verdict != firewall.Block {
			got = append(got, command)
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Errorf("an agent may run %q, want %q", got, want)
	}
}
