package web_test

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfbot/elfbot/testkit/testenv"
)

// fetch follows no redirect; headers alternate names and values.
func fetch(t *testing.T, method, url, body string, headers ...string) testenv.Reply {
	t.Helper()
	req, _ := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for pair := range slices.Chunk(headers, 2) {
		req.Header.Set(pair[0], pair[1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	text, _ := io.ReadAll(resp.Body)
	return testenv.Reply{Status: resp.StatusCode, Header: resp.Header, Body: string(text)}
}

func TestSignedOutNothingIsShownOrChanged(t *testing.T) {
	t.Parallel()
	s := testenv.Start(t, testenv.Env{"ELFBOT_ADMINS": "telegram:4242"})
	id := s.Open(testenv.Bash("make private-target"))
	for _, path := range []string{"/", "/events", "/log", "/log/" + id, "/requests/" + id, "/access", "/agents/default", "/recent", "/suggest", "/away", "/signin?code=" + s.AdminToken} {
		r := fetch(t, http.MethodGet, s.URL+path, "", "Authorization", "Bearer "+s.AgentToken)
		if !strings.Contains(r.Body, "elfbot open") || strings.Contains(r.Body, "private-target") || strings.Contains(r.Body, "4242") || (r.Status == 200) != (path == "/") {
			t.Errorf("%s: %s", path, r)
		}
		if policy := r.Header.Get("Content-Security-Policy"); !strings.Contains(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s: the policy is %q", path, policy)
		}
	}
	if r := fetch(t, http.MethodPost, s.URL+"/requests/"+id+"/answer", "answer=allow&proof="); r.Status != http.StatusUnauthorized || !s.Peek(id).Pending() {
		t.Errorf("answering: %s", r)
	}
	if strings.Contains(s.Output(), "/signin") {
		t.Error("a sign-in link went into a log")
	}
}

func TestALinkWorksOnceAndItsSessionResistsOtherSites(t *testing.T) {
	t.Parallel()
	testenv.EachStore(t, func(t *testing.T, stores testenv.Env) {
		s := testenv.Start(t, stores.With(testenv.Env{"ELFBOT_PUBLIC_URL": "https://gate.example.com"}))
		signIn := func() (link, cookie string) {
			link = strings.Replace(s.MustRun("open"), "https://gate.example.com", s.URL, 1)
			if preview := fetch(t, http.MethodGet, link, ""); preview.Status != http.StatusOK || preview.Header.Get("Set-Cookie") != "" {
				t.Fatalf("a preview of the link: %s", preview)
			}
			c, err := http.ParseSetCookie(fetch(t, http.MethodPost, link, "", "Host", "gate.example.com").Header.Get("Set-Cookie"))
			if err != nil || !c.HttpOnly || !c.Secure || c.SameSite != http.SameSiteLaxMode || !strings.HasPrefix(c.Name, "__Host-") {
				t.Fatalf("the cookie: %v, %v", c, err)
			}
			return link, c.Name + "=" + c.Value
		}
		link, cookie := signIn()
		if r := fetch(t, http.MethodPost, link, ""); r.Status != http.StatusForbidden || r.Header.Get("Set-Cookie") != "" {
			t.Errorf("the link again: %s", r)
		}

		id := s.Open(testenv.Bash("make"))
		proof := "proof=" + regexp.MustCompile(`name="proof" value="(\w+)"`).FindStringSubmatch(fetch(t, http.MethodGet, s.URL, "", "Cookie", cookie).Body)[1]
		answer := func(form string, headers ...string) testenv.Reply {
			return fetch(t, http.MethodPost, s.URL+"/requests/"+id+"/answer", "answer=allow&"+form, append(headers, "Cookie", cookie)...)
		}
		for what, r := range map[string]testenv.Reply{
			"no proof":          answer(""),
			"another origin":    answer(proof, "Origin", "https://elsewhere.example"),
			"another port":      answer(proof, "Sec-Fetch-Site", "same-site"),
			"a rebound name":    answer(proof, "Host", "elsewhere.example"),
			"reading, likewise": fetch(t, http.MethodGet, s.URL, "", "Cookie", cookie, "Host", "localhost.elsewhere.example"),
		} {
			if r.Status != http.StatusForbidden || !s.Peek(id).Pending() {
				t.Errorf("%s: %s", what, r)
			}
		}
		if r := answer(proof, "Origin", "https://gate.example.com"); r.Status != http.StatusSeeOther || !s.Peek(id).Allowed() {
			t.Errorf("the page's own form, without its script: %s", r)
		}

		_, second := signIn()
		status := func(cookie string) int { return fetch(t, http.MethodGet, s.URL+"/log", "", "Cookie", cookie).Status }
		s.Restart()
		if status(cookie) != http.StatusOK || status(second) != http.StatusOK {
			t.Error("a restart must end no sign-in")
		}
		fetch(t, http.MethodPost, s.URL+"/signout", proof, "Cookie", cookie)
		if status(cookie) != http.StatusUnauthorized || status(second) != http.StatusUnauthorized {
			t.Error("signing out must end all of the person's sign-ins")
		}
		_, second = signIn()
		s.Env["ELFBOT_ADMIN_TOKEN"] += "-replaced"
		s.Restart()
		if status(second) != http.StatusUnauthorized {
			t.Error("a session outlived the admin token that made it")
		}
	})
}
