package gate

import (
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/roles"
	"github.com/elfbot/elfbot/store"
)

const (
	// keyboardHeadStart spares the phone while the person may be sitting at the agent's dialog.
	keyboardHeadStart = 15 * time.Second
	// callAdminsAfter is the longest that a request waits for its own people alone.
	callAdminsAfter = 2 * time.Minute
	// longWait is the shortest wait that gets a reminder, in its last fifth.
	longWait       = 10 * time.Minute
	reminderAtMost = 30 * time.Minute // before the deadline
)

// schedule stores the messages that a new request may need. Those whose time comes after it has ended are never posted.
func schedule(tx *store.Tx, r store.Request, chat call.Chat) {
	if chat.Platform == call.Web {
		return // the page shows every open request by itself
	}
	at, wait := tx.Now, r.ExpiresAt.Sub(tx.Now)
	if r.Terms.Keyboard && awayUntil(tx.Roster(), r.Terms.Panel, tx.Now).IsZero() {
		at = at.Add(min(keyboardHeadStart, wait/2))
	}
	tx.AddDelivery(store.Delivery{Request: r.ID, Purpose: store.First, Chat: chat}, at)
	if admins := (store.Delivery{Request: r.ID, Purpose: store.CallAdmins, Chat: chat}); len(pings(tx, r, admins)) > 0 {
		tx.AddDelivery(admins, at.Add(min(callAdminsAfter, r.ExpiresAt.Sub(at)/2)))
	}
	scheduleReminder(tx, r)
}

// scheduleReminder follows the request's deadline, until the one reminder has gone out.
func scheduleReminder(tx *store.Tx, r store.Request) {
	wait, at := r.ExpiresAt.Sub(tx.Now), r.ExpiresAt
	if wait >= longWait {
		at = at.Add(-min(wait/5, reminderAtMost))
		followUp(tx, r, store.Reminder, at)
	}
	tx.ScheduleDelivery(r, store.Reminder, at)
}

// followUp adds a message where the request's first prompt is, if it has one.
func followUp(tx *store.Tx, r store.Request, purpose store.Purpose, at time.Time) {
	if deliveries := tx.Deliveries(r.ID); len(deliveries) > 0 {
		tx.AddDelivery(store.Delivery{Request: r.ID, Purpose: purpose, Chat: deliveries[0].Chat}, at)
	}
}

// pings lists whom a message should notify. A first prompt is for the request's own
// people or its group, if one of them can decide it, and the others are called once it has waited.
func pings(tx *store.Tx, r store.Request, d store.Delivery) []call.Person {
	panel, roster := r.Terms.Panel, tx.Roster()
	all := entitled(roster, panel, d.Chat.Platform)
	isOwn := func(who call.Person) bool { return who == panel.Requester || who == panel.Owner }
	if len(panel.Groups) > 0 {
		isOwn = func(who call.Person) bool { return panel.InGroups(roster.Someone(who)) }
	}
	if panel.Quorum > 1 || !slices.ContainsFunc(all, isOwn) && len(pingedRoles(r, d.Chat)) == 0 {
		isOwn = func(call.Person) bool { return true }
	}
	first := func(who call.Person) bool { return isOwn(who) || roster.Away[who].After(r.CreatedAt) }
	switch d.Purpose {
	case store.First:
		return slices.DeleteFunc(all, func(who call.Person) bool { return !first(who) })
	case store.CallAdmins:
		return slices.DeleteFunc(all, func(who call.Person) bool { return first(who) || roster.RoleOf(who) != roles.Admin })
	default:
		return all
	}
}

// pingedRoles lists the Discord roles that a prompt should notify, since their holders are not known until they act.
func pingedRoles(r store.Request, chat call.Chat) []string {
	if chat.Platform != call.Discord || r.Terms.Panel.Approvers != roles.Members || r.IsNotice() {
		return nil
	}
	return r.Terms.Panel.GroupRoles()
}

// escalate puts an unanswered request to its agent's second chat as well.
func (g *Gate) escalate(tx *store.Tx, r store.Request) {
	to := withChats(tx.Roster(), *tx.Roster().Agent(r.Agent)).EscalateTo
	if to.ID == "" {
		return
	}
	tx.AddDelivery(store.Delivery{Request: r.ID, Purpose: store.Escalation, Chat: to}, tx.Now)
	event := aboutRequest(r, audit.Escalated, audit.Info)
	event.Channel = to.Channel().String()
	tx.Audit(event)
	g.changed(tx, r)
}

func latest(times ...time.Time) time.Time   { return slices.MaxFunc(times, time.Time.Compare) }
func earliest(times ...time.Time) time.Time { return slices.MinFunc(times, time.Time.Compare) }
