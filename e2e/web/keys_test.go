package web_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// undecided checks requests after long enough for an answer that the page had sent to arrive.
func undecided(t *testing.T, s *testenv.Server, ids ...string) {
	t.Helper()
	time.Sleep(300 * time.Millisecond)
	for _, id := range ids {
		if r := s.Peek(id); !r.Pending() {
			t.Fatalf("it should be open: %s", r)
		}
	}
}

func withdraw(s *testenv.Server, id string) {
	s.Do(http.MethodDelete, "/v1/requests/"+id, s.AgentToken, "")
}

type keyPress = input.DispatchKeyEventParams

// The keys that the page reads, as a keyboard sends them. The modifiers are bits: 2 is Ctrl, 4 is Cmd and 8 is Shift.
var (
	down       = keyPress{Key: "ArrowDown"}
	escape     = keyPress{Key: "Escape"}
	space      = keyPress{Key: " ", Text: " ", WindowsVirtualKeyCode: 32}
	enter      = keyPress{Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13}
	shiftEnter = keyPress{Key: "Enter", Text: "\r", WindowsVirtualKeyCode: 13, Modifiers: 8}
	ctrlEnter  = keyPress{Key: "Enter", WindowsVirtualKeyCode: 13, Modifiers: 2}
	cmdEnter   = keyPress{Key: "Enter", WindowsVirtualKeyCode: 13, Modifiers: 4}
)

func held(key keyPress) keyPress {
	key.AutoRepeat = new(true)
	return key
}

func (b browser) press(keys ...keyPress) {
	b.t.Helper()
	for _, key := range keys {
		for _, key.Type = range []input.DispatchKeyEventType{"keyDown", "keyUp"} {
			if _, err := chromedp.Call(b.ctx, input.DispatchKeyEvent, key); err != nil {
				b.t.Fatal(err)
			}
		}
	}
}

func (b browser) write(words string) {
	b.t.Helper()
	for _, c := range words {
		b.press(keyPress{Key: string(c), Text: string(c)})
	}
}

func TestTypingSurvivesAVoteAndAnExpiryAndDecidesNothing(t *testing.T) {
	t.Parallel()
	s, d, admins := withChat(t, "ELFBOT_QUORUM=2")
	b := signedInAs(t, d, admins[0])
	id := s.Open(testenv.Bash("make deploy"))
	card := b.settled(id)
	b.press(down, enter)
	b.write("No, wait, the backup")
	b.do(chromedp.Evaluate[chromedp.Void](`document.activeElement.setSelectionRange(4, 4), undefined`))
	d.Tap(admins[1], d.Prompt(t, id), "Allow")
	b.sees(card, "✓")
	b.write("today ")
	b.until(`document.activeElement.value === "No, today wait, the backup"`)
	undecided(t, s, id)
	b.press(enter)
	if r := s.Await(id); r.Reason != "No, today wait, the backup" {
		t.Errorf("got %s", r)
	}

	short := testenv.Bash("make short")
	short.Timeout = 3
	b.sees("#r-"+s.Open(short), "make short")
	b.press(down, enter)
	b.sees("#requests", "ended while you were typing")
	next := s.Open(testenv.Bash("make next"))
	b.until(find("#r-" + next + ".open:not(.settling)"))
	b.write("just stay")
	b.press(enter, ctrlEnter, escape, enter, enter, ctrlEnter)
	b.sees("#ignored", "no request is selected")
	undecided(t, s, next)
}

func TestWordsTypedOutsideAFieldDecideNothingAtAnySpeed(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	req := testenv.Bash("make one")
	req.Session = "s1"
	ids := []string{s.Open(req), s.Open(req), s.Open(call.Question{Question: "Which?", Options: []string{"This"}}.Request())}
	b := signedIn(t, s)
	b.settled(ids[2])
	b.press(ctrlEnter, enter, enter)
	for _, words := range []string{"nrun the tests first", "Stop, not this", "y", "Always", "just know", "ok", "okej", "хорошо"} {
		for _, start := range []keyPress{escape, down} {
			b.press(start)
			b.write(string([]rune(words)[0]))
			undecided(t, s, ids...)
			b.write(string([]rune(words)[1:]))
			b.press(enter, enter, ctrlEnter)
		}
	}
	for _, answer := range []string{"[value=allow]", "[value=always]", "[value=session]", "[name=option]"} {
		b.do(chromedp.Focus(chromedp.CSS("#requests " + answer)))
		b.press(enter, space, held(ctrlEnter))
	}
	b.do(chromedp.Focus(chromedp.CSS("#requests [value=always]")))
	b.press(ctrlEnter)
	undecided(t, s, ids...)
}

func TestCtrlEnterAllowsTheSelectedCardAndSelectsNoOther(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	var ids []string
	for i := range 4 {
		ids = append(ids, s.Open(testenv.Bash(fmt.Sprint("make t", i))))
	}
	b := signedIn(t, s)
	b.settled(ids[3])
	b.write("jjjk")
	b.settled(ids[1])
	b.press(held(ctrlEnter))
	undecided(t, s, ids...)
	b.press(ctrlEnter)
	b.sees("#r-"+ids[1]+" .outcome", "Allowed")
	b.settled(ids[2])
	b.press(ctrlEnter, enter, enter)
	undecided(t, s, ids[0], ids[2], ids[3])

	b.click(b.settled(ids[2]) + " .code")
	b.press(enter, held(enter))
	b.write("only on staging")
	b.press(ctrlEnter)
	b.sees("#ignored", "Enter denies with these words")
	undecided(t, s, ids[2])
	b.press(escape, cmdEnter)
	if r := s.Await(ids[2]); !r.Allowed() || r.Reason != "only on staging" {
		t.Errorf("got %s", r)
	}
}

func TestWordsGoWithEveryButtonAndMayBeLong(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	for answer, words := range map[string]string{"allow": "on staging", "always": "then tell me", "deny": strings.Repeat("нет\n", 9000) + "."} {
		id := s.Open(testenv.Bash("make " + answer))
		b.fill("#r-"+id+" [name=reason]", words)
		b.click(b.settled(id) + " [value=" + answer + "]")
		if r := s.Await(id); r.Reason != words {
			t.Errorf("%s: got %s", answer, r)
		}
	}
	id := s.Open(testenv.Bash("make"))
	b.fill("#r-"+id+" [name=reason]", strings.Repeat("я", 100_000))
	b.click(b.settled(id) + " .deny")
	b.sees("#r-"+id+" .problem", "over the limit of 64 KiB")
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
	b.sees(".runs", "code that the sandbox can write")
	resume := testenv.Freeze(t, s)
	b.sees("#link", "reconnecting")
	resume()
	b.sees("#link", "live")
}
