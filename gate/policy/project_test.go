package policy_test

import (
	"slices"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
)

const projects = `
firewall: {deny: ["*.pem"]}
sandbox: {hosts: [Example.com, "*.example.org", "127.0.0.1:4873"]}
projects:
  ~/project:
    rules: {allow: [Bash(make *)], deny: [Edit(web/gen/**)]}
    firewall: {except: [.env.test]}
    directories: [../docs]
  /srv/bank:
    mode: default
    firewall: {deny: [ledger/**]}
`

func TestAProjectHasItsOwnRules(t *testing.T) {
	p := load(t, projects)
	expectFates(t, p, inWorkspace, nil, map[string][]string{
		"allow": {"make all", "cat .env.test", "Edit> ../docs/a", "cat ledger/a"},
		"deny":  {"Edit> web/gen/a", "cat a.pem", "cat /srv/bank/ledger/a"},
	})
	expectFates(t, p, policy.Facts{Mode: call.ModeRiskyOnly}, nil, map[string][]string{"allow": {"npm test"}, "ask": {"cd /srv/bank && npm test"}})
	for _, c := range []struct{ workspace, project, text, want string }{
		{"/home/dev/project/web", "", "Edit> gen/a", "deny"},
		{"/home/dev/tree", "/home/dev/project", "make all", "allow"},
		{"/home/dev/project2", "", "make all", "ask"},
		{"/home/dev/project2", "", "cat .env.test", "deny"},
		{"/srv/bank", "", "Edit> a", "ask"},
		{"/srv/bank", "", "cat ledger/a", "deny"},
	} {
		req := request(c.text)
		req.Workspace, req.Disk = c.workspace, &call.Disk{Project: c.project}
		if got := brief(p.Assess("default", req).Decide(inWorkspace)); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAProjectsModeNeverLoosens(t *testing.T) {
	p := load(t, "projects: {~/project: {mode: bypassPermissions}}")
	expectFates(t, p, inWorkspace, nil, map[string][]string{"ask": {"npm test"}})
}

func TestTheSandboxGetsTheUsersPathsAndHosts(t *testing.T) {
	deny, except, hosts := load(t, projects).Sandbox()
	want := []string{"*.pem", "/srv/bank/ledger/**", "~/project/**/.env.test", "example.com", "*.example.org", "127.0.0.1:4873"}
	if got := slices.Concat(deny, except, hosts); !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestAHomeNeverBecomesPartOfAProject(t *testing.T) {
	for _, dir := range []string{"/home/dev", "/home/dev/.config", "/", "/home"} {
		req := request("Edit> " + dir + "/a")
		req.Disk = &call.Disk{Project: dir, Dirs: []string{dir}}
		if got := load(t, "").Assess("default", req).Decide(inWorkspace); got.Outcome == call.Allow {
			t.Errorf("%s: got %+v", dir, got)
		}
	}
}

func TestBothUnicodeFormsAreOnePath(t *testing.T) {
	const composed, decomposed = "priv\u00e9-\ud55c", "prive\u0301-\u1112\u1161\u11ab"
	for _, forms := range [][2]string{{composed, decomposed}, {decomposed, composed}} {
		p := load(t, "firewall: {deny: [~/"+forms[0]+"]}\nrules: {deny: [Read(a/"+forms[0]+"/**)]}")
		expectFates(t, p, inWorkspace, nil, map[string][]string{"deny": {"Read> ~/" + forms[1] + "/a", "cat a/" + forms[1] + "/b"}})
		req := request("Edit> /srv/" + forms[1] + "/a")
		req.Workspace = "/srv/" + forms[0]
		if got := p.Assess("default", req).Decide(inWorkspace); got.Outcome != call.Allow {
			t.Errorf("got %+v", got)
		}
	}
}
