package web

import (
	"errors"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

type logPage struct {
	Query      url.Values // as typed
	Filter     audit.Filter
	Problem    string
	Period     period
	Periods    []period
	Kinds      []audit.Kind
	Severities []audit.Severity
	Agents     []string
	Chart      chart
	Prompts    prompts
	Events     []audit.Event
	Older      string // the next page's address; empty on the last
	Newer      string // empty on the first
}

// With is the address of the first page with the same filters, but for these names and values.
func (p logPage) With(pairs ...string) string {
	query := maps.Clone(p.Query)
	query.Del("before")
	query.Del("after")
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(pair[0], pair[1])
	}
	maps.DeleteFunc(query, func(name string, _ []string) bool { return query.Get(name) == "" })
	return "/log?" + query.Encode()
}

// filterOf reads the address. Its day is the visitor's, if the page's script has given their zone.
func filterOf(query url.Values) (audit.Filter, error) {
	minutesEast, _ := strconv.Atoi(query.Get("zone"))
	f, err := audit.Query{
		Text: query.Get("q"), Session: query.Get("session"), Person: query.Get("person"), Day: query.Get("day"),
		Request: query.Get("request"), Event: query.Get("event"), Severity: query.Get("severity"), Agent: query.Get("agent"),
	}.Filter(time.FixedZone("", minutesEast%(24*60)*60))
	f.Before, _ = strconv.ParseInt(query.Get("before"), 10, 64)
	f.After, _ = strconv.ParseInt(query.Get("after"), 10, 64)
	f.Forward, f.Limit = f.After > 0, 50
	return f, err
}

func (s *site) log(w http.ResponseWriter, r *http.Request, v visitor) (err error) {
	page := logPage{Query: r.URL.Query(), Periods: periods, Kinds: audit.Kinds, Severities: audit.Severities}
	if page.Agents, err = s.DB.LoggedAgents(r.Context()); err != nil {
		return err
	}
	if page.Filter, err = filterOf(page.Query); err != nil {
		page.Problem = err.Error()
		return show(s, w, v, http.StatusBadRequest, "log", "Log", page)
	}
	charted := page.Filter
	if charted.Since.IsZero() {
		page.Period = periodNamed(page.Query.Get("period"))
		charted.Since = page.Period.start()
	} else {
		page.Period = oneDay
	}
	if page.Query.Get("period") != "" {
		page.Filter.Since = charted.Since
	}
	if err := s.listEvents(r, &page); err != nil {
		return err
	}
	activity, err := s.DB.Activity(r.Context(), charted, page.Period.width)
	if err != nil {
		return err
	}
	page.Chart, page.Prompts = drawChart(page.Period, charted.Since, activity), countPrompts(activity.Counts)
	return show(s, w, v, http.StatusOK, "log", "Log", page)
}

func (s *site) listEvents(r *http.Request, page *logPage) error {
	events, more, err := s.DB.Events(r.Context(), page.Filter)
	hasOlder, hasNewer := more, page.Filter.Before > 0
	if page.Filter.Forward {
		hasOlder, hasNewer = true, more
		slices.Reverse(events)
	}
	page.Events = events
	if len(events) > 0 && hasOlder {
		page.Older = page.With("before", strconv.FormatInt(events[len(events)-1].Seq, 10))
	}
	if len(events) > 0 && hasNewer {
		page.Newer = page.With("after", strconv.FormatInt(events[0].Seq, 10))
	}
	return err
}

// storyPage is all that happened to one request.
type storyPage struct {
	ID     string
	Card   *card // nil if nothing holds the call, as after a 429
	Events []audit.Event
}

var errNoStory = gate.Errorf(gate.ErrNotFound, "the log has no such request; retention may have dropped it")

func (s *site) story(w http.ResponseWriter, r *http.Request, v visitor) error {
	f, err := audit.Query{Request: r.PathValue("id")}.Filter(time.UTC)
	if err != nil || f.Request == "" {
		return errNoStory
	}
	f.Forward, f.Limit = true, 1000
	page := storyPage{ID: f.Request}
	if page.Events, _, err = s.DB.Events(r.Context(), f); err != nil {
		return err
	}
	if len(page.Events) == 0 {
		return errNoStory
	}
	request, err := s.DB.Request(r.Context(), page.ID)
	if errors.Is(err, store.ErrNotFound) {
		request = requestFrom(page.Events)
	} else if err != nil {
		return err
	}
	if request.ID != "" {
		page.Card = new(s.newCard(request, v))
	}
	return show(s, w, v, http.StatusOK, "story", "Log", page)
}

// requestFrom makes up for a request that only the log has: one that needed no person, or ended long ago.
func requestFrom(events []audit.Event) store.Request {
	for _, e := range events {
		if e.Call != nil {
			end := store.End{Decision: e.Decision, By: e.By, Approver: e.Approver}
			if e.Event == audit.NoticeSent {
				end.Decision = store.Told
			}
			return store.Request{ID: e.Request, Code: e.Code, Agent: e.Agent, Call: *e.Call, End: end}
		}
	}
	return store.Request{}
}
