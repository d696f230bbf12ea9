package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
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

func TestAProjectsDeniedPathsHoldFromAboveAsSharedOnesDo(t *testing.T) {
	shared := load(t, "firewall: {deny: [~/project/shop.com/customers/**]}")
	for _, own := range []string{"firewall: {deny: [customers/**]}", "rules: {deny: [Read(customers/**), Edit(customers/**)]}"} {
		p := load(t, "projects: {~/project/shop.com: {"+own+"}}")
		for text, want := range map[string]string{
			"cat */customers/*": "deny", "cat */*/*": "deny", "cat s*/cust*/a": "deny", "cd shop.com && cat c*/a": "deny",
			"grep -r x .": "ask!", "grep -r --include=*.csv x": "ask!", "Grep> .": "ask!", "rg x": "ask!", "tar cf /tmp/a.tar .": "ask!", "cp -r . /tmp/x": "ask!",
			"find . -name '*.csv' -exec sed -i s/a/b/ {} +": "ask!", "grep -r x ../project": "ask!",
			"grep -r x blog": "allow", "cat */README.md": "allow", "ls": "allow", "cat blog/customers/a": "allow", "grep -r x shop.com/web": "allow",
		} {
			got, asShared := brief(p.Assess("default", request(text)).Decide(inWorkspace)), brief(shared.Assess("default", request(text)).Decide(inWorkspace))
			if got != want || asShared != want {
				t.Errorf("%s, %s: got %s, and %s when shared; want %s", own, text, got, asShared, want)
			}
		}
	}
	strict := load(t, "projects: {~/project/shop: {mode: default}}")
	expectFates(t, strict, inWorkspace, nil, map[string][]string{"ask": {"sed -i s/a/b/ */a.txt"}, "allow": {"sed -i s/a/b/ blog/a.txt"}})
}

func TestAWildcardForADirectoryMayMeanADeniedOne(t *testing.T) {
	for _, rules := range []string{"firewall: {deny: [customers/**, notes]}", "projects: {~/project: {firewall: {deny: [customers/**, notes]}}}"} {
		expectFates(t, load(t, rules), inWorkspace, nil, map[string][]string{
			"deny": {"cat */*", "cat */a.csv"}, "ask!": {"grep -r x *"}, "allow": {"ls *", "cat *", "cat web/*/a", "find . -type f"},
		})
	}
}

type linkFinder func(paths []string) map[string]string

func (f linkFinder) Links(paths []string) map[string]string { return f(paths) }

func TestRulesHoldUnderEitherNameOfALink(t *testing.T) {
	const linked, actual = "/home/dev/code", "/disk/code"
	const rules = `
firewall: {deny: [ROOT/shop/keys, ROOT/vault/*.db]}
rules: {deny: [Edit(ROOT/shop/gen/**)]}
projects:
  ROOT/shop: {mode: acceptEdits, firewall: {deny: [data/customers/**]}, rules: {allow: [Bash(make *), Bash(cat *), Bash(grep *)]}}
`
	for name, c := range map[string]struct {
		written, reported string
		server, hook      bool
	}{
		"the server sees the link":   {"~/code", actual, true, false},
		"only the hook sees it":      {"~/code", actual, false, true},
		"the agent reports the link": {actual, linked, false, true},
		"both use the link":          {"~/code", linked, true, true},
	} {
		lookUp := func(paths []string) map[string]string {
			links := map[string]string{}
			for _, path := range paths {
				if rest, ok := strings.CutPrefix(strings.Replace(path, "~", "/home/dev", 1), linked); ok {
					links[path] = actual + rest
				}
			}
			return links
		}
		s, _ := trySettings(t, strings.ReplaceAll(rules, "ROOT", c.written))
		if c.server {
			s.Disk = linkFinder(lookUp)
		}
		p, err := policy.Load(s)
		if err != nil {
			t.Fatal(err)
		}
		for _, row := range [][3]string{
			{"/shop", "make all", "allow"}, {"/shop", "ls", "ask"}, {"/shop", "cat a", "allow"}, {"/blog", "ls", "allow"}, {"/blog", "make all", "ask"},
			{"/shop", "cat keys/a", "deny"}, {"/shop", "Edit> gen/a", "deny"}, {"/shop/data", "cat customers/a", "deny"}, {"/shop/data", "grep -r x .", "ask!"},
			{"/blog", "cat ../vault/a.db", "deny"}, {"/blog", "Read> ../vault/a.txt", "allow"}, {"", "cat */*/*/*", "deny"}, {"", "Grep> .", "ask!"},
		} {
			req := request(row[1])
			req.Workspace = c.reported + row[0]
			if c.hook {
				req.Disk = &call.Disk{Links: lookUp(p.Paths())}
				req.Links = lookUp(append(firewall.Paths(new(firewall.Firewall).Check(req).Effects), req.Workspace))
			}
			if got := brief(p.Assess("default", req).Decide(inWorkspace)); got != row[2] {
				t.Errorf("%s: %q gave %s", name, row, got)
			}
		}
	}
}

func TestALinkNeverWidensAnAllowRule(t *testing.T) {
	req := request("Read> out/a")
	req.Links = map[string]string{"/home/dev/project/out": "/srv/other"}
	p := load(t, "rules: {allow: [{rule: Read(~/project/out/**), members: true}]}")
	if got := p.Assess("default", req).Decide(policy.Facts{Mode: call.ModeDefault, Role: roles.Member}); got.Outcome != call.Pending {
		t.Errorf("got %+v", got)
	}
}
