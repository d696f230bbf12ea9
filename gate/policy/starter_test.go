package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
)

func starterPolicy(t *testing.T) *policy.Policy {
	t.Helper()
	var yaml strings.Builder
	yaml.WriteString("rules:\n  allow:\n")
	for _, group := range policy.StarterRules() {
		yaml.WriteString(group.YAML("    "))
	}
	return load(t, yaml.String())
}

func TestNoOptionTurnsAStarterRuleIntoRunningOrWriting(t *testing.T) {
	p := starterPolicy(t)
	for want, texts := range map[bool][]string{
		true: {"git fetch origin", "gh pr view 1 --json title -q .title | head", "gh run view 1 --log-failed", "gh pr checks --watch"},
		false: {
			"git fetch origin --upload-pack=./x", "git fetch --upload-pack ./x origin", "git -c core.sshCommand=./x fetch origin", "git fetch origin main:main",
			"git fetch ext::./x", "git fetch ./made", "git -C ../other fetch origin", "GIT_SSH_COMMAND=./x git fetch origin", "GIT_DIR=made git fetch", "./git fetch",
			"GH_PAGER=./x gh pr view", "BROWSER=./x gh pr view --web", "export GH_BROWSER=./x; gh pr view -w", "PATH=.:$PATH; gh pr view", "gh pr view > ../a",
			"gh pr view $(./x)", "gh pr view | sh", "gh pr merge 1", "gh pr checkout 1", "gh run download 1", "gh run rerun 1", "gh pr viewer",
			"gh pr view 1 --json title --jq env.GH_TOKEN", "gh issue list --json title -q '$ENV'",
		},
	} {
		for _, text := range texts {
			for _, side := range []string{"", "leaving: "} {
				if got := passes(p.Assess("default", placed(side+text)), call.ModeWorkspace); got != want {
					t.Errorf("%s%s: allowed is %v", side, text, got)
				}
			}
		}
	}
	snapshot := request("")
	snapshot.Tool, snapshot.Input = "mcp__playwright__browser_snapshot", call.TextInput("filename", "src/a.ts")
	if passes(p.Assess("default", snapshot), call.ModeWorkspace) {
		t.Error("a snapshot may be written to a file")
	}
}

// TestPromptsInADay leaves out the agent's questions. The hook answers its bookkeeping by itself.
func TestPromptsInADay(t *testing.T) {
	for name, c := range map[string]struct {
		policy      *policy.Policy
		mostPercent int
	}{"no rules": {load(t, ""), 22}, "starter rules": {starterPolicy(t), 12}} {
		calls, prompts := 0, map[call.Mode]int{}
		for _, day := range readCalls(t, "testdata/day.jsonl") {
			if day.Tool == "AskUserQuestion" || day.Tool == "ExitPlanMode" {
				continue
			}
			calls++
			if day.Tool == "Bash" && !day.Leaving() {
				day.Sandbox = call.SandboxInside
			}
			if day.Leaving() {
				day.Disk = &call.Disk{RunsChecked: true}
			}
			for _, mode := range []call.Mode{call.ModeDefault, call.ModeAcceptEdits, call.ModeWorkspace, call.ModeSandboxed} {
				a := c.policy.Assess("default", day.Request)
				if !passes(a, mode) && !slices.Contains([]string{"TodoWrite", "TaskOutput", "TaskStop", "EnterPlanMode"}, day.Tool) {
					prompts[mode]++
				}
			}
			if a := c.policy.Assess("default", day.Request); passes(a, call.ModeSandboxed) && (strings.Contains(day.Command(), " push ") || strings.Contains(day.Command(), " create ")) {
				t.Errorf("%s passes", day.Command())
			}
		}
		t.Logf("%s: prompts in %d calls: %v", name, calls, prompts)
		if 100*prompts[call.ModeSandboxed] > c.mostPercent*calls {
			t.Errorf("%s: want at most %d in 100", name, c.mostPercent)
		}
	}
}
