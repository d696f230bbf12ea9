package hook_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/agents/hook"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/testkit/agenttest"
)

func TestEachAgentsCallsBecomeOurs(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	const note = `mcp__demo__send_note {"fail":"result","text":"hi"}`
	for name, want := range map[string]string{
		"claude-shell": "Bash touch marker", "claude-read": "Read /home/dev/project/notes.txt", "claude-write": "Write /home/dev/project/marker",
		"claude-edit": "Edit /home/dev/project/notes.txt", "claude-fetch": "WebFetch http://127.0.0.1:8080/page", "claude-websearch": "WebSearch go modules",
		"claude-agent": `Agent {"description":"Look around","prompt":"List files","subagent_type":"general-purpose"}`, "claude-mcp": note,
		"claude-permissionrequest": "Bash touch marker", "claude-skill": "Bash touch marker",
		"codex-shell": "Bash touch marker", "codex-patch": "Edit marker, notes.txt", "codex-mcp": note,
		"gemini-shell": "Bash touch marker", "gemini-read": "Read notes.txt", "gemini-write": "Write marker", "gemini-edit": "Edit notes.txt",
		"gemini-glob": "Glob *.txt", "gemini-grep": "Grep hello .", "gemini-websearch": "WebSearch go modules", "gemini-mcp": note,
		"gemini-fetch": `WebFetch {"prompt":"Summarise http://127.0.0.1:8080/page"}`,
		"cursor-shell": "Bash touch marker", "cursor-beforeshell": "Bash touch marker", "cursor-beforeread": "Read /home/dev/project/notes.txt", "cursor-beforemcp": note,
	} {
		agenttest.Play(t, name)
		r := g.Last()
		if got := call.LookupTool(r.Tool).Name + " " + r.Subject(); got != want || r.Session == "" || r.Home == "" || r.Timeout == 0 {
			t.Errorf("%s: got %q in %+v, want %q", name, got, r, want)
		}
	}
}

