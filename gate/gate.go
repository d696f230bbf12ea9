package gate

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate/limits"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/security/guardian"
	"github.com/elfbot/elfbot/store"
)

// Coordinator is what replicas share besides the record. Everything in it may
// be lost at any moment, so none of its methods fails and none is trusted.
type Coordinator interface {
	Admit(ctx context.Context, channel call.Chat, slot store.Slot, most int) bool
	Release(ctx context.Context, channel call.Chat, request string)
	Reset(ctx context.Context, channel call.Chat, slots []store.Slot)
	Wake(ctx context.Context, request string)
	Listen(ctx context.Context, woken func(request string))
}

// Observer is told what metrics count. Its methods must not block.
type Observer interface {
	// Decided has a zero waited for a request that no person was asked about.
	Decided(d call.Decision, waited time.Duration)
}

// Reviewer is the guardian's model.
type Reviewer interface {
	Review(ctx context.Context, masked call.Request, instructions string) (guardian.Rating, error)
	CacheKey(masked call.Request, instructions string) string
}

// Config is what a Gate is made of.
type Config struct {
	DB          *store.DB
	Coordinator Coordinator
	Limits      *limits.Limits
	Observer    Observer
	Log         *slog.Logger
	Rules       func() *policy.InForce // called for each decision, since a reload swaps them

	GuardianMode guardian.Mode
	Guardian     Reviewer // unused when the mode is off

	MaxPending     int           // open requests per channel
	AuditRetention time.Duration // zero keeps every row
	QuietAfter     time.Duration // with no call for so long, a session has gone quiet
}

// Gate is the ChannelPermissionGate. It decides calls, and sees each request that needs a person through to its end.
type Gate struct {
	cfg       Config
	db        *store.DB
	log       *slog.Logger
	channels  map[call.Platform]Channel
	behind    map[call.Platform]func() bool
	directory Directory
	screener  Screener
	waiters   *waiters
	outbox    *outbox
	examining turns
	sightings sightings
}

// New makes a gate. Give it its directory and attach its channels, then Run it.
func New(cfg Config) *Gate {
	g := &Gate{
		cfg: cfg, db: cfg.DB, log: cfg.Log, waiters: newWaiters(),
		channels: map[call.Platform]Channel{}, behind: map[call.Platform]func() bool{},
	}
	g.outbox = newOutbox(g)
	g.sightings.seen, _ = simplelru.NewLRU[place, sighting](10_000, nil) // fails only for a size below one
	return g
}

// Attach adds a channel. It must come before Run and before any request. behind, which may be
// nil, reports whether people may have typed something there that has not been heard yet.
func (g *Gate) Attach(platform call.Platform, channel Channel, behind func() bool) {
	g.channels[platform], g.behind[platform] = channel, behind
}

// Reaches reports whether a channel for the platform is attached.
func (g *Gate) Reaches(platform call.Platform) bool { return g.channels[platform] != nil }

// CheckApprovers refuses approvers that name a group which elfbot.yaml lacks.
func (g *Gate) CheckApprovers(approvers roles.Approvers) error {
	return g.cfg.Rules().Accepted().CheckApprovers(approvers)
}

// Paths lists the paths at which the rules start, for a hook to look up their links.
func (g *Gate) Paths() []string { return g.cfg.Rules().Paths() }

// UseDirectory must come before Run and before any request.
func (g *Gate) UseDirectory(d Directory) { g.directory = d }

// Run delivers prompts and enforces deadlines until ctx ends. Stopping denies
// nothing: another replica, or the next start, carries on from the record.
func (g *Gate) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { g.cfg.Coordinator.Listen(ctx, g.waiters.wake) })
	running.Go(func() { g.outbox.run(ctx) })
	for _, chore := range g.chores() {
		running.Go(func() { g.repeat(ctx, chore) })
	}
	running.Wait()
	if err := g.cfg.Limits.RecordCounts(context.WithoutCancel(ctx)); err != nil {
		g.log.Error("recording counts of rate-limited requests", "error", err)
	}
}
