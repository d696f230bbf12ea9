package web_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestRequestsAppearLiveAndAreAnsweredByMouseAndKeyboard(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	b.sees(".empty", "Nothing is waiting")

	shell := testenv.Bash("npm test")
	shell.Session = "s1"
	first, second := s.Open(shell), s.Open(testenv.Call("Edit", "path", "a.go", "old_string", "keep\nold\n", "new_string", "keep\nnew\n"))
	card := b.settled(second)
	b.sees(card+" .removed", "-old")
	b.sees(card+" .added", "+new")
	b.until(`/^[45]:\d\d$/.test(` + find(card+" .countdown") + `.textContent) && document.title.startsWith("(2)")`)

	b.settled(first)
	b.press(down, ctrlEnter, ctrlEnter)
	if r := s.Await(first); !r.Allowed() || r.Approver != call.AdminToken {
		t.Errorf("after Ctrl+Enter: %s", r)
	}
	b.sees(".outcome", "Allowed")
	b.press(down, enter)
	b.write("say why")
	b.press(enter)
	if r := s.Await(second); !r.Is(call.Deny, call.ByHuman) || r.Reason != "say why" {
		t.Errorf("after a double press, then a reason and Enter: %s", r)
	}

	// A restart that cut off the answer's response would leave the card to wait, with the focus in its reason.
	b.until("!" + find(".request"))
	s.Restart()
	b.click(b.settled(s.Open(shell)) + " [value=session]")
	b.sees(".outcome", "with “session”")
	if r := s.Ask(shell); !r.Is(call.Allow, call.ByGrant) {
		t.Errorf("after Allow for session: %s", r)
	}
	b.do(chromedp.Navigate(s.URL + "/access"))
	b.click("#grants button")
	b.confirm("session s1")
	b.sees("#grants", "No grant")
	s.Open(shell)
}

func TestAKeyCannotAllowWhatHasNotBeenScrolledThrough(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	id := s.Open(testenv.Bash(strings.Repeat("echo harmless\n", 300) + "make deploy"))
	card := b.settled(id)
	b.press(down, ctrlEnter)
	b.until("scrollY > 1000")
	b.sees(b.settled(id)+" .code", "make deploy")
	if r := s.Peek(id); !r.Pending() {
		t.Fatalf("the first press decided it: %s", r)
	}
	b.press(ctrlEnter)
	b.sees(card+" .outcome", "Allowed")
}

func TestHostileTextStaysTextOnEveryPage(t *testing.T) {
	t.Parallel()
	const hostile = `"'></pre></bdi><img src=x onerror="window.owned=1"><script>window.owned=1</script>{{.Proof}}`
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	b.do(chromedp.EmulateViewport(360, 740))
	req := testenv.Call(hostile, hostile, hostile+"\u202e\x1b"+strings.Repeat("w", 500))
	req.Title, req.Origin = hostile, call.Origin{Program: hostile, Branch: hostile, Task: hostile}
	req.Reason, req.Session, req.Cwd = hostile, hostile, "/home/dev/project/"+hostile
	granted, open := s.Open(req), s.Open(req)
	s.Admin(http.MethodPost, "/v1/requests/"+granted+"/answer", testenv.JSON(map[string]string{"answer": "always", "reason": hostile}))
	s.Open(call.Question{Question: hostile, Options: []string{hostile + "\u202e"}}.Request())
	s.Do(http.MethodPost, "/v1/notices", s.AgentToken, testenv.JSON(call.Notice{Text: hostile + "\u202e"}))
	b.sees(b.settled(open)+" .code", `\u202e`)
	for _, path := range []string{"", "/", "/log", "/log/" + granted, "/log/" + open, "/access", "/log?request=%22%3E%3Cimg%20src=x%3E%00", "/log?q=%22%3E%3Cimg%20src=x"} {
		if path != "" {
			b.do(chromedp.Navigate(s.URL + path))
		}
		if !strings.Contains(path, "?") {
			b.sees("main", `<script>window.owned=1</script>{{.Proof}}`)
		}
		if b.is(`window.owned || document.querySelector("main img, main script") || /[\u202e\x1b]/.test(document.body.textContent)`) {
			t.Errorf("%q: the text became markup, or can reorder other text", path)
		}
		if b.is(`document.documentElement.scrollWidth > innerWidth`) {
			t.Errorf("%q is wider than a phone", path)
		}
	}
}

// withChat starts a server with a fake Telegram and two admins.
func withChat(t *testing.T, settings ...string) (*testenv.Server, *chat.Driver, []call.Person) {
	d := chat.New(t, call.Telegram, stage.Options{Unlimited: true})
	admins := []call.Person{d.NewPerson(), d.NewPerson()}
	env := testenv.Env{"ELFBOT_ADMINS": string(admins[0] + "," + admins[1]), "ELFBOT_CHATS": chat.Address(d.NewChannel(stage.Plain))}
	s := testenv.Start(t, env.And(d.Env()...).And(settings...))
	d.Ready(t)
	return s, d, admins
}

func signInLink(t *testing.T, d *chat.Driver, admin call.Person) string {
	return regexp.MustCompile(`http://\S+/signin\?code=\w+`).FindString(d.Response(t, d.Command(admin, d.Direct(admin), "open")).Text)
}

func signedInAs(t *testing.T, d *chat.Driver, admin call.Person) browser {
	b := newBrowser(t)
	b.signIn(signInLink(t, d, admin))
	b.sees(".who", string(admin))
	return b
}

func TestThePageAndTheChatFollowEachOtherAndNameTheAdmin(t *testing.T) {
	t.Parallel()
	s, d, admins := withChat(t)
	admin, other := admins[0], admins[1]
	b := signedInAs(t, d, admin)

	inChat := s.Open(testenv.Bash("make one"))
	card := b.settled(inChat)
	d.Tap(other, d.Prompt(t, inChat), "Deny")
	b.sees(card+" .outcome", "Denied by Person "+string(other))

	onPage := s.Open(testenv.Bash("make two"))
	prompt := d.Prompt(t, onPage)
	b.click(b.settled(onPage) + " [value=allow]")
	if r, closed := s.Await(onPage), d.Closed(t, prompt); r.Approver != admin || !strings.Contains(closed.Text, "Allowed") {
		t.Errorf("%s; the chat shows %q", r, closed.Text)
	}

	s.SetRole(admin, "member")
	b.sees("h1", "Sign in")
}

func TestANotificationComesOnlyOnRequest(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, nil)
	b := signedIn(t, s)
	// Headless Chromium has no desktop, so the test stands in for the browser's side.
	b.do(chromedp.Evaluate[chromedp.Void](`window.notices = []; document.hasFocus = () => false;
		window.Notification = class { static permission = "granted"; static async requestPermission() {} constructor(_, o) { notices.push(o.body) } }; undefined`))
	b.settled(s.Open(testenv.Bash("make quiet")))
	b.click("#notify")
	b.sees("#notify", "are on")
	s.Open(testenv.Bash("make loud"))
	b.until(`notices.join() === "Bash: make loud"`)
}
