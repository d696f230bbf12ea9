package server

import (
	"cmp"
	"context"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/metrics"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/admin"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/gate/pairing"
	"github.com/elfbot/elfbot/gate/screening"
	"github.com/elfbot/elfbot/gate/signin"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/store"
)

// core is the gate and the parts around it, with no channel attached.
type core struct {
	api.Config
	metrics *metrics.Metrics
	rules   rules
}

func newCore(s *settings.Settings, db *store.DB, shared coordinator, log *slog.Logger, serverURL string) *core {
	c := &core{Config: api.Config{DB: db, Log: log}, metrics: metrics.New(db.CountOpen)}
	rates := &limits.Limits{Buckets: shared, DB: db, CallsPerSecond: s.RateLimit, PromptsPerMinute: s.PromptLimit}
	mode, model := guardian.Mode(s.Guardian), newGuardian(s, func(took time.Duration, err error) {
		c.metrics.Reviewed(took, err != nil)
		if err != nil {
			log.Warn("the guardian gave no verdict", "error", err)
		}
	})
	if s.AuditAsync {
		db.LogAsync(func(err error) {
			c.metrics.AuditLost()
			log.Error("an audit row was lost", "error", err)
		})
	}
	c.Gate = gate.New(gate.Config{
		DB: db, Coordinator: shared, Limits: rates, Observer: c.metrics, Log: log, Rules: c.rules.policy.Load, Behind: func(call.Platform) bool { return false },
		GuardianMode: mode, Guardian: model, MaxPending: s.MaxPending, AuditRetention: s.AuditRetention,
	})
	c.Admin = &admin.Admin{DB: db, Gate: c.Gate, Log: log, KeepToken: func(token string) error {
		return settings.Local(s.Data).Write(settings.AgentTokenFile, token)
	}}
	c.Pairing = &pairing.Pairing{DB: db, Gate: c.Gate, Admin: c.Admin, Buckets: shared, ChatsFixed: len(s.Chats) > 0}
	c.SignIns = &signin.SignIns{DB: db, Admin: c.Admin, BaseURL: cmp.Or(s.PublicURL, serverURL)}
	c.Screener = &screening.Screener{DB: db, Admin: c.Admin, Limits: rates, Observer: c.metrics, GuardianMode: mode, Guardian: model}
	return c
}

func newGuardian(s *settings.Settings, observe func(time.Duration, error)) *guardian.Guardian {
	return guardian.New(guardian.Config{URL: s.GuardianURL, Key: s.GuardianKey, Model: s.GuardianModel, Timeout: s.GuardianTimeout, Observe: observe})
}

// AdminRoutes serves the admin routes straight from the database, so that
// commands work while no server runs. A running server sees their changes as
// it would another replica's.
func AdminRoutes(ctx context.Context, s *settings.Settings, serverURL string) (routes http.Handler, closeDB func() error, err error) {
	db, err := OpenDB(ctx, s)
	if err != nil {
		return nil, nil, err
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	config := newCore(s, db, store.NewLocal(), log, serverURL).Config
	config.InProcess = true
	mux := http.NewServeMux()
	api.Mount(mux, config)
	return mux, db.Close, nil
}
