package testenv

import (
	"net"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy relays TCP to one of the tests' own servers, so that its connections can be cut or silenced.
type Proxy struct {
	Address string
	links   sync.Map // of *link
}

// link is one relayed connection.
type link struct {
	client, server net.Conn
	silent         atomic.Bool
}

// NewProxy starts a proxy that stops with the test.
func NewProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{Address: listener.Addr().String()}
	t.Cleanup(func() { _ = listener.Close(); p.Cut() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.relay(client, target)
		}
	}()
	return p
}

func (p *Proxy) relay(client net.Conn, target string) {
	server, err := net.Dial("tcp", target)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.links.Store(l, true)
	var directions sync.WaitGroup
	directions.Go(func() { l.copy(server, client) })
	directions.Go(func() { l.copy(client, server) })
	directions.Wait()
	p.links.Delete(l)
}

// copy passes on what it reads, and then the close. A silent link passes on neither.
func (l *link) copy(to, from net.Conn) {
	defer from.Close()
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !l.silent.Load() {
			_, _ = to.Write(buffer[:n])
		}
		if err != nil {
			break
		}
	}
	if !l.silent.Load() {
		_ = to.Close()
	}
}

// Cut closes every open connection. New ones work.
func (p *Proxy) Cut() {
	for key := range p.links.Range {
		l := key.(*link)
		_, _ = l.client.Close(), l.server.Close()
	}
}

// Silence makes every open connection carry nothing from now on, as when a
// router forgets it. Neither end learns of that, or of the other's close. New connections work.
func (p *Proxy) Silence() {
	for key := range p.links.Range {
		key.(*link).silent.Store(true)
	}
}
