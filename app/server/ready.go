package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/settings"
)

// Ready asks the server on this machine whether it is ready.
func Ready(ctx context.Context, s *settings.Settings) (api.Health, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	return askLocal[api.Health](ctx, s, "/readyz", "")
}

// askLocal reads a route of the server on this machine.
func askLocal[T any](ctx context.Context, s *settings.Settings, path, token string) (body T, err error) {
	url, err := settings.Local(s.Data).Read(settings.URLFile)
	if url == "" || err != nil {
		addr, err := net.ResolveTCPAddr("tcp", s.Listen)
		if err != nil {
			return body, err
		}
		url = localURL(addr)
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+path, nil)
	if err != nil {
		return body, err
	}
	if token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	// A round trip follows no redirect, so the token goes nowhere else.
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err != nil {
		return body, fmt.Errorf("no server answers at %s", url)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		var problem api.Problem
		_ = json.UnmarshalRead(resp.Body, &problem)
		return body, fmt.Errorf("the server at %s is not ready (%s): %s", url, resp.Status, problem.Detail)
	}
	err = json.UnmarshalRead(resp.Body, &body)
	return body, err
}

// AwaitReady waits for a server that has just been started.
func AwaitReady(ctx context.Context, s *settings.Settings) error {
	for deadline := time.Now().Add(15 * time.Second); ; {
		_, err := Ready(ctx, s)
		if err == nil || time.Now().After(deadline) || !ctxtime.Sleep(ctx, 100*time.Millisecond) {
			return err
		}
	}
}

// showSignsOfLife keeps the time of the URL's file fresh, up to the moment of stopping. A hook
// that finds no server can then tell a restart, which is worth waiting for, from a server that is not running.
func (sv *server) showSignsOfLife(ctx context.Context) {
	for running := true; running; {
		running = ctxtime.Sleep(ctx, 5*time.Second)
		_ = os.Chtimes(settings.Local(sv.settings.Data).Path(settings.URLFile), time.Time{}, time.Now()) // a replica may have no such file
	}
}
