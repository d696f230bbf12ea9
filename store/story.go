package store

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// A request's story is its own rows, what became of the grants that were given on it, and where the grants that allowed it came from.

// GrantFate is what became of a grant.
type GrantFate struct {
	Created audit.Event
	Revoked audit.Event // zero unless it was
	Uses    int
	InForce bool
}

// GrantFate looks up the grant that an event created.
func (db *DB) GrantFate(ctx context.Context, created audit.Event) (fate GrantFate, err error) {
	// Read first, so that a grant that ends meanwhile is not left with no cause.
	inForce, err := all(ctx, db.reader, single[int], `SELECT 1 FROM grants WHERE id = $1 AND expires_at > $2`, asID(created.Grant), time.Now().UnixMicro())
	if err != nil {
		return fate, err
	}
	fate.Created = created
	if fate.Revoked, err = db.grantEvent(ctx, audit.GrantRevoked, created.Agent, created.Grant, audit.Filter{After: created.Seq, Before: never, Forward: true}); err != nil {
		return fate, err
	}
	for _, uses := range db.usesOf(created) {
		n, err := first(all(ctx, db.scans(), single[int], `SELECT count(*) FROM audit_log WHERE `+uses.where+` AND seq > $2`, uses.arg, created.Seq))
		if err != nil {
			return fate, err
		}
		fate.Uses += n
	}
	fate.InForce = len(inForce) > 0 && fate.Revoked.Seq == 0 && (created.Answer != call.AnswerAllow || fate.Uses == 0)
	return fate, nil
}

// Approvals finds the events that created the grants which allowed a call. Retention may have dropped some.
func (db *DB) Approvals(ctx context.Context, use audit.Event) (found []audit.Event, err error) {
	for _, id := range use.GrantsUsed() {
		created, err := db.grantEvent(ctx, audit.GrantCreated, use.Agent, id, audit.Filter{Before: use.Seq})
		if err != nil {
			return nil, err
		}
		if created.Seq > 0 {
			found = append(found, created)
		}
	}
	return found, nil
}

// grantEvent finds a grant's creation or revocation between the filter's positions, and is zero if there is none.
// It reads only the agent's other events of that kind.
func (db *DB) grantEvent(ctx context.Context, kind audit.Kind, agent, id string, f audit.Filter) (audit.Event, error) {
	c := class(strings.Join([]string{string(kind), string(audit.Info), agent}, " "))
	row, err := first(all(ctx, db.scans(), rowFields, selectRows+db.inClass(`detail LIKE $4`, f)+` LIMIT 1`,
		string(c), f.After, f.Before, `%"grant":"`+asID(id)+`"%`))
	if errors.Is(err, ErrNotFound) {
		return audit.Event{}, nil
	}
	if err != nil {
		return audit.Event{}, err
	}
	return row.Decode()
}

// A selection is an SQL condition with one parameter, $1.
type selection struct{ where, arg string }

// usesOf selects the rows of the calls that a grant allowed: alone, and together with others. It must be worded as the index audit_by_grant is.
func (db *DB) usesOf(created audit.Event) []selection {
	key := `cause = 'grant' AND (CASE WHEN instr(detail, ' and grant ') > 0 THEN '*' ELSE substr(detail, instr(detail, '"reason":"Covered by grant ') + 27, 10) END)`
	// A call's own text comes after the reason, and may name a grant too.
	named := `instr(detail, $1) BETWEEN 1 AND instr(detail, '"tool":')`
	id := asID(created.Grant)
	uses := []selection{{key + ` = $1`, id}, {key + ` = '*' AND ` + named, "grant " + id + " ("}}
	for i := 0; db.postgres && i < len(uses); i++ {
		uses[i].where = strings.ReplaceAll(uses[i].where, "instr(", "strpos(")
	}
	return uses
}

// findStory is find for a filter that asks for a request's story.
func (db *DB) findStory(ctx context.Context, f audit.Filter) ([]rowSize, error) {
	f.Story = false
	found, err := db.find(ctx, f)
	if err != nil {
		return nil, err
	}
	rows, err := all(ctx, db.reader, rowFields, selectRows+`WHERE request = $1 AND (event || '' = $2 OR cause || '' = 'grant')`, f.Request, string(audit.GrantCreated))
	if err != nil {
		return nil, err
	}
	for _, row := range rows {
		e, err := row.Decode()
		if err != nil {
			return nil, err
		}
		related, err := db.relatedTo(ctx, e, f)
		if err != nil {
			return nil, err
		}
		found = append(found, related...)
	}
	return firstInOrder(found, f), nil
}

// relatedTo lists the rows, among those that the filter selects, that tell more of a grant which e created or used.
func (db *DB) relatedTo(ctx context.Context, e audit.Event, f audit.Filter) (found []rowSize, err error) {
	var events []audit.Event
	var selections []selection
	if e.Event == audit.GrantCreated {
		events, selections = make([]audit.Event, 1), db.usesOf(e)
		events[0], err = db.grantEvent(ctx, audit.GrantRevoked, e.Agent, e.Grant, audit.Filter{After: e.Seq, Before: never, Forward: true})
	} else {
		events, err = db.Approvals(ctx, e)
	}
	if err != nil {
		return nil, err
	}
	for _, other := range events {
		selections = append(selections, selection{`seq = CAST($1 AS BIGINT)`, strconv.FormatInt(other.Seq, 10)})
	}
	for _, s := range selections {
		rows, err := all(ctx, db.scans(), sizeFields, selectSizes+`WHERE `+s.where+` AND seq > $2 AND seq < $3
			AND $5 IN ('', event) AND $6 IN ('', severity) AND $7 IN ('', agent) ORDER BY seq`+direction(f)+` LIMIT $4`,
			s.arg, f.After, f.Before, f.Limit+1, string(f.Event), string(f.Severity), f.Agent)
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}
