// Package firewall judges a tool call by what it would do. It reads the request only:
// it runs nothing, and never looks at the server's disk or environment.
package firewall

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/invisible"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
)

// Verdict is the firewall's opinion of a call.
type Verdict string

// The verdicts.
const (
	Block Verdict = "block" // refused in every mode
	Flag  Verdict = "flag"  // dangerous or unreadable: no grant or allow rule covers it
	Pass  Verdict = "pass"
)

// Result is a verdict with its cause.
type Result struct {
	Verdict     Verdict
	Rule        string    // empty on a pass
	Reason      string    // a block's is for the agent, a flag's for the approver
	Flag        call.Flag // a flag's reason in parts
	Blacklisted bool      // a blacklisted command rather than a protected path

	// Confined says that the call passed, only reads and writes the project's files, and loses nothing.
	Confined bool
	// Plan says that the call only writes the agent's own plans.
	Plan bool
	// Workflow is the path of the project's CI file that an edit writes, if that is all that it does and all that is flagged.
	Workflow string
	// Act is set for a request of the courier's.
	Act *Act
	// NeedsLook says that a complete look at the disk could lift a flag, or show a command to be confined.
	NeedsLook bool
	// Effects is what the call would do, with its links followed.
	Effects *effect.Effects

	secretFile string // a secret file that the call was blocked from writing
}

// Options adds to the built-in rules.
type Options struct {
	Own    []string          // elfbot's data directory and settings file
	Deny   []place.Pattern   // more paths that are neither read nor written
	Except []place.Pattern   // paths that the built-in rules leave alone
	Dirs   []string          // more directories of the project
	Links  map[string]string // where paths of the settings lead, as far as the server's own disk tells
}

// Firewall is immutable. The zero value has the built-in rules.
type Firewall struct {
	denied []deniedPath
	except []place.Pattern
	dirs   []string
	links  []map[string]string
}

type deniedPath struct {
	*class
	pattern place.Pattern
}

var deniedBySettings = class{rule: "denied-path", secret: true, what: "denied by this gate's settings", instead: "Do without it, or ask an elfbot admin"}

// New makes a firewall.
func New(o Options) *Firewall { return new(Firewall).With(o) }

// With returns a firewall that has these options too.
func (f *Firewall) With(o Options) *Firewall {
	f = &Firewall{denied: slices.Clone(f.denied), except: slices.Concat(f.except, o.Except), dirs: slices.Concat(f.dirs, o.Dirs), links: append(slices.Clip(f.links), o.Links)}
	for _, p := range o.Own {
		if p != "" {
			f.denied = append(f.denied, deniedPath{&ownFiles, place.Literal(p)})
		}
	}
	for _, p := range o.Deny {
		f.denied = append(f.denied, deniedPath{&deniedBySettings, p})
	}
	return f
}

// Machine is MachineOf, with what the settings add.
func (f *Firewall) Machine(req call.Request) *place.Machine {
	machine := MachineOf(req)
	for _, links := range f.links {
		machine.AddLinks(links)
	}
	for _, dir := range f.dirs {
		machine.AddDir(dir)
	}
	return machine
}

// Check judges a cleaned request.
func (f *Firewall) Check(req call.Request) Result { return f.CheckContext(context.Background(), req) }

// CheckContext is Check for a caller who may leave. The call is then blocked.
func (f *Firewall) CheckContext(ctx context.Context, req call.Request) (result Result) {
	machine := f.Machine(req)
	defer func() {
		fault := recover()
		if fault == nil {
			return
		}
		// A call that was not read to its end is refused. So is one that meets a bug, which must stop no other call.
		j := judge{result: Result{Effects: &effect.Effects{Machine: machine}}}
		if overrun, ok := fault.(effect.Overrun); ok {
			j.refuse("too-complex", "goes past the limit of "+overrun.Limit, "Split it into smaller calls, or write it more simply")
		} else {
			j.refuse("internal-error", "made the firewall fail ("+show(fmt.Sprint(fault))+")", "Write it more simply, and tell an elfbot admin")
		}
		result = j.result
	}()
	e := &effect.Effects{Machine: machine, Budget: effect.NewBudget(ctx, sizeOf(req))}
	j := judge{Firewall: f, machine: machine, result: Result{Verdict: Pass, Effects: e}, names: make([]string, 0, 12)}
	if req.Disk != nil {
		j.disk = *req.Disk
	}
	e.SpareStash = j.disk.SpareStash
	e.Courier = req.Courier && req.Sandbox == call.SandboxInside && !req.Leaving() && call.ToolOf(req).Name == "Bash"
	if req.IsAct() {
		j.readAct(e, req)
	} else {
		readCall(e, req)
	}
	followLinks(e, req.Links)
	addFound(e, j.disk)
	j.judgeAll(ctx, e)
	if j.result.Verdict != Flag || j.flags != 1 || len(e.Accesses) != 1 || call.ToolOf(req).Kind != call.EditFile {
		j.result.Workflow = ""
	}
	return j.result
}

