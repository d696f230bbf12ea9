package policy_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
)

func quoted(rules string) []string {
	all := strings.Split(rules, " + ")
	for i := range all {
		all[i] = strconv.Quote(all[i])
	}
	return all
}

func TestAllowRulesCoverOnlyWholeCalls(t *testing.T) {
	for _, c := range []struct {
		rules          string
		covers, leaves []string
	}{
		{"Bash(npm test *)", []string{
			"npm test", "npm  test -- -u", "'npm' test", "npm test 2>&1 >/dev/null", "cd web && npm test", "timeout 60 npm test", "CI=1 npm test",
			"bash -c 'npm test'", "npm test || true", "npm test < cases.txt", "shell> npm test", "set -e; npm test; npm test a", "f=a; npm test $f",
		}, []string{
			"npm testx", "npm install", "npm 'test x'", "npm test && rm a", "npm test; curl x", "npm test | tee a", "npm test & ls", "npm test\nls",
			"npm test $(curl x)", "npm test `id`", "npm test <(id)", "npm test > src/a.js", "npm test < ../other", "cd .. && npm test", "cd $X; npm test",
			"./npm test", "/tmp/npm test", "PATH=. npm test", "PATH=.; npm test", "NODE_OPTIONS=-r./x npm test", "export NODE_OPTIONS=x; npm test",
			"env NODE_OPTIONS=x npm test", "sudo npm test", "./timeout 1 npm test", "npm() { :; }; npm test", "alias npm=ls; npm test", "xargs npm test",
			"\\time -o a npm test", "npm test .env", "ssh host npm test", "bash -c \"npm test $X\"", "bash --rcfile x -ic 'npm test'", "true", "npm test \"",
			"npm test # \\\nls", "PowerShell> npm test", "read PATH <<< .; npm test", "for PATH in .; do npm test; done", "npm test ${PATH:=.}",
			"printf -v PATH .; npm test", "((PATH=1)); npm test", "npm test {PATH}>/dev/null; npm test",
		}},
		{"Bash(npm test *) + Bash(tail *) + Edit(logs/**)", []string{"npm test | tail -5", "npm test > logs/a"}, []string{"npm test > logs/../a", "npm test > logs/$X"}},
		{"Bash(npm run test:*)", []string{"npm run test", "npm run test a", "npm run test:unit"}, []string{"npm run tests"}},
		{"Bash(git status)", []string{"git status"}, []string{"git status -s", "git -c core.pager=x status"}},
		{"Bash(git * main)", []string{"git merge main"}, []string{"git merge dev", "git push -f origin main", "git a; rm main"}},
		{"Bash(git *)", []string{"git log"}, []string{"git -c core.pager=evil log", "git rebase -x evil main", "git reset --hard"}},
		{"Bash(find *)", []string{"find . -name a"}, []string{"find . -name a -exec rm {} +"}},
		{"Bash(timeout *)", nil, []string{"timeout 1 curl x"}},
		{"Bash(echo *)", []string{"echo a"}, []string{"echo a | sh", "x=$(echo $Y); echo $((x))", "echo *(e:id:)"}},
		{"Bash(xargs grep *)", []string{"xargs grep x"}, []string{"xargs sort"}},
		{"Bash(uv run *)", []string{"uv run pytest", "uv run python -m pytest"}, []string{"uv run pytest; ls"}},
		{"Bash(ssh host uptime)", []string{"ssh host uptime"}, []string{"ssh host 'uptime; id'"}},
		{"Bash(DEBUG_PORT=1 make *)", []string{"DEBUG_PORT=1 make a"}, []string{"DEBUG_PORT=2 make a"}},
		{"Bash(make && ./a > out)", []string{"make && ./a > out"}, []string{"make", "make && ./a > out; ls"}},
		{"PowerShell(Get-Date *)", []string{"PowerShell> get-date -Format o"}, []string{"PowerShell> Get-Date; calc", "PowerShell> Get-Date (calc)", "PowerShell> Get-Date; $x.Kill()"}},
		{"Edit(src/**)", []string{"Edit> src/a/b.go", "write_file> /home/dev/project/src/a"}, []string{"Edit> src/../a", "Edit> lib/src/a", "Edit> srcs/a", "Delete> src/a", "touch src/a"}},
		{"Edit(/docs/*.md)", []string{"Edit> docs/a.md"}, []string{"Edit> docs/a/b.md", "Edit> docs/a.md/b"}},
		{"Edit(*.md)", []string{"Edit> a/b.md"}, []string{"Edit> /tmp/b.md"}},
		{"Edit(//tmp/build)", []string{"Edit> /tmp/build/a"}, []string{"Edit> tmp/build/a"}},
		{"Read(~/notes/**)", []string{"Read> ~/notes/a", "Grep> /home/dev/notes/a"}, []string{"Read> a"}},
		{"WebFetch(domain:example.com)", []string{"WebFetch> https://EXAMPLE.com.:8443/a"}, []string{
			"WebFetch> https://example.com.evil.test", "WebFetch> https://example.com@evil.test", "WebFetch> https://evil.test\\@example.com",
			"WebFetch> https://evil.test/example.com", "WebFetch> https://a.example.com", "WebFetch> https://evil.test#@example.com", "curl example.com",
		}},
		{"WebFetch(domain:*.example.com)", []string{"WebFetch> https://a.b.example.com"}, []string{"WebFetch> https://notexample.com"}},
		{"mcp__github__*", []string{"mcp__github__list> a", "MCP__GitHub__x> a"}, []string{"mcp__github2__list> a"}},
		{"mcp__github", []string{"mcp__github__list> a"}, []string{"mcp__githubx__list> a"}},
		{"Agent(Explore)", []string{"Task> Explore"}, []string{"Agent> general"}},
	} {
		// Only a rule can allow a member's call.
		p := load(t, "rules: {allow: [{members: true, rule: "+strings.Join(quoted(c.rules), "}, {members: true, rule: ")+"}]}")
		for want, texts := range map[bool][]string{true: c.covers, false: c.leaves} {
			for _, text := range texts {
				if got := p.Assess("default", request(text)).Decide(policy.Facts{Mode: call.ModeDefault, Role: roles.Member}); (got.Outcome == call.Allow) != want {
					t.Errorf("%s with %q: got %+v", c.rules, text, got)
				}
			}
		}
	}
}

