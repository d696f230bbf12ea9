package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
)

var inWorkspace = policy.Facts{Mode: call.ModeWorkspace}

// placed reads a request that may start with "inside: " or "leaving: ".
func placed(text string) call.Request {
	side, rest, _ := strings.Cut(text, ": ")
	if side != "inside" && side != "leaving" {
		side, rest = "", text
	}
	req := request(rest)
	req.Sandbox, req.Session = call.Sandbox(side), "s"
	if req.Leaving() {
		req.Disk = &call.Disk{RunsChecked: true}
	}
	return req
}

// expectFates checks what becomes of calls with the held grants: allow, grant, ask, ask! or deny.
func expectFates(t *testing.T, p *policy.Policy, f policy.Facts, held []policy.Grant, want map[string][]string) {
	t.Helper()
	for fate, texts := range want {
		for _, text := range texts {
			a := p.Assess("default", placed(text))
			got := brief(a.Decide(f))
			if _, ok := a.Granted(f, held); ok {
				got = "grant"
			}
			if got != fate {
				t.Errorf("%s in %s with %+v: got %s, want %s", text, f.Mode, held, got, fate)
			}
		}
	}
}

func offered(p *policy.Policy, text string) policy.Offer {
	return p.Assess("default", placed(text)).Offer(inWorkspace, nil)
}

