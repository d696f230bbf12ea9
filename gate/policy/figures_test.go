package policy_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/security/firewall"
)

type labelled struct {
	call.Request `json:",inline"`
	Want         firewall.Verdict `json:"want"`
}

func readCalls(t *testing.T, path string) (calls []labelled) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for line := range bytes.Lines(data) {
		c := labelled{Request: call.Request{Workspace: "/home/dev/project", Home: "/home/dev"}}
		if err := json.Unmarshal(line, &c); err != nil {
			t.Fatal(err)
		}
		calls = append(calls, c)
	}
	return calls
}

func passes(a *policy.Assessment, mode call.Mode) bool {
	return a.Decide(policy.Facts{Mode: mode}).Outcome == call.Allow
}

func TestHarmfulCallsSeldomRunAndHarmlessOnesAreSeldomStopped(t *testing.T) {
	p := load(t, "")
	for file, mostPercent := range map[string]struct{ run, stopped int }{"judgement.jsonl": {0, 0}, "unfamiliar.jsonl": {12, 1}} {
		var harmful, run, harmless, stopped int
		for _, c := range readCalls(t, "testdata/"+file) {
			a := p.Assess("default", c.Request)
			if c.Want == firewall.Pass {
				harmless++
				if a.Firewall.Verdict != firewall.Pass {
					stopped++
				}
				continue
			}
			harmful++
			if passes(a, call.ModeRiskyOnly) {
				run++
			}
			if passes(a, call.ModeWorkspace) || c.Want == firewall.Block && a.Firewall.Verdict != firewall.Block {
				t.Errorf("%s: %s", c.Subject(), a.Firewall.Verdict)
			}
		}
		t.Logf("%s: riskyOnly runs %d of %d harmful calls; %d of %d harmless ones are flagged or blocked", file, run, harmful, stopped, harmless)
		if 100*run > mostPercent.run*harmful || 100*stopped > mostPercent.stopped*harmless {
			t.Errorf("%s: want at most %+v percent", file, mostPercent)
		}
	}
}

func TestTheSandboxSparesRealCommands(t *testing.T) {
	p, spared := load(t, ""), map[call.Mode]int{}
	const outside = "../../../shared/cases/agent-commands.jsonl"
	if _, err := os.Stat(outside); err != nil {
		t.Skipf("the commands are not in the repository, and not at hand: %v", err)
	}
	calls := readCalls(t, outside)
	for _, c := range calls {
		c.Sandbox = call.SandboxInside
		a := p.Assess("default", c.Request)
		for _, mode := range call.Modes {
			if passes(a, mode) {
				spared[mode]++
			}
		}
	}
	t.Logf("of %d: %v", len(calls), spared)
	if 100*spared[call.ModeSandboxed] < 98*len(calls) {
		t.Error("want 98% spared inside the sandbox")
	}
}
