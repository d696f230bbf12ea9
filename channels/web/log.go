package web

import (
	"cmp"
	"context"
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
	Sessions   []gate.SessionFacts // what the session that the filter names has done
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

// filterOf reads the address. Its day is the visitor's, if the page's script has given their zone at that day's start and end.
func filterOf(query url.Values) (audit.Filter, error) {
	east := func(minutes string) time.Duration {
		n, _ := strconv.Atoi(minutes)
		return time.Duration(n%(24*60)) * time.Minute
	}
	atStart, atEnd := east(query.Get("zone")), east(cmp.Or(query.Get("zone_end"), query.Get("zone")))
	f, err := audit.Query{
		Text: query.Get("q"), Session: query.Get("session"), Person: query.Get("person"), Day: query.Get("day"),
		Request: query.Get("request"), Event: query.Get("event"), Severity: query.Get("severity"), Agent: query.Get("agent"),
	}.Filter(time.FixedZone("", int(atStart.Seconds())))
	if !f.Until.IsZero() {
		f.Until = f.Until.Add(atStart - atEnd)
	}
	return f, err
}

// choosePeriod gives the list and the chart their one stretch of time: the day or the period that the address names,
// or else the whole log for a search, and the last day without one.
func (s *site) choosePeriod(ctx context.Context, page *logPage) error {
	f, usual := &page.Filter, wholeLog
	if !f.Since.IsZero() {
		page.Period = oneDay(f.Until.Sub(f.Since))
		return nil
	}
	if *f == (audit.Filter{}) {
		usual = lastDay
	}
	if page.Period = periodNamed(page.Query.Get("period"), usual); page.Period == wholeLog {
		first, _, err := s.DB.Events(ctx, audit.Filter{Forward: true, Limit: 1})
		if err != nil {
			return err
		}
		for _, e := range first {
			page.Period = wholeLog.stretchedTo(e.Time)
		}
	}
	f.Since = page.Period.start()
	return nil
}

func (s *site) log(w http.ResponseWriter, r *http.Request, v visitor) (err error) {
	page := logPage{Query: r.URL.Query(), Periods: periods, Kinds: audit.Kinds, Severities: audit.Severities}
	if page.Agents, err = s.DB.LoggedAgents(r.Context()); err != nil {
		return err
	}
	if page.Filter, err = filterOf(page.Query); err != nil {
		page.Problem = err.Error()
		return show(s, w, r, v, http.StatusBadRequest, "log", "Log", page)
	}
	if err := s.choosePeriod(r.Context(), &page); err != nil {
		return err
	}
	if err := s.listEvents(r, &page); err != nil {
		return err
	}
	if page.Sessions, err = s.sessionFacts(r.Context(), page.Filter); err != nil {
		return err
	}
	// A list that holds every match spares a second search.
	activity := store.ActivityOf(page.Events, page.Filter.Since, page.Period.width)
	if page.Older != "" || page.Filter.Before > 0 || page.Filter.Forward {
		if activity, err = s.DB.Activity(r.Context(), page.Filter, page.Period.width); err != nil {
			return err
		}
	}
	page.Chart, page.Prompts = drawChart(page.Period, page.Filter.Since, activity), countPrompts(activity.Counts)
	return show(s, w, r, v, http.StatusOK, "log", "Log", page)
}

func (s *site) listEvents(r *http.Request, page *logPage) error {
	f := &page.Filter
	f.Before, _ = strconv.ParseInt(page.Query.Get("before"), 10, 64)
	f.After, _ = strconv.ParseInt(page.Query.Get("after"), 10, 64)
	f.Forward, f.Limit = f.After > 0, 50
	events, more, err := s.DB.Events(r.Context(), *f)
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
