package server

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/internal/settings"
)

// Ready asks the server on this machine whether it is ready.
func Ready(ctx context.Context, s *settings.Settings) (health api.Health, err error) {
	url, err := settings.Local(s.Data).Read(settings.URLFile)
	if url == "" || err != nil {
		addr, err := net.ResolveTCPAddr("tcp", s.Listen)
		if err != nil {
			return health, err
		}
		url = localURL(addr)
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
	if err != nil {
		return health, err
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return health, fmt.Errorf("no server answers at %s", url)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		var problem api.Problem
		_ = json.UnmarshalRead(resp.Body, &problem)
		return health, fmt.Errorf("the server at %s is not ready (%s): %s", url, resp.Status, problem.Detail)
	}
	return health, json.UnmarshalRead(resp.Body, &health)
}
