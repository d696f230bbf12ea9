// Package call holds the request and decision types that agents and the
// server share, and the table of tools. It imports nothing else of elfbot's.
package call

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on one request.
const (
	MaxBody    = 4 << 20
	MaxDepth   = 64
	MaxCommand = 256 << 10
	MaxLabel   = 1 << 10 // a title, and each part of an origin
	maxName    = 256
	maxPath    = 32 << 10
	maxFields  = 50_000 // in one object and those around it; each costs memory while repeats are looked for and names are sorted
	maxLinks   = 4096
)

// Request is a tool call that an agent wants to make.
type Request struct {
	Tool        string            `json:"tool" doc:"The tool's name, in any letter case." example:"Bash"`
	Input       Input             `json:"input" doc:"The tool's arguments."`
	Workspace   string            `json:"workspace,omitempty" doc:"The project's root on the agent's machine."`
	Cwd         string            `json:"cwd,omitempty" doc:"Where the call runs. Default: the workspace."`
	Home        string            `json:"home,omitempty" doc:"What ~ means on the agent's machine."`
	Session     string            `json:"session,omitempty" doc:"The agent's session. It gets its own thread, and can hold grants."`
	Requester   Person            `json:"requester,omitempty" doc:"The person the agent acts for." example:"telegram:42"`
	Chat        string            `json:"chat,omitempty" doc:"telegram:CHAT[/TOPIC] or discord:CHANNEL_OR_THREAD, within the agent's chats."`
	Mode        Mode              `json:"mode,omitempty" doc:"A mode no looser than the agent's own."`
	Reason      string            `json:"reason,omitempty" doc:"Why the agent wants this; shown to the approver."`
	Timeout     int               `json:"timeout,omitzero" minimum:"0" doc:"Seconds to wait for a person. It can only shorten the server's timeout."`
	Sandbox     Sandbox           `json:"sandbox,omitempty" doc:"inside: the caller will run it confined or not at all. leaving: it would run outside the agent's sandbox."`
	Courier     bool              `json:"courier,omitzero" required:"false" doc:"Set by elfbot's own hook and courier. On a command inside the sandbox: the courier will ask about its git and gh. On the tool Courier: this is that request."`
	Title       string            `json:"title,omitempty" doc:"Heads the prompt, marked as the agent's words. The whole input still follows."`
	Once        bool              `json:"once,omitzero" required:"false" doc:"No grant is offered or honoured."`
	Origin      Origin            `json:"origin,omitzero" required:"false" doc:"Where the call comes from, so that people can tell sessions apart."`
	Dialog      Dialog            `json:"dialog,omitempty" enum:"permission,rule" doc:"The agent's own dialog asks about this call, so the mode alone cannot allow it. rule: the user's own ask rule does, so only a person can."`
	Keyboard    bool              `json:"keyboard,omitzero" required:"false" doc:"Someone may be at the agent's keyboard, and the caller can open its dialog."`
	Confinement Confinement       `json:"confinement,omitzero" required:"false" doc:"What the sandbox means for this call. The hooks fill it in."`
	Links       map[string]string `json:"links,omitempty" doc:"Path to resolved path, for symbolic links. A path is then judged under both names."`
	Disk        *Disk             `json:"disk,omitzero" doc:"What the call would meet on the agent's disk. The hooks fill it in."`
}

// SetupProgram is the origin of the test prompt that `elfbot setup` sends, which no rule has caused.
const SetupProgram = "elfbot setup"

// Origin is the agent's own word on where a call comes from.
type Origin struct {
	Program string `json:"program,omitempty" example:"Claude Code"`
	Branch  string `json:"branch,omitempty"`
	Task    string `json:"task,omitempty" doc:"The first line of the user's instruction."`
}

// Dialog says why the agent itself would ask about a call at its keyboard. Empty means that it would not.
type Dialog string

// The reasons for a dialog.
const (
	DialogPermission Dialog = "permission"
	DialogByRule     Dialog = "rule"
)

