package stage

import (
	"math/rand/v2"
	"net/http"
	"slices"
	"time"
)

// Op is a kind of API call.
type Op string

// The kinds of call.
const (
	Send   Op = "send"
	Attach Op = "attach" // on Discord, a Send with a file
	Edit   Op = "edit"
	Thread Op = "thread"
	Listen Op = "listen" // getUpdates, or asking for the gateway's address
	Other  Op = "other"
)

// Failure is a way for a call to fail.
type Failure int

// The failures. The zero value is none.
const (
	Busy     Failure = iota + 1 // 429, to be retried after RetryAfter
	Broken                      // 502
	Refused                     // 403
	Conflict                    // 409
	Cut                         // the connection closes before the call has any effect
	Lost                        // the call takes effect, and then the connection closes
	Hang                        // nothing comes back until the client gives up
)

// RetryAfter is what an injected 429 asks for.
const RetryAfter = time.Second

// Chaos is the chance, from 0 to 1, of each fault on each call or event.
type Chaos struct {
	Seed                    uint64
	Busy, Broken, Cut, Lost float64
	Duplicate               float64 // an event is delivered twice
}

// Call is one API call that the bot made.
type Call struct {
	Op      Op
	At      time.Time
	Failure Failure
}

type faults struct {
	planned map[Op][]Failure
	outage  Failure
	chaos   Chaos
	random  *rand.Rand
	calls   map[Op][]Call
}

// Fail makes the next calls of a kind fail, one for each failure given.
func (s *Stage) Fail(op Op, failures ...Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.planned == nil {
		s.planned = map[Op][]Failure{}
	}
	s.planned[op] = append(s.planned[op], failures...)
}

// SetOutage makes every call fail in that way, until it is given zero.
func (s *Stage) SetOutage(failure Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outage = failure
}

// SetChaos starts random faults. The zero Chaos stops them.
func (s *Stage) SetChaos(c Chaos) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chaos, s.random = c, rand.New(rand.NewPCG(c.Seed, 1))
}

// Calls lists the calls of one kind so far.
func (s *Stage) Calls(op Op) []Call {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.calls[op])
}

// Begin records a call, and says how it must fail.
func (s *Stage) Begin(op Op) (failure Failure) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if next := s.planned[op]; len(next) > 0 {
		failure, s.planned[op] = next[0], next[1:]
	} else if s.outage != 0 {
		failure = s.outage
	} else if s.random != nil {
		roll := s.random.Float64()
		for i, chance := range []float64{s.chaos.Busy, s.chaos.Broken, s.chaos.Cut, s.chaos.Lost} {
			roll -= chance
			if roll < 0 {
				failure = []Failure{Busy, Broken, Cut, Lost}[i]
				break
			}
		}
	}
	if s.calls == nil {
		s.calls = map[Op][]Call{}
	}
	s.calls[op] = append(s.calls[op], Call{Op: op, At: time.Now(), Failure: failure})
	s.wake()
	return failure
}

// Deliveries is how many times the next event is delivered.
func (s *Stage) Deliveries() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.random != nil && s.random.Float64() < s.chaos.Duplicate {
		return 2
	}
	return 1
}

// Sever carries out the failures that lie below a platform's API, and does not return from those that close the connection.
func Sever(w http.ResponseWriter, r *http.Request, failure Failure, effect func()) (handled bool) {
	switch failure {
	case Broken:
		http.Error(w, "<html>502 Bad Gateway</html>", http.StatusBadGateway)
		return true
	case Lost:
		effect()
		panic(http.ErrAbortHandler)
	case Hang:
		<-r.Context().Done()
		panic(http.ErrAbortHandler)
	case Cut:
		panic(http.ErrAbortHandler)
	}
	return false
}
