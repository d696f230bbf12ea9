package testenv

import (
	"io"
	"net"
	"sync"
	"testing"
)

// Proxy relays TCP to one of the tests' own servers, so that its connections can be cut.
type Proxy struct {
	Address string
	conns   sync.Map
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
	defer client.Close()
	p.conns.Store(client, true)
	defer p.conns.Delete(client)
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Cut closes every open connection. New ones work.
func (p *Proxy) Cut() {
	for conn := range p.conns.Range {
		_ = conn.(net.Conn).Close()
	}
}
