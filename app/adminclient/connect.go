package adminclient

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/elfbot/elfbot/app/server"
	"github.com/elfbot/elfbot/internal/outbound"
	"github.com/elfbot/elfbot/internal/secret"
	"github.com/elfbot/elfbot/internal/settings"
)

// Connect finds the server: the one at ELFBOT_URL, or else the local one, or
// while that is stopped its database. It never reads an agent's token.
func Connect(ctx context.Context, s *settings.Settings) (c *Client, disconnect func(), err error) {
	local := settings.Local(s.Data)
	localURL, urlErr := local.Read(settings.URLFile)
	localToken, tokenErr := local.Read(settings.AdminTokenFile)
	if err := errors.Join(urlErr, tokenErr); err != nil {
		return nil, nil, err
	}
	c = &Client{URL: cmp.Or(localURL, settings.DefaultURL), Token: s.AdminToken, Transport: &outbound.Transport{NoDeadlines: true}}
	named := strings.TrimSpace(os.Getenv("ELFBOT_URL"))
	if named != "" {
		if c.URL, err = settings.WebURL(named); err != nil {
			return nil, nil, fmt.Errorf("ELFBOT_URL: %w; a valid example is ELFBOT_URL=https://elfbot.example.com", err)
		}
	}
	// The local token goes to the local server alone.
	isLocal := settings.SameServer(c.URL, localURL)
	if !c.Token.IsSet() && isLocal {
		c.Token = secret.New(localToken)
	}

	switch {
	case (named == "" || isLocal) && server.HasDB(s) && (!isLocal || !answers(ctx, c.URL)):
		routes, closeDB, err := server.AdminRoutes(ctx, s, c.URL)
		c.Transport = inProcess{routes}
		return c, func() { _ = closeDB() }, err
	case !c.Token.IsSet():
		return nil, nil, fmt.Errorf("no admin token for %s: start `elfbot serve` on this machine, or set ELFBOT_URL and ELFBOT_ADMIN_TOKEN", c.URL)
	}
	return c, func() {}, nil
}

func answers(ctx context.Context, localURL string) bool {
	conn, err := (&net.Dialer{Timeout: time.Second}).DialContext(ctx, "tcp", strings.TrimPrefix(localURL, "http://"))
	return err == nil && conn.Close() == nil
}

// inProcess hands requests to a handler, with no socket that another program could reach.
type inProcess struct{ handler http.Handler }

func (p inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	w := &response{Response: http.Response{StatusCode: http.StatusOK, Header: http.Header{}}}
	p.handler.ServeHTTP(w, r)
	w.Body = io.NopCloser(&w.Buffer)
	return &w.Response, nil
}

type response struct {
	http.Response
	bytes.Buffer
}

func (w *response) Header() http.Header         { return w.Response.Header }
func (w *response) WriteHeader(status int)      { w.StatusCode = status }
func (w *response) Write(p []byte) (int, error) { return w.Buffer.Write(p) }

// SetReadDeadline keeps huma from warning that it cannot.
func (*response) SetReadDeadline(time.Time) error { return nil }
