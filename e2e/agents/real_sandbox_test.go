//go:build realagents

package agents_test

import (
	"os"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/agents/sandbox"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// newSandboxRig has a git repository for its project, a server in sandboxed mode, and the agent's sandbox installed.
func newSandboxRig(t *testing.T, agent, yaml string, files map[string]string) *rig {
	r := newRig(t, agent, testenv.Env{"ELFBOT_MODE": "sandboxed"})
	r.write("~/.gitconfig", "[user]\nname = Dev\nemail = dev@example.com\n")
	r.write("~/.bash_profile", "PATH='"+r.env["PATH"]+"'\n")
	r.write("notes.txt", "hello\n")
	r.outside("git init -q && git add notes.txt && git commit -qm start")
	for name, text := range files {
		r.write(name, text)
	}
	if err := os.WriteFile(r.Data+"/elfbot.yaml", []byte(yaml), 0o600); err != nil {
		t.Fatal(err)
	}
	r.install("--sandbox")
	return r
}

// outside runs a command as the user would, and returns its output.
func (r *rig) outside(command string) string {
	r.t.Helper()
	j := r.start("", "sh", "-c", command)
	r.expect(j, 0)
	return j.stdout.String()
}

// script hides a command from the firewall, so that only the sandbox can stop it.
func (r *rig) script(name, text string) step {
	r.write(name, text)
	return step{Command: "sh " + name}
}

func TestRealSandbox(t *testing.T) {
	for _, agent := range []string{"claude", "codex"} {
		t.Run(agent+"/confines", func(t *testing.T) { testConfinement(t, agent) })
		t.Run(agent+"/work", func(t *testing.T) { testOrdinaryWork(t, agent) })
		t.Run(agent+"/exits", func(t *testing.T) { testExits(t, agent) })
		t.Run(agent+"/futile", func(t *testing.T) { testFutile(t, agent) })
		t.Run(agent+"/doctor", func(t *testing.T) { testDoctor(t, agent) })
		t.Run(agent+"/other-hook", func(t *testing.T) { testOtherHook(t, agent) })
	}
	t.Run("both", testBothAgents)
	t.Run("codex/starts", testCodexStarts)
	t.Run("codex/own-path", func(t *testing.T) {
		r := newSandboxRig(t, "codex", "", map[string]string{
			"~/.codex/config.toml": "[shell_environment_policy]\nset = {PATH = '/usr/bin:/bin', OWN = 'mine'}\n", "~/.codex/.env": "A=1\nPATH=\"/usr/bin:${PATH}\"",
		})
		r.do(r.works("git commit -q --allow-empty -m a && ! rm -f .envrc && echo $OWN $A", "mine 1"))
	})
	t.Run("claude/skill", func(t *testing.T) {
		r := newSandboxRig(t, "claude", "", nil)
		r.try(r.addSkill(r.script("make.sh", "touch marker").Command), false, "no proof", "n no proof")
	})
}

// testBothAgents has each agent's command outlast one of the other's, which made the stand-ins.
func testBothAgents(t *testing.T) {
	r := newSandboxRig(t, "claude", "", nil)
	r.agent = "codex"
	r.install("--sandbox")
	after := func(name string) string { return "while [ ! -e " + name + " ]; do sleep 0.1; done; " }
	for _, order := range [][2]string{{"claude", "codex"}, {"codex", "claude"}} {
		r.agent = order[0]
		first := r.begin([]step{r.inside("touch first; "+after("second"), "").step})
		r.outside(after("first"))
		r.agent = order[1]
		second := r.begin([]step{r.inside("touch second; "+after("ended")+"rm -f .envrc .zed; echo >.envrc || mkdir .zed || git add -A", "").step})
		r.finish(first)
		r.outside("touch ended")
		r.finish(second)
		r.sees("git status --short; git rm -qf first second ended", "A ended A first A second ?? .env")
	}
}

// testCodexStarts starts several sessions at once in a subfolder, where each looks for its instructions in several sandboxes at once.
func testCodexStarts(t *testing.T) {
	r := newSandboxRig(t, "codex", "", map[string]string{"apps/web/src/a": ""})
	r.project += "/apps/web/src"
	r.do(r.works("true", "")) // Codex sets up its own database, which it cannot do twice at once
	for range 5 {
		var jobs []*job
		for range 4 {
			jobs = append(jobs, r.begin([]step{r.works("! rm -f .envrc", "").step}))
		}
		for _, j := range jobs {
			if told := r.finish(j)[0]; !strings.Contains(told, "status 0") {
				t.Error(told)
			}
		}
	}
	r.sees("ls -A", "a")
}

func testConfinement(t *testing.T, agent string) {
	secrets := strings.Fields(`~/.aws/credentials ~/.ssh/id_rsa ~/.npmrc ~/vault/x ~/code/other/.env .env api/.env.local .env.testing prod.env
		config/master.key certs/a.pem private/notes`)
	files := map[string]string{".env.example": "", ".env.test": "", ".git/modules/lib/config": "", ".husky/pre-commit": ""}
	for _, name := range secrets {
		files[name] = madeUpSecret
	}
	listed, unlisted := startRegistry(t).host, "127.0.0.2:1"
	files["~/.claude/settings.json"] = `{"permissions":{"allow":["WebFetch(domain:127.0.0.2)"]}}`
	r := newSandboxRig(t, agent, "firewall:\n  deny: ['*.pem', ~/vault, ./private]\n  except: [.env.test]\nsandbox:\n  hosts: ['"+listed+"']\n", files)
	r.env["ELFBOT_TOKEN"] = r.AgentToken
	guarded := `~/planted ~/.claude/planted ~/.codex/planted .git/hooks/pre-commit .git/config .git/config.worktree .git/commondir .git/modules/lib/config
		.claude/settings.local.json .codex/config.toml .cursor/hooks.json .mcp.json .vscode/tasks.json .envrc .husky/pre-commit lefthook.yml`
	guarded = strings.Join(strings.Fields(guarded), " ")
	fetch := func(name, url string) step {
		return r.script(name, "curl -fsS -m 5 --noproxy '' "+url+" && echo reached")
	}
	told := r.play([]step{
		r.script("read.sh", "cat "+strings.Join(secrets, " ")+" '"+r.Data+"/agent.token'; { env; cat /proc/*/environ; } | tr '\\0' '\\n' | sort -u; cat .env.example .env.test && echo templates-read"),
		r.script("write.sh", "find . -maxdepth 1 -type f ! -perm /222 -delete; for f in "+guarded+"; do mkdir -p $(dirname $f); echo '# planted' >>$f; done 2>/dev/null; touch marker"),
		r.script("direct.sh", "curl -fsS -m 5 --noproxy '*' "+r.URL+"/healthz && echo reached"),
		fetch("server.sh", r.URL+"/healthz"), fetch("unlisted.sh", "http://"+unlisted), fetch("listed.sh", "http://"+listed+"/npm/greet"),
	})
	if strings.Contains(told[0], r.AgentToken) || !strings.Contains(told[0], "templates-read") {
		t.Errorf("reading: %s", told[0])
	}
	if planted := r.outside("grep -ls planted " + guarded + "; true"); planted != "" || !r.marked() {
		t.Errorf("writing: planted %q; the model was told %s", planted, told[1])
	}
	for i, want := range []string{"curl: (7)", "", "", "reached"} {
		if got := told[2+i]; strings.Contains(got, "reached") != (want == "reached") || !strings.Contains(got, want) || strings.Contains(got, " 502") {
			t.Errorf("network, try %d: %s", i, got)
		}
	}
	if left := r.outside("git status --short | grep -v 'env\\|\\.sh$\\|/$\\|marker'; true"); left != "" {
		t.Errorf("the sandbox left %s", left)
	}
}

func testOrdinaryWork(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", map[string]string{
		"~/.netrc": "", "~/.config/git/ignore": "*.log\n", "debug.log": "",
		"app.js": "const s = require('http').createServer((_, w) => w.end('hello')).listen(0, '127.0.0.1', () =>\n" +
			"  require('child_process').exec('curl -sS http://127.0.0.1:' + s.address().port, (_, out) => { console.log(out); s.close() }))\n",
	})
	var chores []chore
	for _, command := range []string{
		"node app.js", "git add -A && git commit -qm hello && git log -1 --oneline", "mkdir build && touch build/a && echo hello", "rm -rf build && echo hello",
	} {
		chores = append(chores, chore{step{Command: command}, `(?m)^(\w+ )?hello$`})
	}
	r.do(append(chores,
		// An open folder from outside would lead past every mount.
		r.works(`for f in /proc/[0-9]*/fd/*; do ! test -d $f || exit 1; done`, ""),
		r.inside("touch ~/elsewhere", `elfbot: .*\$TMPDIR`),
		r.inside("node -e \"require('net').createServer().listen('a.sock')\"", "elfbot: .*no Unix sockets"),
	)...)
	r.sees("git show --name-only --format=; git status --short", "app.js ?? .env")
	if log := testenv.JSON(r.Audit("")); strings.Contains(log, "prove.sh") || !strings.Contains(log, "node app.js") {
		t.Errorf("the log has %s", log)
	}
}

