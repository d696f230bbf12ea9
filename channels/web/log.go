package web

import (
	"errors"
	"net/http"
	"strconv"
	"strings"
	"unicode"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

type logPage struct {
	Filter     audit.Filter
	Period     period
	Periods    []period
	Kinds      []audit.Kind
	Severities []audit.Severity
	Agents     []store.Agent
	Chart      chart
	Events     []audit.Event
	Older      string // the next page's address; empty on the last
}

// plain keeps what names and ids are made of, which is all that a filter can match.
func plain(s string) string {
	return strings.Map(func(c rune) rune {
		if c > unicode.MaxASCII || !unicode.IsGraphic(c) {
			return '?'
		}
		return unicode.ToLower(c)
	}, strings.TrimSpace(s))
}

func (s *site) log(w http.ResponseWriter, r *http.Request, v visitor) error {
	query := r.URL.Query()
	page := logPage{Period: periodNamed(query.Get("period")), Periods: periods, Kinds: audit.Kinds, Severities: audit.Severities, Agents: s.DB.Roster().Agents}
	page.Filter = audit.Filter{
		Request: plain(query.Get("request")), Event: audit.Kind(plain(query.Get("event"))),
		Severity: audit.Severity(plain(query.Get("severity"))), Agent: plain(query.Get("agent")), Limit: 50,
	}
	page.Filter.Before, _ = strconv.ParseInt(query.Get("before"), 10, 64)
	events, more, err := s.DB.Events(r.Context(), page.Filter)
	if err != nil {
		return err
	}
	page.Events = events
	if more {
		query.Set("before", strconv.FormatInt(events[len(events)-1].Seq, 10))
		page.Older = "/log?" + query.Encode()
	}
	start := page.Period.start()
	tallies, err := s.DB.Tallies(r.Context(), start, page.Period.width)
	if err != nil {
		return err
	}
	page.Chart = drawChart(page.Period, start, tallies)
	return show(s, w, v, http.StatusOK, "log", "Log", page)
}

// storyPage is all that happened to one request.
type storyPage struct {
	ID     string
	Agent  string
	Call   *call.Request // nil if no row has it, as after a 429
	View   channels.View
	Events []audit.Event
}

func (s *site) story(w http.ResponseWriter, r *http.Request, v visitor) (err error) {
	page := storyPage{ID: plain(r.PathValue("id"))}
	page.Events, _, err = s.DB.Events(r.Context(), audit.Filter{Request: page.ID, Forward: true, Limit: 1000})
	if err != nil {
		return err
	}
	if page.ID == "" || len(page.Events) == 0 {
		return gate.ErrNotFound
	}
	for _, e := range page.Events {
		page.Agent = e.Agent
		if e.Call != nil {
			page.Call = e.Call
		}
	}
	if page.Call == nil {
		open, err := s.DB.Request(r.Context(), page.ID)
		if err == nil {
			page.Call = &open.Call
		} else if !errors.Is(err, gate.ErrNotFound) {
			return err
		}
	}
	if page.Call != nil {
		page.View = channels.Describe(*page.Call)
	}
	return show(s, w, v, http.StatusOK, "story", "Log", page)
}
