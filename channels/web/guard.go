package web

import (
	"crypto/subtle"
	"errors"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/signin"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// guard sets the headers that confine the page, and refuses other sites' requests.
func (s *site) guard(next http.Handler) http.Handler {
	crossSite := http.NewCrossOriginProtection()
	if s.PublicURL != "" {
		_ = crossSite.AddTrustedOrigin(s.PublicURL) // for a proxy that rewrites Host
	}
	next = crossSite.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		if !s.knowsHost(r.Host) {
			http.Error(w, "This page answers only to localhost, an IP address, or the host in ELFBOT_PUBLIC_URL.", http.StatusForbidden)
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, 64<<10)
		next.ServeHTTP(w, r)
	})
}

// knowsHost stops DNS rebinding, which needs a name that the attacker controls.
func (s *site) knowsHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || name != "" && name == s.public.Hostname()
}

// visitor is someone who is signed in.
type visitor struct {
	Person call.Person
	Proof  string // goes in each form; only a page served to this session has it
	token  string
}

type handler func(http.ResponseWriter, *http.Request, visitor) error

// cookie is named after the installation, since browsers share cookies among a host's ports.
func (s *site) cookie(token string, maxAge int) *http.Cookie {
	c := &http.Cookie{Name: "elfbot-" + s.DB.Install(), Value: token, Path: "/", MaxAge: maxAge, HttpOnly: true, SameSite: http.SameSiteLaxMode}
	if s.public.Scheme == "https" {
		c.Name, c.Secure = "__Host-"+c.Name, true
	}
	return c
}

// token is the sign-in that the browser holds; empty if it has none.
func (s *site) token(r *http.Request) string {
	c, err := r.Cookie(s.cookie("", 0).Name)
	if err != nil {
		return ""
	}
	return c.Value
}

func (s *site) visitor(r *http.Request) (visitor, error) {
	token := s.token(r)
	if token == "" {
		return visitor{}, gate.ErrBadToken
	}
	who, err := s.SignIns.Holder(r.Context(), token)
	if err != nil {
		return visitor{}, err
	}
	return visitor{Person: who, Proof: gate.HashToken("form " + token), token: token}, nil
}

func (s *site) signedIn(next handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, err := s.visitor(r)
		switch {
		case errors.Is(err, gate.ErrBadToken):
			status := http.StatusUnauthorized
			if r.URL.Path == "/" {
				status = http.StatusOK
			}
			err = show(s, w, v, status, "signedout", "Sign in", false)
		case err != nil:
		case r.Method == http.MethodPost && subtle.ConstantTimeCompare([]byte(r.PostFormValue("proof")), []byte(v.Proof)) != 1:
			http.Error(w, "This form is too long, out of date or from another site. Reload the page.", http.StatusForbidden)
		default:
			err = next(w, r, v)
		}
		if err != nil {
			s.fail(w, r, v, err)
		}
	}
}

func (s *site) signIn(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodHead {
		return // a link checker must not use the link up
	}
	token, err := s.SignIns.Start(r.Context(), r.FormValue("code"), s.token(r))
	switch {
	case errors.Is(err, gate.ErrBadCode):
		_ = show(s, w, visitor{}, http.StatusForbidden, "signedout", "Sign in", true)
	case err != nil:
		s.fail(w, r, visitor{}, err)
	default:
		http.SetCookie(w, s.cookie(token, int(signin.Life.Seconds())))
		http.Redirect(w, r, "/", http.StatusSeeOther)
	}
}

func (s *site) signOut(w http.ResponseWriter, r *http.Request, v visitor) error {
	http.SetCookie(w, s.cookie("", -1))
	return back(w, r, "/", s.SignIns.End(r.Context(), v.token))
}

// back returns to a page once a form has done its work.
func back(w http.ResponseWriter, r *http.Request, to string, err error) error {
	if err == nil {
		http.Redirect(w, r, to, http.StatusSeeOther)
	}
	return err
}
