package web_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// shortcutDelay is longer than a shortcut takes to act.
const shortcutDelay = 600 * time.Millisecond

func undecided(t *testing.T, s *testenv.Server, ids ...string) {
	t.Helper()
	time.Sleep(shortcutDelay)
	for _, id := range ids {
		if r := s.Peek(id); !r.Pending() {
			t.Fatalf("it should be open: %s", r)
		}
	}
}

func withdraw(s *testenv.Server, id string) {
	s.Do(http.MethodDelete, "/v1/requests/"+id, s.AgentToken, "")
}

func (b browser) key(key, code string) {
	b.t.Helper()
	if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Key: key, Code: code}); err != nil {
		b.t.Fatal(err)
	}
}

func TestTypingSurvivesAVoteAndAnExpiryAndDecidesNothing(t *testing.T) {
	t.Parallel()
	s, d, admins := withChat(t, "ELFBOT_QUORUM=2")
	b := signedInAs(t, d, admins[0])
	id := s.Open(testenv.Bash("make deploy"))
	card := b.settled(id)
	b.key("r", "KeyR")
	b.do(chromedp.KeyEvent("No, wait, the backup"), chromedp.Evaluate[chromedp.Void](`document.activeElement.setSelectionRange(4, 4), undefined`))
	d.Tap(admins[1], d.Prompt(t, id), "Allow")
	b.sees(card, "✓")
	b.do(chromedp.KeyEvent("today "))
	b.until(`document.activeElement.value === "No, today wait, the backup"`)
	undecided(t, s, id)
	b.do(chromedp.KeyEvent("\r"))
	if r := s.Await(id); r.Reason != "No, today wait, the backup" {
		t.Errorf("got %s", r)
	}

	short := testenv.Bash("make short")
	short.Timeout = 3
	b.sees("#r-"+s.Open(short)+".selected", "make short")
	b.key("r", "KeyR")
	b.sees("#requests", "ended while you were typing")
	next := s.Open(testenv.Bash("make next"))
	b.until(find("#r-" + next + ".open:not(.settling)"))
	b.do(chromedp.KeyEvent("jy"))
	undecided(t, s, next)
	b.do(chromedp.KeyEvent("Stay\r"))
	b.key("Escape", "Escape")
	b.key("n", "KeyN")
	b.sees("#ignored", "no request is selected")
	undecided(t, s, next)
	b.key("j", "KeyJ")
	b.settled(next)
	b.key("n", "KeyN")
	b.sees("#r-"+next+" .outcome", "Denied by")
}

func TestASentenceTypedOutsideTheFieldDecidesNothingAsRequestsComeAndGo(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	req := testenv.Bash("make one")
	req.Session = "s1"
	id := s.Open(req)
	b.settled(id)
	for _, words := range []string{"Stop, ", "no: ", "you may ", "just say ", "Any key"} {
		b.do(chromedp.KeyEvent(words))
		undecided(t, s, id)
		withdraw(s, id)
		id = s.Open(req)
	}
	b.sees("#ignored", "typing")
	if events := s.Audit("event=permission_granted"); len(events) > 0 {
		t.Errorf("the log has %+v", events)
	}
}

func TestKeysActOnTheFocusedCardOnAnyLayoutAndThenMoveOn(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	var ids []string
	for i := range 5 {
		ids = append(ids, s.Open(testenv.Bash(fmt.Sprint("make t", i))))
	}
	b := signedIn(t, s)
	b.settled(ids[3])
	for range 3 {
		b.key("о", "KeyJ")
	}
	b.key("н", "KeyY")
	b.sees("#r-"+ids[3]+" .outcome", "Allowed")
	b.until(find("#r-" + ids[4] + ".selected:not(.settling)"))
	b.key("n", "KeyL") // as on Dvorak
	b.key("n", "KeyL")
	b.sees("#ignored", "Ignored")
	b.sees("#r-"+ids[4]+" .outcome", "Denied")
	undecided(t, s, ids[:3]...)

	b.do(chromedp.Focus(chromedp.CSS(b.settled(ids[1]) + " .allow")))
	b.key("y", "KeyY")
	b.sees("#r-"+ids[1]+" .outcome", "Allowed")
	undecided(t, s, ids[0], ids[2])
}

func TestACardThatSlidesUnderThePointerTakesNoClick(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	first, second := s.Open(testenv.Bash("make one")), s.Open(testenv.Bash("make two"))
	b := signedIn(t, s)
	at, err := chromedp.Run(b.ctx, chromedp.Evaluate[[]float64](`(r => [r.x + 9, r.y + 9])(`+find(b.settled(first)+" .deny")+`.getBoundingClientRect())`))
	if err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	withdraw(s, first)
	b.until("!" + find("#r-"+first))
	b.settled(second)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	b.sees("#ignored", "just moved")
	undecided(t, s, second)
	b.do(chromedp.MouseClickXY(at[0], at[1]))
	b.sees("#r-"+second+" .outcome", "Denied")
}

func TestEightTabsStayLiveAndSilenceShows(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	for range 7 {
		b = b.newTab(s.URL)
		b.sees("#link", "live")
	}
	req := testenv.Bash("touch marker")
	req.Sandbox = call.SandboxLeaving
	b.sees(b.settled(s.Open(req))+" .leaving", "Leaves the sandbox")
	resume := testenv.Freeze(t, s)
	b.sees("#link", "reconnecting")
	resume()
	b.sees("#link", "live")
}
