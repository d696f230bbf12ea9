package web_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func (b browser) lists(rows int) {
	b.t.Helper()
	b.until(fmt.Sprint(`document.querySelectorAll(".events li:not(.none)").length === `, rows))
}

func TestTheLogIsSearchedChartedAndTellsAStory(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, testenv.Env{"ELFBOT_ADMINS": "telegram:1"})
	s.SetRole("telegram:7", "member")
	s.MustRun("agents", "add", "gone")
	s.MustRun("agents", "remove", "gone")
	read := testenv.Call("Read", "path", "a.go")
	for range 60 {
		s.Ask(read)
	}
	s.Ask(testenv.Bash("cat .env"))
	for range 3 {
		s.Answer(s.Open(testenv.Bash("npm test")), call.AnswerAllow)
	}
	push := testenv.Bash("# tidy up\ngit push")
	push.Session, push.Requester, read.Requester = "night", "telegram:7", "telegram:7"
	s.Answer(s.Open(push), call.AnswerAllow)
	waiting := s.Open(read)

	// A shared address outlasts signing in.
	b := newBrowser(t)
	if _, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Pacific/Kiritimati"}); err != nil {
		t.Fatal(err)
	}
	b.visit(s.URL + "/log?q=GIT+push")
	b.signIn(s.MustRun("open"))
	b.lists(2)
	for _, text := range []string{"# tidy up ⏎ git push", "answered by admin-token", "requester telegram:7 (member)", "session night"} {
		b.sees(".events li", text)
	}
	b.sees("h2", "1 decision in the whole log")
	b.click(`.periods a[href*=week]`)
	b.sees("h2", "1 decision in the last 7 days")
	b.lists(2)

	b.click(".filters a")
	for _, total := range []string{"allow · mode 60", "allow · human 4", "deny · firewall 1"} {
		b.sees(".legend", total)
	}
	b.until(find(".chart .allow-mode") + ".getBBox().height > 40 && !" + find(".chart title") + `.textContent.includes("UTC") && !` + find("[rel=prev]"))
	b.sees("#prompts", "5 prompts")
	b.sees("#prompts", "members: true")
	b.sees("[name=agent]", "gone")
	b.click("[rel=next]")
	b.click("[rel=prev]")
	b.sees(".events li", "signed_in")
	b.lists(50)

	b.fill("[name=person]", " Telegram:7")
	b.do(chromedp.Evaluate[chromedp.Void](find("[name=day]") + `.value = new Date().toLocaleDateString("sv"), undefined`))
	b.click(".filters button")
	b.sees("h2", "1 decision on that day")
	b.until(`location.search.includes("zone=840")`)
	b.lists(5)
	b.click(".events .what > a")
	b.until(`location.pathname === "/log/` + waiting + `"`)
	b.sees(".request", "Waiting for a person")

	b.visit(s.URL + "/log?person=ada")
	b.sees("[role=alert]", "is not a person")
	b.visit(s.URL + "/log")
	b.click(`a[href="/suggest"]`)
	b.sees(".code", `"Bash(npm test *)" # would have saved 3 prompts`)
}

func TestTheDayOnWhichTheClocksGoBackHasAllItsHours(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	s.Ask(testenv.Call("Read", "path", "a.go"))
	b := signedIn(t, s)
	if _, err := chromedp.Call(b.ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Europe/Berlin"}); err != nil {
		t.Fatal(err)
	}
	b.visit(s.URL + "/log?day=2026-10-25")
	b.until(`location.search.includes("zone=120&zone_end=60")`)

	// The same change, placed so that now is in the day's 25th hour.
	now := time.Now().UTC()
	east := 23*60 + 30 - now.Hour()*60 - now.Minute()
	if east > 12*60 {
		east -= 24 * 60
	}
	day := now.Add(time.Duration(east) * time.Minute).Format(time.DateOnly)
	b.visit(fmt.Sprintf("%s/log?day=%s&zone=%d&zone_end=%d", s.URL, day, east+60, east))
	b.sees("h2", "1 decision on that day")
	b.until(find(".chart") + `.viewBox.baseVal.width === 50`)
}

func TestASearchFindsABranchsPromptsAndADenialsReason(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		s := testenv.Start(t, stores)
		req := testenv.Bash("make")
		req.Origin.Branch, req.Session = "fix-paging", "s1"
		s.Admin(http.MethodPost, "/v1/requests/"+s.Open(req)+"/answer", `{"answer":"deny","reason":"Not on a Friday"}`)
		s.Answer(s.Open(testenv.Bash("make other")), call.AnswerAllow)
		s.Open(req)
		s.Answer(s.Open(req), call.AnswerSession)
		b := signedIn(t, s)
		b.visit(s.URL + "/log?q=Fix-Paging")
		b.sees("#prompts", "3 prompts")
		b.sees(".events", "every command that is unflagged")
		b.click("#prompts h2 a")
		b.lists(3)
		b.visit(s.URL + "/log?q=friday")
		b.lists(2)
		b.sees(".events li", "Not on a Friday")
	})
}