func sizeOf(req call.Request) (size int) {
	for _, value := range req.Input {
		size += len(value)
	}
	return size
}

func (j *judge) judgeAll(ctx context.Context, e *effect.Effects) {
	for _, h := range e.Hazards {
		if h.Blacklisted {
			j.blacklist(h.Rule, h.Text)
		} else {
			j.flag(h.Rule, call.Flag{Form: h.Text, Name: h.Name})
		}
	}
	for i := range e.Commands {
		c := &e.Commands[i]
		c.Confined = c.FilesOnly && len(c.Env) == 0 && !e.Outward && !j.disk.Unsure
	}
	j.result.Plan = len(e.Accesses) > 0
	confined := !e.Outward && !e.Background && len(e.URLs) == 0
	for i, a := range e.Accesses {
		if i%256 == 255 && ctx.Err() != nil {
			effect.Abandon()
		}
		if j.judgeAccess(a) {
			continue
		}
		confined = false
		if a.Command >= 0 && a.Command < len(e.Commands) && !a.Redirect {
			e.Commands[a.Command].Confined = false
		}
		j.strays = j.strays || a.Found
	}
	for _, c := range e.Copies {
		j.strays = c.Tree && !c.Moves && !j.looked() || j.strays
	}
	if lost := j.disk.Loses; len(lost) == 1 {
		j.flag("destroy-work", call.Flag{Form: "deletes or empties {name}, which git cannot restore", Name: show(lost[0])})
	} else if len(lost) > 1 {
		j.flag("destroy-work", call.Flag{Form: "deletes or empties {name} and other files, which git cannot restore", Name: show(lost[0])})
	}
	for _, u := range e.URLs {
		j.judgeURL(u)
	}
	for i := range e.Commands {
		c := &e.Commands[i]
		c.Confined = c.Confined && !j.strays
		confined = confined && c.Confined
	}
	j.result.Confined = confined && j.result.Verdict == Pass
}

// looked reports whether the disk has been looked at in full, and records that it matters.
func (j *judge) looked() bool {
	j.result.NeedsLook = true
	return j.disk.Complete
}

// A judge keeps the gravest finding about one call; among equals, the first.
type judge struct {
	*Firewall
	machine *place.Machine
	result  Result
	disk    call.Disk
	strays  bool // some command, it is not known which, may leave the project
	flags   int
	names   []string // scratch space
}

func (j *judge) flag(rule string, why call.Flag) {
	if j.flags++; j.result.Verdict == Pass {
		j.result.Verdict, j.result.Rule, j.result.Reason, j.result.Flag = Flag, rule, why.English(), why
	}
}

func (j *judge) block(c *class, a effect.Access, p located) {
	if c.secret && a.Op == effect.Write && !a.Found {
		j.result.secretFile = show(p.abs)
	}
	switch {
	case j.result.Verdict == Block:
	case a.Found && a.Op == effect.Delete: // it goes with its directory, which a person may agree to
		j.flag(c.rule, call.Flag{Form: "{action} {name}, which is {kind}", Action: verb(a), Name: show(p.abs), Kind: c.what})
	case a.Found:
		j.refuse(c.rule, "also "+verb(a)+" "+show(p.abs)+", which is "+c.what, j.advice(a))
	default:
		j.refuse(c.rule, verb(a)+" "+show(p.abs)+", which is "+c.what, c.instead)
	}
}

func (j *judge) blacklist(rule, text string) {
	if !j.result.Blacklisted {
		j.refuse(rule, text, "No mode or person can allow this here; if it is needed, ask the user to run it themselves")
		j.result.Blacklisted = true
	}
}

func (j *judge) refuse(rule, text, instead string) {
	j.result.Verdict, j.result.Rule = Block, rule
	j.result.Reason = "[firewall] Blocked by rule " + rule + ": the call " + text + ". " + instead + "."
}

// show keeps an agent's text short and on one line.
func show(s string) string {
	const most = 160
	if len(s) > most {
		// A cut at a slash leaves no part of a name, which could be half a secret that masking would miss.
		head, tail := s[:most/2], s[len(s)-most/2:]
		s = head[:strings.LastIndexByte(head, '/')+1] + "…"
		if i := strings.IndexByte(tail, '/'); i >= 0 {
			s += tail[i:]
		}
	}
	return invisible.EscapeLine(place.Show(s))
}
