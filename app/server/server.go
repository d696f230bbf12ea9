// Package server wires the stores, the gate, the channels and the routes into a running elfbot.
package server

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"golang.org/x/term"

	"github.com/elfbot/elfbot/api"
	"github.com/elfbot/elfbot/app/rules"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels/web"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/gate/webhook"
	"github.com/elfbot/elfbot/internal/outbound"
	"github.com/elfbot/elfbot/internal/settings"
	"github.com/elfbot/elfbot/store"
)

// drainLimit is how long a stopping server waits for calls in flight, beyond the time of a review.
const drainLimit = 5 * time.Second

type server struct {
	*core
	settings    *settings.Settings
	url         string // where this machine reaches the server
	coordinator coordinator
	listeners   []*listener
	terminal    func(context.Context) error // reads answers; nil without a terminal
	fatal       chan error

	agentTokenOnDisk bool
}

// Serve runs until ctx ends, and then drains. Each value from reload accepts elfbot.yaml as it then is.
func Serve(ctx context.Context, s *settings.Settings, version string, reload <-chan os.Signal) (err error) {
	// A mistake must stop the start before it has changed anything.
	if err := CheckSettings(s); err != nil {
		return err
	}
	sv, log := &server{settings: s, fatal: make(chan error, 8)}, newLogger(s)
	socket, err := net.Listen("tcp", s.Listen)
	if err != nil {
		return fmt.Errorf("ELFBOT_LISTEN: %w; is elfbot running already? Another address is ELFBOT_LISTEN=127.0.0.1:8421", err)
	}
	defer socket.Close()
	sv.url = localURL(socket.Addr().(*net.TCPAddr))

	if !s.DatabaseURL.IsSet() || hasSQLite(s) {
		unlock, err := lockSQLite(ctx, s)
		if err != nil {
			return err
		}
		if s.DatabaseURL.IsSet() {
			unlock() // replicas may share a directory, as long as no SQLite server runs there
		} else {
			defer unlock()
		}
	}
	db, err := OpenDB(ctx, s)
	if err != nil {
		return err
	}
	defer db.Close()
	if s.AuditRetention > 0 {
		if err := db.AllowShrinking(ctx); err != nil {
			log.Warn("the database file cannot be made to shrink; the next start tries again", "error", err)
		}
	}
	if sv.coordinator, err = openCoordinator(ctx, s, db.Install(), log); err != nil {
		return err
	}
	defer sv.coordinator.Close()

	keeper, err := rules.Open(ctx, db, s)
	if err != nil {
		return err
	}
	if sv.settings, err = keeper.Start(ctx); err != nil {
		return err
	}
	sv.core = newCore(sv.settings, db, keeper, sv.coordinator, log, sv.url)
	sv.Version = version
	sv.metrics.Redis(func() bool { return sv.coordinator.Trouble() == "" })
	sv.attachChannels()
	if err := sv.applySettings(ctx); err != nil {
		return err
	}
	err = settings.Local(s.Data).Write(settings.URLFile, sv.url)
	if sv.DB.Shared() {
		// A replica with a read-only disk has no local commands to tell.
		_ = settings.Local(s.Data).Write(settings.PostgresFile, sv.DB.Install())
	} else if err != nil {
		return err
	}
	return sv.run(ctx, socket, reload)
}

