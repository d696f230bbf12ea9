package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"time"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/metrics"
	"github.com/elfbot/elfbot/app/rules"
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
	rules   *rules.Keeper
}

func newCore(s *settings.Settings, db *store.DB, keeper *rules.Keeper, shared coordinator, log *slog.Logger, serverURL string) *core {
	c := &core{Config: api.Config{DB: db, Log: log, Reload: keeper.Reload}, metrics: metrics.New(db.CountOpen), rules: keeper}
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
		DB: db, Coordinator: shared, Limits: rates, Observer: c.metrics, Log: log, Rules: keeper.InForce,
		GuardianMode: mode, Guardian: model, MaxPending: s.MaxPending, AuditRetention: s.AuditRetention, QuietAfter: s.QuietAfter,
	})
	c.Admin = admin.New(db, c.Gate, log, func(token string) error { return settings.Local(s.Data).Write(settings.AgentTokenFile, token) })
	keeper.Gate, keeper.Admin, keeper.Log = c.Gate, c.Admin, log
	c.Pairing = &pairing.Pairing{DB: db, Gate: c.Gate, Admin: c.Admin, Buckets: shared, ChatsFixed: len(s.Chats) > 0}
	c.SignIns = &signin.SignIns{DB: db, Admin: c.Admin, BaseURL: cmp.Or(s.PublicURL, serverURL)}
	c.Screener = &screening.Screener{DB: db, Admin: c.Admin, Limits: rates, Observer: c.metrics, Words: keeper.Words, GuardianMode: mode, Guardian: model}
	c.Gate.UseScreener(c.Screener)
	return c
}

func newGuardian(s *settings.Settings, observe func(time.Duration, error)) *guardian.Guardian {
	return guardian.New(guardian.Config{URL: s.GuardianURL, Key: s.GuardianKey, Model: s.GuardianModel, Timeout: s.GuardianTimeout, Observe: observe})
}

// openCore makes a core on the database alone, for a command. A running server sees its changes as it would another replica's.
func openCore(ctx context.Context, s *settings.Settings, serverURL string) (*core, error) {
	db, err := OpenDB(ctx, s)
	if err != nil {
		return nil, err
	}
	keeper, err := rules.Open(ctx, db, s)
	if err != nil {
		return nil, errors.Join(err, db.Close())
	}
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	return newCore(s, db, keeper, store.NewLocal(), log, serverURL), nil
}

// AdminRoutes serves the admin routes straight from the database, so that commands work while no server runs.
func AdminRoutes(ctx context.Context, s *settings.Settings, serverURL string) (routes http.Handler, closeDB func() error, err error) {
	c, err := openCore(ctx, s, serverURL)
	if err != nil {
		return nil, nil, err
	}
	c.InProcess = true
	mux := http.NewServeMux()
	api.Mount(mux, c.Config)
	return mux, c.DB.Close, nil
}

// AcceptFile accepts elfbot.yaml in the database, whether or not a server runs.
func AcceptFile(ctx context.Context, s *settings.Settings) error {
	c, err := openCore(ctx, s, "")
	if err != nil {
		return err
	}
	_, err = c.rules.Reload(ctx, call.Settings)
	return errors.Join(err, c.DB.Close())
}
