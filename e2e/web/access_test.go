package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestWhatLosesSomethingAsksFirstAndAStalePageChangesNothing(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, testenv.Env{"ELFBOT_ADMINS": "telegram:1,telegram:2"})
	var requests []string
	for _, dir := range []string{"/srv/staging", "/srv/production"} {
		req := testenv.Bash("# first\nmake migrate")
		req.Workspace = dir
		requests = append(requests, s.Open(req))
		s.Answer(requests[len(requests)-1], call.AnswerAlways)
	}
	hasRoles := func(want string) {
		t.Helper()
		if got := strings.Join(strings.Fields(s.MustRun("roles"))[3:], " "); got != want {
			t.Errorf("the roles are %q; want %q", got, want)
		}
	}
	b := signedIn(t, s)
	b.visit(s.URL + "/access")
	b.sees("#grants li", "/srv/staging")
	b.until(find(`#grants li a[href="/log/`+requests[0]+`"]`) + `&& !` + find("#grants") + `.innerText.includes("first make")`)
	b.click("#grants button")
	b.sees("#confirm", "/srv/staging")
	b.until(`document.readyState === "complete"`)
	b.do(chromedp.Evaluate[chromedp.Void](find("#confirm button") + ".click(), " + find("#confirm button") + ".click(), undefined"))
	b.sees("#done", "revoked")
	if left := s.MustRun("grants"); strings.Contains(left, "/srv/staging") || !strings.Contains(left, "/srv/production") || !strings.Contains(left, requests[1]) {
		t.Errorf("after a double click, the grants are %s", left)
	}

	b.do(chromedp.SendKeys(chromedp.CSS(".add [name=person]"), "telegram:1\r"))
	b.sees("[role=alert]", "already has the role admin")
	b.visit(s.URL + "/access")
	s.MustRun("roles", "remove", "telegram:2")
	b.click("#people li:nth-child(2) button")
	b.sees("[role=alert]", "has changed since")
	hasRoles("telegram:1 admin")

	b.visit(s.URL + "/access")
	b.do(chromedp.SendKeys(chromedp.CSS(".add [name=person]"), " Discord:7\r"))
	b.sees("#done", "discord:7 now has the role member")
	b.fill("#people li:nth-child(2) select", "guest")
	b.click("#people li:nth-child(2) button")
	b.confirm("Make telegram:1 a guest?")
	b.sees("[role=alert]", "last admin")
	hasRoles("discord:7 member telegram:1 admin")
}

func TestAnAgentIsChangedAndPausedOnThePage(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, testenv.Env{"ELFBOT_TIMEOUT": "10m"})
	b := signedIn(t, s)
	open := s.Open(testenv.Bash("make"))
	b.visit(s.URL + "/access")
	b.click(`a[href="/agents/default"]`)
	b.sees("#settings", "Fixed by ELFBOT_TIMEOUT")
	b.fill("#mode", "plan")
	b.fill("#quorum", "many")
	b.click("#settings button")
	b.sees("[role=alert]", "quorum")
	b.fill("#quorum", "1")
	b.fill("#webhook", "http://"+testenv.FreeAddress()+"/endings")
	b.click("#settings button")
	b.confirm("cancels 1 open request")
	b.sees("#secret", "whsec_")
	if r := s.Ask(testenv.Bash("make")); !r.Is(call.Deny, call.ByMode) || !s.Peek(open).Is(call.Deny, call.ByCancelled) {
		t.Errorf("in plan mode: %s", r)
	}

	s.Admin(http.MethodPatch, "/v1/admin/agents/default", `{"approvers":"admins"}`)
	b.fill("#mode", "workspace")
	b.click("#settings button")
	b.sees("[role=alert]", "has changed since")
	b.visit(s.URL + "/access")
	b.sees("#agents .tag", "plan")
	b.click("#agents [value=pause]")
	b.confirm("Pause default?")
	b.sees("#done", "is paused")
	read := testenv.Call("Read", "path", "a.go")
	if r := s.Ask(read); !r.Is(call.Deny, call.ByPause) {
		t.Errorf("paused: %s", r)
	}
	b.click("#agents [value=resume]")
	b.sees("#done", "resumed")
	if r := s.Ask(read); !r.Allowed() {
		t.Errorf("resumed: %s", r)
	}
}

