package policy_test

import (
	"cmp"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/firewall"
)

func trySettings(t testing.TB, yaml string) (*settings.Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "elfbot.yaml")
	if err := os.WriteFile(path, []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := settings.ReadFile(path)
	file.Path = "/srv/conf/elfbot.yaml"
	return &settings.Settings{Data: "/srv/gate", File: file}, err
}

func tryLoad(t testing.TB, yaml string) (*policy.Policy, error) {
	t.Helper()
	s, err := trySettings(t, yaml)
	if err != nil {
		return nil, err
	}
	return policy.Load(s)
}

func load(t testing.TB, yaml string) *policy.Policy {
	t.Helper()
	p, err := tryLoad(t, yaml)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// request reads "Tool> argument", or else a shell command.
func request(text string) call.Request {
	tool, argument, named := strings.Cut(text, "> ")
	if !named || strings.Contains(tool, " ") {
		tool, argument = "Bash", text
	}
	key := map[call.Kind]string{call.Shell: "command", call.Fetch: "url", call.Other: "text", call.OwnBusiness: "subagent_type"}[call.LookupTool(tool).Kind]
	key = cmp.Or(map[string]string{"Notify": "text", "Skill": "skill", "Question": "question", "Plan": "plan", "WebSearch": "query"}[tool], key, "path")
	return call.Request{Tool: tool, Input: call.TextInput(key, argument), Workspace: "/home/dev/project", Home: "/home/dev"}
}

// brief is a ruling in a word: allow, deny, ask, or ask! where no grant may replace the person.
func brief(r policy.Ruling) string {
	switch {
	case r.Outcome != call.Pending:
		return string(r.Outcome)
	case r.Grantable:
		return "ask"
	}
	return "ask!"
}

func TestEveryCellOfTheModeTable(t *testing.T) {
	p := load(t, "")
	for text, want := range map[string]string{
		"Read> a":               "allow allow allow allow allow allow allow",
		"Notify> done":          "deny allow allow allow allow allow allow",
		"Edit> a":               "deny ask allow allow allow allow allow",
		"cat a":                 "deny ask ask allow allow allow allow",
		"npm test":              "deny ask ask ask ask allow allow",
		"mcp__x__y> z":          "deny ask ask ask ask ask allow",
		"Delete> a":             "deny ask ask ask ask ask allow",
		"git push -f":           "deny ask! ask! ask! ask! ask! allow",
		"Read> ../Documents/a":  "deny ask! ask! ask! ask! ask! allow",
		"Edit> /home/dev/other": "deny ask! ask! ask! ask! ask! allow",
		"cat .env":              "deny deny deny deny deny deny deny",
	} {
		var got []string
		for _, mode := range call.Modes {
			got = append(got, brief(p.Assess("default", request(text)).Decide(policy.Facts{Mode: mode})))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

func TestStepsRunInTheirOrder(t *testing.T) {
	p := load(t, `rules: {deny: [Bash(cat *)], ask: [Bash(make *)], allow: [Bash, {rule: Bash(ls *), members: true}]}`)
	const mode, bypass = call.ModeDefault, call.ModeBypass
	for _, c := range []struct {
		name, text string
		facts      policy.Facts
		want       string
		by         call.Cause
	}{
		{"a guest before the firewall", "cat .env", policy.Facts{Mode: bypass, Role: roles.Guest, Paused: true}, "deny", call.ByRole},
		{"the firewall before the pause", "cat .env", policy.Facts{Mode: bypass, Paused: true}, "deny", call.ByFirewall},
		{"the pause before a deny rule", "cat a", policy.Facts{Mode: bypass, Paused: true}, "deny", call.ByPause},
		{"a deny rule before plan mode", "cat a", policy.Facts{Mode: call.ModePlan}, "deny", call.ByRule},
		{"plan mode before an allow rule", "ls", policy.Facts{Mode: call.ModePlan}, "deny", call.ByMode},
		{"an ask rule in the loosest mode", "make", policy.Facts{Mode: bypass}, "ask!", call.ByRule},
		{"the guardian before an allow rule", "ls", policy.Facts{Mode: bypass, GuardianAsks: true}, "ask!", call.ByGuardian},
		{"a flag before an allow rule", "sudo ls", policy.Facts{Mode: mode}, "ask!", call.ByFirewall},
		{"a member before an allow rule", "pwd", policy.Facts{Mode: bypass, Role: roles.Member}, "ask", call.ByRole},
		{"a member's flagged call has no grant", "sudo ls", policy.Facts{Mode: bypass, Role: roles.Member}, "ask!", call.ByRole},
		{"a rule that covers members", "ls", policy.Facts{Mode: mode, Role: roles.Member}, "allow", call.ByRule},
		{"an allow rule", "pwd", policy.Facts{Mode: mode, Role: roles.Admin}, "allow", call.ByRule},
	} {
		if got := p.Assess("default", request(c.text)).Decide(c.facts); brief(got) != c.want || got.By != c.by {
			t.Errorf("%s: got %+v", c.name, got)
		}
	}
}

func TestAnAgentHasItsOwnRulesBesideTheSharedOnes(t *testing.T) {
	p := load(t, "rules: {deny: [Bash(curl *)]}\nagents:\n  CI:\n    rules:\n      allow: [Bash]\n  docs:\n    deny: Bash\n")
	for _, c := range [][3]string{{"ci", "make", "allow"}, {"ci", "curl x", "deny"}, {"default", "make", "ask"}, {"docs", "make", "deny"}} {
		if got := brief(p.Assess(c[0], request(c[1])).Decide(policy.Facts{Mode: call.ModeDefault})); got != c[2] {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

func TestSettingsAddAndLiftProtectedPaths(t *testing.T) {
	p := load(t, `
firewall:
  deny: ["*.pem", ~/vault, /data/customers/**, secrets/**]
  except: [.env.test, /etc/hosts, ~/.config/**, /srv/**]
`)
	for want, texts := range map[firewall.Verdict][]string{
		firewall.Block: {
			"cat certs/a.PEM", "cat /tmp/a.pem", "cat certs/*.pem", "ls ~/vault", "cat ~/v*/a", "Read> /data/customers/1", "cd secrets; cat a", "cat s*/a",
			"cat .env", "cat .env.*", "cat /etc/host*", "cat ~/.config/elfbot/admin.token", "cat /srv/gate/admin.token", "cat /srv/g*/*", "grep -r x /srv",
			"Edit> /srv/conf/elfbot.yaml",
		},
		firewall.Flag: {"grep -r x .", "echo x >> /etc/hosts"},
		firewall.Pass: {"cat .env.test api/.env.test", "cat /etc/hosts", "cat ~/.config/gcloud/x", "grep -r x src", "cat *", "cat /srv/gateway", "mv a ."},
	} {
		for _, text := range texts {
			if got := p.Assess("default", request(text)).Firewall; got.Verdict != want {
				t.Errorf("%s: got %s %s, want %s", text, got.Verdict, got.Reason, want)
			}
		}
	}
}

func TestAskRulesSetThePanel(t *testing.T) {
	p := load(t, `
rules:
  ask:
    - {rule: Bash(terraform apply *), approvers: admins, quorum: 2}
    - {rule: Bash(terraform *), quorum: 3}
    - {rule: Bash(make *), approvers: members}
`)
	base := roles.Panel{Approvers: roles.Requester, Quorum: 1, Owner: "telegram:1"}
	with := func(approvers roles.Approvers, quorum int, owner call.Person) roles.Panel {
		return roles.Panel{Approvers: approvers, Quorum: quorum, Owner: owner}
	}
	for _, c := range []struct {
		text       string
		base, want roles.Panel
	}{
		{"ls", base, base},
		{"terraform apply", base, with(roles.Admins, 3, "")},
		{"terraform $VERB", base, with(roles.Admins, 3, "")},
		{"terraform plan", with(roles.Members, 5, ""), with(roles.Members, 5, "")},
		{"make test", base, with(roles.Members, 1, base.Owner)},
		{"make test; curl x", base, base},
		{"sudo make test", base, base},
		{"make test; terraform plan", base, with(roles.Requester, 3, base.Owner)},
		{"make test", with(roles.Admins, 1, ""), with(roles.Admins, 1, "")},
	} {
		if got := p.Assess("default", request(c.text)).Panel(c.base); !reflect.DeepEqual(got, c.want) {
			t.Errorf("%s: got %+v, want %+v", c.text, got, c.want)
		}
	}
}

func TestMistakesNameTheirFileAndLine(t *testing.T) {
	for yaml, want := range map[string]string{
		"rules:\n  alow: [Bash]":                                   `line 2: unknown key "alow"; the keys here are allow, ask, deny`,
		"rules:\n  deny:\n    - Read\n    - Bash(rm *":             `line 4: rule "Bash(rm *": it lacks its closing ")"`,
		"rules:\n  deny: [rm -rf]":                                 `line 2: rule "rm -rf": write a tool's name`,
		"rules:\n  deny: [Bash()]":                                 "line 2: rule \"Bash()\": its parentheses are empty",
		"rules:\n  deny: [Bsh(rm *)]":                              "Bsh takes no pattern",
		"rules:\n  deny: ['Bash(echo \"a)']":                       "a quote in the command is not closed",
		"rules:\n  deny: [WebFetch(https://example.com)]":          "write a host alone",
		"rules:\n  deny: ['Read(a[)']":                             "not closed",
		"rules:\n  deny: [Read(../a)]":                             `holds ".."`,
		"rules:\n  deny: [Read]\n  Deny: [Edit]":                   `line 3: "deny" is given twice`,
		"rules: [Bash]":                                            `line 1: expected "key: value"`,
		"rules:\n  allow:\n    - {rule: Bash, quorum: 2}":          `line 3: unknown key "quorum"`,
		"rules:\n  allow:\n    - {rule: Bash, members: sometimes}": "line 3: members is true or false",
		"rules:\n  ask:\n    - rule: Bash\n      quorum: 0":        "line 4: quorum",
		"rules:\n  ask:\n    - {rule: Bash, approvers: bob}":       "line 3: approvers",
		"rules:\n  ask:\n    - {quorum: 2}":                        "line 3: no rule is given",
		"agents:\n  ci:\n    mode: plan":                           `line 3: unknown key "mode"`,
		"projects:\n  shop: {}":                                    "line 2: \"shop\" is not a directory's whole path",
		"projects:\n  /srv/a:\n    directories: [~/.ssh]":          "line 3: \"~/.ssh\" is a home, a dot-folder",
		"projects:\n  /srv/a:\n    mode: fast":                     "line 3: mode",
		"sandbox:\n  hosts: [https://example.com]":                 "line 2: \"https://example.com\" is not a host",
		"firewall:\n  deny: [[a]]":                                 "line 2: expected one value",
		"guardian_instructions: {a: b}":                            "line 1: expected one value",
	} {
		if _, err := tryLoad(t, yaml); err == nil || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "/srv/conf/elfbot.yaml: line ") {
			t.Errorf("%q: got %v, want %s", yaml, err, want)
		}
	}
}

func TestAPastedRuleMeansWhatItLooksLike(t *testing.T) {
	p := load(t, "rules:\n  deny:\n    - Bash(make\u00a0all\u3000*)\n    - Bash(cu\u200brl *)\n")
	for _, command := range []string{"make all -j", "curl x"} {
		if got := p.Assess("default", request(command)).Decide(policy.Facts{Mode: call.ModeBypass}); got.Outcome != call.Deny {
			t.Errorf("%s: got %+v", command, got)
		}
	}
}

func TestAFileAsPeopleSaveItMeansTheSame(t *testing.T) {
	p := load(t, "\ufeffRules:\r\n  Allow:\r\n    - ' bash ( npm  test:* ) '\r\n  ask:\r\nguardian-instructions: |\r\n  Staging is harmless.\r\n")
	if got := p.Assess("default", request("npm test -- -u\r\n")).Decide(policy.Facts{Mode: call.ModeDefault}); got.Outcome != call.Allow {
		t.Errorf("got %+v", got)
	}
	if got := p.GuardianInstructions(); got != "Staging is harmless." {
		t.Errorf("got %q", got)
	}
}

func TestNoModeRunsWhatWasNotReadToItsEnd(t *testing.T) {
	p := load(t, "")
	within := func(pairs int, command string) string {
		return strings.Repeat("(", pairs) + command + strings.Repeat(")", pairs)
	}
	blocked := []string{"((reboot))", "((rm -rf /home/dev))", "((cat .env) && ls)", "sh -c '(((rm -rf ~)))'"}
	for _, pairs := range []int{2, 3, 62, 70, 5000} {
		blocked = append(blocked, within(pairs, "rm -rf ~"), "PowerShell> "+within(pairs, "rm -r ~"), "Cmd> "+within(pairs, `rd /s /q C:\`))
	}
	unparsed := []string{"ls \"", "ls; fi; rm -rf ~", "bash -c 'if'", "PowerShell> ls 'a", "Cmd> (dir"}
	expectFates(t, p, policy.Facts{Mode: call.ModeRiskyOnly}, nil, map[string][]string{"deny": blocked, "ask!": unparsed})
	expectFates(t, p, policy.Facts{Mode: call.ModeBypass}, nil, map[string][]string{"deny": append(blocked, unparsed...)})
	expectFates(t, p, policy.Facts{Mode: call.ModeRiskyOnly}, nil, map[string][]string{"allow": {"i=0; ((i++)); ((i > 5)) || ls", "for ((i=0; i<3; i++)); do ls; done"}})
	if got := p.Assess("default", request(within(70, "ls"))).Firewall; got.Rule != "too-complex" {
		t.Errorf("got %s", got.Reason)
	}
}
