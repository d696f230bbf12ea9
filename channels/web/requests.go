package web

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// mostShown is how many open requests the page holds, the most urgent ones.
const mostShown = 100

// card is a request as the page shows it.
type card struct {
	store.Request
	View     channels.View
	MayAllow bool // the visitor's consent would count
	Proof    string
}

func newCard(r store.Request, v visitor, roster *store.Roster) card {
	c := card{Request: r, View: channels.Describe(r.Call), Proof: v.Proof}
	c.MayAllow = r.Terms.Panel.MayAllow(v.Person, roster.RoleOf(v.Person)) && !slices.Contains(r.Votes, v.Person)
	return c
}

func (s *site) requests(w http.ResponseWriter, r *http.Request, v visitor) error {
	open, err := s.DB.OpenRequests(r.Context(), mostShown)
	if err != nil {
		return err
	}
	cards := make([]card, len(open))
	for i, request := range open {
		cards[i] = newCard(request, v, s.DB.Roster())
	}
	return show(s, w, v, http.StatusOK, "requests", "Requests", cards)
}

func (s *site) card(w http.ResponseWriter, r *http.Request, v visitor) error {
	request, err := s.DB.Request(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return render(s, w, http.StatusOK, "requests", "card", newCard(request, v, s.DB.Roster()))
}

func (s *site) answer(w http.ResponseWriter, r *http.Request, v visitor) error {
	kind, err := call.ParseAnswer(r.PostFormValue("answer"))
	if err != nil {
		return badForm{err}
	}
	request, err := s.Gate.Answer(r.Context(), gate.Answer{Request: r.PathValue("id"), From: v.Person, Kind: kind, Reason: r.PostFormValue("reason")})
	if r.Header.Get(scriptHeader) == "" {
		return back(w, r, "/", err)
	}
	// The loser of a race sees who won.
	if err != nil && !errors.Is(err, gate.ErrEnded) {
		return err
	}
	return render(s, w, http.StatusOK, "requests", "card", newCard(request, v, s.DB.Roster()))
}

// pulse tells the page's script which requests are open. It fetches the cards that it lacks.
type pulse struct {
	Now    int64            `json:"now"` // so that a countdown does not depend on the visitor's clock
	Open   []store.Revision `json:"open"`
	More   int              `json:"more"`
	Paused bool             `json:"paused"`
}

// events answers the script's poll.
func (s *site) events(w http.ResponseWriter, r *http.Request, _ visitor) error {
	open, total, err := s.DB.OpenRevisions(r.Context(), mostShown)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, pulse{Now: time.Now().UnixMilli(), Open: open, More: total - len(open), Paused: s.DB.Roster().Paused})
	return nil
}
