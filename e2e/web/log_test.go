package web_test

import (
	"fmt"
	"testing"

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
	b.sees("h2", "1 decision ")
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
