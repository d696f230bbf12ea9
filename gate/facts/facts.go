// Package facts adds a session's rows of the log up to what it did. It is pure, and is the one
// source of the facts in a closing message, in the answer to /back and on the page.
package facts

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/forge"
)

// Tally takes one session's events, the oldest first. The zero Tally is empty.
type Tally struct {
	facts call.Facts
	calls []*outcome          // those that may be listed
	byID  map[string]*outcome // the same, by their requests
	// pushing holds the calls that push, and whose result and checkpoint are still to come.
	pushing []*outcome

	root     string // the first project that changed; names in any other start with its folder's
	files    map[string]call.FileChange
	unlisted int
	commits  []call.Commit
	pushes   []string
	lost     map[string]bool
	putBack  []string
}

// outcome is what became of one call.
type outcome struct {
	line  string
	kind  call.FactKind // empty if nothing more is to be said of it
	left  bool          // it was to run outside the sandbox
	refs  []string      // the remote-tracking branches that it would move, where the courier has said
	named []string      // the files that it would edit
	later []string      // those of them that run later
}

// Add counts an event.
func (t *Tally) Add(e audit.Event) {
	if t.byID == nil {
		t.byID, t.files, t.lost = map[string]*outcome{}, map[string]call.FileChange{}, map[string]bool{}
		t.facts.Since = e.Time
	}
	known := t.byID[e.Request]
	switch {
	case e.Changes != nil:
		t.addChanges(e.Workspace, *e.Changes)
	case e.Event == audit.InstructionGiven || e.Event == audit.WaitEnded || e.Tool == call.NoticeTool && e.Decision == "":
	case e.Tool == call.LossTool: // the checkpoints tell what became of it
	case e.Event == audit.KeyboardCrossed:
		t.list(e).kind = call.FactRanAnyway
	case e.Result != nil && !e.Result.OK:
		t.list(e).kind = call.FactFailed
	case e.Result != nil && known != nil && known.kind == call.FactPushUnknown:
		known.kind = call.FactPushWorked
	case e.Decision == call.Allow:
		t.addAllowed(e)
	case e.By == call.ByTimeout || e.By == call.ByUndeliverable:
		t.list(e).kind = call.FactLapsed
	case e.Decision == call.Deny && e.By != call.ByCancelled && e.Tool != "":
		t.list(e).kind = call.FactRefused
	}
}

// list returns the outcome of the event's call, which it adds if that is new.
func (t *Tally) list(e audit.Event) *outcome {
	if t.byID[e.Request] == nil {
		o := &outcome{line: e.Summary, left: e.Sandbox == call.SandboxLeaving}
		if call.LookupTool(e.Tool).Kind != call.Shell {
			o.line = strings.TrimSuffix(e.Tool+": "+e.Summary, ": ")
		}
		if e.Call != nil && e.Call.Dir() != "" && call.LookupTool(e.Tool).Kind != call.Shell {
			o.line = strings.ReplaceAll(o.line, " "+e.Call.Dir()+"/", " ")
		}
		if e.Call != nil && e.Call.IsAct() {
			o.line = e.Summary
		}
		t.byID[e.Request], t.calls = o, append(t.calls, o)
	}
	return t.byID[e.Request]
}

// addAllowed counts a call, and lists it if it leaves the sandbox, changes something on the forge, or edits.
func (t *Tally) addAllowed(e audit.Event) {
	var act call.Act
	if e.Call != nil && e.Call.IsAct() {
		if act, _ = e.Call.Act(); act.Step != "" { // it sends nothing
			return
		}
		if len(act.Pushes) == 0 && !onlyLooks(*e.Call) {
			t.list(e).kind = call.FactCarried
		}
	}
	t.facts.Calls++
	for _, request := range e.GivenOn { // a late yes has made up for the lapse
		if lapsed := t.byID[request]; lapsed != nil && lapsed.kind == call.FactLapsed {
			lapsed.kind, lapsed.left = "", false
		}
	}
	if e.Sandbox == call.SandboxLeaving {
		t.list(e)
	}
	if e.Call == nil {
		return
	}
	switch kind := call.ToolOf(*e.Call).Kind; {
	// A command inside the sandbox pushes by the courier, whose act has a row of its own.
	case len(act.Pushes) > 0 || kind == call.Shell && e.Sandbox != call.SandboxInside && pushes(*e.Call):
		o := t.list(e)
		o.kind, t.pushing = call.FactPushUnknown, append(t.pushing, o)
		for _, push := range act.Pushes {
			branch, _ := push.Branch()
			o.refs = append(o.refs, act.Remote+"/"+branch)
		}
	case kind == call.EditFile && t.root == "":
		t.list(e).named, t.list(e).later = edited(*e.Call)
	}
}

