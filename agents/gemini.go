package agents

import (
	"cmp"
	"slices"
	"time"

	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/call"
)

var gemini = &Agent{
	Name: "gemini", Title: "Gemini CLI",
	ToDo: "Trust the project's folder in Gemini CLI. No hook can skip its own confirmation, so run it unattended with --approval-mode yolo.",
	Events: []*Event{
		{Name: "BeforeTool", Kind: BeforeTool, Answer: answerGemini},
		{Name: "AfterTool", Kind: AfterTool, Tell: addContext},
		{Name: "BeforeAgent", Kind: Instruction},
		{Name: "Notification", Kind: Notification},
		{Name: "AfterAgent", Kind: TurnEnd, Tell: keepGoing},
		{Name: "SessionStart", Kind: SessionStart},
		{Name: "SessionEnd", Kind: SessionEnd},
	},
	Settings: SettingsFormat{
		dir: ".gemini", file: "settings.json", homeVariable: "GEMINI_CLI_HOME",
		TimeoutUnit: time.Millisecond, Comments: true,
		extraDirs: []string{"context", "includeDirectories"}, SwitchesOff: geminiSwitchesOff,
	},
	Deadline:     50 * time.Second,
	rootVariable: "GEMINI_PROJECT_DIR",
	bookkeeping: `write_todos enter_plan_mode exit_plan_mode update_topic complete_task get_internal_docs
		list_background_processes read_background_output tracker_create_task tracker_update_task tracker_get_task
		tracker_list_tasks tracker_add_dependency tracker_visualize`,
	questionTool: "ask_user",
	NoticeOf:     geminiNotice,
	Result:       geminiResult,
	translate:    translateGemini,
}

// geminiFields are the members of a payload that only Gemini CLI sends.
type geminiFields struct {
	Response string `json:"prompt_response"`
	MCP      struct {
		Server string `json:"server_name"`
		Tool   string `json:"tool_name"`
	} `json:"mcp_context"`
}

func translateGemini(p Payload, r *call.Request) {
	if p.MCP.Server != "" {
		r.Tool = MCPTool(p.MCP.Server, cmp.Or(p.MCP.Tool, p.Tool))
	}
	if asksFor(*r, "additional_permissions") {
		r.Sandbox = call.SandboxLeaving
	}
}

func answerGemini(v Answer) Reply {
	if v.Outcome == NoOpinion {
		return emptyReply
	}
	return encode(struct {
		Decision call.Outcome `json:"decision"`
		Reason   string       `json:"reason,omitempty"`
	}{v.allowOrDeny(), v.denial()})
}

func geminiSwitchesOff(f *SettingsFile) bool {
	config := f.Root.Get("hooksConfig")
	isOurs := func(command *jsonedit.Node) bool { return f.Agent.HookArgs(command.Scalar()) != nil }
	return config.Get("enabled").Scalar() == "false" || slices.ContainsFunc(config.Get("disabled").Items(), isOurs)
}
