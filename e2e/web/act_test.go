package web_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAPushIsShownOnThePageAsWhatItIs(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	push := func(branch string) string {
		req := testenv.Call(call.CourierTool)
		req.Courier = true
		req.Input, _ = call.Act{Command: "git push origin " + branch, Remote: "origin", URL: "https://example.com/acme/app", Pushes: []call.Push{
			{Ref: "refs/heads/" + branch, New: "b", Default: branch == "main", Commits: call.Listing{Lines: []string{"1234abcd Fix <b>it</b>"}}},
		}}.Input()
		return b.settled(s.Open(req))
	}
	card := push("work")
	b.sees(card, "Creates the branch work")
	b.sees(card, "1234abcd Fix <b>it</b>")
	b.sees(card, "Always: proposing in this project")
	b.sees(push("main")+" .act.danger", "Pushes to the default branch main")
}

func TestThePageSaysWhatTheSandboxMeansForACall(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	open := func(command string, sandbox call.Sandbox, confinement call.Confinement) string {
		return b.settled(s.Open(call.Request{Tool: "Bash", Input: call.TextInput("command", command), Sandbox: sandbox, Confinement: confinement}))
	}
	b.sees(open("make a", call.SandboxLeaving, call.Confinement{})+" .leaving", "none of its limits")
	b.sees(open("make b", call.SandboxLeaving, call.Confinement{WritesOnly: true})+" .leaving", "Secrets stay hidden")
	b.sees(open("make c", "", call.Confinement{Rival: "<b>mine</b>.sh"})+" .rival", "<b>mine</b>.sh")
}