// onlyLooks reports whether one of the courier's acts only reads the project's own repository.
func onlyLooks(r call.Request) bool {
	act := firewall.New(firewall.Options{}).Check(r).Act
	return act != nil && act.Kind == forge.Look
}

// pushes reports whether a command runs git push.
func pushes(r call.Request) bool {
	if !strings.Contains(r.Command(), "push") {
		return false
	}
	effects := firewall.New(firewall.Options{}).Check(r).Effects
	for i := 0; effects != nil && i < len(effects.Commands); i++ {
		if c := effects.Commands[i]; c.Program == "git" && c.Verb > 0 && c.Words[c.Verb] == "push" {
			return true
		}
	}
	return false
}

// edited names the files that an edit tool would change, and those of them that run later.
func edited(r call.Request) (names, later []string) {
	effects := firewall.New(firewall.Options{}).Check(r).Effects
	for i := 0; effects != nil && i < len(effects.Accesses); i++ {
		if a, m := effects.Accesses[i], effects.Machine; a.Op.Changes() && !a.Found {
			name := strings.TrimPrefix(a.Path, cmp.Or(m.Workspace, m.Cwd, ".")+"/")
			if names = append(names, name); firewall.RunsLater(m, m.Abs(a.Path)) {
				later = append(later, name)
			}
		}
	}
	return names, later
}

func (t *Tally) addChanges(root string, c call.Changes) {
	t.root = cmp.Or(t.root, root, ".")
	named := func(name string) string {
		if root == t.root || root == "" {
			return name
		}
		return path.Base(root) + "/" + name
	}
	for _, file := range c.Files {
		file.Name = named(file.Name)
		if earlier, seen := t.files[file.Name]; seen {
			file.Before, file.RunsLater = earlier.Before, file.RunsLater || earlier.RunsLater
		}
		t.files[file.Name] = file
	}
	// Files without names may be the same ones each time, so the count is the least that is sure.
	if len(c.PutBack) > 0 {
		t.unlisted = max(0, t.unlisted-c.Unlisted)
	} else {
		t.unlisted = max(t.unlisted, c.Unlisted)
	}
	if len(c.Dropped) > 0 {
		t.commits = slices.DeleteFunc(t.commits, func(commit call.Commit) bool { return slices.Contains(c.Dropped, commit.ID) })
	}
	t.commits = append(t.commits, c.Commits...)
	t.addPushes(c.Pushes)
	for _, name := range c.Lost {
		t.lost[named(name)] = true
	}
	for _, name := range c.PutBack {
		t.putBack = append(t.putBack, named(name))
		if delete(t.lost, named(name)); strings.HasSuffix(name, ".git") {
			maps.DeleteFunc(t.lost, func(lost string, _ bool) bool { return strings.HasPrefix(lost, named(name)+"/") })
		}
	}
}

// addPushes counts the refs that have moved. They stand for the acts that name them, or else for the last command that pushes.
func (t *Tally) addPushes(pushes []call.Pushed) {
	if len(pushes) == 0 {
		return
	}
	moved := map[string]bool{}
	for _, push := range pushes {
		if moved[push.Ref] = true; push.Forced {
			t.pushes = slices.Insert(t.pushes, 0, push.Ref+" --force") // first, so that a short list shows it
		} else {
			t.pushes = append(t.pushes, push.Ref)
		}
	}
	for i, o := range t.pushing {
		seen := !slices.ContainsFunc(o.refs, func(ref string) bool { return !moved[ref] }) && (o.refs != nil || i == len(t.pushing)-1)
		if seen && o.kind != call.FactFailed {
			o.kind = ""
		}
	}
	t.pushing = nil
}
