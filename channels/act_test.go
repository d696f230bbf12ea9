package channels_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/forge"
	"github.com/elfbot/elfbot/testkit/gatetest"
)

func pushing(act call.Act, pushes ...call.Push) call.Request {
	act.Remote, act.URL, act.Pushes = "origin", "git@example.com:acme/app.git", pushes
	act.Command = forge.PushCommand(act)
	req := bash("")
	req.Tool, req.Courier = call.CourierTool, true
	req.Input, _ = act.Input()
	return req
}

func TestAPushIsShownAsWhatItIs(t *testing.T) {
	play(t, gatetest.Options{}, func(s *scene) {
		list := func(lines ...string) call.Listing { return call.Listing{Lines: lines} }
		p := call.Push{Ref: "refs/heads/work", New: "b", Commits: list("1234abcd Fix it"), Files: list("M a.go", "A b\n⚠ c.go")}
		id := s.ask(pushing(call.Act{}, p))
		s.has(s.prompt(id), "Confirmation needed: git push\nRemote origin: git@example.com:acme/app.git\nCreates the branch work. Commits: 1, files: 2\n"+
			"git push origin work\nCommits:\n1234abcd Fix it\nFiles:\nM a.go\nA b\\n⚠ c.go\n", "Always covers pull requests")
		s.is(s.labels(id), "Allow|Deny|Always: proposing in this project")

		p.Ref, p.Old, p.Default, p.Forced, p.DropsOthers = "refs/heads/main", "a", true, true, true
		p.Dropped, p.Files = list("5678abcd Their work"), list("A .env", "M .github/workflows/ci.yml")
		tag := call.Push{Ref: "refs/tags/v1", New: "b"}
		id = s.ask(pushing(call.Act{Script: true}, tag, tag, tag, p))
		s.has(s.prompt(id), "A script is asking", "Pushes to the default branch main", "The push to main is forced", "Commits dropped: 1, including some",
			"Refs changed in all: 4", "Changes what CI runs: .github/workflows/ci.yml", "may hold secrets: .env", "Dropped commits:\nmain: 5678abcd Their work")
		s.is(s.labels(id), "Allow|Deny")
	})
}
