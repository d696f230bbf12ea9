package web_test

import (
	"net/http"
	"testing"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestThePageGivesAWaitingAgentItsNextInstruction(t *testing.T) {
	t.Parallel()
	s, d, admins := withChat(t)
	b := signedInAs(t, d, admins[0])
	d.Response(t, d.Command(admins[0], d.Direct(admins[0]), "away"))
	blocked := testenv.Bash("cat .env")
	blocked.Session = "s1"
	s.Ask(blocked)
	var n call.Noticed
	closing := `{"kind": "closing", "text": "All done. <b>Push?</b>", "session": "s1", "wait": 600}`
	if r := s.Do(http.MethodPost, "/v1/notices", s.AgentToken, closing); json.Unmarshal([]byte(r.Body), &n) != nil || !n.Waiting {
		t.Fatalf("got %s", r)
	}
	card := b.settled(n.ID)
	b.sees(card, "cat .env")
	b.sees(card, "<b>Push?</b>")

	b.fill(card+" textarea", "Yes")
	b.click(card + " [value=allow]")
	b.sees(card+" .problem", "no instruction")
	undecided(t, s, n.ID)
	b.fill(card+" textarea", "Push it,\nand then tag it")
	b.click(b.settled(n.ID) + " [value=allow]")
	if r := s.Await(n.ID); r.Answer != "Push it,\nand then tag it" || r.Approver != admins[0] {
		t.Errorf("got %s", r)
	}
	s.Do(http.MethodPost, "/v1/requests/"+n.ID+"/result", s.AgentToken, `{"ok": true}`)
	b.sees(card+" .outcome", "It has arrived")
}
