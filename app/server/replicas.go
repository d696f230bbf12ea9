package server

import (
	"context"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/elfbot/elfbot/app/rules"
	"github.com/elfbot/elfbot/gate/policy"
	"github.com/elfbot/elfbot/internal/ctxtime"
	"github.com/elfbot/elfbot/internal/doctor"
	"github.com/elfbot/elfbot/store"
)

// fingerprintLife is how long a replica that has crashed still counts.
const fingerprintLife = 30 * time.Second

// shareFingerprint keeps a note of which rules this replica has, until ctx ends.
func (sv *server) shareFingerprint(ctx context.Context) {
	if !sv.DB.Shared() {
		return
	}
	host, _ := os.Hostname() // the address alone will do
	note := store.ReplicaRules(host + " (" + sv.settings.Listen + ")")
	defer note.Remember(ctx, sv.DB, "", 0)
	var shared *policy.InForce
	var at time.Time
	for going := true; going; going = ctxtime.Sleep(ctx, rules.Poll) {
		now := sv.rules.InForce()
		if (now != shared || time.Since(at) > fingerprintLife/3) && note.Write(ctx, sv.DB, sv.rules.Fingerprint(), fingerprintLife) == nil {
			shared, at = now, time.Now()
		}
	}
}

// replicaRules checks that the running replicas all have the same rules.
func (e *examination) replicaRules(ctx context.Context, db *store.DB) {
	byRules, _ := db.ReplicasByRules(ctx) // the database has just answered
	var groups []string
	for _, fingerprint := range slices.Sorted(maps.Keys(byRules)) {
		group := strings.Join(byRules[fingerprint], ", ")
		if fingerprint == e.settings.File.Fingerprint() {
			group += ", as in " + e.settings.File.Path + " here"
		}
		groups = append(groups, fingerprint+" on "+group)
	}
	switch {
	case len(groups) > 1:
		e.add(doctor.Fail, "The replicas' rules differ, so a call's fate depends on which one it reaches: "+strings.Join(groups, "; ")+".",
			"Give every replica the same elfbot.yaml. `elfbot audit --event rules_refused` shows a file that one of them refused.")
	case len(groups) == 1:
		e.add(doctor.OK, "Every running replica has the same rules: "+groups[0]+".", "")
	}
}
