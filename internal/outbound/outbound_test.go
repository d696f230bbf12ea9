package outbound_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/elfbot/elfbot/internal/outbound"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestOneFailureLeavesEverySilentConnection(t *testing.T) {
	var together sync.WaitGroup
	together.Add(2)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/together" {
			together.Done()
			together.Wait()
		}
	}))
	t.Cleanup(server.Close)
	proxy, transport := testenv.NewProxy(t, server.Listener.Addr().String()), &outbound.Transport{}
	get := func(path string, limit time.Duration) error {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+proxy.Address+path, nil)
		resp, err := (&http.Client{Transport: transport, Timeout: limit}).Do(req)
		if err != nil {
			return err
		}
		return resp.Body.Close()
	}
	var warming sync.WaitGroup
	for range 2 {
		warming.Go(func() { _ = get("/together", testenv.Patience) })
	}
	warming.Wait()
	proxy.Silence()
	if first, second := get("/", 100*time.Millisecond), get("/", testenv.Patience); first == nil || second != nil {
		t.Errorf("the first request gave %v, and the second %v", first, second)
	}
}

func TestARequestWithNoDeadlineIsNotSentIntoAnOldConnection(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(server.Close)
	proxy := testenv.NewProxy(t, server.Listener.Addr().String())
	client := http.Client{Transport: &outbound.Transport{NoDeadlines: true}, Timeout: testenv.Patience}
	for range 2 {
		req, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, "http://"+proxy.Address, nil)
		resp, err := client.Do(req)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, resp.Body)
		_ = resp.Body.Close()
		proxy.Silence()
	}
}
