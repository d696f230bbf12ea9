// Package outbound is how elfbot makes HTTP requests. Its transport leaves a connection that stays
// open but carries nothing, as after a change of network, where Go's default one would keep using it.
package outbound

import (
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

// A connection is probed once it has been quiet for probeAfter, and closed if no answer comes within probeLimit.
// Together they stay under the 15 s after which a prompt that cannot be posted is given up.
const (
	probeAfter = 5 * time.Second
	probeLimit = 7 * time.Second
)

// Transport is an http.RoundTripper. The zero Transport is ready, and costs nothing until its first request.
type Transport struct {
	// KeepDialer leaves the default transport's way of dialling alone. It is for code
	// that runs inside other people's programs, which may have given it their own.
	KeepDialer bool
	// NoDeadlines is for requests that may take any time. Over HTTP/1.1 each then gets
	// a new connection, since nothing would end one that was sent into a dead one.
	NoDeadlines bool

	once    sync.Once
	probing *http.Transport
	pinged  atomic.Bool // the latest answer came over HTTP/2
}

// RoundTrip makes one request, and after a failure closes the idle connections. HTTP/1.1 has
// no ping, and what silenced one connection has usually silenced them all.
func (t *Transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if t.NoDeadlines && !t.pinged.Load() {
		r = r.Clone(r.Context())
		r.Close = true
	}
	resp, err := t.base().RoundTrip(r)
	if err != nil {
		t.CloseIdleConnections()
		return nil, err
	}
	t.pinged.Store(resp.ProtoMajor > 1)
	return resp, nil
}

// CloseIdleConnections makes the next request dial, unless it can share a connection that is in use.
func (t *Transport) CloseIdleConnections() {
	(&http.Client{Transport: t.base()}).CloseIdleConnections()
}

// base is a copy of Go's default transport with the probes added, or whatever else the program has put in its place.
func (t *Transport) base() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	t.once.Do(func() {
		t.probing = standard.Clone()
		t.probing.HTTP2 = &http.HTTP2Config{SendPingTimeout: probeAfter, PingTimeout: probeLimit}
		if !t.KeepDialer {
			// TCP's own probes end a wait over HTTP/1.1 that has no deadline, such as a long tool call's.
			keepAlive := net.KeepAliveConfig{Enable: true, Idle: probeAfter, Interval: probeAfter, Count: 3}
			t.probing.DialContext = (&net.Dialer{Timeout: 30 * time.Second, KeepAliveConfig: keepAlive}).DialContext
		}
	})
	return t.probing
}
