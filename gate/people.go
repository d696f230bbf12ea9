package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

// This file asks the platforms about people: what they are called, and whether they are in a chat.

const (
	findLimit = 3 * time.Second
	// presentFor outlasts the longest grant.
	presentFor = alwaysLongest + 24*time.Hour
)

// sightings is what the platforms last said of people.
type sightings struct {
	mu   sync.Mutex
	seen *simplelru.LRU[place, sighting]
}

type place struct {
	who     call.Person
	channel call.Chat
}

type sighting struct {
	Presence
	err error
	at  time.Time
}

var errElsewhere = errors.New("that person is on another platform")

// find asks a channel's platform about someone, unless it has answered within maxAge. It records their name.
func (g *Gate) find(ctx context.Context, channel call.Chat, who call.Person, maxAge time.Duration) (Presence, error) {
	if who.Platform() != channel.Platform || g.channels[channel.Platform] == nil {
		return Presence{}, errElsewhere
	}
	s, key := &g.sightings, place{who, channel}
	s.mu.Lock()
	last, _ := s.seen.Get(key)
	s.mu.Unlock()
	if time.Since(last.at) < maxAge {
		return last.Presence, last.err
	}
	brief, cancel := context.WithTimeout(ctx, findLimit)
	defer cancel()
	last.Presence, last.err = g.channels[channel.Platform].Find(brief, channel, who)
	last.at = time.Now()
	g.db.LearnName(ctx, who, last.Name)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.seen.Add(key, last)
	return last.Presence, last.err
}

// learnName looks up a requester who has not spoken yet, so that their prompt can name them.
func (g *Gate) learnName(ctx context.Context, r store.Request) {
	if who := r.Call.Requester; who != "" && g.db.NameOf(ctx, who) == "" {
		_, _ = g.find(ctx, r.Channel, who, time.Hour)
	}
}

// rememberPresence records that a grant's giver is in its channel, if the platform shows that. Only then can their absence mean that they left.
func (g *Gate) rememberPresence(ctx context.Context, channel call.Chat, giver call.Person) {
	if p, _ := g.find(ctx, channel, giver, RoleMaxAge); p.Here {
		store.WasPresent(channel, giver).Remember(ctx, g.db, true, presentFor)
	}
}

// checkPresence ends a giver's grants in a channel if they have left it, and reports whether they have. A platform that does not answer ends nothing.
func (g *Gate) checkPresence(ctx context.Context, grant store.Grant) (left bool, err error) {
	channel := grant.Chat()
	if was, err := store.WasPresent(channel, grant.Giver).Read(ctx, g.db); !was {
		return false, err
	}
	if p, err := g.find(ctx, channel, grant.Giver, RoleMaxAge); err != nil || p.Here {
		return false, nil
	}
	return true, g.Left(ctx, channel, grant.Giver)
}

// checkGivers notices those who left without a word from their platform, so that the list of grants stays true.
func (g *Gate) checkGivers(ctx context.Context) error {
	grants, err := g.db.Grants(ctx)
	checked := map[place]bool{}
	for _, grant := range grants {
		if at := (place{grant.Giver, grant.Chat()}); err == nil && !checked[at] {
			checked[at] = true
			_, err = g.checkPresence(ctx, grant)
		}
	}
	return err
}

// Left ends the grants that someone gave or was given in a channel that they have left or were banned from. They keep their role.
func (g *Gate) Left(ctx context.Context, channel call.Chat, who call.Person) error {
	return g.db.Do(ctx, func(tx *store.Tx) {
		RecordRevoked(tx, tx.DeleteGrantsOf(who, channel), "", string(who)+" left the chat")
		store.WasPresent(channel, who).Drop(tx)
	})
}

// syncHolds asks Discord which of the groups' roles these people hold, where that decides whether they may answer.
func (g *Gate) syncHolds(ctx context.Context, maxAge time.Duration, panel roles.Panel, people ...call.Person) error {
	if len(panel.GroupRoles()) == 0 {
		return nil
	}
	roster, err := g.db.Refresh(ctx)
	if err != nil {
		return err
	}
	people = slices.DeleteFunc(slices.Clone(people), func(who call.Person) bool {
		return roster.RoleOf(who) != roles.Member || panel.InGroups(roles.Someone{Person: who})
	})
	return g.directory.SyncHolds(ctx, maxAge, append(g.cfg.Rules().Accepted().GroupRoles(), panel.GroupRoles()...), people...)
}
