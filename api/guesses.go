package api

import (
	"context"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
	"golang.org/x/time/rate"
)

// guesses slows the guessing of tokens without locking out a good agent at
// the same address. Once a network has sent too many bad tokens, only tokens
// that have worked from there are checked at once, and the rest queue.
type guesses struct {
	mu       sync.Mutex
	suspects *simplelru.LRU[netip.Prefix, *suspect]
	proven   *simplelru.LRU[attempt, struct{}]
}

type attempt struct {
	from  netip.Prefix
	token string // hashed
}

type suspect struct {
	failures *rate.Limiter // empty while the network is throttled
	checks   *rate.Limiter // the pace of checks while it is
}

func newGuesses() *guesses {
	// NewLRU fails only for a size below one.
	suspects, _ := simplelru.NewLRU[netip.Prefix, *suspect](50_000, nil)
	proven, _ := simplelru.NewLRU[attempt, struct{}](50_000, nil)
	return &guesses{suspects: suspects, proven: proven}
}

func (g *guesses) mayTry(ctx context.Context, a attempt) bool {
	g.mu.Lock()
	s, suspected := g.suspects.Get(a.from)
	proven := g.proven.Contains(a)
	g.mu.Unlock()
	if !suspected || proven || s.failures.Tokens() >= 1 {
		return true
	}
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	return s.checks.Wait(ctx) == nil
}

func (g *guesses) failed(a attempt) (throttled bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.proven.Remove(a)
	s, suspected := g.suspects.Get(a.from)
	if !suspected {
		s = &suspect{failures: rate.NewLimiter(rate.Every(2*time.Second), 20), checks: rate.NewLimiter(20, 1)}
		g.suspects.Add(a.from, s)
	}
	return !s.failures.Allow()
}

func (g *guesses) passed(a attempt) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.proven.Add(a, struct{}{})
}

// clientNetwork is the nearest hop that is no trusted proxy. An IPv6 client has a whole /64 to itself.
func clientNetwork(r *http.Request, trusted []netip.Prefix, header string) netip.Prefix {
	peer, _ := netip.ParseAddrPort(r.RemoteAddr)
	addr := peer.Addr().Unmap()
	isProxy := func(p netip.Prefix) bool { return p.Contains(addr) }
	if slices.ContainsFunc(trusted, isProxy) {
		for _, hop := range slices.Backward(strings.Split(strings.Join(r.Header.Values(header), ","), ",")) {
			next, err := netip.ParseAddr(strings.TrimSpace(hop))
			if err != nil {
				break
			}
			if addr = next.Unmap(); !slices.ContainsFunc(trusted, isProxy) {
				break
			}
		}
	}
	network, _ := addr.Prefix(min(addr.BitLen(), 64))
	return network
}
