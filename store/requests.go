package store

import (
	"context"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

func requestFields(r *Request) []any {
	return []any{
		&r.ID, &r.Code, &r.Agent, asText(&r.Channel), asTime(&r.CreatedAt), asTime(&r.ExpiresAt),
		&r.Rev, asJSON(&r.End), asJSON(&r.Terms), asJSON(&r.Call), asLoggedCall(&r.Call),
	}
}

const requestColumns = `r.id, r.code, r.agent, r.channel, r.created_at, r.expires_at, r.rev, r.outcome, r.terms`

// A request holds its call while it is open. The audit row that ends it takes the call over, so that the text is stored once.
const (
	withCall     = `, r.body, (SELECT detail FROM audit_log WHERE seq = r.ended_seq)`
	withOpenCall = `, r.body, ''`
	withoutCall  = `, '', ''`
)

func asLoggedCall(c *call.Request) scanner[[]byte] { return asJSON(&audit.Detail{Call: c}) }

func (r reader) requests(ctx context.Context, where string, args ...any) ([]Request, error) {
	found, err := all(ctx, r, requestFields, `SELECT `+requestColumns+withCall+` FROM requests r WHERE `+where, args...)
	for i := 0; err == nil && i < len(found); i++ {
		err = r.loadVotes(ctx, &found[i])
	}
	return found, err
}

func (r reader) loadVotes(ctx context.Context, req *Request) (err error) {
	if req.Terms.Panel.Quorum > 1 {
		req.Votes, err = all(ctx, r, single[call.Person], `SELECT person FROM votes WHERE request = $1 ORDER BY at, person`, req.ID)
	}
	return err
}

// Request finds a request that was put to a person.
func (r reader) Request(ctx context.Context, id string) (Request, error) {
	return first(r.requests(ctx, `id = $1`, asID(id)))
}

// RequestState is Request without the call, for those who only wait.
func (db *DB) RequestState(ctx context.Context, id string) (Request, error) {
	r, err := first(all(ctx, db.reader, requestFields, `SELECT `+requestColumns+withoutCall+` FROM requests r WHERE id = $1`, asID(id)))
	if err == nil {
		err = db.loadVotes(ctx, &r)
	}
	return r, err
}

// OpenRequests lists up to limit open requests, the most urgent first.
func (r reader) OpenRequests(ctx context.Context, limit int) ([]Request, error) {
	return r.requests(ctx, `ended_at = 0 ORDER BY expires_at LIMIT $1`, limit)
}

// OpenRequestsOf lists up to limit of one agent's open requests, the most urgent first.
func (db *DB) OpenRequestsOf(ctx context.Context, agent string, limit int) ([]Request, error) {
	return db.scans().requests(ctx, `ended_at = 0 AND agent = $1 ORDER BY expires_at LIMIT $2`, agent, limit)
}

// CountOpen counts the open requests of all channels.
func (db *DB) CountOpen(ctx context.Context) (int, error) {
	return first(all(ctx, db.reader, single[int], `SELECT count(*) FROM requests WHERE ended_at = 0`))
}

// Revision names one state of a request.
type Revision struct {
	ID  string `json:"id"`
	Rev int    `json:"rev"`
}

// OpenRevisions is OpenRequests without their contents, and with the number of all that are open.
func (db *DB) OpenRevisions(ctx context.Context, limit int) (open []Revision, total int, err error) {
	open, err = all(ctx, db.reader, func(r *Revision) []any { return []any{&r.ID, &r.Rev} },
		`SELECT id, rev FROM requests WHERE ended_at = 0 ORDER BY expires_at LIMIT $1`, limit)
	if total = len(open); total == limit {
		total, err = db.CountOpen(ctx)
	}
	return open, total, err
}

// Slot is an open request's place in its channel.
type Slot struct {
	Request  string
	Deadline time.Time
	Asker
	notice call.NoticeKind
}

// Asker is an agent, and the person whom it asks for, if any.
type Asker struct {
	Agent     string      `json:"-"`
	Requester call.Person `json:"requester"`
}

// Slots lists the requests that count toward a channel's cap. elfbot's own do not, nor do closing messages that wait.
func (r reader) Slots(ctx context.Context, channel call.Chat) ([]Slot, error) {
	type terms struct {
		Panel  *Asker           `json:"panel"`
		Notice *call.NoticeKind `json:"notice"`
	}
	slots, err := all(ctx, r, func(s *Slot) []any {
		return []any{&s.Request, asTime(&s.Deadline), &s.Agent, asJSON(&terms{&s.Asker, &s.notice})}
	}, `SELECT id, expires_at, agent, terms FROM requests WHERE channel = $1 AND ended_at = 0 AND agent <> ''`, channel.String())
	return slices.DeleteFunc(slots, func(s Slot) bool { return s.notice != "" }), err
}

// Overdue lists some open requests that are past their deadline, or due to be escalated.
func (db *DB) Overdue(ctx context.Context, now time.Time) ([]string, error) {
	return all(ctx, db.reader, single[string], `SELECT id FROM requests WHERE ended_at = 0 AND expires_at <= $1
		UNION SELECT id FROM requests WHERE escalate_at > 0 AND escalate_at <= $1 LIMIT 1000`, now.UnixMicro())
}

// EndedAfter lists the requests that ended after the audit row seq, and gives the seq to ask with next.
func (db *DB) EndedAfter(ctx context.Context, seq int64) (ids []string, next int64, err error) {
	next = seq
	ids, err = all(ctx, db.reader, func(id *string) []any { return []any{id, &next} },
		`SELECT id, ended_seq FROM requests WHERE ended_seq > $1 ORDER BY ended_seq`, seq)
	if err != nil {
		return nil, seq, err
	}
	return ids, next, nil
}

// Request finds a request that was put to a person.
func (tx *Tx) Request(id string) (Request, bool) {
	return get(tx, func() (Request, error) { return tx.read.Request(tx.ctx, id) })
}

// OpenRequests lists an agent's open requests, or everyone's if agent is empty.
func (tx *Tx) OpenRequests(agent string) []Request {
	found, _ := get(tx, func() ([]Request, error) {
		return tx.read.requests(tx.ctx, `ended_at = 0 AND $1 IN ('', agent)`, agent)
	})
	return found
}

// SomeOpenRequests lists up to limit of the agents' open requests.
func (tx *Tx) SomeOpenRequests(limit int) []Request {
	found, _ := get(tx, func() ([]Request, error) {
		return tx.read.requests(tx.ctx, `ended_at = 0 AND agent <> '' LIMIT $1`, limit)
	})
	return found
}

// OpenProposals lists the open proposals of a kind.
func (tx *Tx) OpenProposals(kind Proposal) []Request {
	return slices.DeleteFunc(tx.OpenInSession("", ""), func(r Request) bool { return r.Terms.Proposal != kind })
}

// OpenInSession lists the open requests of one session.
func (tx *Tx) OpenInSession(agent, session string) []Request {
	found, _ := get(tx, func() ([]Request, error) {
		return tx.read.requests(tx.ctx, `ended_at = 0 AND agent = $1 AND session = $2`, agent, session)
	})
	return found
}

// Slots lists the requests that count toward a channel's cap.
func (tx *Tx) Slots(channel call.Chat) []Slot {
	found, _ := get(tx, func() ([]Slot, error) { return tx.read.Slots(tx.ctx, channel) })
	return found
}

// CodeInUse reports whether a request that is open, or ended after since, has this code.
func (tx *Tx) CodeInUse(code string, since time.Time) bool {
	return len(list(tx, single[string], `SELECT id FROM requests WHERE code = $1 AND (ended_at = 0 OR ended_at > $2) LIMIT 1`, code, micros(since))) > 0
}

// InsertRequest stores an open request. A zero escalateAt means never.
func (tx *Tx) InsertRequest(r Request, escalateAt time.Time) {
	tx.exec(`INSERT INTO requests VALUES ($1, $2, $3, $4, $5, $6, $7, $8, 0, 0, 0, '', $9, $10)`,
		r.ID, r.Code, r.Agent, r.Call.Session, r.Channel.String(), micros(r.CreatedAt), micros(r.ExpiresAt), micros(escalateAt),
		encode(tx, &r.Terms), encode(tx, &r.Call))
}

// EndRequest stores r.End. Call it right after the audit row that records the decision.
func (tx *Tx) EndRequest(r *Request) {
	// This much is left for a prompt that is redrawn after retention has dropped the row.
	outline := call.Request{Tool: r.Call.Tool, Session: r.Call.Session, Requester: r.Call.Requester}
	tx.exec(`UPDATE requests SET outcome = $2, ended_at = $3, ended_seq = $4, escalate_at = 0, body = $5 WHERE id = $1`,
		r.ID, encode(tx, &r.End), micros(r.End.At), tx.head.Seq, encode(tx, &outline))
	tx.flush() // later work in this transaction may read the call back
	tx.exec(`UPDATE copies SET closed_at = $2 WHERE request = $1`, r.ID, micros(r.End.At))
	tx.redraw(r)
}

// AmendEnd stores what has happened to a request since it ended.
func (tx *Tx) AmendEnd(r *Request) {
	tx.exec(`UPDATE requests SET outcome = $2 WHERE id = $1`, r.ID, encode(tx, &r.End))
	tx.redraw(r)
}

// AmendTerms stores an open request's terms, and has its prompts redrawn if they show a change.
func (tx *Tx) AmendTerms(r *Request, shows bool) {
	tx.exec(`UPDATE requests SET terms = $2 WHERE id = $1`, r.ID, encode(tx, &r.Terms))
	if shows {
		tx.redraw(r)
	}
}

// MoveDeadline gives an open request another deadline, and keeps its idempotency key until keyUntil.
func (tx *Tx) MoveDeadline(r *Request, deadline, keyUntil time.Time) {
	r.ExpiresAt = deadline
	tx.exec(`UPDATE requests SET expires_at = $2 WHERE id = $1`, r.ID, micros(deadline))
	tx.exec(`UPDATE request_keys SET expires_at = $2 WHERE request = $1`, r.ID, micros(keyUntil))
	tx.redraw(r)
}

// AddVote records one person's consent under a quorum.
func (tx *Tx) AddVote(r *Request, who call.Person) {
	tx.exec(`INSERT INTO votes VALUES ($1, $2, $3)`, r.ID, string(who), micros(tx.Now))
	r.Votes = append(r.Votes, who)
	tx.redraw(r)
}

// DropVote takes back the consent of someone who may no longer give it.
func (tx *Tx) DropVote(r *Request, who call.Person) {
	tx.exec(`DELETE FROM votes WHERE request = $1 AND person = $2`, r.ID, string(who))
	tx.fail(tx.read.loadVotes(tx.ctx, r))
	tx.redraw(r)
}

// TakeEscalation reports, to one caller only, that the request is due to be escalated.
func (tx *Tx) TakeEscalation(id string) bool {
	return tx.exec(`UPDATE requests SET escalate_at = 0 WHERE id = $1 AND escalate_at > 0 AND escalate_at <= $2`, id, micros(tx.Now)) > 0
}

func (tx *Tx) redraw(r *Request) {
	r.Rev++
	tx.exec(`UPDATE requests SET rev = $2 WHERE id = $1`, r.ID, r.Rev)
	tx.exec(`UPDATE copies SET due = 1 WHERE request = $1`, r.ID)
}