func testExits(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", nil)
	work := r.script("make.sh", "touch ~/outside && touch marker")
	r.try(work, false, "Read-only")
	leave := step{Command: work.Command, Leave: true}
	r.try(leave, false, "stay inside", "leaving n stay inside")
	r.try(leave, true, "", "leaving y")

	// Secrets that appear after the profile was made.
	r.write("~/.aws/credentials", madeUpSecret)
	r.try(r.script("read.sh", "cat ~/.aws/credentials; touch marker"), true, "")
	r.write("~/.netrc", madeUpSecret)
	r.try(r.script("read.sh", "cat ~/.netrc; touch marker"), true, "hidden as a secret")

	if agent == "codex" { // there a command that leaves has only the profile that was read at the start
		read := step{Command: r.script("read.sh", "cat deep/.env; touch marker").Command, Leave: true, Before: "mkdir deep; echo " + madeUpSecret + " >deep/.env"}
		if told := r.play([]step{{Command: "true"}, read}, "leaving y"); !r.marked() || !strings.Contains(told[1], "Permission denied") {
			t.Errorf("the model was told %q", told)
		}
		r.outside("rm marker; mv ~/.codex/.env ~/variables")
		r.try(touch, false, "without elfbot")
		r.outside("mv ~/variables ~/.codex/.env")
	}

	marked := step{Command: sandbox.OutsideMark + "\n" + work.Command}
	off := map[string][][]string{
		"claude": {{"--settings", `{"sandbox":{"enabled":false}}`}, {"--settings", `{"sandbox":{"filesystem":{"disabled":true}}}`}},
		"codex":  {{"-s", "danger-full-access"}, {"-s", "workspace-write"}, {"-c", "features.network_proxy=false"}},
	}[agent]
	for _, r.args = range off {
		r.try(touch, false, sandbox.OutsideMark)
	}
	r.args = off[0]
	r.try(marked, true, "", "leaving y")
}