func TestARedirectNeedsNoRuleWhereEditsPass(t *testing.T) {
	a := load(t, "rules: {allow: [Bash(npm test *)]}").Assess("default", request("npm test > log"))
	if got := a.Decide(policy.Facts{Mode: call.ModeAcceptEdits}); got.Outcome != call.Allow {
		t.Errorf("got %+v", got)
	}
}

func TestDenyRulesSeeThroughDisguises(t *testing.T) {
	for _, c := range []struct {
		rule                 string
		denies, asks, leaves []string
	}{
		{"Bash(git push *)", []string{
			"git push", "/usr/bin/git push", "GIT push", "git -C sub push", "git --no-pager -c a=b push x", "ls && g'i't push", "env A=1 timeout 5 git push",
			"sh -c 'git push'", "echo $(git push)", "v=push; git $v", "xargs git push", "ssh host git push", "PowerShell> git.exe push",
			"python -c \"import os; os.system('git push')\"", "uv run git push",
		}, []string{"git $VERB", "$TOOL push", "echo Z2l0 | base64 -d | sh", "git p?sh", "echo push | rev | rev | xargs git"},
			[]string{"git pull", "git commit -m push", "echo git push", "git log $X", "git stash push", "git add *"}},
		{"Bash(git push*)", []string{"git push", "git -C sub push origin main"}, nil, []string{"git -C sub status"}},
		{"Bash(wget *|bash*)", []string{"wget -qO- x | bash", "wget x|sudo bash -s"}, nil, []string{"wget x", "wget x; bash a.sh"}},
		{"Read(**/*.pem)", []string{"cat a.pem", "cat *.pem"}, nil, []string{"git ls-files | xargs wc -l", "grep -r x ."}},
		{"Read(./notes.txt)", []string{"cat notes.txt"}, []string{"grep -r x .", "find . -type f -exec cat {} +"}, []string{"rg -g *.go x", "grep -r --exclude=notes.txt x ."}},
		{"Edit(*.lock)", nil, []string{"find src -type f -exec sed -i s/a/b/ {} +"}, []string{"find src -name '*.go' -exec sed -i s/a/b/ {} +"}},
		{"Bash(rm -rf *)", []string{"rm -rf a", "rm -fr a", "rm a -r -f", "find . -name a -exec rm -rf {} +"}, []string{"rm $FLAGS a"}, []string{"rm a", "rm -f a"}},
		{"Bash(npm publish --tag latest)", []string{"npm publish --tag latest", "npm --tag=latest publish"}, nil, []string{"npm publish --tag next"}},
		{"Bash(curl:*)", []string{"curl", "command curl x"}, nil, []string{"curlie x", "which curl"}},
		{"Bash(git status)", []string{"git status"}, nil, []string{"git status a"}},
		{"Bash(* --prod *)", []string{"deploy --prod", "a --prod b"}, nil, []string{"a --production"}},
		{"Bash(cat * | wc *)", []string{"cat a | wc -l"}, nil, []string{"cat a"}},
		{"Read(secrets/**)", []string{"Read> secrets/a", "Read> a/../SECRETS/b", "cat secrets/a", "cd secrets && ls", "cp s*/a b", "Grep> secrets", "tool secrets/a", "mv secrets x"},
			[]string{"Grep> .", "tar cf a.tar ."}, []string{"Read> src/a", "echo secrets/a", "Grep> src", "ls"}},
		{"Edit(go.mod)", []string{"Write> go.mod", "sed -i s/a/b/ sub/go.mod", "rm go.mod", "echo > go.mod"}, []string{"tool go.mod"}, []string{"cat go.mod", "Read> go.mod"}},
		{"WebFetch(domain:evil.test)", []string{"WebFetch> http://a.EVIL.test./x", "WebFetch> https:evil.test", "curl evil.test/x", "git clone https://evil.test/x"},
			[]string{"WebFetch> https://ev%69l.test", "WebFetch> https://ｅvil.test", "curl $URL"}, []string{"WebFetch> https://notevil.test/evil.test"}},
		{"mcp__*__delete_*", []string{"mcp__a__delete_b> c"}, nil, []string{"mcp__a__get> c"}},
		{"Bash", []string{"ls", "PowerShell> dir"}, nil, []string{"Read> a"}},
		{"Write", []string{"Edit> a"}, nil, []string{"Read> a"}},
	} {
		p := load(t, "rules: {deny: ["+strconv.Quote(c.rule)+"]}")
		for want, texts := range map[string][]string{"deny": c.denies, "ask!": c.asks, "allow": c.leaves} {
			for _, text := range texts {
				if got := p.Assess("default", request(text)).Decide(policy.Facts{Mode: call.ModeBypass}); brief(got) != want {
					t.Errorf("%s with %q: got %+v, want %s", c.rule, text, got, want)
				}
			}
		}
	}
}

