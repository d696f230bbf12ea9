package admin

import (
	"context"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/gate"
	"github.com/elfbot/elfbot/store"
)

// Ended counts what AfterRestore ended.
type Ended struct {
	Requests int `json:"requests"`
	Grants   int `json:"grants"`
}

// AfterRestore ends all in a restored database that could still allow something: open requests, grants,
// late yeses, sign-ins and the pairing code. Each may have been refused or revoked since the backup.
func (a *Admin) AfterRestore(ctx context.Context, actor call.Person) (ended Ended, err error) {
	err = a.Do(ctx, actor, "end what a restore brought back", func(tx *store.Tx) error {
		open, grants := tx.OpenRequests(""), tx.DeleteAllGrants()
		ended = Ended{Requests: len(open), Grants: len(grants)}
		tx.Audit(audit.Change(audit.Restored, audit.Warn, actor, audit.Detail{}))
		a.Gate.Cancel(tx, open, "The database was restored from a backup. Ask again.")
		gate.RecordRevoked(tx, grants, actor, "the database was restored")
		tx.EndAllSignIns()
		store.PairingCode.Drop(tx)
		store.RestoredAt.Put(tx, store.MomentOf(tx.Now), 0)
		return nil
	})
	return ended, err
}
