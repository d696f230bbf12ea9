package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

const grantColumns = `id, kind, agent, channel, requester, tool, session, digest, covers, giver, expires_at, leaving, project, request`

func grantFields(g *Grant) []any {
	return []any{
		&g.ID, &g.Kind, &g.Agent, &g.Channel, &g.Requester, &g.Tool, &g.Session, &g.Digest, &g.Covers, &g.Giver, asTime(&g.ExpiresAt),
		&g.Leaving, &g.Project, &g.Request,
	}
}

// What says which of its tool's calls a grant covers.
func (g Grant) What() string {
	return cmp.Or(g.Covers, audit.WholeTool(g.Tool))
}

// Where says where a grant holds, beyond what What says.
func (g Grant) Where() string {
	var scope []string
	if g.Session != "" {
		scope = append(scope, "session "+g.Session)
	}
	if g.Project != "" {
		scope = append(scope, "anywhere in "+g.Project)
	}
	if g.Leaving {
		scope = append(scope, "outside the sandbox")
	}
	return strings.Join(scope, ", ")
}

// Grants lists the grants in force, the soonest to lapse first.
func (db *DB) Grants(ctx context.Context) ([]Grant, error) {
	return all(ctx, db.reader, grantFields, `SELECT `+grantColumns+` FROM grants WHERE expires_at > $1 ORDER BY expires_at, id`, time.Now().UnixMicro())
}

// GrantsFor lists the grants in force that have want's agent, channel, requester
// and tool, and that have its digest, have its session, or are a project's patterns.
func (db *DB) GrantsFor(ctx context.Context, want Grant) ([]Grant, error) {
	const scope = `SELECT ` + grantColumns + ` FROM grants
		WHERE agent = $1 AND channel = $2 AND requester = $3 AND lower(tool) = lower($4) AND expires_at > $5 AND `
	return all(ctx, db.reader, grantFields, scope+`session = '' AND digest IN ($6, '')
		UNION ALL `+scope+`session = $7 AND session <> ''`,
		want.Agent, want.Channel, string(want.Requester), want.Tool, time.Now().UnixMicro(), want.Digest, want.Session)
}

// Grant finds a grant that is in force.
func (tx *Tx) Grant(id string) (Grant, bool) {
	return get(tx, func() (Grant, error) {
		return first(all(tx.ctx, tx.read, grantFields, `SELECT `+grantColumns+` FROM grants WHERE id = $1 AND expires_at > $2`, asID(id), micros(tx.Now)))
	})
}

// HasGrant reports whether a grant is in force.
func (tx *Tx) HasGrant(id string) bool {
	_, found := tx.Grant(id)
	return found
}

// OneUseGrants lists an agent's late yeses that are in force.
func (tx *Tx) OneUseGrants(agent string) []Grant {
	return list(tx, grantFields, `SELECT `+grantColumns+` FROM grants WHERE agent = $1 AND kind = $2 AND expires_at > $3`, agent, string(call.AnswerAllow), micros(tx.Now))
}

// AddGrant stores a grant.
func (tx *Tx) AddGrant(g Grant) {
	tx.exec(`INSERT INTO grants (`+grantColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
		g.ID, string(g.Kind), g.Agent, g.Channel, string(g.Requester), g.Tool, g.Session, g.Digest, g.Covers, string(g.Giver), micros(g.ExpiresAt),
		flag(g.Leaving), g.Project, g.Request)
}

func (tx *Tx) deleteGrants(where string, args ...any) []Grant {
	tx.wrote = true
	return list(tx, grantFields, `DELETE FROM grants WHERE `+where+` RETURNING `+grantColumns, args...)
}

// DeleteGrant removes one grant. Like its kin below, it returns what it removed.
func (tx *Tx) DeleteGrant(id string) []Grant { return tx.deleteGrants(`id = $1`, id) }

// DeleteAllGrants removes every grant.
func (tx *Tx) DeleteAllGrants() []Grant { return tx.deleteGrants(`TRUE`) }

// DeleteGrantsBy removes what one person gave.
func (tx *Tx) DeleteGrantsBy(giver call.Person) []Grant {
	return tx.deleteGrants(`giver = $1`, string(giver))
}

// DeleteGrantsOf removes what one person gave in a channel, or was given there as a requester.
func (tx *Tx) DeleteGrantsOf(who call.Person, channel call.Chat) []Grant {
	return tx.deleteGrants(`channel = $1 AND $2 IN (giver, requester)`, channel.String(), string(who))
}

// DeleteGrantsTo removes an agent's grants.
func (tx *Tx) DeleteGrantsTo(agent string) []Grant { return tx.deleteGrants(`agent = $1`, agent) }

// DeleteGrantsLike removes the grants that cover just what g does.
func (tx *Tx) DeleteGrantsLike(g Grant) []Grant {
	return tx.deleteGrants(`agent = $1 AND session = $2 AND digest = $3 AND channel = $4 AND requester = $5 AND tool = $6 AND covers = $7 AND leaving = $8 AND project = $9`,
		g.Agent, g.Session, g.Digest, g.Channel, string(g.Requester), g.Tool, g.Covers, flag(g.Leaving), g.Project)
}

// DeleteOneUseGrants removes an agent's late yeses, or everyone's if agent is empty.
func (tx *Tx) DeleteOneUseGrants(agent string) []Grant {
	return tx.deleteGrants(`kind = $1 AND $2 IN ('', agent)`, string(call.AnswerAllow), agent)
}

// DeleteSession removes a session's grants and cached ratings.
func (tx *Tx) DeleteSession(agent, session string) []Grant {
	tx.exec(`DELETE FROM verdicts WHERE agent = $1 AND session = $2`, agent, session)
	return tx.deleteGrants(`agent = $1 AND session = $2 AND session <> ''`, agent, session)
}
