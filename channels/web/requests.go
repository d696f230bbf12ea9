package web

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/store"
)

// mostShown is how many open requests the page holds, the most urgent ones.
const mostShown = 100

// card is a request as the page shows it.
type card struct {
	store.Request
	View     channels.View
	Always   string // the host or the folder that the answer always would cover
	MayAllow bool   // the visitor's consent would count
	Voted    bool   // and it has been counted
	Proof    string
	Did      *call.Facts // a closing message's facts
}

func (s *site) newCard(r store.Request, v visitor) card {
	var did *call.Facts
	if r.Terms.Notice != "" {
		did, r.Call.Input = r.Call.Input.TakeFacts()
	}
	c := card{Request: r, Did: did, View: channels.DescribeRequest(r), Voted: slices.Contains(r.Votes, v.Person), Proof: v.Proof}
	c.MayAllow = r.Terms.Panel.MayAllow(s.DB.Roster().Someone(v.Person)) && !c.Voted
	_, c.Always = policy.Binds(r.Call)
	return c
}

// TakesLateYes reports whether the visitor could still let the lapsed call through once.
func (c card) TakesLateYes() bool { return c.OffersLateYes() && c.MayAllow }

type requestsPage struct {
	Cards  []card
	Recent recent
}

func (s *site) requests(w http.ResponseWriter, r *http.Request, v visitor) error {
	open, err := s.DB.OpenRequests(r.Context(), mostShown)
	if err != nil {
		return err
	}
	var page requestsPage
	for _, request := range open {
		page.Cards = append(page.Cards, s.newCard(request, v))
	}
	if page.Recent, err = s.findRecent(r.Context()); err != nil {
		return err
	}
	return show(s, w, r, v, http.StatusOK, "requests", "Requests", page)
}

func (s *site) card(w http.ResponseWriter, r *http.Request, v visitor) error {
	request, err := s.DB.Request(r.Context(), r.PathValue("id"))
	if err != nil {
		return err
	}
	return render(s, w, http.StatusOK, "requests", "card", s.newCard(request, v))
}

func (s *site) answer(w http.ResponseWriter, r *http.Request, v visitor) error {
	a := gate.Answer{Request: r.PathValue("id"), From: v.Person, Kind: call.AnswerAllow, Pointed: true}
	a.Reason = strings.ReplaceAll(r.PostFormValue("reason"), "\r\n", "\n") // a browser sends each line break as both
	var err error
	if r.PostFormValue("option") == "" || r.PostFormValue("answer") != "" {
		a.Kind, err = call.ParseAnswer(r.PostFormValue("answer"))
	}
	for _, option := range r.PostForm["option"] {
		n, notNumber := strconv.Atoi(option)
		a.Options, err = append(a.Options, n), cmp.Or(err, notNumber)
	}
	if err != nil {
		return badForm{err}
	}
	request, err := s.Gate.Answer(r.Context(), a)
	if err == nil && request.Terms.TakesInstruction() && request.End.Decision == call.Allow {
		request = s.awaitArrival(r.Context(), request)
	}
	if r.Header.Get(scriptHeader) == "" {
		to := "/"
		if request.End.Late != "" {
			to = "/log/" + request.ID
		}
		return s.back(w, r, to, "", err)
	}
	// The loser of a race sees who won.
	if err != nil && !errors.Is(err, gate.ErrEnded) {
		return err
	}
	return render(s, w, http.StatusOK, "requests", "card", s.newCard(request, v))
}

// awaitArrival gives an agent a moment to say that it has its instruction, since a card that has ended is not drawn again.
func (s *site) awaitArrival(ctx context.Context, request store.Request) store.Request {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	for request.End.Result == nil && ctxtime.Sleep(ctx, 100*time.Millisecond) {
		if now, err := s.DB.RequestState(ctx, request.ID); err == nil {
			request.End, request.Rev = now.End, now.Rev
		}
	}
	return request
}

// pulse tells the page's script which requests are open. It fetches the cards that it lacks.
type pulse struct {
	Now    int64            `json:"now"` // so that a countdown does not depend on the visitor's clock
	Who    call.Person      `json:"who"` // another tab may have signed in as someone else
	Open   []store.Revision `json:"open"`
	More   int              `json:"more"`
	Paused bool             `json:"paused"`
	Away   time.Time        `json:"away,omitzero"`
	Seq    int64            `json:"seq"` // the log's end; while it stands, nothing recent has changed
}

// events answers the script's poll.
func (s *site) events(w http.ResponseWriter, r *http.Request, v visitor) error {
	open, total, err := s.DB.OpenRevisions(r.Context(), mostShown)
	if err != nil {
		return err
	}
	head, err := s.DB.Head(r.Context())
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.MarshalWrite(w, pulse{
		Now: time.Now().UnixMilli(), Who: v.Person, Open: open, More: total - len(open), Paused: s.DB.Roster().Paused, Away: s.awayUntil(v), Seq: head.Seq,
	})
	return nil
}
