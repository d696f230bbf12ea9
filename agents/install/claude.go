package install

import (
	"cmp"
	"context"
	"fmt"
	"os/exec"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/elfbot/elfbot/agents"
	"github.com/elfbot/elfbot/agents/jsonedit"
	"github.com/elfbot/elfbot/agents/sandbox"
)

var claudeProfile = &profileFormat{
	file: "settings.json", needs: []string{"bwrap", "socat"}, portsCount: true, reloads: true, projectToDo: "Restart any running session.",
	apply: applyClaudeProfile, remove: removeClaudeProfile, relist: relistClaude, applyProject: applyClaudeProject, bearing: claudeSandboxSettings, try: tryClaudeSandbox,
}

func applyClaudeProfile(text string, p *sandbox.Profile, r *record) (string, error) {
	root, err := agents.ParseSettings(text, false)
	if err != nil {
		return "", err
	}
	e := &jsonedit.Editor{Root: root}
	// autoAllowBashIfSandboxed stays off: the hook's allow is enough, and without the hook Claude Code should ask.
	e.TurnOn("sandbox", "enabled")
	e.TurnOn("sandbox", "failIfUnavailable")
	e.TurnOn("sandbox", "network", "strictAllowlist")
	jsonedit.Include(e, p.Hosts, "sandbox", "network", "allowedDomains")
	jsonedit.Include(e, claudeFetchHosts(root, p), "sandbox", "network", "deniedDomains")
	if p.OpensLocalPorts() {
		e.TurnOn("sandbox", "network", "allowLocalBinding")
	}
	jsonedit.Include(e, p.Writable(), "sandbox", "filesystem", "allowWrite")
	jsonedit.Include(e, []string{p.Canary}, "sandbox", "filesystem", "denyRead")
	jsonedit.Include(e, p.Visible, "sandbox", "filesystem", "allowRead")

	type variable struct {
		Name string `json:"name"`
		Mode string `json:"mode"`
	}
	var variables []variable
	for _, name := range sandbox.SecretVariables {
		variables = append(variables, variable{name, "deny"})
	}
	jsonedit.Include(e, variables, "sandbox", "credentials", "envVars")

	// In the user's settings, only permission rules can name a path from the project's root.
	var rules []string
	claude, _ := agents.Lookup("claude")
	for _, name := range claude.Sandbox.Barred(*p) {
		rules = append(rules, "Edit(./"+name+")")
	}
	jsonedit.Include(e, rules, "permissions", "deny")
	p.Warnings = append(p.Warnings, claudeOpenings(root, e.Edits)...)
	if r.Edits = e.Edits; e.Err != nil {
		return "", e.Err
	}
	return relistClaude(root.String(), p, r)
}

func relistClaude(text string, p *sandbox.Profile, r *record) (string, error) {
	root, err := agents.ParseSettings(text, false)
	if err != nil {
		return "", err
	}
	jsonedit.Undo(root, r.ListEdits)
	hidden := append(slices.Clone(p.Hidden), p.SecretLinks())
	if p.SecretLinks() == "" {
		// On macOS each entry lengthens the command line that starts the sandbox, so only what exists is listed.
		present, _ := p.Present()
		hidden = slices.Concat(present, literally(p.Found.Secrets))
	}
	e := &jsonedit.Editor{Root: root}
	jsonedit.Include(e, hidden, "sandbox", "filesystem", "denyRead")
	jsonedit.Include(e, p.Found.ModuleRuns(), "sandbox", "filesystem", "denyWrite") // Claude Code protects the rest of what git runs
	r.ListEdits = e.Edits
	return root.String(), e.Err
}

