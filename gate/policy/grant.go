package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"github.com/elfbot/elfbot/call"
)

// Grant is what an answer allows beyond the call that it was given for. The
// gate binds it to an agent, channel, requester and tool, and says how long it lasts.
type Grant struct {
	Kind    call.Answer // always, session or pattern; empty in an Offer that lacks it
	Digest  string      // always: the SHA-256 of what it binds
	Pattern string      // pattern: such as "pytest *"
	Project string      // pattern: the project in which it holds; empty if it is bound to a session instead
	Leaving bool        // it was given for leaving the sandbox
}

// Offer is the grant that each lasting answer to a prompt would give.
type Offer struct{ Always, Session, Pattern Grant }

// Binding names the part of a call that the answer always binds, beside its directory.
type Binding string

// The bindings.
const (
	BindsCommand Binding = "command"
	BindsPaths   Binding = "paths"
	BindsInput   Binding = "input"
)

// AlwaysBinds says what the answer always binds in a call to the tool.
func AlwaysBinds(tool call.Tool) Binding {
	switch tool.Kind {
	case call.Shell:
		return BindsCommand
	case call.EditFile:
		return BindsPaths
	default:
		return BindsInput
	}
}

// Digest is the SHA-256 of what always binds in the call. Digests are stored, so the recipe must not change.
func (a *Assessment) Digest() string {
	req := a.req
	parts := []string{req.Dir()}
	switch AlwaysBinds(a.Tool) {
	case BindsCommand:
		parts = append(parts, req.Input.Without("description", "justification", "explanation", "timeout", "timeout_ms").Canonical())
	case BindsPaths:
		parts = append(parts, req.Paths()...)
		// A yes to an edit does not cover deleting the file, or editing whatever it is later linked to.
		for _, f := range call.PatchFiles(req.Patch()) {
			if f.Deleted {
				parts = append(parts, "\x00deleted", f.Path)
			}
		}
		for _, link := range slices.Sorted(maps.Keys(req.Links)) {
			parts = append(parts, "\x00link", req.Links[link])
		}
	case BindsInput:
		parts = append(parts, req.Input.Canonical())
	}
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// project names the call's project for a pattern grant. It is never empty.
func (a *Assessment) project() string {
	site := a.Firewall.Effects.Site
	return cmp.Or(site.Workspace, site.Cwd, ".")
}

// Offer lists the grants that a prompt for the call may offer, given those that are held already.
func (a *Assessment) Offer(f Facts, held []Grant) Offer {
	if !a.Decide(f).Grantable {
		return Offer{}
	}
	leaving := a.req.Leaving()
	offer := Offer{Always: Grant{Kind: call.AnswerAlways, Digest: a.Digest(), Leaving: leaving}}
	if leaving {
		return offer
	}
	if a.req.Session != "" {
		offer.Session = Grant{Kind: call.AnswerSession}
	}
	if pattern := a.Pattern(); pattern != "" {
		offer.Pattern = Grant{Kind: call.AnswerPattern, Pattern: pattern, Project: a.project()}
	}
	return offer
}

// Granted reports whether the held grants, with the mode and the allow rules,
// cover a call that would otherwise be put to a person. It returns the indexes of the grants that it used.
func (a *Assessment) Granted(f Facts, held []Grant) (used []int, ok bool) {
	if len(held) == 0 || !a.Decide(f).Grantable {
		return nil, false
	}
	digest := a.Digest()
	for i, g := range held {
		if a.req.Leaving() && !g.Leaving {
			continue
		}
		if g.Kind == call.AnswerAlways && g.Digest == digest || g.Kind == call.AnswerSession ||
			g.Kind == call.AnswerPattern && (g.Project == "" || g.Project == a.project()) && a.Covers(g.Pattern) {
			return []int{i}, true
		}
	}
	return nil, false
}
