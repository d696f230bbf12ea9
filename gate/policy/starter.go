package policy

import (
	"fmt"
	"slices"
	"strings"
)

// StarterGroup is some allow rules that `elfbot setup` offers to write into elfbot.yaml.
type StarterGroup struct {
	Comment string // one line
	Rules   []string
	Outside bool   // each is written with "outside: true", since it needs the network or a sign-in that the sandbox keeps out
	When    string // each one's condition; empty for none
}

// YAML is the group as items of an allow list, under its comment.
func (g StarterGroup) YAML(indent string) string {
	var extras string
	if g.Outside {
		extras += ", outside: true"
	}
	if g.When != "" {
		extras += ", when: '" + g.When + "'"
	}
	var out strings.Builder
	out.WriteString(indent + "# " + g.Comment + "\n")
	for _, rule := range g.Rules {
		if extras != "" {
			rule = "{rule: " + rule + extras + "}"
		}
		fmt.Fprintf(&out, "%s- %s\n", indent, rule)
	}
	return out.String()
}

// StarterRules are for commands and MCP tools that only look. A command has a wildcard
// only if none of its options runs a program, writes a file or shows a token.
func StarterRules() []StarterGroup {
	return []StarterGroup{
		{
			Comment: "Fetch from the project's own remote. No wildcard, since options of git fetch can run a program.",
			Rules:   []string{"Bash(git fetch)", "Bash(git fetch origin)", "Bash(git fetch origin main)", "Bash(git fetch origin master)"},
			Outside: true,
		},
		{
			Comment: "Read pull requests, issues and CI runs on GitHub.",
			Rules: []string{
				"Bash(gh pr view *)", "Bash(gh pr list *)", "Bash(gh pr diff *)", "Bash(gh pr checks *)", "Bash(gh pr status)",
				"Bash(gh issue view *)", "Bash(gh issue list *)", "Bash(gh run view *)", "Bash(gh run list *)", "Bash(gh run watch *)",
			},
			Outside: true,
		},
		{
			Comment: "Read the same through GitHub's MCP server.",
			Rules:   toolRules("github", "get_*", "list_*", "search_*", "issue_read", "pull_request_read"),
		},
		{
			Comment: "Look up the documentation of libraries.",
			Rules:   toolRules("context7", "resolve-library-id", "get-library-docs", "query-docs"),
		},
		{
			Comment: "Look at the page that the browser has open, and save nothing. Going elsewhere and clicking still ask.",
			Rules:   toolRules("playwright", "browser_snapshot", "browser_console_messages", "browser_wait_for"),
			When:    `"filename" not in input`,
		},
	}
}

// toolRules names some of an MCP server's tools, under its usual name and the one that it has as a plugin of Claude Code's.
func toolRules(server string, tools ...string) (rules []string) {
	for _, name := range []string{server, "plugin_" + server + "_" + server} {
		for _, tool := range tools {
			rules = append(rules, "mcp__"+name+"__"+tool)
		}
	}
	return rules
}

// withoutUnsafeStarters drops the starter rules for a call that leaves the sandbox and may run the project's code.
// They were offered as only looking, so unlike a rule of the user's own they are no consent to that.
func (a *Assessment) withoutUnsafeStarters(rules []rule) []rule {
	found := a.req.Disk != nil && len(a.req.Disk.Runs) > 0
	if mayHaveHooks := a.Code.Unchecked && len(a.Firewall.Effects.GitDirs) > 0; !found && !mayHaveHooks {
		return rules
	}
	starters := StarterRules()
	return slices.DeleteFunc(slices.Clone(rules), func(r rule) bool {
		return slices.ContainsFunc(starters, func(g StarterGroup) bool { return slices.Contains(g.Rules, r.text) })
	})
}
