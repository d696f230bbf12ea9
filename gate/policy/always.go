package policy

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
	"github.com/elfbot/elfbot/security/firewall/effect"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/forge"
)

// Binding names the part of a call that the answer always binds.
type Binding string

// These hold in the call's directory.
const (
	BindsCommand Binding = "command"
	BindsPaths   Binding = "paths"
	BindsInput   Binding = "input"
)

// These are for an agent's own dialog, and hold throughout the project.
const (
	BindsHost   Binding = "host"   // any page of one host
	BindsSearch Binding = "search" // any web search
	BindsFolder Binding = "folder" // the files directly in one folder; for a search or a listing, that folder
)

// These are for the courier's acts, and hold throughout the project.
const (
	BindsLooking   Binding = "looking"
	BindsProposing Binding = "proposing"
)

// Binds says what the answer always binds in a call, and names the host or the folder if it is one.
func Binds(req call.Request) (binding Binding, name string) {
	switch tool := call.ToolOf(req); {
	case req.IsAct():
		if act := new(firewall.Firewall).Check(req).Act; act != nil && act.Kind == forge.Look {
			return BindsLooking, ""
		} else if act != nil && act.Kind == forge.Propose {
			return BindsProposing, ""
		}
	case tool.Kind == call.Shell:
		return BindsCommand, ""
	case tool.Kind == call.EditFile:
		return BindsPaths, ""
	case req.Dialog != call.DialogPermission:
	case tool.Name == "WebSearch":
		return BindsSearch, ""
	case tool.Kind == call.Fetch:
		if host := onlyHost(new(firewall.Firewall).Check(req).Effects); host != "" {
			return BindsHost, host
		}
	case tool.ReadOnly():
		if folder := onlyFolder(new(firewall.Firewall).Check(req).Effects, tool); folder != "" {
			return BindsFolder, folder
		}
	}
	return BindsInput, ""
}

// onlyHost is the host that a fetch goes to; empty if there are several, or it reads a file.
func onlyHost(e *effect.Effects) string {
	if len(e.URLs) == 0 || len(e.Accesses) > 0 {
		return ""
	}
	host := place.Host(e.URLs[0])
	if slices.ContainsFunc(e.URLs, func(u string) bool { return place.Host(u) != host }) {
		return ""
	}
	return host
}

// onlyFolder is the folder that a file tool stays in; empty if a link or a pattern leads out of it, or it is as wide as a home.
func onlyFolder(e *effect.Effects, tool call.Tool) string {
	if len(e.Accesses) == 0 {
		return ""
	}
	m := e.Machine
	folder := m.Abs(e.Accesses[0].Path)
	if tool.Kind == call.ReadFile {
		folder = path.Dir(folder)
	}
	strays := slices.ContainsFunc(e.Accesses, func(a effect.Access) bool { return !m.Under(m.Abs(a.Path), folder) })
	if strays || !place.IsAbs(folder) || place.Wild(folder) || m.Vital(folder) {
		return ""
	}
	return folder
}

// AlwaysCovers says in one short line what the answer always would cover, for a listing of grants.
func AlwaysCovers(req call.Request) string {
	what, where := req.Subject(), req.Dir()
	switch binding, name := Binds(req); binding {
	case BindsHost:
		what, where = "any page of "+name, firewall.MachineOf(req).Project
	case BindsSearch:
		what, where = "any search", firewall.MachineOf(req).Project
	case BindsFolder:
		what, where = "the folder "+name, firewall.MachineOf(req).Project
	case BindsLooking, BindsProposing:
		what, where = string(binding), firewall.MachineOf(req).Project
	case BindsCommand, BindsPaths, BindsInput:
	}
	return strings.TrimSuffix(audit.Summarize(what)+" (in "+audit.Summarize(where)+")", " (in )")
}

// WholeInput is all of a call's input that a yes binds. An act is the same act however the command that names it was spelt.
func WholeInput(req call.Request) string {
	if req.IsAct() {
		return req.Input.Without("named").Canonical()
	}
	return req.Input.Canonical()
}

// projectOf names a call's project for a grant. It is never empty.
func projectOf(m *place.Machine) string { return cmp.Or(m.Project, m.Cwd, ".") }

// Digest is the SHA-256 of what always binds in the call. Digests are stored, so the recipes must not change.
func (a *Assessment) Digest() string { return a.digest() }

func (a *Assessment) hashBinding() string {
	req := a.req
	parts := []string{req.Dir()}
	switch binding, name := Binds(req); binding {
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
		parts = append(parts, WholeInput(req))
	case BindsHost, BindsSearch, BindsFolder, BindsLooking, BindsProposing:
		parts = []string{"\x00" + string(binding), projectOf(a.Firewall.Effects.Machine), name} // no directory holds a NUL
	}
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return hex.EncodeToString(sum.Sum(nil))
}
