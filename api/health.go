package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
)

// Health says that the process runs, and what troubles its chat connections.
type Health struct {
	Status    string            `json:"status" enum:"ok,degraded"`
	Platforms map[string]string `json:"platforms,omitempty" doc:"For each platform, ok or what is wrong."`
}

func (s *server) healthRoutes() {
	route(s, noToken, huma.Operation{
		OperationID: "health", Method: http.MethodGet, Path: "/healthz", Summary: "Is the process alive?",
	}, func(context.Context, *noInput) (*reply[Health], error) { return ok(s.health(), nil) })

	route(s, noToken, huma.Operation{
		OperationID: "ready", Method: http.MethodGet, Path: "/readyz", Summary: "Do the stores answer?",
	}, func(ctx context.Context, _ *noInput) (*reply[Health], error) { return ok(s.health(), s.ready(ctx)) })

	route(s, adminToken, huma.Operation{
		OperationID: "metrics", Method: http.MethodGet, Path: "/metrics", Summary: "Prometheus metrics",
		Responses: map[string]*huma.Response{"200": {Description: "The text exposition format.", Content: map[string]*huma.MediaType{"text/plain": {}}}},
	}, func(context.Context, *noInput) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(ctx huma.Context) {
			r, w := humago.Unwrap(ctx)
			s.Metrics.ServeHTTP(w, r)
		}}, nil
	})
}

func (s *server) health() Health {
	h := Health{Status: "ok", Platforms: s.Troubles()}
	for platform, trouble := range h.Platforms {
		if trouble == "" {
			h.Platforms[platform] = "ok"
		} else {
			h.Status = "degraded"
		}
	}
	return h
}

func (s *server) ready(ctx context.Context) error {
	notReady := func(why string) error { return problem(http.StatusServiceUnavailable, "not_ready", why) }
	select {
	case <-s.Gate.Draining():
		return notReady("the server is shutting down")
	default:
	}
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	if _, err := s.DB.Head(ctx); err != nil {
		return notReady("the database does not answer")
	}
	if err := s.Ping(ctx); err != nil {
		return notReady("Redis does not answer")
	}
	return nil
}
