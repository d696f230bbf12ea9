package store

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/elfbot/elfbot/call"
)

const (
	maxName = 64 // characters
	// nameFresh is how long a replica goes on showing a name that another has seen change.
	nameFresh = 10 * time.Second
	// nameFor is how long a name is kept after it was last seen. Those of people with a role are kept for good, for the log's sake.
	nameFor = 90 * 24 * time.Hour
)

// names caches what the platforms call people. A name is only ever shown; the id alone decides.
type names struct {
	mu     sync.Mutex
	recent *simplelru.LRU[call.Person, cachedName]
}

type cachedName struct {
	name          string
	read, written time.Time
	forGood       bool
}

func (n *names) update(who call.Person, change func(*cachedName)) cachedName {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.recent == nil {
		n.recent, _ = simplelru.NewLRU[call.Person, cachedName](10_000, nil) // fails only for a size below one
	}
	entry, _ := n.recent.Get(who)
	if change != nil {
		change(&entry)
		n.recent.Add(who, entry)
	}
	return entry
}

// NameOf is what a person's platform last called them. It is empty if that is not known, or the store fails.
func (db *DB) NameOf(ctx context.Context, who call.Person) string {
	if known := db.names.update(who, nil); who.Platform() == "" || time.Since(known.read) < nameFresh {
		return known.name
	}
	name := personName(who).Recall(ctx, db)
	return db.names.update(who, func(c *cachedName) { c.name, c.read = name, time.Now() }).name
}

// NamesOf gives the known names among these people's. It is nil if there are none.
func (db *DB) NamesOf(ctx context.Context, people ...call.Person) (known map[call.Person]string) {
	for _, who := range people {
		if name := db.NameOf(ctx, who); name != "" {
			if known == nil {
				known = map[call.Person]string{}
			}
			known[who] = name
		}
	}
	return known
}

// LearnName records a name, unless it is empty or was written lately. A failure is ignored.
func (db *DB) LearnName(ctx context.Context, who call.Person, name string) {
	letters := []rune(strings.Join(strings.Fields(strings.ReplaceAll(name, "\x00", "")), " "))
	name = string(letters[:min(len(letters), maxName)])
	if name == "" || who.Platform() == "" {
		return
	}
	_, hasRole := db.Roster().Member(who)
	if known := db.names.update(who, nil); known.name == name && known.forGood == hasRole && time.Since(known.written) < 24*time.Hour {
		return
	}
	ttl := nameFor
	if hasRole {
		ttl = 0
	}
	if personName(who).Write(ctx, db, name, ttl) == nil {
		db.names.update(who, func(c *cachedName) {
			*c = cachedName{name: name, read: time.Now(), written: time.Now(), forGood: hasRole}
		})
	}
}