func TestASecondSignInLeavesOpenTabsWorking(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	id := s.Open(testenv.Bash("make"))
	first := signedIn(t, s)
	second := first.newTab("about:blank")
	second.signIn(s.MustRun("open"))
	// The pointer cannot reach a tab in the background.
	first.until(find("#r-"+id+" button.deny") + "?.click() || " + find(".outcome") + `?.textContent.includes("Denied by")`)
	first.do(chromedp.Evaluate[chromedp.Void](find(".who button") + ".click(), undefined"))
	first.sees("h1", "Sign in")
	second.sees("h1", "Sign in")
}

func TestACountedVoteIsToldSoAndItsWordsReachTheAgent(t *testing.T) {
	t.Parallel()
	s, d, admins := withChat(t, "ELFBOT_QUORUM=2")
	b := signedInAs(t, d, admins[0])
	id := s.Open(testenv.Bash("make"))
	card := b.settled(id)
	b.fill(card+" [name=reason]", "staging first")
	b.click(card + " [value=allow]")
	b.sees(card+" .hint", "Your yes is counted")
	d.Tap(admins[1], d.Prompt(t, id), "Allow")
	if r := s.Await(id); !r.Allowed() || r.Reason != string(admins[0])+": staging first" {
		t.Errorf("got %s", r)
	}
}

func TestRemovingAGuestWarnsThatTheirServerRoleComesBack(t *testing.T) {
	t.Parallel()
	d := chat.New(t, call.Discord, stage.Options{Unlimited: true})
	role, who := d.Discord.NewRole(), d.NewPerson()
	d.Discord.SetRoles(who, role)
	s := testenv.Start(t, testenv.Env{"ELFBOT_CHATS": chat.Address(d.NewChannel(stage.Plain)), "ELFBOT_DISCORD_ROLES": role + "=admin"}.And(d.Env()...))
	d.Ready(t)
	s.SetRole(who, "guest")
	b := signedIn(t, s)
	b.visit(s.URL + "/access")
	b.click("#people .deny")
	b.sees("#confirm", "will count again")
	if out := s.MustRun("roles", "remove", string(who)); !strings.Contains(out, "makes them admin") {
		t.Errorf("the command printed %s", out)
	}
}

func TestATabNoticesThatAnotherSignedInAsSomeoneElse(t *testing.T) {
	t.Parallel()
	s, d, admins := withChat(t, "ELFBOT_QUORUM=2")
	typing := signedInAs(t, d, admins[0])
	id := s.Open(testenv.Bash("make"))
	typing.fill(typing.settled(id)+" [name=reason]", "half a thought")
	idle := typing.newTab(s.URL)
	typing.newTab("about:blank").signIn(signInLink(t, d, admins[1]))
	typing.sees("#switched", "signed in as "+string(admins[1]))
	typing.until(find("#r-"+id+" [value=allow]") + ".click() || " + find(".problem") + `.textContent.includes("now signed in as")`)
	if votes := s.Audit("event=vote_cast"); len(votes) > 0 {
		t.Errorf("the log has %+v", votes)
	}
	idle.sees(".who", string(admins[1]))
	idle.sees("#switched", "You were "+string(admins[0]))
}

func TestBackWorksAfterAnAction(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	b.click("[value=pause]")
	b.confirm("Pause the gate?")
	b.until(find("#paused:not([hidden])") + "&&" + find("#requests"))
	b.do(chromedp.Evaluate[chromedp.Void](`window.left = true, history.back(), undefined`))
	b.until(`!window.left && ` + find("#requests"))
}

func TestChangingAnAgentsChatsSaysWhatBecomesOfItsGrants(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	s.Answer(s.Open(testenv.Bash("make")), call.AnswerAlways)
	b := signedIn(t, s)
	b.visit(s.URL + "/agents/default")
	b.fill("#chats", "telegram:-100")
	b.click("#settings button")
	b.confirm("It leaves 1 grant behind")
	b.sees("#done", "telegram:-100")
}
