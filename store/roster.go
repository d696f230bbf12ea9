package store

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
)

// Roster is the people, agents and switches at one moment. It never changes,
// so every replica can keep one and check with a single number that it is current.
type Roster struct {
	Epoch          int64
	People         []Member // by name
	Agents         []Agent  // by name
	Paused         bool
	AdminTokenHash string
	Away           map[call.Person]time.Time // until when; the time may have passed

	people  map[call.Person]Member
	holds   map[call.Person][]string
	byName  map[string]*Agent
	byToken map[string]*Agent
	moves   map[call.Chat]call.Chat
}

// Member finds someone who has a role.
func (r *Roster) Member(who call.Person) (Member, bool) {
	m, ok := r.people[who]
	return m, ok
}

// RoleOf is Admin for the operator, and Guest for anyone unknown.
func (r *Roster) RoleOf(who call.Person) roles.Role {
	if who.Operator() {
		return roles.Admin
	}
	if m, ok := r.people[who]; ok {
		return m.Role
	}
	return roles.Guest
}

// Someone is a person with their role, and the Discord roles that they were last seen to hold.
func (r *Roster) Someone(who call.Person) roles.Someone {
	return roles.Someone{Person: who, Role: r.RoleOf(who), Holds: r.holds[who]}
}

// Everyone lists the people who have a role.
func (r *Roster) Everyone() (people []call.Person) {
	for _, m := range r.People {
		people = append(people, m.Person)
	}
	return people
}

// HasNamedAdmin reports whether some admin's role does not depend on a platform.
func (r *Roster) HasNamedAdmin() bool {
	return slices.ContainsFunc(r.People, func(m Member) bool { return m.Role == roles.Admin && !m.Mapped })
}

// AgentsOf lists the agents that someone owns.
func (r *Roster) AgentsOf(owner call.Person) []Agent {
	return slices.DeleteFunc(slices.Clone(r.Agents), func(a Agent) bool { return a.Owner != owner })
}

// Agent is nil if there is none of that name.
func (r *Roster) Agent(name string) *Agent { return r.byName[name] }

// AgentByToken is nil if no agent's token has that hash.
func (r *Roster) AgentByToken(hash string) *Agent { return r.byToken[hash] }

// Current follows a chat whose id has changed.
func (r *Roster) Current(chat call.Chat) call.Chat {
	if moved, ok := r.moves[chat.Channel()]; ok {
		chat.ID = moved.ID
	}
	return chat
}

// Roster is the latest that this replica has seen. It may be stale.
func (db *DB) Roster() *Roster { return db.roster.Load() }

// Refresh returns the current roster.
func (db *DB) Refresh(ctx context.Context) (*Roster, error) {
	epoch, err := first(all(ctx, db.reader, single[int64], `SELECT epoch FROM head`))
	if err != nil {
		return nil, err
	}
	if known := db.Roster(); known != nil && known.Epoch == epoch {
		return known, nil
	}
	// A change during these reads also changes the epoch, so a mixed roster is never taken for current.
	r, err := db.loadRoster(ctx, epoch)
	if err == nil {
		db.roster.Store(r)
	}
	return r, err
}

// Roster is the current roster, with this transaction's own changes.
func (tx *Tx) Roster() *Roster {
	for _, known := range []*Roster{tx.roster, tx.db.Roster()} {
		if known != nil && known.Epoch == tx.epoch {
			return known
		}
	}
	r, ok := get(tx, func() (*Roster, error) { return tx.read.loadRoster(tx.ctx, tx.epoch) })
	if !ok {
		return &Roster{}
	}
	tx.roster = r
	return r
}

