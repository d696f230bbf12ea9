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
