package web

import (
	"cmp"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/signin"
)

// visitor is someone who is signed in.
type visitor struct {
	Person call.Person
	Proof  string // goes in each form; only a page served to this browser has it
	Done   string // what their last form did
	token  string
}

type handler func(http.ResponseWriter, *http.Request, visitor) error

// cookie is named after the installation, since browsers share cookies among a host's ports. The sign-in's has no suffix.
func (s *site) cookie(suffix, value string, maxAge int) *http.Cookie {
	c := &http.Cookie{Name: "elfbot-" + s.DB.Install() + suffix, Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if s.public.Scheme == "https" {
		c.Name, c.Secure = "__Host-"+c.Name, true
	}
	return c
}

func (s *site) cookieValue(r *http.Request, suffix string) string {
	c, err := r.Cookie(s.cookie(suffix, "", 0).Name)
	if err != nil {
		return ""
	}
	return c.Value
}

func (s *site) visitor(r *http.Request) (visitor, error) {
	token, carried, _ := strings.Cut(s.cookieValue(r, ""), ".")
	if token == "" {
		return visitor{}, gate.ErrBadToken
	}
	who, err := s.SignIns.Holder(r.Context(), token)
	if err != nil {
		return visitor{}, err
	}
	return visitor{Person: who, Proof: cmp.Or(carried, gate.HashToken("form "+token)), token: token}, nil
}

var (
	errOldForm  = errors.New("nothing was done, since this form is out of date or from another site; reload the page")
	errLongForm = errors.New("the text is over the limit of 64 KiB; shorten it and send it again")
)

// checkForm refuses a form that is too long, or that was not drawn for this visitor.
func checkForm(r *http.Request, v visitor) error {
	if _, long := errors.AsType[*http.MaxBytesError](r.ParseForm()); long {
		return errLongForm
	}
	if subtle.ConstantTimeCompare([]byte(r.PostFormValue("proof")), []byte(v.Proof)) != 1 {
		return fmt.Errorf("this browser is now signed in as %s, and %w", v.Person, errOldForm)
	}
	return nil
}

func (s *site) signedIn(next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := s.visitor(r)
		isPage := r.Method == http.MethodGet && r.Header.Get(scriptHeader) == ""
		if isPage && err == nil {
			v.Done = s.take(w, r, doneCookie)
		}
		switch {
		case errors.Is(err, gate.ErrBadToken):
			status := http.StatusUnauthorized
			if r.URL.Path == "/" {
				status = http.StatusOK
			} else if isPage {
				s.leave(w, nextCookie, r.URL.RequestURI())
			}
			err = show(s, w, r, v, status, "signedout", "Sign in", signInPage{})
		case err != nil:
		case r.Method == http.MethodPost:
			if err = checkForm(r, v); err == nil {
				err = next(w, r, v)
			}
		default:
			err = next(w, r, v)
		}
		if err != nil {
			s.fail(w, r, v, err)
		}
	}
}

type signInPage struct {
	Code    string // of a link that still works
	Person  call.Person
	Refused bool
}

// offerSignIn shows a link's button. It spends nothing, since chat clients and mail scanners open links too.
func (s *site) offerSignIn(w http.ResponseWriter, r *http.Request) {
	page := signInPage{Code: r.FormValue("code")}
	var err error
	if page.Person, err = s.SignIns.Invited(r.Context(), page.Code); err == nil {
		err = show(s, w, r, visitor{}, http.StatusOK, "signedout", "Sign in", page)
	}
	s.refuseSignIn(w, r, err)
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	before, _ := s.visitor(r) // zero unless the browser is signed in already
	token, err := s.SignIns.Start(r.Context(), r.FormValue("code"), before.token)
	if err != nil {
		s.refuseSignIn(w, r, err)
		return
	}
	// The same person's proof is carried over, so that their open tabs go on working. Another's tabs must not act under the new name.
	if who, _ := s.SignIns.Holder(r.Context(), token); who != before.Person {
		before.Proof = ""
	}
	http.SetCookie(w, s.cookie("", strings.TrimSuffix(token+"."+before.Proof, "."), int(signin.Life.Seconds())))
	next := s.take(w, r, nextCookie)
	if !strings.HasPrefix(next, "/") || strings.ContainsAny(next, "\\\t\r\n") || strings.HasPrefix(next, "//") {
		next = "/"
	}
	http.Redirect(w, r, next, http.StatusSeeOther)
}

func (s *site) refuseSignIn(w http.ResponseWriter, r *http.Request, err error) {
	if errors.Is(err, gate.ErrBadCode) {
		err = show(s, w, r, visitor{}, http.StatusForbidden, "signedout", "Sign in", signInPage{Refused: true})
	}
	if err != nil {
		s.fail(w, r, visitor{}, err)
	}
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request, v visitor) error {
	if err := s.SignIns.End(r.Context(), v.token); err != nil {
		return err
	}
	http.SetCookie(w, s.cookie("", "", -1))
	return s.back(w, r, "/", "", nil)
}