// NewRoster makes a roster of these people and agents, with every switch off.
func NewRoster(people []Member, agents []Agent) *Roster {
	slices.SortFunc(people, func(a, b Member) int { return strings.Compare(string(a.Person), string(b.Person)) })
	slices.SortFunc(agents, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
	roster := &Roster{
		People: people, Agents: agents, Away: map[call.Person]time.Time{}, people: map[call.Person]Member{}, holds: map[call.Person][]string{},
		byName: map[string]*Agent{}, byToken: map[string]*Agent{}, moves: map[call.Chat]call.Chat{},
	}
	for _, m := range people {
		roster.people[m.Person] = m
	}
	for i, a := range agents {
		roster.byName[a.Name], roster.byToken[a.TokenHash] = &agents[i], &agents[i]
	}
	return roster
}

func (r reader) loadRoster(ctx context.Context, epoch int64) (*Roster, error) {
	people, peopleErr := all(ctx, r, func(m *Member) []any { return []any{&m.Person, &m.Role, &m.Mapped} },
		`SELECT person, role, mapped FROM roles`)
	agents, agentsErr := all(ctx, r, func(a *Agent) []any { return []any{asJSON(a), &a.TokenHash, &a.WebhookSecret} },
		`SELECT config, token_hash, webhook_secret FROM agents`)
	moves, movesErr := all(ctx, r, func(m *[2]call.Chat) []any { return []any{asText(&m[0]), asText(&m[1])} },
		`SELECT old_chat, new_chat FROM chat_moves`)
	switches, switchesErr := all(ctx, r, func(s *[2]string) []any { return []any{&s[0], &s[1]} },
		`SELECT name, value FROM switches`)
	if err := errors.Join(peopleErr, agentsErr, movesErr, switchesErr); err != nil {
		return nil, err
	}
	roster := NewRoster(people, agents)
	roster.Epoch = epoch
	for _, m := range moves {
		roster.moves[m[0]] = m[1]
	}
	for _, s := range switches {
		switch name, who, _ := strings.Cut(s[0], " "); name {
		case "away":
			roster.Away[call.Person(who)], _ = time.Parse(time.RFC3339Nano, s[1]) // SetAway wrote it
		case "holds":
			roster.holds[call.Person(who)] = strings.Fields(s[1])
		case "paused":
			roster.Paused = s[1] != ""
		case "admin_token":
			roster.AdminTokenHash = s[1]
		}
	}
	return roster, nil
}

// changeRoster draws the epoch at random, so that one from before a restored backup cannot come round again.
func (tx *Tx) changeRoster(query string, args ...any) {
	tx.exec(query, args...)
	tx.epoch = rand.Int64()
	tx.exec(`UPDATE head SET epoch = $1`, tx.epoch)
	tx.Roster()
}

// PutMember gives someone a role.
func (tx *Tx) PutMember(m Member) {
	tx.changeRoster(`INSERT INTO roles VALUES ($1, $2, $3) ON CONFLICT (person) DO UPDATE SET role = $2, mapped = $3`,
		string(m.Person), string(m.Role), flag(m.Mapped))
}

// DeleteMember makes someone unknown again.
func (tx *Tx) DeleteMember(who call.Person) {
	tx.changeRoster(`DELETE FROM roles WHERE person = $1`, string(who))
}

// PutAgent adds or replaces an agent.
func (tx *Tx) PutAgent(a Agent) {
	if old := tx.Roster().Agent(a.Name); old != nil {
		tx.retireToken(old.TokenHash, a.TokenHash)
	}
	tx.changeRoster(`INSERT INTO agents VALUES ($1, $2, $3, $4) ON CONFLICT (name) DO UPDATE SET token_hash = $2, config = $3, webhook_secret = $4`,
		a.Name, a.TokenHash, encode(tx, &a), a.WebhookSecret)
}

// DeleteAgent removes an agent, its cached ratings and the endings due at its webhook.
func (tx *Tx) DeleteAgent(name string) {
	if old := tx.Roster().Agent(name); old != nil {
		tx.retireToken(old.TokenHash, "")
	}
	tx.exec(`DELETE FROM verdicts WHERE agent = $1`, name)
	tx.ResetWebhooks(Agent{Name: name})
	tx.changeRoster(`DELETE FROM agents WHERE name = $1`, name)
}

const putSwitch = `INSERT INTO switches VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2`

// SetPaused throws the pause switch.
func (tx *Tx) SetPaused(paused bool) {
	value := ""
	if paused {
		value = "yes"
	}
	tx.changeRoster(putSwitch, "paused", value)
}

// SetAway stores until when someone is away. A zero time means that they are back.
func (tx *Tx) SetAway(who call.Person, until time.Time) {
	tx.changeRoster(putSwitch, "away "+string(who), until.Format(time.RFC3339Nano))
}

// SetHolds stores which of the groups' Discord roles someone holds.
func (tx *Tx) SetHolds(who call.Person, ids []string) {
	tx.changeRoster(putSwitch, "holds "+string(who), strings.Join(ids, " "))
}

// SetAdminToken replaces the admin token's hash.
func (tx *Tx) SetAdminToken(hash string) {
	tx.retireToken(tx.Roster().AdminTokenHash, hash)
	tx.changeRoster(putSwitch, "admin_token", hash)
}

// retireToken records for good that a token's hash has given way to another, so that no old settings bring it back.
func (tx *Tx) retireToken(old, next string) {
	if old != "" && old != next {
		RetiredToken(old).Put(tx, true, 0)
	}
}

// MoveChat sends a channel's grants, open requests and future prompts to its new id.
func (tx *Tx) MoveChat(from, to call.Chat) {
	old, moved := from.String(), to.String()
	tx.exec(`UPDATE grants SET channel = $2 WHERE channel = $1`, old, moved)
	tx.exec(`UPDATE requests SET channel = $2 WHERE channel = $1 AND ended_at = 0`, old, moved)
	// The old messages cannot be reached under the new id, so open prompts are posted again.
	tx.exec(`UPDATE copies SET channel = $2, message = '', due = 1 WHERE channel = $1 AND closed_at = $3`, old, moved, never)
	tx.changeRoster(`INSERT INTO chat_moves VALUES ($1, $2) ON CONFLICT (old_chat) DO UPDATE SET new_chat = $2`, old, moved)
}
