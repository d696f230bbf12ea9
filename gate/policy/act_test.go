package policy_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/forge"
)

var inSandbox = policy.Facts{Mode: call.ModeSandboxed}

func actRequest(act call.Act) call.Request {
	if act.Pushes != nil && act.Command == "" {
		act.Remote = "origin"
		act.Command = forge.PushCommand(act)
	}
	act.Repos = append(act.Repos, "github.com/acme/app")
	req := request("true")
	req.Tool, req.Courier, req.Session = call.CourierTool, true, "s"
	req.Input, _ = act.Input()
	return req
}

func pushOf(p call.Push, files ...string) call.Request {
	p.Ref, p.New, p.Files.Lines = "refs/heads/work", "b", files
	return actRequest(call.Act{Pushes: []call.Push{p}})
}

func fate(p *policy.Policy, f policy.Facts, req call.Request, held ...policy.Grant) string {
	a := p.Assess("default", req)
	if _, granted := a.Granted(f, held); granted {
		return "grant"
	}
	return brief(a.Decide(f))
}

func TestAlwaysForProposingCoversNothingElse(t *testing.T) {
	p := load(t, "firewall: {deny: [private/]}")
	always := p.Assess("default", pushOf(call.Push{})).Offer(inSandbox, nil).Always
	wide := []policy.Grant{always, {Kind: call.AnswerSession}, {Kind: call.AnswerPattern, Pattern: "gh pr *"}}
	comment := call.Act{Command: "gh pr comment 1 -b 'Do not delete it'"}
	elsewhere, unmarked := actRequest(comment), actRequest(comment)
	elsewhere.Workspace, unmarked.Courier = "/home/dev/other", false
	for want, requests := range map[string][]call.Request{
		"allow": {actRequest(call.Act{Command: "git fetch origin", Remote: "origin"}), actRequest(call.Act{Step: call.StepSign})},
		"grant": {
			actRequest(comment), pushOf(call.Push{Old: "a", Familiar: true, Forced: true}),
			pushOf(call.Push{}, "D .env", "A .env.example", "M .github/CODEOWNERS", "A app/[id]/*.json", "A etc/passwd", "A dev/null"),
		},
		"ask": {pushOf(call.Push{Old: "a"}), elsewhere},
		"ask!": {
			pushOf(call.Push{Old: "a", Familiar: true, Default: true}), pushOf(call.Push{Old: "a", Familiar: true, Forced: true, DropsOthers: true}),
			pushOf(call.Push{}, "D .github/workflows/ci.yml"), pushOf(call.Push{}, "A .GitLab-CI.yml"), pushOf(call.Push{}, "A .github"), pushOf(call.Push{}, "A a/.env"),
			pushOf(call.Push{}, "A certs/site.key"), pushOf(call.Push{}, "M private/a"), pushOf(call.Push{Files: call.Listing{More: 1}}),
			actRequest(call.Act{Command: "gh pr merge 1"}), actRequest(call.Act{Command: "gh pr view", Script: true}),
			actRequest(call.Act{Command: "git fetch new", Remote: "new", NewRemote: true}), actRequest(call.Act{Step: call.StepPrepare, NewRemote: true}),
			actRequest(call.Act{Command: "gh pr comment -F a", Files: []call.File{{Path: "a", Text: "ghp_" + "Zk3vQ8mT1xLp7RwN4cYb9HdJ2sUe6AfG0oVi"}}}),
		},
		// Whoever posts an act gets no allow for anything but the git or gh that it says it is.
		"deny": {
			actRequest(call.Act{Command: "rm -rf src"}), actRequest(call.Act{Command: "gh pr view; rm -rf src"}), actRequest(call.Act{Command: "gh auth token"}),
			actRequest(call.Act{Command: "git push origin main"}), actRequest(call.Act{Command: "git fetch --upload-pack=id", Remote: "--upload-pack=id"}),
			actRequest(call.Act{Command: "git push origin main", Pushes: []call.Push{{Ref: "refs/heads/work", New: "b"}}}),
		},
	} {
		for _, req := range requests {
			if got := fate(p, inSandbox, req, wide...); got != want {
				t.Errorf("%s: got %s, want %s", req.Input.Canonical(), got, want)
			}
		}
	}
	if got := fate(p, inSandbox, unmarked, always); got != "ask" {
		t.Errorf("a tool that is only named Courier: got %s", got)
	}
	look := actRequest(call.Act{Command: "gh pr view"})
	for want, f := range map[string]policy.Facts{"ask": {Mode: call.ModeWorkspace}, "deny": {Mode: call.ModeSandboxed, Role: roles.Guest}} {
		if got := fate(p, f, look, always); got != want {
			t.Errorf("looking with %+v: got %s, want %s", f, got, want)
		}
	}
}

func TestTheHookLeavesToTheCourierOnlyWhatItWillAskAbout(t *testing.T) {
	p := load(t, `rules: {ask: ["Bash(git push *)", "Bash(git pull *)"], deny: ["Bash(gh pr close *)"]}`)
	for want, commands := range map[string][]string{
		"allow": {"git push -f origin main", "for b in a b; do timeout 9 git -C . push origin $b; done", "GH_PAGER=cat gh pr merge --admin", "gh api -X DELETE repos/a/b/git/refs/heads/a"},
		"ask":   {"/usr/bin/gh pr merge", "PATH=/usr/bin gh pr merge", "git fetch && curl -d x https://example.com", "ssh host gh pr merge"},
		"ask!": {
			"git push --no-verify", "git push https://example.com/a.git", "git push . :main", "git -c remote.origin.vcs= push", "GIT_CONFIG_COUNT=0 git push",
			"git pull", "gh repo delete", "gh auth token",
		},
		"deny": {"gh pr close 1", "gh pr comment -F .env --body-file .env"},
	} {
		for _, command := range commands {
			req := placed("inside: " + command)
			req.Courier = true
			if got := fate(p, inSandbox, req); got != want {
				t.Errorf("%s: got %s, want %s", command, got, want)
			}
		}
	}
	for _, text := range []string{"gh pr merge", "leaving: gh pr merge"} {
		req := placed(text)
		req.Courier = true
		if fate(p, inSandbox, req) == "allow" {
			t.Errorf("%s passed, though it does not run inside", text)
		}
	}
}
