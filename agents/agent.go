// Package agents is elfbot's side on the agent's machine: it finds the
// server, speaks each coding agent's hook format, and installs the hooks.
//
// All that is particular to a coding agent is in its own file, as one [Agent] value.
package agents

import (
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/doctor"
)

// Agent describes one coding agent. A func field may be nil if none of its events needs it.
type Agent struct {
	Name  string // as typed on the command line
	Title string
	// ToDo is what the user must still do after installing.
	ToDo string

	// events are those that the hook answers. The first is the one before every tool call.
	events   []*event
	settings settingsFormat
	// deadline is for a hook that was given none, and is under the agent's default timeout.
	deadline time.Duration

	// rootVariable names the project's root in the hook's environment. Without it, the hook's directory is the root.
	rootVariable string
	// bookkeeping lists the tools that touch nothing but the agent's own state.
	bookkeeping string
	// questionTool asks the user questions, and planTool asks for a plan to be approved.
	questionTool, planTool string
	// answersInDialog says that the dialog's event can answer questions. Otherwise they are answered in a denial.
	answersInDialog bool
	// ruleAsks reports whether one of the user's own rules may have opened a dialog. An agent with dialogs needs it.
	ruleAsks func(*Agent, call.Request) bool
	// attended reports whether someone may be at the keyboard. It is for an agent whose dialog is open while the hook waits.
	attended func(payload) bool
	// waitsAtKeyboard picks the notifications about something that the chat cannot answer.
	waitsAtKeyboard func(payload) bool
	// translate corrects the request where the agent's payload departs from the common shape.
	translate func(payload, *call.Request)
	// sent recognises this agent's payload when it runs a hook that was installed for another agent.
	sent func(payload) bool
	// laterEvent names an event that will bring the same call again, with more detail.
	laterEvent func(payload) string
	// sandbox is nil for an agent whose sandbox elfbot cannot set up.
	sandbox *sandboxSupport
	// check adds the agent's own findings to the doctor's.
	check func(userSettings string) []doctor.Finding
}

// An event is one moment at which an agent runs the hook.
type event struct {
	name string
	kind eventKind
	// answer words a verdict for the agent. It is nil for an event that only informs the hook.
	answer func(verdict) reply
	// rewrites says that an allow may carry a new input for the tool.
	rewrites bool
	// asks says that the answer can make the agent open its dialog.
	asks bool
	// optional events are answered, but install does not add them.
	optional bool
}

type eventKind int

const (
	beforeTool eventKind = iota
	// dialog is where the agent would ask at its keyboard, after beforeTool let the call pass.
	dialog
	afterTool
	instruction // from the user
	directoryAdded
	notification
	turnEnd
	sessionEnd
	ignored
)

// settingsFormat says where an agent keeps its hooks, and how it writes them.
type settingsFormat struct {
	dir, file string // below the home or the project
	// localFile is a second file in a project's dir, which install never writes.
	localFile string
	// dirVariable moves the user's dir, and homeVariable the home that holds it.
	dirVariable, homeVariable string

	comments    bool          // the file may hold comments
	flat        bool          // entries are not grouped under matchers
	timeoutUnit time.Duration // of an entry's timeout
	// failClosed holds the members that make the agent block a call when the hook fails.
	failClosed failClosed
	// posixOnWindows says that a POSIX shell runs the entry there too.
	posixOnWindows bool
	// hereDocument says that the input may be appended to the entry's command, as Cursor does.
	hereDocument bool
	// addedDirs is the path of the member that lists more directories for a session.
	addedDirs []string
	// switchesOff reports whether a file turns elfbot's hook off.
	switchesOff func(*settingsFile) bool
}

var all = []*Agent{claude, codex, gemini, cursor}

// Lookup finds an agent by its name, in any letter case.
func Lookup(name string) (*Agent, error) {
	names := make([]string, len(all))
	for i, a := range all {
		names[i] = a.Name
	}
	name, err := call.OneOf(name, names...)
	if err != nil {
		return nil, err
	}
	return all[slices.Index(names, name)], nil
}

// event finds an event by its name. A payload that names none is a tool call.
func (a *Agent) event(name string) (*event, bool) {
	i := slices.IndexFunc(a.events, func(e *event) bool { return e.name == name || name == "" })
	if i < 0 {
		return nil, false
	}
	return a.events[i], true
}

func (a *Agent) hasDialog() bool {
	return slices.ContainsFunc(a.events, func(e *event) bool { return e.kind == dialog })
}

func (a *Agent) isBookkeeping(tool string) bool {
	return slices.Contains(strings.Fields(a.bookkeeping), tool)
}

func (a *Agent) asksUser(tool string) bool { return tool != "" && tool == a.questionTool }
