package audit

import (
	"crypto/sha256"
	"fmt"
	"testing"
)

// Stored logs must verify in every later release, so the bytes that are hashed never change.
func TestTheHashCoversTheDocumentedBytes(t *testing.T) {
	row := Row{Seq: 7, At: 1000, Event: "e", Severity: "info", Request: "", Agent: "ü", Cause: "mode", Detail: "{}"}
	want := fmt.Sprintf("%x", sha256.Sum256([]byte("2:ab1:74:10001:e4:info0:2:ü4:mode2:{}")))
	if got := row.Sum("ab"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
