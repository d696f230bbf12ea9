// Package web is the approvals page: open requests, the log, and people,
// agents and grants. It is rendered on the server, and works without scripts.
package web

import (
	"bytes"
	"embed"
	"errors"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/signin"
)

//go:embed pages static
var files embed.FS

// Config is what the page needs.
type Config struct {
	channels.Config
	PublicURL string                // empty: the page answers only to localhost and IP addresses
	Policy    func() *policy.Policy // the rules in force
}

type site struct {
	Config
	public    *url.URL
	templates func() templates
}

// Mount adds the page to mux, at /.
func Mount(mux *http.ServeMux, cfg Config) {
	public, _ := url.Parse(cfg.PublicURL) // the settings have checked it
	s := &site{Config: cfg, public: public}
	s.templates = sync.OnceValue(s.parseTemplates)
	pages := http.NewServeMux()
	pages.HandleFunc("GET /static/{file}", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	})
	pages.HandleFunc("GET "+signin.Path, s.offerSignIn)
	pages.HandleFunc("POST "+signin.Path, s.signIn)
	pages.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		s.fail(w, r, visitor{}, gate.Errorf(gate.ErrNotFound, "there is no such page"))
	})
	for pattern, h := range map[string]handler{
		"GET /{$}":                   s.requests,
		"GET /events":                s.events,
		"GET /requests/{id}":         s.card,
		"POST /requests/{id}/answer": s.answer,
		"GET /log":                   s.log,
		"GET /log/{id}":              s.story,
		"GET /recent":                s.recent,
		"GET /away":                  s.offerAway,
		"POST /away":                 s.setAway,
		"GET /missed":                s.missed,
		"GET /suggest":               s.suggest,
		"GET /access":                s.access,
		"POST /people":               s.setRole,
		"POST /people/remove":        s.removePerson,
		"GET /agents/{name}":         s.agent,
		"POST /agents/change":        s.changeAgent,
		"POST /agents/pause":         s.pauseAgent,
		"POST /agents/remove":        s.removeAgent,
		"POST /grants/revoke":        s.revoke,
		"POST /pause":                s.pause,
		"POST /signout":              s.signOut,
	} {
		pages.Handle(pattern, s.signedIn(h))
	}
	mux.Handle("/", s.guard(pages))
}

// frame is what every page shows around its own content.
type frame[T any] struct {
	Title   string
	Visitor visitor // zero when signed out
	Paused  bool
	Away    time.Time // until when; zero unless the visitor is away
	Posted  bool      // the page answers a form
	Page    T
}

func show[T any](s *site, w http.ResponseWriter, r *http.Request, v visitor, status int, name, title string, page T) error {
	f := frame[T]{Title: title, Visitor: v, Paused: v.Person != "" && s.DB.Roster().Paused, Away: s.awayUntil(v), Page: page}
	f.Posted = r.Method == http.MethodPost
	return render(s, w, status, name, "layout", f)
}

func render[T any](s *site, w http.ResponseWriter, status int, file, template string, data T) error {
	var html bytes.Buffer
	if err := s.templates()[file].ExecuteTemplate(&html, template, data); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = html.WriteTo(w)
	return nil
}

// fail shows a refusal's words, and keeps a store's to the log.
func (s *site) fail(w http.ResponseWriter, r *http.Request, v visitor, err error) {
	status, text := http.StatusServiceUnavailable, "elfbot could not reach its records. Try again."
	_, bad := errors.AsType[badForm](err)
	switch {
	case errors.Is(err, gate.ErrNotFound):
		status, text = http.StatusNotFound, err.Error()
	case errors.Is(err, errOldForm):
		status, text = http.StatusForbidden, err.Error()
	case errors.Is(err, errLongForm):
		status, text = http.StatusRequestEntityTooLarge, err.Error()
	case bad:
		status, text = http.StatusBadRequest, err.Error()
	case gate.IsCallerError(err):
		status, text = http.StatusConflict, err.Error()
	case r.Context().Err() == nil:
		s.Log.Error("serving the approvals page", "route", r.Pattern, "error", err)
	}
	if r.Header.Get(scriptHeader) != "" {
		http.Error(w, text, status)
		return
	}
	_ = show(s, w, r, v, status, "message", "That did not work", text)
}

// scriptHeader marks the page's own script, which wants a fragment or plain text in place of a whole page.
const scriptHeader = "X-Elfbot-Script"
