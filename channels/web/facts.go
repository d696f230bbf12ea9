package web

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
)

// factsListed is how many facts of each kind the page holds for a session. The first few show, and the rest unfold.
const factsListed = 200

// sessionFacts says what a session has done in all its life, whatever else the log's page is narrowed to. Agents can share a session's name.
func (s *site) sessionFacts(ctx context.Context, f audit.Filter) ([]gate.SessionFacts, error) {
	if f.Session == "" {
		return nil, nil
	}
	return s.Gate.Facts(ctx, audit.Filter{Session: f.Session, Agent: f.Agent}, factsListed)
}

// told lists the facts that a closing message gave.
func told(closing audit.Event) []call.FactList {
	if closing.Call != nil {
		if facts, _ := closing.Call.Input.TakeFacts(); facts != nil {
			return facts.Lists
		}
	}
	return nil
}

// missedPage is what the sessions did while someone was away.
type missedPage struct {
	Since    time.Time
	Sessions []gate.SessionFacts
}

// comeBack ends the visitor's time away, and leads to what happened in it, if anything did.
func (s *site) comeBack(w http.ResponseWriter, r *http.Request, v visitor) error {
	to := "/"
	since, err := s.Gate.AwaySince(r.Context(), v.Person)
	if err == nil {
		_, err = s.Gate.SetAway(r.Context(), v.Person, 0)
	}
	if err == nil && !since.IsZero() {
		if sessions, err := s.Gate.Facts(r.Context(), audit.Filter{Since: since}, 0); err != nil || sessions != nil {
			to = "/missed?since=" + strconv.FormatInt(since.UnixMicro(), 10)
		}
	}
	return s.back(w, r, to, "Welcome back. Requests wait their usual time again.", err)
}

func (s *site) missed(w http.ResponseWriter, r *http.Request, v visitor) error {
	micros, err := strconv.ParseInt(r.URL.Query().Get("since"), 10, 64)
	if err != nil || micros <= 0 {
		return gate.Errorf(gate.ErrNotFound, "there is no such page")
	}
	page := missedPage{Since: time.UnixMicro(micros)}
	if page.Sessions, err = s.Gate.Facts(r.Context(), audit.Filter{Since: page.Since}, factsListed); err != nil {
		return err
	}
	return show(s, w, r, v, http.StatusOK, "missed", "Log", page)
}
