package audit

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// Row is an event as it is stored. The hash covers these exact texts, so
// later releases can add fields to Detail without breaking old chains.
type Row struct {
	Seq      int64
	At       int64 // Unix microseconds
	Event    string
	Severity string
	Request  string
	Agent    string
	Cause    string
	Detail   string // JSON
	Hash     string
}

// Row encodes the event. Seq, At and Hash are left for the store to fill in.
func (e *Event) Row() (Row, error) {
	detail, err := json.Marshal(&e.Detail, jsontext.AllowInvalidUTF8(true))
	return Row{
		Event: string(e.Event), Severity: string(e.Severity), Request: e.Request, Agent: e.Agent,
		Cause: string(e.By), Detail: string(detail),
	}, err
}

// Decode is the reverse of Event.Row.
func (r Row) Decode() (Event, error) {
	e := Event{
		Seq: r.Seq, Time: time.UnixMicro(r.At).UTC(), Event: Kind(r.Event), Severity: Severity(r.Severity),
		Request: r.Request, Agent: r.Agent, Hash: r.Hash,
	}
	if err := json.Unmarshal([]byte(r.Detail), &e.Detail); err != nil {
		return e, fmt.Errorf("audit row %d is damaged; run `elfbot audit verify`: %w", r.Seq, err)
	}
	return e, nil
}

// Sum is the hash that the row must carry after a row whose hash is previous:
// SHA-256 over each field as LENGTH:TEXT.
func (r Row) Sum(previous string) string {
	text := make([]byte, 0, 256+len(r.Detail))
	for _, field := range [...]string{
		previous, strconv.FormatInt(r.Seq, 10), strconv.FormatInt(r.At, 10),
		r.Event, r.Severity, r.Request, r.Agent, r.Cause, r.Detail,
	} {
		text = append(append(strconv.AppendInt(text, int64(len(field)), 10), ':'), field...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}

// Head names a row and, through its hash, every row before it. The zero Head is the empty log.
type Head struct {
	Seq  int64
	Hash string
}

func (h Head) String() string { return fmt.Sprintf("%d:%s", h.Seq, h.Hash) }

// ParseHead reads SEQ:HASH.
func ParseHead(s string) (Head, error) {
	seq, hash, _ := strings.Cut(strings.ToLower(strings.TrimSpace(s)), ":")
	n, err := strconv.ParseInt(seq, 10, 64)
	sum, bad := hex.DecodeString(hash)
	if err != nil || bad != nil || n < 0 || (n > 0) != (len(sum) == sha256.Size) {
		return Head{}, fmt.Errorf("%.80q is not a head; give SEQ:HASH as `elfbot audit verify` printed it", s)
	}
	return Head{Seq: n, Hash: hash}, nil
}

// Report is the result of checking the chain.
type Report struct {
	Intact  bool   `json:"intact"`
	Rows    int64  `json:"rows" doc:"How many rows were found sound."`
	Head    string `json:"head" doc:"SEQ:HASH of the last sound row. Keep it elsewhere, and give it to a later check."`
	Problem string `json:"problem,omitempty"`
}

// Verify checks that rows lead from start, the last row that retention
// dropped, to end, the head that the database claims, by way of earlier, a
// head that was kept elsewhere (zero if none was).
func Verify(rows iter.Seq2[Row, error], start, end, earlier Head) (Report, error) {
	at := start
	report := func(problem string) (Report, error) {
		return Report{Intact: problem == "", Rows: at.Seq - start.Seq, Head: at.String(), Problem: problem}, nil
	}
	departs := func() bool { return at.Seq == earlier.Seq && at != earlier }
	for row, err := range rows {
		if err != nil {
			return Report{}, err
		}
		if departs() {
			break
		}
		if row.Seq != at.Seq+1 {
			return report(fmt.Sprintf("row %d is missing or out of place: row %d stands there", at.Seq+1, row.Seq))
		}
		if row.Sum(at.Hash) != row.Hash {
			return report(fmt.Sprintf("row %d was changed or moved", row.Seq))
		}
		at = Head{Seq: row.Seq, Hash: row.Hash}
	}
	switch {
	case departs():
		return report(fmt.Sprintf("the log was rewritten at or before row %d: it differs from the given head", at.Seq))
	case at.Seq < max(end.Seq, earlier.Seq):
		return report(fmt.Sprintf("the tail was cut off: the log ends at row %d, but reached row %d", at.Seq, max(end.Seq, earlier.Seq)))
	case at != end:
		return report(fmt.Sprintf("row %d differs from the head that the database records", at.Seq))
	case earlier.Seq > 0 && earlier.Seq < start.Seq:
		return report(fmt.Sprintf("the given head cannot be checked: rows up to %d were dropped, as retention does; give a newer head", start.Seq))
	}
	return report("")
}