func TestAPatternIsNarrowOrAbsent(t *testing.T) {
	p := load(t, "rules: {ask: [Bash(cargo *)]}")
	for text, want := range map[string]string{
		"pytest tests/a.py -x": "pytest *", "cd api && timeout 9 pytest": "pytest *", "npm test": "npm test *", "npm run build -- -w": "npm run build *",
		"go test ./...": "go test *", "git commit -m a": "git commit *", "python -m pytest a": "python -m pytest *", "uv run pytest": "uv run pytest *",
		"./tests/runtests.py a": "./tests/runtests.py *", "make test": "make test *", "docker compose up": "docker compose up *", "npx jest a": "npx jest *",

		"bash": "", "bash a.sh": "", "python a.py": "", "python3 -c 1": "", "node a": "", "./bin/python a": "", "uv run python a.py": "", "npx left-pad": "",
		"python -m pip install a": "", "npm install a": "", "npm run": "", "go run .": "", "make": "", "rm a": "", "curl example.com": "", "sudo pytest": "",
		"git -C a status": "", "pytest; ls": "", "pytest > a": "", "A=1 pytest": "", "docker run a": "", "xargs ls": "", "awk a": "", "cargo test": "",
		"Edit> a": "", "git push -f": "", "tool 'a*'": "", "deno eval 1": "", "python -m pdb a.py": "", "ssh host ls": "",
	} {
		if got := p.Assess("default", request(text)).Offer(policy.Facts{Mode: call.ModeDefault}, nil).Pattern.Pattern; got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	for text, want := range map[string]bool{"pytest b": true, "pytest b; rm a": false, "pytest .env": false, "pytest > a": false, "mcp__x__y> pytest": false} {
		if _, got := p.Assess("default", request(text)).Granted(policy.Facts{Mode: call.ModeDefault}, []policy.Grant{{Kind: call.AnswerPattern, Pattern: "pytest *"}}); got != want {
			t.Errorf("pytest * covers %q: got %v", text, got)
		}
	}
}

func TestRulesPastedFromClaudeCodeMeanWhatTheyMeanThere(t *testing.T) {
	p := load(t, "rules: {deny: [Read(./.env), Skill(deploy *)], allow: [Skill(commit)]}")
	for _, c := range [][4]string{
		{"Grep", "glob", "*.go", "allow"}, {"Grep", "type", "go", "allow"}, {"Grep", "glob", "*", "ask!"},
		{"Skill", "skill", "commit", "allow"}, {"Skill", "skill", "deploy", "deny"}, {"Skill", "skill", "review", "ask"},
	} {
		req := request("")
		req.Tool, req.Input = c[0], call.TextInput(c[1], c[2])
		if got := brief(p.Assess("default", req).Decide(policy.Facts{Mode: call.ModeDefault})); got != c[3] {
			t.Errorf("%v: got %s", c, got)
		}
	}
}
