package store

import (
	"testing"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/migrations"
)

func TestOlderGrantsLearnTheirRequestFromTheLog(t *testing.T) {
	eachDB(t, func(t *testing.T, open opener) {
		db := open.must(t)
		migration, _ := migrations.Files.ReadFile("00006_grant_requests.sql")
		write(t, db, func(tx *Tx) {
			for _, id := range []string{"g1", "g2"} {
				tx.AddGrant(Grant{ID: id, Agent: "ci", Digest: id, ExpiresAt: tx.Now.Add(time.Hour)})
			}
			tx.Audit(audit.Event{Event: audit.GrantCreated, Severity: audit.Info, Agent: "ci", Request: "r1", Detail: audit.Detail{Grant: "g1"}})
		})
		write(t, db, func(tx *Tx) { tx.exec(string(migration)) })
		if grants, err := db.Grants(t.Context()); len(grants) != 2 || grants[0].Request != "r1" || grants[1].Request != "" {
			t.Errorf("got %+v, %v", grants, err)
		}
	})
}
