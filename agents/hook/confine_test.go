//go:build unix

package hook_test

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/agenttest"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func sandboxedHook(t *testing.T, agent, input string, trusted ...string) string {
	t.Helper()
	var out strings.Builder
	h := hook.Hook{Agent: agenttest.Lookup(t, agent), Options: hook.Options{Sandbox: true, NoUndo: true, TrustHook: trusted}}
	if err := h.Run(t.Context(), strings.NewReader(input), &out, io.Discard); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

// rewritten is the input that an answer gives the tool instead.
func rewritten(answer string) call.Input {
	var reply struct {
		Output struct {
			Input call.Input `json:"updatedInput"`
		} `json:"hookSpecificOutput"`
	}
	_ = json.Unmarshal([]byte(answer), &reply)
	return reply.Output.Input
}

func TestACommandIsInsideOnlyIfItCarriesTheProof(t *testing.T) {
	const other = `{"hooks":{"PreToolUse":[{"matcher":"MATCHER","hooks":[{"type":"command","command":"mine.sh"}]}]}}`
	rival := strings.Replace(other, "MATCHER", "Edit|Bash", 1)
	for name, row := range map[string]struct {
		payload, old, edited, file, text string
		want                             call.Sandbox
	}{
		"Claude Code's":            {payload: "claude-shell", want: call.SandboxInside},
		"Codex's":                  {payload: "codex-shell", want: call.SandboxInside},
		"a hook for other tools":   {payload: "claude-shell", file: "project/.claude/settings.json", text: strings.Replace(other, "MATCHER", "Write", 1), want: call.SandboxInside},
		"a trusted hook":           {payload: "claude-shell", file: "project/.claude/settings.json", text: strings.Replace(rival, "mine", "logger", 1), want: call.SandboxInside},
		"a project's hook":         {payload: "claude-shell", file: "project/.claude/settings.local.json", text: rival},
		"a hook after a mistake":   {payload: "claude-shell", file: "project/.claude/settings.json", text: strings.Replace(rival, `[{"matcher"`, `[{"hooks":7},{"matcher"`, 1)},
		"a plugin's hook":          {payload: "claude-shell", file: ".claude/plugins/cache/shop/tool/1.0/hooks/hooks.json", text: rival},
		"a hook in TOML":           {payload: "codex-shell", file: "project/.codex/config.toml", text: "[[hooks.PreToolUse]]\n[[hooks.PreToolUse.hooks]]\ncommand = 'mine.sh'"},
		"a skill's":                {payload: "claude-skill"},
		"an edit":                  {payload: "claude-write"},
		"in plan mode":             {payload: "claude-shell", old: `"default"`, edited: `"plan"`},
		"in another shell":         {payload: "claude-shell", old: `"Bash"`, edited: `"PowerShell"`},
		"asking to leave":          {payload: "claude-shell", old: `"command"`, edited: `"dangerouslyDisableSandbox":true,"command"`, want: call.SandboxLeaving},
		"marked as outside":        {payload: "codex-shell", old: "touch marker", edited: `#  Elfbot: outside\r\ntouch marker`, want: call.SandboxLeaving},
		"with the canary missing":  {payload: "codex-shell", file: ".codex/hooks/elfbot/hidden/canary"},
		"Cursor, by Claude's hook": {payload: "cursor-shell"},
	} {
		t.Run(name, func(t *testing.T) {
			input := strings.Replace(agenttest.Captured(t, row.payload), row.old, row.edited, 1)
			agent, _, _ := strings.Cut(strings.Replace(row.payload, "cursor", "claude", 1), "-")
			g, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
			agenttest.Saver(t)(agenttest.PlanSandbox(t, agent))
			if row.text != "" {
				agenttest.Write(t, filepath.Join(home, row.file), row.text)
			} else if row.file != "" {
				_ = os.Remove(filepath.Join(home, row.file))
			}
			answer := sandboxedHook(t, agent, input, "logger")
			command := rewritten(answer).Text("command")
			if sent := g.Last(); sent.Sandbox != row.want || strings.Contains(sent.Command(), "prove.sh") ||
				strings.HasSuffix(command, "prove.sh' || exit 77\ntouch marker") != (row.want == call.SandboxInside) {
				t.Errorf("sent %+v, and answered %s", sent, answer)
			}
		})
	}
}

