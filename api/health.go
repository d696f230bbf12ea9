package api

import (
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/elfbot/elfbot/internal/doctor"
)

// Health says that the process runs, and what works less well than it should.
type Health struct {
	Status    string            `json:"status" enum:"ok,degraded"`
	Platforms map[string]string `json:"platforms,omitempty" doc:"For each platform, ok or what is wrong."`
	Redis     string            `json:"redis,omitempty" doc:"What is wrong with Redis, if anything is."`
}

// Findings is what a server finds when it checks its own stores, chats and guardian.
type Findings struct {
	Findings []doctor.Finding `json:"findings"`
}

func (s *server) healthRoutes() {
	adminRoute(s, "doctor", http.MethodGet, "/v1/admin/doctor", "Have the server check its stores, chats and guardian",
		func(ctx context.Context, _ *noInput) (*reply[Findings], error) {
			return ok(Findings{s.Doctor(ctx)}, nil)
		})

	route(s, noToken, huma.Operation{
		OperationID: "health", Method: http.MethodGet, Path: "/healthz", Summary: "Is the process alive?",
	}, func(context.Context, *noInput) (*reply[Health], error) { return ok(s.health(), nil) })

	route(s, noToken, huma.Operation{
		OperationID: "ready", Method: http.MethodGet, Path: "/readyz", Summary: "Can it decide and record a call now?",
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
	h := s.Health()
	h.Status = "ok"
	if h.Redis != "" {
		h.Status = "degraded"
	}
	for platform, trouble := range h.Platforms {
		if trouble == "" {
			h.Platforms[platform] = "ok"
		} else {
			h.Status = "degraded"
		}
	}
	return h
}

// readyPatience leaves time to replace a silent connection, and fits the 5 s that health checks usually allow.
const readyPatience = 4 * time.Second

func (s *server) ready(ctx context.Context) error {
	notReady := func(why string) error { return problem(http.StatusServiceUnavailable, "not_ready", why) }
	select {
	case <-s.Gate.Draining():
		return notReady("the server is shutting down")
	default:
	}
	// Redis and the platforms are left out, since calls are decided without them.
	ctx, cancel := context.WithTimeout(ctx, readyPatience)
	defer cancel()
	probed := make(chan error, 1)
	go func() { probed <- s.DB.Probe(ctx) }()
	select {
	case <-ctx.Done():
		return notReady("the database does not answer")
	case err := <-probed:
		if err != nil {
			s.Log.WarnContext(ctx, "not ready", "error", err)
			return notReady("the database takes no writes; the server's log has the cause")
		}
	}
	return nil
}