// literally spells paths so that a bracket or a star in one, as in app/[id]/.env, is taken for no wildcard that misses it.
func literally(paths []string) (spelled []string) {
	for _, path := range paths {
		spelled = append(spelled, strings.NewReplacer("[", "?", "]", "?", "*", "?", "{", "?", "}", "?", `\`, "?").Replace(path))
	}
	return spelled
}

func applyClaudeProject(text string, git sandbox.GitAccess, r *record) (string, error) {
	root, err := agents.ParseSettings(text, false)
	if err != nil {
		return "", err
	}
	e := &jsonedit.Editor{Root: root}
	jsonedit.Include(e, git.Write, "sandbox", "filesystem", "allowWrite")
	// A denial would win over a worktree's own folder, and Claude Code keeps the others' by itself.
	jsonedit.Include(e, slices.DeleteFunc(git.ReadOnly, func(path string) bool { return len(git.Write) > 1 && path == git.Write[0]+"/worktrees" }), "sandbox", "filesystem", "denyWrite")
	r.Edits = e.Edits
	return root.String(), e.Err
}

func claudeSandboxSettings(text string) string {
	if root, err := agents.ParseSettings(text, false); err == nil && root.Get("sandbox").IsObject() {
		var own struct {
			Sandbox jsontext.Value `json:"sandbox"`
		}
		_ = json.Unmarshal([]byte(root.String()), &own)
		picked, _ := json.Marshal(own)
		return string(picked)
	}
	return ""
}

// claudeFetchHosts lists the hosts of the user's WebFetch rules, which Claude Code would open to scripts as well.
func claudeFetchHosts(root *jsonedit.Node, p *sandbox.Profile) (hosts []string) {
	for _, rule := range root.At("permissions", "allow").Items() {
		host, isFetch := strings.CutPrefix(strings.TrimSuffix(rule.Scalar(), ")"), "WebFetch(domain:")
		covers := func(pattern, name string) bool {
			matches, _ := path.Match(pattern, name)
			return matches
		}
		switch {
		case !isFetch || slices.ContainsFunc(p.Hosts, func(listed string) bool { return covers(listed, host) }):
		case slices.ContainsFunc(p.Hosts, func(listed string) bool { return covers(host, listed) }):
			p.Warnings = append(p.Warnings, fmt.Sprintf("the rule %s may open those hosts to scripts too; name single hosts in it", rule.Scalar()))
		default:
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// claudeOpenings names the user's own settings that widen the sandbox in ways that the proof cannot see.
func claudeOpenings(root *jsonedit.Node, ours []jsonedit.Edit) (warnings []string) {
	for key := range strings.FieldsSeq(`filesystem.allowWrite filesystem.allowRead filesystem.allow network.allowedDomains network.allow
		network.allowAllUnixSockets network.allowUnixSockets network.httpProxyPort network.socksProxyPort enableWeakerNestedSandbox allowNestedUserNamespaces`) {
		names := strings.Split("sandbox."+key, ".")
		n := root.At(names...)
		isOurs := slices.ContainsFunc(ours, func(e jsonedit.Edit) bool { return e.Item == nil && slices.Equal(e.Path, names) })
		if !isOurs && n != nil && n.Scalar() != "false" && n.Scalar() != "null" && (!n.IsArray() || len(n.Children) > 0) {
			warnings = append(warnings, "your own sandbox."+key+" stays, and widens the sandbox")
		}
	}
	return warnings
}

func removeClaudeProfile(text string, r record) (string, error) {
	root, err := agents.ParseSettings(text, false)
	if err != nil {
		return "", err
	}
	jsonedit.Undo(root, slices.Concat(r.Edits, r.ListEdits))
	return root.String(), nil
}

// tryClaudeSandbox calls the Bash tool through `claude mcp serve`, which needs no model and no account.
func tryClaudeSandbox(ctx context.Context, start func(...string) *exec.Cmd, command string) (string, error) {
	transport := &mcp.CommandTransport{Command: start("mcp", "serve"), TerminateDuration: 100 * time.Millisecond}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "elfbot"}, nil).Connect(ctx, transport, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "Bash", Arguments: map[string]string{"command": command}})
	if err != nil {
		return "", err
	}
	var output string
	for _, content := range result.Content {
		if text, ok := content.(*mcp.TextContent); ok {
			// A success comes as JSON, and a failure as plain text.
			output += cmp.Or(agents.DecodeInput([]byte(text.Text)).Text("stdout"), text.Text)
		}
	}
	return output, nil
}