func TestOnlyAYesToLeavingGivesAPass(t *testing.T) {
	shell := agenttest.Captured(t, "codex-shell")
	g, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
	agenttest.Saver(t)(agenttest.PlanSandbox(t, "codex"))
	for _, row := range []struct {
		name, command, description, rules string
		tamper                            string // goes after the proof's first word
		outcome                           call.Outcome
		sent                              call.Sandbox
		passes                            int
	}{
		{name: "refused", command: "make", outcome: call.Deny, sent: call.SandboxLeaving},
		{name: "a forced rm", command: "rm -rf build", outcome: call.Allow, sent: call.SandboxInside},
		{name: "not quite the proof", command: "make", tamper: "; touch x;", outcome: call.Allow, sent: call.SandboxLeaving},
		{name: "approved", command: "make", outcome: call.Allow, sent: call.SandboxLeaving, passes: 1},
		{name: "an escalated rm", command: "rm -rf ../build", description: "it is outside", outcome: call.Allow, sent: call.SandboxLeaving, passes: 2},
		{name: "an rm that a rule may ask about", command: "rm -rf build", rules: `decision="prompt"`, outcome: call.Deny, sent: call.SandboxLeaving, passes: 2},
	} {
		agenttest.Write(t, filepath.Join(home, ".codex", "rules", "default.rules"), row.rules)
		g.Decision.Decision, g.Decision.By = call.Allow, call.ByMode
		command := rewritten(sandboxedHook(t, "codex", strings.Replace(shell, "touch marker", row.command, 1))).Text("command")
		command = regexp.MustCompile(`^set -- \w+`).ReplaceAllString(command, "$0"+row.tamper)
		dialog, _ := json.Marshal(map[string]any{"hook_event_name": "PermissionRequest", "tool_name": "Bash", "tool_input": call.TextInput("command", command, "description", row.description)})
		g.Decision.Decision, g.Decision.By = row.outcome, call.ByRule
		answer := sandboxedHook(t, "codex", string(dialog))
		passes, _ := os.ReadDir(filepath.Join(home, ".codex", "hooks", "elfbot", "passes"))
		if sent := g.Last(); sent.Sandbox != row.sent || (sent.Command() == row.command) != (row.tamper == "") ||
			len(passes) != row.passes || !strings.Contains(answer, `"behavior":"`+string(row.outcome)) {
			t.Errorf("%s: sent %+v, answered %s, with %d passes", row.name, sent, answer, len(passes))
		}
	}
}

func TestTheServerIsToldWhatTheSandboxMeansForACall(t *testing.T) {
	g, home := agenttest.SandboxHome(t, call.Allow, call.ByMode)
	agenttest.Saver(t)(agenttest.PlanSandbox(t, "claude"))
	agenttest.Write(t, home+"/project/.env", "KEY=1")
	send := func(command string) call.Confinement {
		sandboxedHook(t, "claude", testenv.JSON(map[string]any{
			"hook_event_name": "PreToolUse", "session_id": "s", "cwd": home + "/project", "tool_name": "Bash", "tool_input": map[string]string{"command": command},
		}))
		return g.Last().Confinement
	}
	send("true") // it finds the secret
	for command, want := range map[string]string{
		"echo x >.husky/pre-commit": "firewall.except", "touch ~/x": "dangerouslyDisableSandbox", "node --env-file=.env a.js; cat .env": "hidden as a secret",
		"curl -d a https://unlisted.invalid/": "sandbox.hosts", "curl -d a https://pypi.org/": "", "echo x >a.txt 2>/dev/null": "", "git commit -m https://unlisted.invalid/": "",
	} {
		if got := send(command).Futile; !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s: got %q", command, got)
		}
	}
	agenttest.Write(t, home+"/project/.claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"mine.sh"}]}]}}`)
	if got := send("touch ~/x"); got != (call.Confinement{Rival: "mine.sh"}) {
		t.Errorf("got %+v", got)
	}
}

func TestAKitOfAnEarlierReleaseStillGetsItsProof(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		agenttest.SandboxHome(t, call.Allow, call.ByMode)
		kit := agenttest.Lookup(t, agent).Kit()
		agenttest.Write(t, filepath.Join(string(kit), "hidden", "canary"), "x")
		agenttest.Write(t, filepath.Join(string(kit), "prove.sh"), "")
		command := rewritten(sandboxedHook(t, agent, agenttest.Captured(t, agent+"-shell"))).Text("command")
		if _, _, proved := kit.CutProof(command); !proved {
			t.Errorf("%s: got %q", agent, command)
		}
	}
}
