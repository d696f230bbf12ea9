package courier_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAScriptAlwaysAsksAndANoHoldsForItsCall(t *testing.T) {
	d := newDesk(t, "rules: {allow: ['Bash(git fetch *)']}")
	d.asks("git push origin main:one", "always")
	d.write("build.sh", "git push origin main:two & git fetch & gh api user; wait; git push origin main:three")
	j := d.start("gh pr list --help >/dev/null; sh build.sh")
	request, act := d.prompt()
	if !act.Script {
		t.Fatalf("the prompt was about %+v", act)
	}
	d.refuse(request.ID)
	if said := j.ends(false); strings.Count(said, "refused already") != 3 || d.forge.Git("branch", "--list", "t*") != "" {
		t.Fatalf("the script was told %s", said)
	}
	d.write("build.sh", "git push origin main:two")
	d.asks("sh build.sh", "allow", "[new branch]")
}

func TestACallCoversActsOnlyWhileItRuns(t *testing.T) {
	d := newDesk(t, "")
	d.asks("git push origin main:one", "always")
	// A later script knows the id of a call that named a push, and makes that call's pipe anew.
	id := d.run(`echo $ELFBOT_CALL; false && git push; true`)
	d.write("build.sh", "export ELFBOT_CALL="+id+"; pipe=$ELFBOT_COURIER/call-$ELFBOT_CALL; sleep 0.3; mkfifo $pipe; exec 7<>$pipe; echo >&7; git push origin main:two")
	if act := d.asks("sh build.sh", "deny"); !act.Script {
		t.Fatalf("the prompt was about %+v", act)
	}

	// What a call leaves running keeps the pipe, but the agent has said that the call is over.
	d.write("later.sh", "until [ -e go ]; do sleep 0.02; done; git push origin main:two")
	command := "false && git push; sh later.sh"
	j := d.start(command)
	d.hook("PostToolUse", j.id, command)
	d.write("go", "")
	request, act := d.prompt()
	d.answer(request.ID, "deny")
	if j.ends(false); !act.Script {
		t.Fatalf("the prompt was about %+v", act)
	}
}

func TestRulesHoldForActsAndAskOnce(t *testing.T) {
	d := newDesk(t, `rules:
  ask: ["Bash(git push --atomic *)", "Bash(git fetch *)"]
  deny: ["Bash(gh pr merge *)", "Bash(git push * release)"]
  allow: ["Bash", "Bash(git push origin main)"]`)
	d.asks("git fetch origin", "allow")
	d.asks("git push origin main:one", "always")
	d.asks("git push --atomic origin main:two", "allow")
	d.asks("git tag v1 && git push origin v1", "deny")
	d.run(commit("a.txt") + " && git push origin main")
	for _, command := range []string{"gh pr merge 1", "git push origin main:release"} {
		d.write("try.sh", command)
		d.start("sh try.sh").ends(false, "Refused by the deny rule")
	}

	hook := d.startHook("PreToolUse", "1", "git push --no-verify origin main:three")
	request, _ := d.prompt()
	d.answer(request.ID, "deny")
	if hook.rewritten() != "" || request.Call.IsAct() {
		t.Fatal("the hook did not ask about --no-verify")
	}
}

func TestNothingIsCarriedDuringAPauseOrWithNoServer(t *testing.T) {
	d := newDesk(t, "")
	d.asks("git push origin main:one", "always")
	asked := len(d.forge.Requests())
	const each = "; do sleep 0.02; done; git fetch; git push origin main:two; gh api user; "
	j := d.start("until [ -e paused ]" + each + "touch tried; until [ -e stopped ]" + each + "true")
	d.MustRun("pause")
	d.write("paused", "")
	testenv.Eventually(t, "the tries during the pause", func() bool { return d.exists("tried") })
	d.Stop()
	_ = os.Remove(filepath.Join(d.Data, "agent.token")) // so that the courier does not wait for a restart
	d.write("stopped", "")
	if said := j.ends(true); strings.Count(said, "(paused)") != 3 || strings.Count(said, "could not be checked") != 3 || len(d.forge.Requests()) != asked {
		t.Fatalf("the forge was asked %q, and the command told %s", d.forge.Requests()[asked:], said)
	}
}