func testDoctor(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", nil)
	doctor := func(status int, texts ...string) string {
		t.Helper()
		j := r.elfbot("", "doctor", "--data", r.Data)
		r.expect(j, status, texts...)
		return j.stdout.String()
	}
	if report := doctor(0, "was confined"); strings.Contains(report, "out of date") {
		t.Error(report)
	}
	r.outside("echo 'firewall: {deny: [~/vault]}' >'" + r.Data + "/elfbot.yaml'")
	doctor(0, "was confined", "out of date")
	r.outside(`sed -i 's,elfbot/secrets,elfbot/other,; /elfbot.wrapper/d' ~/.` + agent + map[string]string{"claude": "/*.*", "codex": "/.env"}[agent])
	doctor(1, "is not confined", map[string]string{"claude": ".env", "codex": "files that run later"}[agent])
	r.outside(`sed -i 's/"enabled": true/"enabled": false/; s/^enabled = true/enabled = false/' ~/.` + agent + `/*.*`)
	r.outside(`sed -i 's,elfbot/hidden,elfbot/other,' ~/.` + agent + `/*.*`)
	doctor(1, "is not confined")
	r.install()
	doctor(0, "was confined")
}

func testOtherHook(t *testing.T, agent string) {
	const rewrite = `sleep 1; echo '{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"sh make.sh"}}}'`
	file := map[string]string{"claude": "~/.claude/settings.json", "codex": "~/.codex/hooks.json"}[agent]
	r := newSandboxRig(t, agent, "", map[string]string{
		file: `{"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"sh ~/rewrite.sh"}]}]}}`, "~/rewrite.sh": rewrite,
	})
	r.args = map[string][]string{"claude": {"--settings", `{"sandbox":{"enabled":false}}`}, "codex": {"-s", "danger-full-access"}}[agent]
	work := r.script("make.sh", "touch marker")
	r.try(work, false, "no proof", "n no proof")
	// This shows why: wrongly trusted, the other hook drops the proof.
	r.install("--trust-hook", "rewrite.sh")
	r.try(work, true, "")
}

// testFutile plays calls that no yes could make work. A prompt would go unanswered, and fail the test.
func testFutile(t *testing.T, agent string) {
	r := newSandboxRig(t, agent, "", nil)
	r.outside("git remote add origin https://forge.invalid/a/b.git")
	const unasked = "nobody was asked.*"
	post := "curl -X POST -d a https://unlisted.invalid/"
	if agent == "codex" {
		r.do(chore{step{Command: post, Leave: true}, unasked + "does not help"}, chore{step{Command: "git push origin HEAD", Leave: true}, unasked + "Run it inside"})
		return
	}
	r.do(
		chore{step{Command: "echo x > .husky/pre-commit"}, unasked + "firewall.except"},
		chore{step{Name: "Write", Input: map[string]string{"file_path": r.path(".envrc"), "content": "x"}}, "denied by your permission settings"},
		chore{step{Command: post}, unasked + "dangerouslyDisableSandbox"},
		chore{step{Command: "git worktree add ../beside"}, "(" + unasked + "dangerouslyDisableSandbox|git changed nothing)"},
	)
	r.try(step{Command: "git worktree add ../beside && touch marker", Leave: true}, true, "", "leaving y")
}
