package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/reply"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// recent is what a chat would have told people lately, since without one the page is the only channel.
type recent struct {
	Notices []audit.Event
	Lapsed  []store.Request // that still take a late yes, or hold one
}

func (s *site) findRecent(ctx context.Context) (found recent, err error) {
	const most = 5
	since, events := time.Now().Add(-24*time.Hour), map[audit.Kind][]audit.Event{}
	for _, kind := range []audit.Kind{audit.NoticeSent, audit.KeyboardCrossed} {
		page, _, err := s.DB.Events(ctx, audit.Filter{Event: kind, Limit: most})
		if err != nil {
			return found, err
		}
		events[kind] = slices.DeleteFunc(page, func(e audit.Event) bool { return e.Time.Before(since) })
	}
	found.Notices = append(events[audit.NoticeSent], events[audit.KeyboardCrossed]...)
	slices.SortFunc(found.Notices, func(a, b audit.Event) int { return cmp.Compare(b.Seq, a.Seq) })
	found.Lapsed, err = s.DB.Lapsed(ctx, since, 4*most)
	return found, err
}

func (s *site) recent(w http.ResponseWriter, r *http.Request, _ visitor) error {
	found, err := s.findRecent(r.Context())
	if err != nil {
		return err
	}
	return render(s, w, http.StatusOK, "requests", "recent", found)
}

// awayUntil is zero unless the visitor is away.
func (s *site) awayUntil(v visitor) time.Time {
	if until := s.DB.Roster().Away[v.Person]; until.After(time.Now()) {
		return until
	}
	return time.Time{}
}

func (s *site) offerAway(w http.ResponseWriter, r *http.Request, v visitor) error {
	return show(s, w, r, v, http.StatusOK, "away", "Requests", settings.Seconds(gate.AwayByDefault.Seconds()))
}

func (s *site) setAway(w http.ResponseWriter, r *http.Request, v visitor) error {
	if r.PostFormValue("switch") == "back" {
		return s.comeBack(w, r, v)
	}
	length := reply.Length(r.PostFormValue("for"))
	if length == 0 {
		return badForm{errors.New("write how long you are away, up to 7 days: 90 min, 2 days, or 8 for hours")}
	}
	_, err := s.Gate.SetAway(r.Context(), v.Person, length)
	return s.back(w, r, "/", "", err)
}