// Parse reads one request from JSON and cleans it.
func Parse(data []byte) (Request, error) {
	var r Request
	if err := Decode(data, &r); err != nil {
		return Request{}, err
	}
	if err := r.Clean(); err != nil {
		return Request{}, err
	}
	return r, nil
}

// Clean puts the fields that people type into their one spelling, and refuses
// a request that could not be judged as it would run.
func (r *Request) Clean() (err error) {
	r.Tool = strings.TrimSpace(r.Tool)
	r.Session = strings.TrimSpace(r.Session)
	if r.Tool == "" {
		return errors.New(`"tool" is required, such as "Bash"`)
	}
	if r.Input == nil {
		return errors.New(`"input" is required, such as {"command": "npm test"}`)
	}
	if r.Timeout < 0 {
		return errors.New(`"timeout" must be a positive number of seconds`)
	}
	if r.Requester != "" {
		if r.Requester, err = ParsePerson(string(r.Requester)); err != nil {
			return fmt.Errorf(`"requester": %w`, err)
		}
	}
	if r.Chat != "" {
		chat, err := ParseChat(r.Chat)
		if err != nil {
			return fmt.Errorf(`"chat": %w`, err)
		}
		r.Chat = chat.String()
	}
	if r.Mode != "" {
		if r.Mode, err = ParseMode(string(r.Mode)); err != nil {
			return fmt.Errorf(`"mode": %w`, err)
		}
	}
	if r.Sandbox != "" {
		if r.Sandbox, err = OneOf(string(r.Sandbox), SandboxInside, SandboxLeaving); err != nil {
			return fmt.Errorf(`"sandbox": %w`, err)
		}
	}
	if r.Dialog != "" {
		if r.Dialog, err = OneOf(string(r.Dialog), DialogPermission, DialogByRule); err != nil {
			return fmt.Errorf(`"dialog": %w`, err)
		}
	}
	r.Title = strings.TrimSpace(r.Title)
	if r.Leaving() {
		r.Sandbox = SandboxLeaving
	}
	r.Workspace, r.Cwd, r.Home = trimLineEnd(r.Workspace), trimLineEnd(r.Cwd), trimLineEnd(r.Home)
	return errors.Join(
		checkName("tool", r.Tool), checkName("session", r.Session),
		checkText("workspace", r.Workspace, maxPath), checkText("cwd", r.Cwd, maxPath), checkText("home", r.Home, maxPath),
		checkText("title", r.Title, MaxLabel), checkText("origin.program", r.Origin.Program, MaxLabel),
		checkText("origin.branch", r.Origin.Branch, MaxLabel), checkText("origin.task", r.Origin.Task, MaxLabel),
		checkText("reason", r.Reason, MaxBody), checkLinks("links", r.Links), r.Disk.check(), r.Confinement.check(), r.checkInput(),
	)
}

// Leaving reports whether the call would run outside the agent's sandbox. The
// agents' own arguments count too, since an older hook sends only those.
func (r Request) Leaving() bool {
	disabled := strings.Trim(string(r.Input["dangerouslyDisableSandbox"]), "\" \t\r\n")
	permissions := r.Input.Text("sandbox_permissions")
	return r.Sandbox == SandboxLeaving || strings.EqualFold(disabled, "true") || permissions != "" && permissions != "use_default"
}

// Dir is the directory in which the call runs; empty if the request names none.
func (r Request) Dir() string {
	if r.Cwd != "" {
		return r.Cwd
	}
	return r.Workspace
}

// Command is a shell call's command, and empty for any other tool.
func (r Request) Command() string {
	if LookupTool(r.Tool).Kind != Shell {
		return ""
	}
	return r.Input.Text("command")
}