func TestEachAgentIsAnsweredInItsOwnShape(t *testing.T) {
	const (
		reason      = `"elfbot denied this call (human): why"`
		claudeDeny  = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"deny","permissionDecisionReason":` + reason + `}}`
		claudeAllow = `{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","permissionDecisionReason":"Allowed by elfbot (`
		dialog      = `{"hookSpecificOutput":{"hookEventName":"PermissionRequest","decision":{"behavior":`
	)
	for _, row := range []struct {
		payload string
		outcome call.Outcome
		by      call.Cause
		want    string
	}{
		{"claude-shell", call.Deny, call.ByHuman, claudeDeny},
		{"claude-shell", call.Allow, call.ByHuman, claudeAllow + `human)"}}`},
		{"claude-shell", call.Allow, call.ByRule, claudeAllow + `rule)"}}`},
		{"claude-read", call.Allow, call.ByHuman, claudeAllow + `human)"}}`},
		{"claude-read", call.Allow, call.ByMode, `{}`},
		{"claude-fetch", call.Allow, call.ByMode, `{}`},
		{"claude-skill", call.Deny, call.ByHuman, strings.Replace(claudeDeny, "PreToolUse", "PreSkillShellCommand", 1)},
		{"claude-skill", call.Allow, call.ByHuman, `{}`},
		{"claude-permissionrequest", call.Allow, call.ByRule, dialog + `"allow"}}}`},
		{"claude-permissionrequest", call.Allow, call.ByMode, `{}`},
		{"codex-shell", call.Deny, call.ByHuman, claudeDeny},
		{"codex-shell", call.Allow, call.ByHuman, `{}`},
		{"codex-permissionrequest", call.Deny, call.ByHuman, dialog + `"deny","message":` + reason + `}}}`},
		{"codex-permissionrequest", call.Allow, call.ByGrant, dialog + `"allow"}}}`},
		{"codex-permissionrequest", call.Allow, call.ByMode, `{}`},
		{"gemini-shell", call.Deny, call.ByHuman, `{"decision":"deny","reason":` + reason + `}`},
		{"gemini-shell", call.Allow, call.ByHuman, `{"decision":"allow"}`},
		{"gemini-read", call.Allow, call.ByMode, `{}`},
		{"cursor-shell", call.Deny, call.ByHuman, `{"permission":"deny","user_message":` + reason + `,"agent_message":` + reason + `}`},
		{"cursor-beforeread", call.Allow, call.ByMode, `{"permission":"allow"}`},
	} {
		agenttest.UseGate(t, row.outcome, row.by)
		if got := agenttest.Play(t, row.payload); got != row.want {
			t.Errorf("%s, %s by %s:\ngot  %s\nwant %s", row.payload, row.outcome, row.by, got, row.want)
		}
	}
}

func TestEveryWayOutOfASandboxIsSentAsLeaving(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	shell := func(more string) string { return `{"tool_name":"Bash","tool_input":{"command":"ls"` + more + `}}` }
	inDialog := func(input string) string { return `{"hook_event_name":"PermissionRequest",` + input[1:] }
	for _, row := range []struct {
		agent, input string
		leaving      bool
	}{
		{"claude", shell(`,"dangerouslyDisableSandbox":true`), true},
		{"claude", shell(`,"dangerouslyDisableSandbox":"true"`), true},
		{"claude", shell(`,"allowed_domains":["example.com"]`), true},
		{"claude", strings.Replace(shell(`,"allowed_domains":["example.com"]`), "Bash", "Monitor", 1), true},
		{"claude", inDialog(shell(`,"dangerouslyDisableSandbox":true`)), true},
		{"claude", shell(`,"dangerouslyDisableSandbox":false,"allowed_domains":[ ]`), false},
		{"claude", inDialog(shell("")), false},
		{"codex", shell(""), false},
		{"codex", inDialog(shell("")), true},
		{"codex", strings.Replace(agenttest.Captured(t, "codex-patch"), "PreToolUse", "PermissionRequest", 1), true},
		{"codex", `{"tool_name":"request_permissions","tool_input":{}}`, true},
		{"codex", agenttest.Captured(t, "codex-permissionrequest"), false},
		{"gemini", shell(`,"additional_permissions":{"network":true}`), true},
	} {
		// A mode's allow is no yes to leaving.
		if got := agenttest.Hook(t, row.agent, row.input); g.Last().Leaving() != row.leaving || row.leaving && got != "{}" {
			t.Errorf("%s, %s: sent %q and answered %s", row.agent, row.input, g.Last().Sandbox, got)
		}
	}
}

func TestApprovalAnswersTheAgentsDialogOnceAndOnlyForThatCall(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByHuman)
	agenttest.Play(t, "codex-mcp")
	agenttest.Play(t, "codex-shell")
	agenttest.Play(t, "claude-shell")
	g.Decision.Decision = call.Deny
	dialog := func(name string, pairs ...string) string {
		return strings.NewReplacer(append(pairs, "PreToolUse", "PermissionRequest")...).Replace(agenttest.Captured(t, name))
	}
	for _, step := range []struct{ name, agent, input, want string }{
		{"Codex's escalation", "codex", dialog("codex-shell"), `"deny"`},
		{"Claude Code's way out", "claude", dialog("claude-shell", `"command"`, `"dangerouslyDisableSandbox":true,"command"`), `"deny"`},
		{"another input", "codex", dialog("codex-mcp", `"hi"`, `"bye"`), `"deny"`},
		{"another turn", "codex", dialog("codex-mcp", "000000000002", "000000000003"), `"deny"`},
		{"the approved call", "codex", dialog("codex-mcp"), `"allow"`},
		{"the same again", "codex", dialog("codex-mcp"), `"deny"`},
		{"the approved command", "claude", dialog("claude-shell"), `"allow"`},
	} {
		if got := agenttest.Hook(t, step.agent, step.input); !strings.Contains(got, step.want) {
			t.Errorf("%s: got %s", step.name, got)
		}
	}
}

func TestNothingIsAllowedPastTheAgentsPlanMode(t *testing.T) {
	for _, by := range []call.Cause{call.ByMode, call.ByRule, call.ByGrant, call.ByHuman} {
		agenttest.UseGate(t, call.Allow, by)
		for _, name := range []string{"claude-write", "claude-shell", "claude-permissionrequest", "codex-permissionrequest"} {
			agent, _, _ := strings.Cut(name, "-")
			if got := agenttest.Hook(t, agent, strings.Replace(agenttest.Captured(t, name), `"default"`, `"plan"`, 1)); got != "{}" {
				t.Errorf("%s, by %s: got %s", name, by, got)
			}
		}
	}
}

func TestDirectoriesAddedToASessionArePartOfItsProject(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	home := os.Getenv("HOME")
	t.Setenv("CLAUDE_PROJECT_DIR", filepath.Join(home, "project"))
	agenttest.Write(t, filepath.Join(home, ".claude", "settings.json"), `{"permissions":{"additionalDirectories":["~/docs"]}}`)
	agenttest.Write(t, filepath.Join(home, "project", ".claude", "settings.local.json"), `{"permissions":{"additionalDirectories":["../api"]}}`)
	agenttest.Write(t, filepath.Join(home, "project", ".claude", "settings.json"), `{"permissions":{"additionalDirectories":["../cloned"]}}`)
	agenttest.Hook(t, "claude", `{"hook_event_name":"DirectoryAdded","session_id":"s1","directory":"`+home+`/typed"}`)
	counts := func(session, dir string) bool {
		agenttest.Write(t, filepath.Join(home, dir, "a"), "")
		agenttest.Hook(t, "claude", `{"session_id":"`+session+`","tool_name":"Write","tool_input":{"file_path":"`+home+"/"+dir+`/new"}}`)
		return g.Last().Disk != nil && len(g.Last().Disk.Dirs) == 1
	}
	for dir, want := range map[string]bool{"docs": true, "api": true, "typed": true, "cloned": false, "other": false} {
		if counts("s1", dir) != want {
			t.Errorf("%s: want %v", dir, want)
		}
	}
	if counts("s2", "typed") {
		t.Error("one session's directory counted for another")
	}
}

func TestOlderServerIsToBeUpgraded(t *testing.T) {
	agenttest.UseGate(t, call.Allow, call.ByMode).Config.Handler = http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/problem+json")
		w.WriteHeader(http.StatusBadRequest)
		_, _ = io.WriteString(w, `{"status":400,"code":"invalid","detail":"unknown field \"sandbox\""}`)
	})
	if got := agenttest.Play(t, "claude-shell"); !strings.Contains(got, `"deny"`) || !strings.Contains(got, "upgrade the server") {
		t.Errorf("got %s", got)
	}
}