func newLogger(s *settings.Settings) *slog.Logger {
	options := &slog.HandlerOptions{Level: s.LogLevel}
	if s.LogFormat == "json" {
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func localURL(addr *net.TCPAddr) string {
	if addr.IP == nil || addr.IP.IsUnspecified() {
		return fmt.Sprintf("http://127.0.0.1:%d", addr.Port)
	}
	return "http://" + addr.String()
}

func (sv *server) routes() http.Handler {
	mux, config := http.NewServeMux(), sv.Config
	config.Health, config.Doctor, config.Metrics = sv.health, sv.examine, sv.metrics.Handler()
	config.TrustedProxies, config.ProxyHeader = sv.settings.TrustedProxy, settings.ProxyHeader()
	api.Mount(mux, config)
	web.Mount(mux, web.Config{Config: sv.channelConfig(), PublicURL: sv.settings.PublicURL, Policy: func() *policy.Policy { return sv.rules.InForce().Accepted() }})
	return mux
}

func (sv *server) health() api.Health {
	h := api.Health{Platforms: map[string]string{}, Redis: sv.coordinator.Trouble()}
	for _, chat := range sv.chatsWithoutBot() {
		h.Platforms[string(chat.Platform)] = gate.NoBot(chat.Platform)
	}
	for _, l := range sv.listeners {
		h.Platforms[string(l.platform.Name)] = l.trouble()
	}
	return h
}

// chatsWithoutBot lists the chats that agents use, on platforms for which no token is set.
func (sv *server) chatsWithoutBot() []call.Chat {
	return slices.DeleteFunc(gate.Chats(sv.DB.Roster()), func(chat call.Chat) bool { return sv.Gate.Reaches(chat.Platform) })
}

func (sv *server) serveHTTP(socket net.Listener, handler http.Handler) *http.Server {
	srv := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(sv.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 64 << 10,
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute,
		// Both outlast an upload, a review and the longest wait together.
		ReadTimeout: 3*time.Minute + 2*sv.settings.GuardianTimeout, WriteTimeout: 3*time.Minute + 2*sv.settings.GuardianTimeout,
	}
	go func() {
		if err := srv.Serve(socket); !errors.Is(err, http.ErrServerClosed) {
			sv.fatal <- err
		}
	}()
	return srv
}

func (sv *server) run(ctx context.Context, socket net.Listener, reload <-chan os.Signal) (err error) {
	if address := sv.settings.MetricsListen; address != "" {
		second, err := net.Listen("tcp", address)
		if err != nil {
			return fmt.Errorf("ELFBOT_METRICS_LISTEN: %w; a valid example is ELFBOT_METRICS_LISTEN=0.0.0.0:9091", err)
		}
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", sv.metrics.Handler())
		defer sv.serveHTTP(second, mux).Close()
	}

	// The gate outlives the routes, so that requests accepted while draining still get their prompts.
	var running sync.WaitGroup
	defer running.Wait()
	working, stopWorking := context.WithCancel(context.WithoutCancel(ctx))
	defer stopWorking()
	listening, stopListening := context.WithCancel(ctx)
	defer stopListening()

	sv.greet(ctx)
	running.Go(func() { sv.Gate.Run(working) })
	running.Go(func() {
		(&webhook.Sender{DB: sv.DB, Log: sv.Log, Transport: &outbound.Transport{}, Void: sv.Gate.Void}).Run(working)
	})
	running.Go(func() { sv.rules.Watch(listening) })
	running.Go(func() { sv.shareFingerprint(listening) })
	running.Go(func() { sv.showSignsOfLife(working) })
	running.Go(func() { sv.offerPairing(listening) })
	for _, l := range sv.listeners {
		running.Go(func() { l.run(listening) })
	}
	if sv.terminal != nil {
		go func() { _ = sv.terminal(listening) }() // not awaited: a read from a terminal cannot be interrupted
	}
	srv := sv.serveHTTP(socket, sv.routes())
	sv.Log.Info("serving", "url", sv.url, "version", sv.Version, "mode", sv.DB.Roster().Agent(store.DefaultAgent).Mode, "guardian", sv.settings.Guardian)

	for err == nil && ctx.Err() == nil {
		select {
		case <-reload:
			if sv.terminal != nil && !term.IsTerminal(int(os.Stdin.Fd())) {
				err = errors.New("the terminal was closed") // which sends the same signal
				break
			}
			if _, err := sv.rules.Reload(working, call.Settings); err != nil && !gate.IsCallerError(err) { // a mistake in the file has been reported
				sv.Log.Error("reloading elfbot.yaml", "error", err)
			}
		case err = <-sv.fatal:
		case <-ctx.Done():
		}
	}
	sv.Log.Info("draining; open requests stay open")
	stopListening()
	sv.Gate.Drain()
	draining, cancel := context.WithTimeout(working, drainLimit+sv.settings.GuardianTimeout)
	defer cancel()
	if srv.Shutdown(draining) != nil {
		_ = srv.Close()
	}
	return err
}
