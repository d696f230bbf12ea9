package web_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestQuestionsAreAnsweredByButtonOrInWordsAndPlansReadWhole(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	question := call.Question{Question: "Which database?", Options: []string{"Postgres", "SQLite"}}.Request()
	chosen, written := s.Open(question), s.Open(question)
	card := b.settled(chosen)
	b.fill(card+" [name=reason]", "in WAL mode")
	b.click(card + ` [name=option][value="2"]`)
	b.sees(card+" .outcome", "in WAL mode")
	b.click(b.settled(written) + " [name=reason]")
	b.write("no,")
	b.press(shiftEnter)
	b.write("keep MySQL")
	b.press(enter)
	if first, second := s.Await(chosen), s.Await(written); first.Answer != "SQLite" || first.Reason != "in WAL mode" || second.Answer != "no,\nkeep MySQL" {
		t.Errorf("got %s and %s", first, second)
	}

	question = call.Question{Question: "Which?\nSQLite: one file", Options: []string{"Postgres", "SQLite"}}.Request()
	b.sees("#r-"+s.Open(question), "2. SQLite: one file")

	plan := testenv.Call(call.PlanTool, "plan", strings.Repeat("1. A step.\n", 2000)+"Last of all, deploy.")
	plan.Title, plan.Origin = "Move to v2", call.Origin{Program: "Claude Code", Branch: "v2", Task: "Upgrade the API"}
	card = "#r-" + s.Open(plan)
	for _, text := range []string{"Last of all, deploy.", "The agent says Move to v2", "Claude Code", "Upgrade the API"} {
		b.sees(card, text)
	}
}

func TestAwayMovesDeadlinesAndALapsedRequestTakesALateYes(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	clock := "#r-" + s.Open(testenv.Bash("make slow")) + " .countdown"
	b.click(`a[href="/away"]`)
	b.fill("#for", " 3 Days")
	b.click("#go-away button")
	b.sees(clock, "2 d 23 h")
	s.Do(http.MethodPost, "/v1/notices", s.AgentToken, `{"text":"All done.","kind":"closing"}`)
	b.sees("#notices", "All done.")
	b.click("#away:not([hidden]) button")
	b.until(find("#away[hidden]") + `&& /^[45]:\d\d$/.test(` + find(clock) + `.textContent)`)

	short := testenv.Bash("make short")
	short.Timeout = 1
	s.Await(s.Open(short))
	question := call.Question{Question: "Which?"}.Request()
	question.Timeout = 1
	for range 2 {
		s.Await([]string{s.Open(question), s.Open(question), s.Open(question)}[2])
	}
	b.visit(s.URL)
	b.sees("#lapsed", "make short")
	b.do(chromedp.Evaluate[chromedp.Void](find("#lapsed a") + ".click(), undefined"))
	b.click("#late .allow")
	b.sees(".fate", "covers one use")
	if r := s.Ask(short); !r.Is(call.Allow, call.ByGrant) {
		t.Errorf("after a late yes: %s", r)
	}
	b.do(chromedp.Reload())
	b.sees(".fate", "was used")
	b.until("!" + find("#late"))
}

func TestThePageSaysWhatTheKeyboardDid(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, testenv.Env{"ELFBOT_KEYBOARD": "true"})
	b := signedIn(t, s)
	req := testenv.Bash("make")
	req.Keyboard = true
	ran := func(id string) { s.Do(http.MethodPost, "/v1/requests/"+id+"/keyboard", s.AgentToken, `{"ran":true}`) }
	allowed, crossed := s.Open(req), s.Open(req)
	b.click(b.settled(crossed) + " .deny")
	s.Await(crossed)
	ran(allowed)
	ran(crossed)
	b.sees("#r-"+allowed+" .outcome", "Allowed at the agent’s keyboard")
	b.sees("#notices", "denied, but ran")
	b.visit(s.URL + "/log/" + crossed)
	b.sees(".crossed", "It ran anyway")
}

func TestThePageFollowsAnotherReplicaAndOutlastsADatabaseOutage(t *testing.T) {
	t.Parallel()
	postgres := testenv.OwnPostgres(t)
	stores := testenv.Env{"ELFBOT_DATABASE_URL": postgres.NewDatabase(t), "ELFBOT_REDIS_URL": testenv.SharedRedis(t).URL}
	s, other := testenv.Start(t, stores), testenv.Start(t, stores)
	b := newBrowser(t)
	b.signIn(strings.Replace(other.MustRun("open"), other.URL, s.URL, 1))
	id := other.Open(testenv.Bash("make"))
	card := b.settled(id)
	postgres.Crash()
	b.sees("#link", "reconnecting")
	b.click(card + " [value=allow]")
	b.sees(card+" .problem", "could not reach its records")
	if err := postgres.Start(); err != nil {
		t.Fatal(err)
	}
	b.sees("#link", "live")
	b.click(b.settled(id) + " [value=allow]")
	b.sees(card+" .outcome", "Allowed")
	testenv.Eventually(t, "the other replica to allow it", func() bool { return other.Peek(id).Allowed() })
}

func TestSeveralOptionsAreTickedAndThenSent(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	id := s.Open(call.Question{Question: "Which stores?", Options: []string{"Postgres", "SQLite", "Redis"}, Multiple: true}.Request())
	card := b.settled(id)
	b.click(card + " [value=allow]")
	b.sees(card+" .problem", "choose an option")
	b.click(b.settled(id) + ` [name=option][value="3"]`)
	b.click(card + ` [name=option][value="1"]`)
	b.fill(card+" [name=reason]", "both managed")
	b.click(b.settled(id) + " [value=allow]")
	if d := s.Await(id); d.Answer != "Postgres, Redis" || len(d.Options) != 2 || d.Reason != "both managed" {
		t.Errorf("got %s", d)
	}
}