func TestCursorsMCPCallIsAskedOnceWhereItsServerIsNamed(t *testing.T) {
	g := agenttest.UseGate(t, call.Deny, call.ByHuman)
	early := strings.Replace(agenttest.Captured(t, "cursor-shell"), `"Shell"`, `"MCP:send_note"`, 1)
	if got := agenttest.Hook(t, "cursor", early); !strings.Contains(got, `"deny"`) {
		t.Errorf("with no hook for the later event: %s", got)
	}
	agenttest.Install(t, "cursor", "")
	if got := agenttest.Hook(t, "cursor", early); !strings.Contains(got, `"allow"`) || len(g.Requests) != 1 {
		t.Errorf("with one: %s", got)
	}
	if got := agenttest.Play(t, "cursor-beforemcp"); !strings.Contains(got, `"deny"`) || g.Last().Tool != "mcp__demo__send_note" {
		t.Errorf("the later event: %s", got)
	}
}

type panicking struct{}

func (panicking) Read([]byte) (int, error) { panic("broken") }

func TestEveryFailureIsADenialThatNamesItsCause(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	endless, writer := io.Pipe()
	defer writer.Close()
	for _, agent := range []string{"claude", "codex", "gemini", "cursor"} {
		check := func(got, cause string) {
			t.Helper()
			if !strings.Contains(got, `"deny"`) || !strings.Contains(got, cause) {
				t.Errorf("%s: want a denial with %q, got %s", agent, cause, got)
			}
		}
		for input, cause := range map[string]string{
			"": "invalid JSON", `{"tool_name":"Bash"`: "invalid JSON", "[]": "wrong type", "null": "tool_name", `{"tool_name":7}`: "tool_name",
			`{"tool_name":"Bash","tool_name":"Read"}`:                                                               "duplicate",
			`{"tool_name":"Bash","tool_input":[]}`:                                                                  "tool_input",
			`{"tool_name":"Bash","tool_input":{}}`:                                                                  "command",
			`{"tool_name":"Bash","tool_input":{"command":"a\u0000b"}}`:                                              "NUL",
			`{"tool_name":"Write","tool_input":{"path":"a","content":"` + strings.Repeat("a", call.MaxBody) + `"}}`: "4 MiB",
		} {
			check(agenttest.Hook(t, agent, input), cause)
		}
		check(agenttest.HookFrom(t, agent, panicking{}, 0), "internal error")
		check(agenttest.HookFrom(t, agent, endless, 10*time.Millisecond), "deadline")
	}
	if len(g.Requests) > 0 {
		t.Errorf("bad input reached the server: %v", g.Requests)
	}
}

func TestAnotherAgentsEventIsRefusedByExitStatus(t *testing.T) {
	agenttest.UseGate(t, call.Allow, call.ByMode)
	var out strings.Builder
	err := hook.Hook{Agent: agenttest.Lookup(t, "claude")}.Run(t.Context(), strings.NewReader(agenttest.Captured(t, "gemini-shell")), &out, io.Discard)
	if err == nil || out.Len() > 0 {
		t.Errorf("got %v and %q", err, &out)
	}
}

