// Package firewall judges a tool call by what it would do. It reads text only:
// it runs nothing, and never looks at the server's disk or environment.
package firewall

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/call"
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
	Rule        string // empty on a pass
	Reason      string // a block's is for the agent, a flag's for the approver
	Blacklisted bool   // a blacklisted command rather than a protected path

	// Confined says that the call passed, and only reads and writes files in the workspace.
	Confined bool
	// Effects is what the call would do, with its links followed.
	Effects *effect.Effects
}

// Options adds to the built-in rules.
type Options struct {
	Own    []string        // elfbot's data directory and settings file
	Deny   []place.Pattern // more paths that are neither read nor written
	Except []place.Pattern // paths that the built-in rules leave alone
}

// Firewall is immutable. The zero value has the built-in rules.
type Firewall struct {
	denied []deniedPath
	except []place.Pattern
}

type deniedPath struct {
	*class
	pattern place.Pattern
}

var deniedBySettings = class{rule: "denied-path", what: "denied by this gate's settings", instead: "Do without it, or ask an elfbot admin"}

// New makes a firewall.
func New(o Options) *Firewall {
	f := &Firewall{except: o.Except}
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

// maxPathBytes bounds the work on a call that names many paths in a very long directory.
const maxPathBytes = 16 << 20

// Check judges a cleaned request.
func (f *Firewall) Check(req call.Request) (result Result) {
	defer func() {
		// A fault on one odd command must refuse that command, and no other.
		if fault := recover(); fault != nil {
			j := judge{result: Result{Effects: &effect.Effects{Site: new(place.Site)}}}
			j.refuse("internal-error", "made the firewall fail ("+show(fmt.Sprint(fault))+")", "Write it more simply, and tell an elfbot admin")
			result = j.result
		}
	}()
	e := effectsOf(req)
	followLinks(e, req.Links)
	j := judge{Firewall: f, site: e.Site, confined: !e.Outward, result: Result{Verdict: Pass, Effects: e}, names: make([]string, 0, 12)}
	for _, h := range e.Hazards {
		if h.Blacklisted {
			j.blacklist(h.Rule, h.Text)
		} else {
			j.flag(h.Rule, h.Text)
		}
	}
	room := maxPathBytes
	for _, a := range e.Accesses {
		if room -= len(e.Site.Cwd) + len(a.Path); room < 0 {
			j.flag("too-complex", "names too many paths to check")
			break
		}
		j.judgeAccess(a)
	}
	for _, u := range e.URLs {
		if host := Host(u); host == "169.254.169.254" || host == "metadata.google.internal" {
			j.flag("credentials", "asks the cloud's metadata service, which hands out credentials")
		} else if carriesSecret(u) {
			j.flag("secret-in-url", "sends a secret in a URL")
		}
	}
	for _, c := range e.Commands {
		j.confined = j.confined && c.FilesOnly && len(c.Env) == 0
	}
	j.result.Confined = j.confined && j.result.Verdict == Pass && len(e.URLs) == 0
	return j.result
}

// A judge keeps the gravest finding about one call; among equals, the first.
type judge struct {
	*Firewall
	site     *place.Site
	result   Result
	confined bool
	names    []string // scratch space
}

func (j *judge) flag(rule, text string) {
	if j.result.Verdict == Pass {
		j.result.Verdict, j.result.Rule, j.result.Reason = Flag, rule, "It "+text+"."
	}
}

func (j *judge) block(c *class, a effect.Access, p located) {
	if j.result.Verdict != Block {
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
	return strings.Map(func(c rune) rune {
		if !unicode.IsGraphic(c) {
			return unicode.ReplacementChar
		}
		return c
	}, place.Show(s))
}
