package api

import (
	"context"
	"net/http"
	"net/netip"
	"testing"
)

func TestForwardedForIsBelievedOnlyFromATrustedProxy(t *testing.T) {
	trusted := []netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}
	for _, c := range []struct{ peer, forwarded, want string }{
		{"192.0.2.1:5", "198.51.100.7", "192.0.2.1/32"},
		{"10.0.0.1:5", "203.0.113.9, 198.51.100.7, 10.0.0.2", "198.51.100.7/32"},
		{"10.0.0.1:5", "nonsense", "10.0.0.1/32"},
		{"[2001:db8::5]:5", "", "2001:db8::/64"},
	} {
		r := &http.Request{RemoteAddr: c.peer, Header: http.Header{"X-Forwarded-For": {c.forwarded}}}
		if got := clientNetwork(r, trusted, "X-Forwarded-For").String(); got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestAThrottledAddressQueuesNewTokensButNotProvenOnes(t *testing.T) {
	g := newGuesses()
	here, there := netip.MustParsePrefix("192.0.2.1/32"), netip.MustParsePrefix("192.0.2.2/32")
	g.passed(attempt{here, "good"})
	for throttled := false; !throttled; {
		throttled = g.failed(attempt{here, "bad"})
	}
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if g.mayTry(impatient, attempt{here, "guess"}) {
		t.Error("a guess was checked without queueing")
	}
	if !g.mayTry(impatient, attempt{here, "good"}) || !g.mayTry(impatient, attempt{there, "new"}) {
		t.Error("a proven token, or another address, had to queue")
	}
}
