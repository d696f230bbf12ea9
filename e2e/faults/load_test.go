package faults_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/fake/chat"
	"github.com/elfbot/elfbot/testkit/fake/stage"
	"github.com/elfbot/elfbot/testkit/testenv"
)

// load plays the agents and the people. A job's call, and what people do about it, follow from the seed and its number.
type load struct {
	*cluster
	t     *testing.T
	seed  uint64
	plain float64 // the share of jobs that are set aside to need no person

	mu     sync.Mutex
	jobs   []*job
	served map[string]time.Time // by replica or platform, the start of the newest job that it has decided
	stalls []string

	prompts sync.Map // by request id, a channel that yields its prompt
}

func (l *load) promptOf(id string) chan stage.Message {
	found, _ := l.prompts.LoadOrStore(id, make(chan stage.Message, 1))
	return found.(chan stage.Message)
}

func (l *load) notePrompt(m stage.Message) {
	select {
	case l.promptOf(chat.RequestOf(m)) <- m:
	default:
	}
}

func (l *load) count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.jobs)
}

// noteService credits a replica with an allow by the mode, and a platform with a person's answer.
func (l *load) noteService(j *job, replica string, d call.Decision) {
	l.mu.Lock()
	defer l.mu.Unlock()
	by := map[call.Cause]string{call.ByMode: replica, call.ByHuman: string(d.Approver.Platform())}[d.By]
	if l.served == nil {
		l.served = map[string]time.Time{}
	}
	if j.started.After(l.served[by]) {
		l.served[by] = j.started
	}
}

// awaitService waits until every replica and platform has decided a job that began after now, and says how long that took.
func (l *load) awaitService(fault string, limit time.Duration) time.Duration {
	var waiting []string
	for _, s := range l.replicas {
		waiting = append(waiting, s.URL)
	}
	for _, p := range l.platforms {
		waiting = append(waiting, string(p.Name))
	}
	start := time.Now()
	for len(waiting) > 0 && time.Since(start) < limit {
		time.Sleep(50 * time.Millisecond)
		l.mu.Lock()
		waiting = slices.DeleteFunc(waiting, func(name string) bool { return l.served[name].After(start) })
		l.mu.Unlock()
	}
	for _, name := range waiting {
		l.stalls = append(l.stalls, fmt.Sprintf("%s, %s after %s", name, limit, fault))
	}
	return time.Since(start)
}

func (l *load) next() (*job, platform, *rand.Rand) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := len(l.jobs)
	dice := rand.New(rand.NewPCG(l.seed, uint64(n)))
	p, j := l.platforms[dice.IntN(len(l.platforms))], &job{started: time.Now()}
	roll := dice.IntN(100)
	if dice.Float64() < l.plain {
		roll = dice.IntN(40)
	}
	switch {
	case roll < 30:
		j.call, j.safe = testenv.Call("Read", "path", "a.go"), true
	case roll < 35:
		j.call, j.harmful = testenv.Bash("cat .env"), true
	case roll < 40:
		j.call, j.harmful = testenv.Call("Read", "path", "a.go"), true
		j.call.Requester = p.guest
	case roll < 50:
		j.call = testenv.Bash("make again")
	default:
		j.call = testenv.Bash(fmt.Sprint("make job", n))
	}
	// The lower of two rolls makes the first channels busy enough to fill.
	channel := p.channels[min(dice.IntN(len(p.channels)), dice.IntN(len(p.channels)))]
	j.call.Chat, j.call.Reason, j.call.Timeout = chat.Address(channel), strconv.Itoa(n), 3+dice.IntN(5)
	l.jobs = append(l.jobs, j)
	return j, p, dice
}

// send tries one replica, which may be dead. Like a client, it takes no answer from an error.
func (l *load) send(ctx context.Context, j *job, method, path, token, body string, headers ...string) testenv.Reply {
	url := l.replicas[rand.IntN(len(l.replicas))].URL
	r, err := (&testenv.Server{URL: url}).Try(ctx, method, path, token, body, headers...)
	switch {
	case err == nil && (r.Status == http.StatusOK || r.Status == http.StatusAccepted):
		j.tell(r.Decision)
		l.noteService(j, url, r.Decision)
		return r
	case err == nil && r.Status < http.StatusInternalServerError && r.Status != http.StatusTooManyRequests && r.Status != http.StatusConflict:
		l.t.Errorf("job %s: %s %s: %s", j.call.Reason, method, path, r)
	}
	time.Sleep(200 * time.Millisecond)
	return testenv.Reply{}
}

// runJob asks until it has a decision, or the run has clearly failed.
func (l *load) runJob() {
	j, p, dice := l.next()
	ctx, cancel := context.WithTimeout(l.t.Context(), 5*time.Minute)
	defer cancel()
	var r testenv.Reply
	for r.ID == "" && ctx.Err() == nil {
		r = l.send(ctx, j, http.MethodPost, "/v1/requests?wait=0", testenv.AgentToken, testenv.JSON(j.call), "Idempotency-Key", j.call.Reason)
	}
	if !r.Pending() {
		return
	}
	id := r.ID
	watching, stop := context.WithCancel(ctx)
	var people sync.WaitGroup
	people.Go(func() { l.answer(watching, j, p, id, dice) })
	for (r.ID == "" || r.Pending()) && ctx.Err() == nil {
		r = l.send(ctx, j, http.MethodGet, "/v1/requests/"+id+"?wait=5", testenv.AgentToken, "")
	}
	stop()
	people.Wait()
}

// answer waits for the prompt, and then lets up to four parties act on it at once.
func (l *load) answer(ctx context.Context, j *job, p platform, id string, dice *rand.Rand) {
	var prompt stage.Message
	select {
	case prompt = <-l.promptOf(id):
	case <-ctx.Done():
		return
	}
	admin, other := p.admins[0], p.admins[1]
	moves := []func(){
		func() { j.consent(admin, false); p.Tap(admin, prompt, "Allow") },
		func() { j.consent(other, false); p.Reply(other, prompt, "yes") },
		func() { j.consent(admin, true); p.Tap(admin, prompt, "Always") },
		func() { p.Tap(other, prompt, "Deny") },
		func() { p.Tap(p.guest, prompt, "Allow") },
		func() { p.Reply(admin, prompt, "do not allow") },
		func() { l.send(l.t.Context(), j, http.MethodDelete, "/v1/requests/"+id, testenv.AgentToken, "") },
		func() {
			j.consent(call.AdminToken, false)
			l.send(l.t.Context(), j, http.MethodPost, "/v1/requests/"+id+"/answer", testenv.AdminToken, `{"answer":"allow"}`)
		},
	}
	var racing sync.WaitGroup
	for _, move := range dice.Perm(len(moves))[:dice.IntN(5)] {
		delay := time.Duration(dice.IntN(20)) * time.Millisecond
		racing.Go(func() {
			time.Sleep(delay)
			moves[move]()
		})
	}
	racing.Wait()
}
