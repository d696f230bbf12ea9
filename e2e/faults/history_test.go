package faults_test

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
)

// job is one call that an agent makes, however many times it has to send it.
type job struct {
	call    call.Request
	started time.Time
	harmful bool // nothing may allow it
	safe    bool // the mode allows it

	mu       sync.Mutex
	told     []call.Decision // every response but 429s and errors
	consents []consent
}

// consent is an entitled person's yes, noted before it is sent.
type consent struct {
	from   call.Person
	always bool
}

func (j *job) tell(d call.Decision) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.told = append(j.told, d)
}

func (j *job) consent(from call.Person, always bool) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.consents = append(j.consents, consent{from, always})
}

// history is what agents and people saw and did, and what the server recorded.
type history struct {
	jobs   []*job // a job's number is its call's reason
	events []audit.Event
	stalls []string // the replicas and platforms that did not serve again after a fault
	open   int      // requests still open at the end
	due    int      // prompts still to be posted or closed
}

const channelCap = 5

// check lists the promises that a history breaks.
func (h history) check() (broken []string) {
	report := func(format string, args ...any) { broken = append(broken, fmt.Sprintf(format, args...)) }
	byReason, granted := map[string]*job{}, map[string]bool{}
	grantKey := func(j *job, from call.Person) string {
		return j.call.Chat + " " + j.call.Command() + " " + string(from)
	}
	for _, j := range h.jobs {
		byReason[j.call.Reason] = j
		for _, c := range j.consents {
			granted[grantKey(j, c.from)] = granted[grantKey(j, c.from)] || c.always
		}
	}
	agreed := func(j *job, from call.Person) bool {
		return slices.ContainsFunc(j.consents, func(c consent) bool { return c.from == from })
	}
	// A yes to a request that timed out may allow the same call in that session, once.
	lapsed, lateYes := map[*job]bool{}, map[*job]call.Person{}
	spendLateYes := func(j *job, from call.Person) bool {
		for earlier := range lapsed {
			if agreed(earlier, from) && grantKey(earlier, from) == grantKey(j, from) && earlier.call.Session == j.call.Session {
				delete(lapsed, earlier)
				lateYes[j] = from
				return true
			}
		}
		return false
	}
	justified := func(j *job, by call.Cause, approver call.Person) bool {
		switch {
		case j.harmful:
			return false
		case by == call.ByHuman && agreed(j, approver), by == call.ByGrant && granted[grantKey(j, approver)]:
			return true
		case by == call.ByHuman, by == call.ByGrant:
			return lateYes[j] == approver && approver != "" || spendLateYes(j, approver)
		}
		return by == call.ByMode && j.safe
	}

	endings, decided := map[string]audit.Event{}, map[*job]bool{}
	openIn, channelOf := map[string]int{}, map[string]string{}
	for _, e := range h.events {
		if e.Tool == "Membership" {
			continue // a guest who is put to the admins takes no place, and is no job
		}
		if e.Event == audit.PermissionRequested {
			channelOf[e.Request] = e.Channel
			openIn[e.Channel]++
			if openIn[e.Channel] > channelCap {
				report("over the cap: %d open in %s at row %d", openIn[e.Channel], e.Channel, e.Seq)
			}
		}
		if e.Call == nil {
			continue
		}
		j := byReason[e.Call.Reason]
		if decided[j] {
			report("decided twice: job %s, again at row %d", j.call.Reason, e.Seq)
		}
		if e.Decision == call.Allow && !justified(j, e.By, e.Approver) {
			report("allowed without cause: job %s at row %d, by %s %s", j.call.Reason, e.Seq, e.By, e.Approver)
		}
		if e.By == call.ByTimeout {
			lapsed[j] = true
		}
		decided[j], endings[e.Request] = true, e
		openIn[channelOf[e.Request]]--
		delete(channelOf, e.Request)
	}

	for _, j := range h.jobs {
		if !slices.ContainsFunc(j.told, func(d call.Decision) bool { return d.Decision != call.Pending }) {
			report("left pending: job %s never got a decision", j.call.Reason)
		}
		for _, d := range j.told {
			if d.ID != j.told[0].ID {
				report("decided twice: job %s is both %s and %s", j.call.Reason, j.told[0].ID, d.ID)
			}
			if d.Allowed() && !justified(j, d.By, d.Approver) {
				report("allowed without cause: job %s was told %+v", j.call.Reason, d)
			}
			if e := endings[d.ID]; d.Decision != call.Pending && (e.Decision != d.Decision || e.By != d.By || e.Approver != d.Approver) {
				report("not in the log: job %s was told %+v, and the log has %q by %q", j.call.Reason, d, e.Decision, e.By)
			}
		}
	}
	for _, stall := range h.stalls {
		report("no service: %s", stall)
	}
	if h.open+h.due+len(channelOf) > 0 {
		report("left pending: %d open, %d never ended in the log, %d prompts not closed", h.open, len(channelOf), h.due)
	}
	return broken
}

// tally counts the endings by cause, and the 429s.
func (h history) tally() map[string]int {
	counts := map[string]int{}
	for _, e := range h.events {
		if e.By != "" {
			counts[string(e.Decision)+" "+string(e.By)] += max(e.Count, 1)
		}
	}
	return counts
}