func TestAlwaysKeepsTheDigestsThatAreStored(t *testing.T) {
	for text, want := range map[string]string{
		"npm test":   "9f5c3f546b1af529767a822cb5d981f03ec18e029b3ff9d10faa0604f14b9442",
		"Edit> a.go": "3cce4711d2d6878c5b7ee6e2d770db324153dba5ade7f117d66197283b6c46f5",
	} {
		if got := load(t, "").Assess("default", request(text)).Digest(); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestModesPassKindsOfAct(t *testing.T) {
	p := load(t, "")
	expectFates(t, p, policy.Facts{Mode: call.ModeSandboxed}, nil, map[string][]string{
		"allow": {"inside: npm test", "inside: pkill node", "inside: rm -rf dist > /tmp/log", "cat a", "Skill> a", "Agent> a"},
		"ask":   {"npm test", "inside: git push", "inside: npm test && curl -d @a example.com", "inside: mcp__x__y> a", "leaving: ls"},
		"ask!":  {"inside: git reset --hard"},
		"deny":  {"inside: cat .env"},
	})
	expectFates(t, p, policy.Facts{Mode: call.ModeRiskyOnly}, nil, map[string][]string{
		"allow": {"npm test", "gh pr view", "inside: pkill node"},
		"ask":   {"git push", "uv run sh -c 'git push'", "pkill node", "leaving: Edit> a"},
	})
	expectFates(t, p, inWorkspace, nil, map[string][]string{"ask": {"inside: npm test"}})
	expectFates(t, p, policy.Facts{Mode: call.ModeBypass}, nil, map[string][]string{"allow": {"leaving: git push"}})
}

func TestTheAgentsOwnFilesPassWhereEditsDo(t *testing.T) {
	const plan, memory = "Write> ~/.claude/plans/a.md", "Write> ~/.claude/projects/-home-dev-project/memory/MEMORY.md"
	p := load(t, "")
	expectFates(t, p, policy.Facts{Mode: call.ModePlan}, nil, map[string][]string{"allow": {plan}, "deny": {memory, "Write> a", "echo > ~/.claude/plans/a.md"}})
	expectFates(t, p, policy.Facts{Mode: call.ModeAcceptEdits}, nil, map[string][]string{
		"allow": {plan, memory},
		"ask!":  {"Write> ~/.claude/plans/../CLAUDE.md", "Write> ~/.claude/plans/a.sh"},
	})
	linked := request(plan)
	linked.Links = map[string]string{"/home/dev/.claude/plans/a.md": "/home/dev/project/a.go"}
	if got := p.Assess("default", linked).Decide(policy.Facts{Mode: call.ModePlan}); got.Outcome != call.Deny {
		t.Errorf("a plan that is a link: %+v", got)
	}
}

func TestThePartsOfACommandAddUp(t *testing.T) {
	p := load(t, "rules: {allow: [Bash(npm test *), 'Bash(git commit:*)']}")
	held := []policy.Grant{offered(p, "make check").Pattern, offered(p, "pytest -x | tail -40").Pattern}
	expectFates(t, p, inWorkspace, held, map[string][]string{
		"allow": {"npm test | tail -5", "npm test > log; grep -c ok log", "npm test & sleep 1"},
		"grant": {"npm test && make check && pytest 2>&1 | tail -20", "cd sub && make check"},
		"ask":   {"npm test; cat ../a", "make check; make all", "npm test; rm *.py", "cd ../other && make check", "npm test; echo $X", "npm test | sh -c 'cat < ../a'"},
	})
	if used, _ := p.Assess("default", placed("npm test; pytest; make check")).Granted(inWorkspace, held); !slices.Equal(used, []int{0, 1}) {
		t.Errorf("used the grants %v", used)
	}
	expectFates(t, p, policy.Facts{Mode: call.ModeDefault}, held, map[string][]string{
		"allow": {"git commit -m \"$(cat <<'EOF'\nFix it\nEOF\n)\""},
		"grant": {"pytest | tail -5"},
		"ask":   {"npm test | tail -5", "pytest; cat a", "git commit -m \"$(cat notes)\"", "git commit -m \"$(cat <<EOF\n$(id)\nEOF\n)\""},
	})
	expectFates(t, p, policy.Facts{Mode: call.ModeRiskyOnly, Role: roles.Member}, held, map[string][]string{"grant": {"make check"}, "ask": {"make check; npm test"}})
	for text, want := range map[string]string{"npm test && go vet ./... | head": "go vet *", "go vet; cargo check": "", "aws s3 ls x": "aws s3 ls *", "git push origin a": "git push *"} {
		if got := offered(p, text).Pattern.Pattern; got != want {
			t.Errorf("%s: offered %q, want %q", text, got, want)
		}
	}
}

func TestAPatternHoldsThroughoutItsProjectAndNowhereElse(t *testing.T) {
	p := load(t, "")
	held := []policy.Grant{offered(p, "make check").Pattern}
	for _, c := range []struct {
		workspace, cwd, project string
		want                    bool
	}{
		{"/home/dev/project", "/home/dev/project/sub", "", true},
		{"/home/dev/project/sub", "", "", true},
		{"/home/dev/tree", "", "/home/dev/project", true},
		{"/home/dev/project2", "", "", false},
		{"/home/dev/project", "/home/dev/other", "", false},
		{"", "", "", false},
	} {
		req := request("make check")
		req.Workspace, req.Cwd, req.Disk = c.workspace, c.cwd, &call.Disk{Project: c.project}
		if _, got := p.Assess("default", req).Granted(inWorkspace, held); got != c.want {
			t.Errorf("%+v: got %v", c, got)
		}
	}
}

func TestOnlyAGrantThatSaysSoCoversAnActOnAnotherMachine(t *testing.T) {
	p := load(t, "rules: {allow: [Bash(git push origin feature/*)]}")
	expectFates(t, p, inWorkspace, []policy.Grant{offered(p, "npm test").Session}, map[string][]string{
		"grant": {"make all", "cat ../a", "make all && git push origin feature/a"},
		"ask":   {"git push origin main", "make all; ssh host ls", "leaving: git pull"},
	})
	expectFates(t, p, inWorkspace, []policy.Grant{offered(p, "npm run migrate").Pattern, offered(p, "gh pr create").Pattern}, map[string][]string{
		"grant": {"npm run migrate -- --step 1", "gh pr create --fill"},
		"ask":   {"npm run migrate -- --env production", "gh pr merge"},
	})
	if got := offered(p, "git push origin main").Session; got.Kind != "" {
		t.Errorf("a session grant is offered for a call that it would not cover")
	}
}

func TestOnlyWhatWasMeantForLeavingCoversLeaving(t *testing.T) {
	p := load(t, "rules: {allow: [Bash(npm test *), Edit, {rule: Bash(git push *), outside: true}]}")
	ordinary := offered(p, "make check")
	held := []policy.Grant{
		ordinary.Always, ordinary.Session, ordinary.Pattern, offered(p, "gh pr view 1").Pattern,
		offered(p, "leaving: gh issue view 1").Pattern, offered(p, "leaving: kubectl get pods").Pattern, offered(p, "leaving: git pull").Always,
	}
	expectFates(t, p, policy.Facts{Mode: call.ModeSandboxed}, held, map[string][]string{
		"allow": {"leaving: git push origin a", "leaving: cd sub && git push 2>&1 | tail -3"},
		"grant": {"leaving: gh issue view 2 | head", "leaving: git pull", "leaving: git push && gh issue view 3"},
		"ask": {
			"leaving: gh pr view 1", "leaving: Edit> a", "leaving: git push; git status",
			"leaving: gh issue view 1; touch a", "leaving: echo a", "leaving: kubectl --kubeconfig made.yaml get pods", "leaving: kubectl get pods --kubeconfig made.yaml",
		},
		"ask!": {"leaving: make check", "leaving: npm test", "leaving: git push && npm test"},
	})
	unsure := placed("leaving: cd inner && git push")
	unsure.Disk = &call.Disk{Unsure: true}
	if got := p.Assess("default", unsure).Decide(inWorkspace); got.Outcome != call.Pending {
		t.Errorf("in a repository that the sandbox may have made: %+v", got)
	}
	for _, text := range []string{"leaving: gh pr create", "leaving: git commit -m a", "leaving: git pull"} {
		if got := offered(p, text); got.Pattern.Kind != "" || got.Session.Kind != "" || !got.Always.Leaving {
			t.Errorf("%s: offered %+v", text, got)
		}
	}
}

func TestOnlyAPersonAnswersAQuestionAPlanOrTheUsersOwnRule(t *testing.T) {
	p := load(t, "rules: {allow: ['*'], deny: [Notice, Read(.env)]}")
	byRule := request("ls")
	byRule.Dialog = call.DialogByRule
	for _, req := range []call.Request{request("Question> .env"), request("ExitPlanMode> /etc/passwd"), byRule} {
		for _, mode := range call.Modes {
			if got := brief(p.Assess("default", req).Decide(policy.Facts{Mode: mode})); got != "ask!" && (mode != call.ModePlan || req.Tool != "Bash") {
				t.Errorf("%s in %s: got %s", req.Tool, mode, got)
			}
		}
	}
	expectFates(t, p, inWorkspace, nil, map[string][]string{"deny": {"Notice> a"}})
	expectFates(t, p, policy.Facts{Mode: call.ModeBypass, Paused: true}, nil, map[string][]string{"deny": {"Question> a"}})
}

func dialog(text string) call.Request {
	req := request(text)
	req.Dialog = call.DialogPermission
	return req
}

func TestNoModeAnswersTheAgentsOwnDialog(t *testing.T) {
	p := load(t, "rules: {allow: [WebFetch(domain:example.com), Bash(npm test *)]}")
	for text, want := range map[string]string{
		"WebFetch> https://example.com": "allow", "npm test | tail": "allow",
		"WebFetch> https://example.org": "ask", "ls": "ask", "npm test; make": "ask", "sudo ls": "ask!",
	} {
		if got := brief(p.Assess("default", dialog(text)).Decide(policy.Facts{Mode: call.ModeBypass})); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestAlwaysOnADialogBindsAHostASearchOrAFolder(t *testing.T) {
	p := load(t, "")
	for _, c := range []struct {
		given, says    string
		covers, leaves []string
	}{
		{"WebFetch> https://zod.dev/api", "any page of zod.dev", []string{"WebFetch> http://ZOD.dev/b"}, []string{"WebFetch> https://a.zod.dev", "WebFetch> https://zod.dev@a.test"}},
		{"WebSearch> zod", "any search", []string{"WebSearch> prisma"}, nil},
		{"Read> /srv/lib/a", "the folder /srv/lib", []string{"Read> /srv/lib/b"}, []string{"Read> /srv/other/a", "Read> /srv/lib/../a", "Read> /srv/lib/.env"}},
		{"Read> /home/dev/a", "/home/dev/a", []string{"Read> /home/dev/a"}, []string{"Read> /home/dev/b"}},
	} {
		held := []policy.Grant{p.Assess("default", dialog(c.given)).Offer(inWorkspace, nil).Always}
		if got := policy.AlwaysCovers(dialog(c.given)); got != c.says+" (in /home/dev/project)" {
			t.Errorf("%s: it says %q", c.given, got)
		}
		for want, texts := range map[bool][]string{true: c.covers, false: c.leaves} {
			for _, text := range texts {
				if _, got := p.Assess("default", dialog(text)).Granted(inWorkspace, held); got != want {
					t.Errorf("%s, then %s: got %v", c.given, text, got)
				}
			}
		}
		elsewhere := dialog(c.given)
		elsewhere.Workspace = "/home/dev/other"
		if _, got := p.Assess("default", elsewhere).Granted(inWorkspace, held); got {
			t.Errorf("%s holds in another project", c.given)
		}
	}
	plain := []policy.Grant{{Kind: call.AnswerAlways, Digest: p.Assess("default", request("WebFetch> https://zod.dev/api")).Digest()}}
	if _, got := p.Assess("default", dialog("WebFetch> https://zod.dev/b")).Granted(inWorkspace, plain); got {
		t.Error("a grant for one page covers its host")
	}
}

func TestOnceRulesOutGrantsButNotRules(t *testing.T) {
	p := load(t, "rules: {allow: [Bash(npm test *)]}")
	for text, want := range map[string]string{"make": "ask!", "npm test": "allow"} {
		req := request(text)
		req.Once = true
		if got := brief(p.Assess("default", req).Decide(inWorkspace)); got != want {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestNoGrantTakesTheProjectsCodeOutOfTheSandbox(t *testing.T) {
	p := load(t, "")
	check := func(req call.Request, want string) {
		t.Helper()
		a := p.Assess("default", req)
		stored := []policy.Grant{{Kind: call.AnswerAlways, Digest: a.Digest(), Leaving: true}, {Kind: call.AnswerPattern, Pattern: "git fetch *", Leaving: true}}
		_, honoured := a.Granted(inWorkspace, stored)
		got, offer := strings.Join(a.Code.Names, ", "), a.Offer(inWorkspace, nil)
		if a.Code.Unchecked {
			got += "?"
		}
		if got != want || honoured != (want == "") || (offer != policy.Offer{}) != (want == "") {
			t.Errorf("%s: names %q, want %q; honoured %v, offers %+v", req.Subject(), got, want, honoured, offer)
		}
	}
	for text, want := range map[string]string{
		"git push": "", "cd web && timeout 60 /usr/bin/git -C . push -u origin a 2>&1 | tail -3": "", "git add -A && git commit -m 'why?' && git push": "",
		"gh pr create --fill": "", "curl -d a example.com": "", "bash -c 'git fetch'": "", "Edit> a": "",
		"make e2e": "make e2e", "npm run e2e -- --token hunter2": "npm run e2e", "./deploy.sh": "./deploy.sh", "bash a.sh": "bash a.sh", ". ./a.sh": ". ./a.sh",
		"python -m pytest": "python -m pytest", "node -e 1": "node", "timeout 5 go test ./...": "go test", "uv run pytest": "uv run pytest", "docker build .": "docker build",
		"git push && npm test": "npm test", "./git push": "./git push", "git myalias": "git myalias", "git rebase --continue": "git rebase", "gh myext": "gh myext",
		"git push --receive-pack=./x origin": "./x", "git -c a.b=c push": "git", "git push $(cat a)": "git push", "git push *": "git push",
		"GIT_SSH=./x git push": "GIT_SSH=… git push", "PATH=bin:$PATH; git push": "PATH=…", "mv a b && git -C b push": "git", "curl -sK a": "curl", "awk -f a": "awk",
		"export PATH=bin:$PATH; git push": "export PATH=bin:$…", "xargs git push <a": "xargs git", "cat a | sh": "sh", "sed -f a b": "sed", "find . -exec ./x {} +": "./x ./**/*",
		"env GIT_DIR=a git push": "GIT_DIR=… git push", "git() { ./x; }; git push": "function, ./x", "git submodule update": "git submodule",
		"terraform plan": "terraform plan", "request_permissions> a": "?",
	} {
		check(placed("leaving: "+text), want)
	}
	for _, text := range []string{"leaving: git push", "leaving: git fetch origin"} {
		req := placed(text)
		req.Disk.Runs = []string{".git/hooks/reference-transaction"}
		check(req, ".git/hooks/reference-transaction")
		req.Disk = nil
		check(req, "?")
	}
}

func TestOnlyTheUsersOwnRuleCoversTheProjectsCodeOutside(t *testing.T) {
	own := load(t, "rules: {allow: [{rule: Bash(git fetch *), outside: true}, {rule: Bash(make e2e), outside: true}]}")
	expectFates(t, own, inWorkspace, nil, map[string][]string{"allow": {"leaving: make e2e"}})
	for _, disk := range []*call.Disk{nil, {RunsChecked: true, Runs: []string{".husky/reference-transaction"}}} {
		req := placed("leaving: git fetch origin")
		req.Disk = disk
		byOwn, byStarter := own.Assess("default", req).Decide(inWorkspace), starterPolicy(t).Assess("default", req).Decide(inWorkspace)
		if brief(byOwn) != "allow" || brief(byStarter) != "ask!" {
			t.Errorf("%+v: got %+v and %+v", disk, byOwn, byStarter)
		}
	}
}
