package gate

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base32"
	"encoding/binary"
	"encoding/hex"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/store"
)

// Caller is the holder of a token. The zero Caller holds none.
type Caller struct {
	Agent string // empty for the admin token
	Admin bool
	token secret.Value
	hash  string
}

// AgentFor finds the caller's agent, and refuses a requester that the agent may not leave out.
func (c Caller) AgentFor(roster *store.Roster, requester call.Person) (*store.Agent, error) {
	agent := roster.AgentByToken(c.hash)
	if agent == nil || agent.Name != c.Agent {
		return nil, ErrBadToken
	}
	return agent, checkRequester(*agent, requester)
}

func checkRequester(agent store.Agent, requester call.Person) error {
	if agent.RequireRequester && requester == "" {
		return Errorf(ErrInvalid, `"requester" is required for this agent, such as "telegram:42"`)
	}
	return nil
}

// NewToken makes a token whose prefix lets scanners and the redactor know it.
func NewToken() string { return "elfbot_" + strings.ToLower(rand.Text() + rand.Text())[:44] }

// HashToken is the form in which a token is stored. Generated tokens are too
// long to guess, so a slow hash would add nothing.
func HashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

// Identify finds who holds a token, as of now.
func (g *Gate) Identify(ctx context.Context, token string) (Caller, error) {
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return Caller{}, err
	}
	return holder(roster, token)
}

// IdentifyAsker is Identify for Ask alone, which checks the token again as it
// commits and so can spare a known agent the query.
func (g *Gate) IdentifyAsker(ctx context.Context, token string) (Caller, error) {
	if c, err := holder(g.db.Roster(), token); err == nil && !c.Admin {
		return c, nil
	}
	return g.Identify(ctx, token)
}

func holder(roster *store.Roster, token string) (Caller, error) {
	c := Caller{token: secret.New(token), hash: HashToken(token)}
	switch agent := roster.AgentByToken(c.hash); {
	case agent != nil:
		c.Agent = agent.Name
	case c.hash == roster.AdminTokenHash:
		c.Admin = true
	default:
		return Caller{}, ErrBadToken
	}
	return c, nil
}

var sortable = base32.NewEncoding("0123456789abcdefghjkmnpqrstvwxyz").WithPadding(base32.NoPadding)

// NewID makes a request's id. It starts with the time, so that indexes grow at their end, and is short enough for a platform's nonce.
func NewID() string {
	var id [15]byte
	binary.BigEndian.PutUint64(id[:], uint64(time.Now().UnixMilli())<<16)
	_, _ = rand.Read(id[6:])
	return sortable.EncodeToString(id[:])
}
