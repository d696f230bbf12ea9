// Package agents says what each coding agent is: its events, its payloads, how it is
// answered, and where it keeps its settings. Each has a file here, with one [Agent] value.
//
// The packages below it act on that. Start at hook, which runs on every call.
package agents

import (
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
)

// Agent describes one coding agent. A func field may be nil if none of its events needs it.
type Agent struct {
	Name  string // as typed on the command line
	Title string
	// ToDo is what the user must still do after installing.
	ToDo string

	// Events are those that the hook answers. The first is the one before every tool call.
	Events   []*Event
	Settings SettingsFormat
	// Deadline is for a hook that was given none, and is under the agent's default timeout.
	Deadline time.Duration

	// rootVariable names the project's root in the hook's environment. Without it, the hook's directory is the root.
	rootVariable string
	// workspaceOf reads the root from a payload that names it.
	workspaceOf func(Payload) string
	// bookkeeping lists the tools that touch nothing but the agent's own state.
	bookkeeping string
	// questionTool asks the user questions.
	questionTool string
	// PlanTool asks for a plan to be approved.
	PlanTool string
	// AnswersInDialog says that the dialog's event can answer questions. Otherwise they are answered in a denial.
	AnswersInDialog bool
	// RuleAsks reports whether one of the user's own rules may have opened a dialog. An agent with dialogs needs it.
	RuleAsks func(*Agent, call.Request) bool
	// Attended reports whether someone may be at the keyboard. It is for an agent whose dialog is open while the hook waits.
	Attended func(Payload) bool
	// NoticeOf says which notice a notification is worth; empty for none.
	NoticeOf func(Payload) call.NoticeKind
	// CanWait reports whether a turn's end may be held for the next instruction, after so many in a row with no call between.
	CanWait func(p Payload, inARow int) bool
	// translate corrects the request where the agent's payload departs from the common shape.
	translate func(Payload, *call.Request)
	// sent recognises this agent's payload when it runs a hook that was installed for another agent.
	sent func(Payload) bool
	// LaterEvent names an event that will bring the same call again, with more detail.
	LaterEvent func(Payload) string
	// Yields says that a command may run on after the agent has stopped waiting for it, with no event to say so.
	Yields bool
	// Result reads how a call went from the event after it, if that says. An agent has either this or LookUpResult.
	Result func(Payload) (result call.Result, known bool)
	// LookUpResult finds out, at any later event, how the call with this id went, if it has ended.
	LookUpResult func(p Payload, callID string) (result call.Result, known bool)
	// Sandbox is nil for an agent whose sandbox elfbot cannot set up.
	Sandbox *SandboxSupport
}

// An Event is one moment at which an agent runs the hook.
type Event struct {
	Name string
	Kind EventKind
	// Answer writes the hook's conclusion for the agent. It is nil for an event that only informs the hook.
	Answer func(Answer) Reply
	// Tell writes something for the model to read, at an event that needs no answer. It may be nil.
	Tell func(event, text string) Reply
	// Tells says that an answer may carry something for the model to read.
	Tells bool
	// Rewrites says that an allow may carry a new input for the tool.
	Rewrites bool
	// Asks says that the answer can make the agent open its dialog.
	Asks bool
	// Wordless says that a turn's end brings no last message to pass on.
	Wordless bool
	// Optional events are answered, but install does not add them.
	Optional bool
}

// EventKind says what the hook does at an event.
type EventKind int

// The kinds of event.
const (
	BeforeTool EventKind = iota
	// Dialog is where the agent would ask at its keyboard, after BeforeTool let the call pass.
	Dialog
	AfterTool
	Instruction // from the user
	DirectoryAdded
	Notification
	TurnEnd
	TurnFailure // in place of TurnEnd, when the model has failed
	// Interruption follows Esc, in an agent that then kills its hooks with no signal that they could catch.
	Interruption
	SessionStart
	SessionEnd
)

// SettingsFormat says where an agent keeps its hooks, and how it writes them.
type SettingsFormat struct {
	dir, file string // below the home or the project
	// localFile is a second file in a project's dir, which install never writes.
	localFile string
	// DirVariable moves the user's dir, and homeVariable the home that holds it.
	DirVariable, homeVariable string

	Comments    bool          // the file may hold comments
	Flat        bool          // entries are not grouped under matchers
	TimeoutUnit time.Duration // of an entry's timeout
	// FailClosed holds the members that make the agent block a call when the hook fails.
	FailClosed FailClosed
	// PosixOnWindows says that a POSIX shell runs the entry there too.
	PosixOnWindows bool
	// HereDocument says that the input may be appended to the entry's command, as Cursor does.
	HereDocument bool
	// extraDirs is the path of the member that lists more directories for a session.
	extraDirs []string
	// SwitchesOff reports whether a file turns elfbot's hook off.
	SwitchesOff func(*SettingsFile) bool
}

// All lists the coding agents.
var All = []*Agent{claude, codex, gemini, cursor}

// Lookup finds an agent by its name, in any letter case.
func Lookup(name string) (*Agent, error) {
	names := make([]string, len(All))
	for i, a := range All {
		names[i] = a.Name
	}
	name, err := call.OneOf(name, names...)
	if err != nil {
		return nil, err
	}
	return All[slices.Index(names, name)], nil
}

// Event finds an event by its name. A payload that names none is a tool call.
func (a *Agent) Event(name string) (*Event, bool) {
	i := slices.IndexFunc(a.Events, func(e *Event) bool { return e.Name == name || name == "" })
	if i < 0 {
		return nil, false
	}
	return a.Events[i], true
}

// Has reports whether the hook is installed for an event of this kind.
func (a *Agent) Has(kind EventKind) bool {
	return slices.ContainsFunc(a.Events, func(e *Event) bool { return e.Kind == kind && !e.Optional })
}

// IsBookkeeping reports whether a tool touches nothing but the agent's own state.
func (a *Agent) IsBookkeeping(tool string) bool {
	return slices.Contains(strings.Fields(a.bookkeeping), tool)
}

// AsksUser reports whether a tool puts questions to the user.
func (a *Agent) AsksUser(tool string) bool { return tool != "" && tool == a.questionTool }

// FailClosed holds the members of an entry that make an agent block a call when its hook fails.
type FailClosed struct {
	OnFailure string `json:"onFailure,omitempty"`
	Cursor    bool   `json:"failClosed,omitzero"`
}

// Sender returns the agent that sent a payload to a's hook. It need not be a, since Cursor runs Claude Code's hooks too.
func (a *Agent) Sender(p Payload) *Agent {
	for _, other := range All {
		if other.sent != nil && other.sent(p) {
			return other
		}
	}
	return a
}

// MCPTool is the name under which an MCP server's tool is gated.
func MCPTool(server, tool string) string { return "mcp__" + server + "__" + tool }