// Subject is the part of a call that says most about it: the command, the
// paths, the URL or the query, and failing those the whole input. It is not cut.
func (r Request) Subject() string {
	if r.IsAct() {
		return r.actSubject()
	}
	switch ToolOf(r).Kind {
	case Shell:
		return r.Command()
	case ReadFile, ListDir, EditFile, DeleteFile:
		return strings.Join(r.Paths(), ", ")
	case Search:
		return strings.TrimSpace(r.Input.Text("pattern") + " " + strings.Join(r.Paths(), ", "))
	case Fetch, ReadOnly:
		for _, key := range []string{"url", "query"} {
			if s := r.Input.Text(key); s != "" {
				return s
			}
		}
	case ForPerson:
		if s := cmp.Or(r.Input.Text("question"), r.Input.Text("plan"), r.Input.Text("text"), r.Input.Text("after")); s != "" || r.Tool == NoticeTool {
			return s
		}
	case Signal, OwnBusiness, Other:
	}
	return r.Input.Canonical()
}

func (r Request) checkInput() error {
	tool, named := ToolOf(r), LookupTool(r.Tool)
	if tool != named {
		return r.checkAsNamed()
	}
	if r.IsAct() {
		return r.checkAct()
	}
	if r.IsQuestion() {
		return r.checkQuestion()
	}
	if tool.Kind == ForPerson || tool.Kind == Other || tool.Kind == OwnBusiness || tool.Kind == Signal || tool.Kind == ReadOnly {
		return nil
	}
	for _, key := range usualPathKeys {
		if err := r.Input.checkText(key, maxPath); err != nil {
			return err
		}
	}
	switch {
	case tool.Kind == Shell:
		if err := r.Input.checkText("command", MaxCommand); err != nil {
			return err
		}
		if strings.TrimSpace(r.Command()) == "" {
			return fmt.Errorf(`%s needs "command" in its input`, tool.Name)
		}
	case tool.Patch:
		files := PatchFiles(r.Patch())
		if len(files) == 0 {
			return fmt.Errorf(`%s needs a patch in "command" that names a file, as in "*** Update File: notes.txt"`, r.Tool)
		}
		for _, f := range files {
			if err := checkText("input.command", f.Path, maxPath); err != nil {
				return err
			}
		}
	case tool.Kind == ReadFile || tool.Kind == EditFile || tool.Kind == DeleteFile:
		if len(r.Paths()) == 0 {
			return fmt.Errorf(`%s needs "path" or "file_path" in its input`, tool.Name)
		}
	}
	return nil
}

// checkAsNamed checks an unknown tool that has a known one's name. The firewall reads its command and paths as that tool's too.
func (r Request) checkAsNamed() error {
	problems := []error{checkText("input.command", r.Command(), MaxCommand)}
	for _, path := range r.Paths() {
		problems = append(problems, checkText("input.path", path, maxPath))
	}
	return cmp.Or(problems...)
}

func checkLinks(field string, links map[string]string) error {
	if len(links) > maxLinks {
		return &LimitError{What: fmt.Sprintf("%q", field), Limit: fmt.Sprintf("%d entries", maxLinks)}
	}
	for from, to := range links {
		if err := errors.Join(checkText(field, from, maxPath), checkText(field, to, maxPath)); err != nil {
			return err
		}
	}
	return nil
}

// checkText refuses NUL because the program that runs the call would stop
// reading there, and so run something other than what was judged.
func checkText(field, s string, limit int) error {
	if len(s) > limit {
		return &LimitError{What: fmt.Sprintf("%q", field), Limit: size(limit)}
	}
	if strings.ContainsRune(s, 0) {
		return fmt.Errorf("%q holds a NUL byte", field)
	}
	return nil
}

func checkName(field, s string) error {
	if err := checkText(field, s, maxName); err != nil {
		return err
	}
	if !utf8.ValidString(s) || strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsGraphic(c) }) {
		return fmt.Errorf("%q holds a control or invisible character", field)
	}
	return nil
}

func trimLineEnd(s string) string { return strings.TrimRight(s, "\r\n") }
