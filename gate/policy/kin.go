package policy

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall"
)

// Two grants cover more than one tool: the pattern for an MCP server's reading tools, and a CI workflow for the session.

// SharedTool is the tool under which a grant is kept if it covers the call's tool and others like it. It is empty if there are none.
func SharedTool(req call.Request) string {
	tool := call.ToolOf(req)
	if tool.Kind == call.EditFile {
		return "Edit"
	}
	if prefix := readingPrefix(tool); prefix != "" {
		return prefix + "*"
	}
	return ""
}

const (
	readingVerbs = "get list search read"
	// furtherVerbs say that a tool does more than its first word, as in get_or_create and search_replace.
	furtherVerbs = `and or then create add insert append prepend push pop put set write update edit modify patch replace rename move
		delete del remove rm clear purge drop reset send submit execute exec apply mark subscribe unsubscribe archive`
)

// readingPrefix is the "mcp__server__" of a tool whose name says that it only reads; empty for any other.
// The server's own hints about a tool are its claims, and count for nothing.
func readingPrefix(tool call.Tool) string {
	at := strings.LastIndex(tool.Name, "__")
	if tool.Kind != call.Other || !strings.HasPrefix(call.Fold(tool.Name), "mcp__") || at <= len("mcp__") {
		return ""
	}
	prefix, words := tool.Name[:at+2], call.NameWords(tool.Name[at+2:])
	if len(words) > 1 && !inList(readingVerbs, words[0]) && !inList(furtherVerbs, words[0]) && slices.Contains(call.NameWords(prefix), words[0]) {
		words = words[1:] // as in mcp__slack__slack_list_channels
	}
	if len(words) == 0 || !inList(readingVerbs, words[0]) || slices.ContainsFunc(words[1:], func(word string) bool { return inList(furtherVerbs, word) }) {
		return ""
	}
	return call.Fold(prefix)
}

// readingPattern is the pattern that would cover the call as one of its server's reading tools; empty if it is none, or runs a command.
func (a *Assessment) readingPattern() string {
	prefix := readingPrefix(a.Tool)
	if prefix == "" || len(a.Firewall.Effects.Commands) > 0 || a.leaving {
		return ""
	}
	return strings.TrimSuffix(strings.TrimPrefix(prefix, "mcp__"), "__") + ": " + strings.Join(strings.Fields(readingVerbs), ", ")
}

// workflow is the CI file for which a flagged edit may get a session's grant, since pushing it still asks. No other flagged call gets one.
func (a *Assessment) workflow() string {
	if a.Firewall.Verdict != firewall.Flag || a.req.Session == "" || a.req.Once || a.leaving || a.req.Dialog == call.DialogByRule {
		return ""
	}
	return a.Firewall.Workflow
}
