package web_test

import (
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestALossIsPutBackOrLeftOnThePage(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, testenv.Env{"ELFBOT_MODE": "bypassPermissions"})
	b := signedIn(t, s)
	loss := call.Loss{After: "make distclean", Change: 4, Names: map[string][]string{call.LostDeleted: {"<b>notes</b>.md"}}}
	for _, row := range []struct {
		outcome      call.Outcome
		button, ends string
	}{{call.Allow, "Put it back", "Put back"}, {call.Deny, "Leave it", "Left"}} {
		id := s.Open(loss.Request())
		card := b.settled(id)
		for _, text := range []string{"git cannot restore", "Deleted", "<b>notes</b>.md", "make distclean", "elfbot undo 4"} {
			b.sees(card, text)
		}
		button := card + " button." + string(row.outcome)
		b.sees(button, row.button)
		b.click(button)
		b.sees(card+" .outcome", row.ends)
		if got := s.Await(id); got.Decision.Decision != row.outcome || got.By != call.ByHuman {
			t.Errorf("got %s", got)
		}
	}
}
