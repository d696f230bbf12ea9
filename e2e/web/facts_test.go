package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestASessionsFactsAreOnItsPageItsClosingMessageAndTheWayBack(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	session := call.Context{Session: "s&1", Workspace: "/home/dev/shop", Origin: call.Origin{Program: "Claude Code", Task: "Fix the cart"}}
	changes := call.Changes{
		Files:   []call.FileChange{{Name: ".github/workflows/<b>ci</b>.yml", After: "1", RunsLater: true}},
		Commits: []call.Commit{{ID: "0123456789ab", Subject: "Round the total once"}}, Pushes: []call.Pushed{{Ref: "origin/cart"}},
	}
	for i := range 8 {
		changes.Files = append(changes.Files, call.FileChange{Name: fmt.Sprintf("src/cart/a_long_name_that_must_not_widen_a_phones_screen_%d.py", i), Before: "1", After: "2"})
	}
	s.Do(http.MethodPost, "/v1/changes", s.AgentToken, testenv.JSON(call.ChangeReport{Changes: changes, Context: session}))
	b.do(chromedp.EmulateViewport(375, 800))
	look := func(name, selector string, texts ...string) {
		t.Helper()
		for _, text := range texts {
			b.sees(selector, text)
		}
		if !b.is("document.documentElement.scrollWidth <= innerWidth") {
			t.Errorf("%s is wider than a phone", name)
		}
		if dir := os.Getenv("ELFBOT_SCREENSHOTS"); dir != "" {
			b.save(filepath.Join(dir, "facts-"+name+".png"))
		}
	}
	b.visit(s.URL + "/log?session=s%261&event=pairing_offered")
	look("session", ".session", "runs later (1)", "<b>ci</b>.yml", "Files changed (9)", "+5", "origin/cart", "0123456 Round")

	b.visit(s.URL + "/away")
	b.click("#go-away button")
	b.until(find("#away:not([hidden])"))
	refused := testenv.Bash("cat .env")
	refused.Session, refused.Workspace, refused.Origin = session.Session, session.Workspace, session.Origin
	s.Ask(refused)
	closing := s.Do(http.MethodPost, "/v1/notices", s.AgentToken, testenv.JSON(call.Notice{Kind: call.NoticeClosing, Text: "Nothing changed.", Wait: 600, Context: session}))
	b.visit(s.URL)
	look("waiting", ".request.open .did", "Files changed (9)", "Refused (1)")
	b.visit(s.URL + "/log/" + closing.ID)
	look("closing", ".request .did", "Files changed (9)", "Refused (1)")
	b.until(`[...document.querySelectorAll(".request pre")].map(e => e.textContent).join() === "Nothing changed."`)

	b.click(`button[value="back"]`)
	look("back", ".session", "Fix the cart", "cat .env")
	b.until(`!` + find(".session .files"))

	forged := testenv.Call(call.NoticeTool, "text", "hello")
	_ = forged.Input.SetFacts(call.Facts{Lists: []call.FactList{{Kind: call.FactPushes, Total: 7}}})
	b.visit(s.URL + "/log/" + s.Ask(forged).ID)
	b.sees(".request", "pushes")
	b.until(`!` + find(".did"))
}
