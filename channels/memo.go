package channels

import (
	"sync"
	"time"
)

// Memo keeps what a platform said about its chats for a while. The zero Memo is ready.
type Memo[V any] struct {
	mu      sync.Mutex
	entries map[string]memoEntry[V]
}

type memoEntry[V any] struct {
	value V
	until time.Time
}

// Get reports false if there is no value or it has lapsed.
func (m *Memo[V]) Get(key string) (V, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	e := m.entries[key]
	return e.value, time.Now().Before(e.until)
}

// Put keeps a value for ttl. A Memo that has grown large starts afresh.
func (m *Memo[V]) Put(key string, value V, ttl time.Duration) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entries == nil || len(m.entries) >= 50_000 {
		m.entries = map[string]memoEntry[V]{}
	}
	m.entries[key] = memoEntry[V]{value, time.Now().Add(ttl)}
}