func TestInputAsWindowsWritesItIsRead(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	text := strings.ReplaceAll(agenttest.Captured(t, "claude-shell"), "\n", "\r\n")
	for _, input := range []string{"\ufeff" + text, "\xff\xfe" + strings.Join(strings.Split(text, ""), "\x00") + "\x00"} {
		if got := agenttest.Hook(t, " Claude ", input); !strings.Contains(got, `"allow"`) || g.Last().Command() != "touch marker" {
			t.Errorf("got %s", got)
		}
	}
}

func TestBookkeepingAsksNobodyButAnMCPToolOfThatNameDoes(t *testing.T) {
	g := agenttest.UseGate(t, call.Deny, call.ByHuman)
	for agent, tool := range map[string]string{"claude": "TodoWrite", "codex": "update_plan", "gemini": "write_todos"} {
		if got := agenttest.Hook(t, agent, `{"tool_name":"`+tool+`","tool_input":{}}`); got != "{}" || len(g.Requests) > 0 {
			t.Errorf("%s: got %s", tool, got)
		}
	}
	if got := agenttest.Hook(t, "gemini", `{"tool_name":"write_todos","tool_input":{},"mcp_context":{"server_name":"s","tool_name":"write_todos"}}`); got == "{}" {
		t.Error("an MCP tool passed for bookkeeping")
	}
}

func TestChangingDirectoryDoesNotMoveTheWorkspace(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	started, _ := os.Getwd()
	t.Setenv("CLAUDE_PROJECT_DIR", "/work/claude")
	t.Setenv("GEMINI_PROJECT_DIR", "/work/gemini")
	for agent, want := range map[string]string{"claude": "/work/claude", "gemini": "/work/gemini", "codex": started, "cursor": "/work/a"} {
		agenttest.Hook(t, agent, `{"cwd":"/work","workspace_roots":["/work/a","/work/b"],"tool_name":"Bash","tool_input":{"command":"ls"}}`)
		if r := g.Last(); r.Workspace != want || r.Cwd != "/work" {
			t.Errorf("%s: workspace %q, cwd %q", agent, r.Workspace, r.Cwd)
		}
	}
}

func TestCursorIsAskedOnceWhenItAlsoRunsClaudesHook(t *testing.T) {
	g := agenttest.UseGate(t, call.Deny, call.ByHuman)
	if got := agenttest.Hook(t, "claude", agenttest.Captured(t, "cursor-shell")); !strings.Contains(got, `"deny"`) || g.Last().Workspace != "/home/dev/project" {
		t.Errorf("with no hook of its own: %s", got)
	}
	agenttest.Install(t, "cursor", "")
	if got := agenttest.Hook(t, "claude", agenttest.Captured(t, "cursor-shell")); got != "{}" || len(g.Requests) != 1 {
		t.Errorf("with a hook of its own: %s", got)
	}
}

func TestLinksAreJudgedAsWhatTheyLeadTo(t *testing.T) {
	g := agenttest.UseGate(t, call.Allow, call.ByMode)
	home := os.Getenv("HOME")
	project := filepath.Join(home, "project")
	agenttest.Write(t, filepath.Join(home, ".ssh", "config"), "")
	agenttest.Write(t, filepath.Join(home, ".aws", "cache", "x"), "")
	agenttest.Write(t, filepath.Join(project, "plain.md"), "")
	for link, target := range map[string]string{
		"project/a.txt": "plain.md", "project/notes.txt": "../.ssh/config", "project/chain": "notes.txt", "project/keys": "../.ssh",
		"project/dangling": "../.bashrc", "project/deep": "../.aws/cache", "project/loop": "loop", "project/.hidden.md": "../.ssh/config", "alias": "project",
	} {
		if err := os.Symlink(target, filepath.Join(home, link)); err != nil {
			t.Fatal(err)
		}
	}
	for _, root := range []string{project, filepath.Join(home, "alias")} {
		t.Setenv("CLAUDE_PROJECT_DIR", root)
		for command, want := range map[string]firewall.Verdict{
			"cat notes.txt": firewall.Block, "cat chain": firewall.Block, "echo x > keys/new": firewall.Block, "echo x > dangling": firewall.Block,
			"cat deep/../credentials": firewall.Block, "cat *.txt": firewall.Block, "cd keys && cat config": firewall.Block,
			"cat a.txt *.md loop": firewall.Pass, "echo x > new/file": firewall.Pass, "cat /etc/os-release /dev/stdin /proc/cpuinfo": firewall.Pass,
		} {
			input, _ := json.Marshal(map[string]any{"cwd": root, "tool_name": "Bash", "tool_input": call.TextInput("command", command)})
			agenttest.Hook(t, "claude", string(input))
			if got := firewall.New(firewall.Options{}).Check(g.Last()); got.Verdict != want {
				t.Errorf("%s in %s: got %v (%s) with links %v", command, root, got.Verdict, got.Reason, g.Last().Links)
			}
		}
	}
}
