package web

import (
	"net/http"
	"net/url"

	"github.com/elfbot/elfbot/gate"
)

// badForm is a form's own mistake.
type badForm struct{ error }

// errStale refuses a form that was drawn before what it is about changed.
func errStale(what string) error {
	return gate.Errorf(gate.ErrConflict, "%s has changed since this page was loaded, so nothing was done. Look again, and repeat it if you still want to.", what)
}

// A question comes before a form that loses something. Its answer sends the same form again.
type question struct {
	Ask    string
	Quote  string   // what it is about, if that is an agent's text
	Losses []string // a sentence each
	Verb   string
	Back   string
	Action string
	Fields url.Values
}

func confirmed(r *http.Request) bool { return r.PostFormValue("confirmed") != "" }

func (s *site) ask(w http.ResponseWriter, r *http.Request, v visitor, q question) error {
	q.Action, q.Fields = r.URL.EscapedPath(), r.PostForm
	return show(s, w, r, v, http.StatusOK, "confirm", "Confirm", q)
}

// back returns to a page once a form has done its work, and says there what was done.
func (s *site) back(w http.ResponseWriter, r *http.Request, to, done string, err error) error {
	if err == nil {
		s.leave(w, doneCookie, done)
		http.Redirect(w, r, to, http.StatusSeeOther)
	}
	return err
}

// The cookies that carry a text from one page to a later one.
const (
	doneCookie = "-done" // what a form did
	nextCookie = "-next" // where someone was going before they signed in
)

func (s *site) leave(w http.ResponseWriter, name, text string) {
	const life = 20 * 60
	if text != "" {
		http.SetCookie(w, s.cookie(name, url.QueryEscape(text), life))
	}
}

// take reads what leave left, once.
func (s *site) take(w http.ResponseWriter, r *http.Request, name string) string {
	text, _ := url.QueryUnescape(s.cookieValue(r, name))
	if text != "" {
		http.SetCookie(w, s.cookie(name, "", -1))
	}
	return text
}