func TestALateYesCoversTheNextTryOnce(t *testing.T) {
	telegram := chat.New(t, call.Telegram, stage.Options{})
	admin := telegram.NewPerson()
	d := newDeskWith(t, testenv.Env{"ELFBOT_ADMINS": string(admin), "ELFBOT_CHATS": chat.Address(telegram.Direct(admin))}.And(telegram.Env()...), "")
	telegram.Ready(t)
	j := d.start(commit("a.txt") + " && git push")
	request, _ := d.prompt()
	prompt := telegram.Prompt(t, request.ID)
	_ = j.kill()
	j.ends(false)
	testenv.Eventually(t, "the request's withdrawal", func() bool { return len(d.open()) == 0 })
	telegram.Reply(admin, prompt, "y")
	testenv.Eventually(t, "the late yes", func() bool { return len(d.Audit("event=grant_created")) == 1 })
	before := d.forge.Git("rev-parse", "main")
	if before == d.outside("git rev-parse main") {
		t.Fatal("the push was made with nobody waiting for it")
	}
	d.asks("git commit -q --allow-empty -m More && git push", "deny")
	d.run("git push origin main~1:main")
	d.forge.Git("update-ref", "refs/heads/main", before)
	d.asks("git push origin main~1:main", "deny")
}

func TestTheCourierLivesAsLongAsItsSessionAndItsAgent(t *testing.T) {
	d := newDesk(t, "")
	running := func() bool {
		doors, _ := filepath.Glob(d.path("~/.cache/elfbot-sandbox/courier-*"))
		return len(doors) > 0
	}
	d.hook("SessionStart", "", "")
	if !running() {
		t.Fatal("no courier started with the session")
	}
	d.write("clean.sh", `rm -r "$ELFBOT_COURIER"`)
	d.run("sh clean.sh")
	d.run("git fetch")
	d.hook("SessionEnd", "", "")
	testenv.Eventually(t, "the courier's end with its session", func() bool { return !running() })

	// Here the agent is xargs, which runs the hook through a shell and is then gone.
	d.write("start.json", `{"hook_event_name": "SessionStart", "session_id": "short"}`)
	d.outside(`echo | xargs sh -c '"$0" hook claude --sandbox --no-undo <start.json && ls ~/.cache/elfbot-sandbox/courier-*/door' ` + testenv.Binary(t))
	testenv.Eventually(t, "the courier's end with its agent", func() bool { return !running() })
}

func TestAnotherProjectsScriptIsNotServed(t *testing.T) {
	d := newDesk(t, "")
	d.start(`git fetch -q && ELFBOT_COURIER_MARKS=$HOME gh api user`).ends(false, "only commands that can write to its own project")
	if left := d.outside("find . ~ -name '.elfbot-courier-*' -o -name '*.in' -o -name '*.out'"); left != "" {
		t.Fatalf("these were left behind: %s", left)
	}
}

// The agent's machine has only a login, and none of the server's files.
func TestTheCourierWorksWithAServerElsewhere(t *testing.T) {
	d := newDesk(t, "")
	d.env["ELFBOT_DATA"] = d.path("~/.config/elfbot")
	token := d.MustRun("agents", "add", "laptop", "--mode", "sandboxed")
	d.launch(token, testenv.Binary(t), "login", d.URL).ends(true)
	d.run("git fetch")
	d.asks("git push origin main:one", "always", "[new branch]")
	if asked := d.Audit("event=permission_requested"); len(asked) != 1 || asked[0].Agent != "laptop" || d.forge.Git("branch", "--list", "one") == "" {
		t.Errorf("the prompts were %+v", asked)
	}
}
