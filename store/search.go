package store

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/elfbot/elfbot/audit"
)

// A search reads the rows of its stretch of time, since an index on their text would slow every decision.
// The database passes over those that cannot match, and audit.Filter judges the rest.

const (
	searchWindow = 4000 // rows in one query, so that none keeps a connection or a snapshot for long
	searchBatch  = 200  // rows read at once
)

// searchPage is Events for a filter that searches.
func (db *DB) searchPage(ctx context.Context, f audit.Filter) (events []audit.Event, more bool, err error) {
	bytes := 0
	err = db.walk(ctx, f, func(e audit.Event, size int) bool {
		bytes += size
		more = len(events) == f.Limit || len(events) > 0 && bytes > pageBytes
		if !more {
			events = append(events, e)
		}
		return !more
	})
	return events, more, err
}

// Search yields every event that matches, in the filter's order and whatever its limit.
func (db *DB) Search(ctx context.Context, f audit.Filter) iter.Seq2[audit.Event, error] {
	return func(yield func(audit.Event, error) bool) {
		var err error
		if f.After, f.Before, err = db.span(ctx, f); err == nil {
			err = db.walk(ctx, f, func(e audit.Event, _ int) bool { return yield(e, nil) })
		}
		if err != nil {
			yield(audit.Event{}, err)
		}
	}
}

// walk visits the matches between the filter's positions, until visit returns false.
func (db *DB) walk(ctx context.Context, f audit.Filter, visit func(e audit.Event, size int) bool) error {
	ends, err := db.ends(ctx)
	if err != nil {
		return err
	}
	named, err := db.requestsNamed(ctx, f.Text)
	if err != nil {
		return err
	}
	sieve := db.sieve(f, named)
	for after, before := max(f.After, ends.first-1), min(f.Before, ends.last+1); after+1 < before; {
		low, high := max(after, before-searchWindow-1), before
		if f.Forward {
			low, high = after, min(before, after+searchWindow+1)
		}
		found, err := db.sift(ctx, sieve, low, high, f)
		if err != nil {
			return err
		}
		for len(found) > 0 {
			batch, _ := fitPage(found, searchBatch)
			found = found[len(batch):]
			rows, err := db.rows(ctx, batch, f)
			if err != nil {
				return err
			}
			for _, row := range rows {
				e, err := row.Decode()
				if err != nil {
					return err
				}
				matches, err := db.finds(ctx, f, e, named)
				if err != nil {
					return err
				}
				if matches && !visit(e, len(row.Detail)) {
					return nil
				}
			}
		}
		if f.Forward {
			after = high - 1
		} else {
			before = low + 1
		}
	}
	return nil
}

// finds reports whether a row that passed the sieve matches. Only the row that ends a request
// holds its call and its reason, so that row's text counts for the request's other rows too.
func (db *DB) finds(ctx context.Context, f audit.Filter, e audit.Event, named []string) (bool, error) {
	if f.Finds(e) {
		return true, nil
	}
	text := audit.Filter{Text: f.Text}
	if f.Text = ""; e.Request == "" || !f.Finds(e) {
		return false, nil
	}
	if isNamed := slices.Contains(named, e.Request); isNamed || e.By != "" {
		return isNamed, nil
	}
	ending, err := db.Ending(ctx, e.Request)
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	ending.Approver, ending.Approvers = "", nil // a person is found in their own rows alone
	return err == nil && text.Finds(ending), err
}

// sifting makes searches take turns, so that together they use one core and one connection, and leave the rest to decisions.
var sifting sync.Mutex

// sift lists the rows between two positions that pass the sieve.
func (db *DB) sift(ctx context.Context, s sieve, after, before int64, f audit.Filter) ([]rowSize, error) {
	sifting.Lock()
	defer sifting.Unlock()
	return all(ctx, db.scans(), sizeFields, selectSizes+`WHERE seq > $1 AND seq < $2`+s.where+` ORDER BY seq`+direction(f), append([]any{after, before}, s.args...)...)
}

// requestsNamed lists the requests that a text finds though their rows may not hold it: by id, by
// code, which older rows lack, and by a call that is still open, of which the log has only a summary.
func (db *DB) requestsNamed(ctx context.Context, text string) (ids []string, err error) {
	if text == "" {
		return nil, nil
	}
	if name := strings.ToLower(text); asID(name) == name {
		if ids, err = all(ctx, db.reader, single[string], `SELECT id FROM requests WHERE code = $1`, name); err != nil {
			return nil, err
		}
		ids = append(ids, name)
	}
	s := sieve{first: 1}
	open, err := db.scans().requests(ctx, `ended_at = 0 AND (`+db.mayHold(&s, "body", text)+`)`, s.args...)
	for _, r := range open {
		if (audit.Filter{Text: text}).Finds(audit.Event{Detail: audit.Detail{Call: &r.Call}}) {
			ids = append(ids, r.ID)
		}
	}
	return ids, err
}

// A sieve is SQL that every matching row passes, and few others.
type sieve struct {
	where string
	first int // the number of its first parameter
	args  []any
}

func (s *sieve) parameter(value string) string {
	s.args = append(s.args, value)
	return fmt.Sprint("$", s.first+len(s.args)-1)
}

func (db *DB) sieve(f audit.Filter, named []string) sieve {
	s := sieve{first: 3}
	for _, column := range [][2]string{
		{"event", string(f.Event)}, {"severity", string(f.Severity)}, {"agent", f.Agent}, {"request", f.Request}, {"cause", string(f.By)},
	} {
		if column[1] != "" {
			s.where += ` AND ` + column[0] + ` = ` + s.parameter(column[1])
		}
	}
	for _, text := range []string{f.Session, string(f.Person)} {
		if text != "" {
			s.where += ` AND (` + db.mayHold(&s, "detail", text) + `)`
		}
	}
	if f.Text != "" {
		either := db.mayHold(&s, "detail", f.Text)
		// With a limit, Postgres looks the one row up, and does not read the whole log to make a set.
		const ending = `(SELECT detail FROM audit_log e WHERE e.request = audit_log.request AND e.cause <> '' LIMIT 1)`
		either += ` OR cause = '' AND request <> '' AND (` + db.mayHold(&s, ending, f.Text) + `)`
		if named != nil {
			either += ` OR request || '' ` + db.among(s.parameter(jsonText(named)), "text") // the window's index is the one to use
		}
		s.where += ` AND (` + either + `)`
	}
	return s
}

// mayHold is the condition that a column of JSON meets if it holds the text.
func (db *DB) mayHold(s *sieve, column, text string) string {
	if db.postgres {
		column = `lower(` + column + ` COLLATE "C")` // SQLite's LIKE folds ASCII by itself
	}
	var either []string
	for _, mark := range marks(text) {
		either = append(either, column+` LIKE `+s.parameter(likePattern(mark))+` ESCAPE '!'`)
	}
	return strings.Join(either, ` OR `)
}

// marks lists texts of which a row that holds this one, in any letter case, must hold at least one.
// The databases fold only ASCII, so each is a run with no other cased letter, or one case of such a letter.
func marks(text string) (found []string) {
	text = audit.Fold(text)
	cased := func(c rune) bool { return c >= utf8.RuneSelf && unicode.SimpleFold(c) != c }
	var longest string
	for run := range strings.FieldsFuncSeq(text, cased) {
		if len(run) > len(longest) {
			longest = run
		}
	}
	const telling = 6 // a shorter run is in too many rows
	at := strings.IndexFunc(text, cased)
	if at < 0 || len(longest) >= telling {
		return []string{longest}
	}
	letter, _ := utf8.DecodeRuneInString(text[at:])
	for c := letter; found == nil || c != letter; c = unicode.SimpleFold(c) {
		found = append(found, string(c))
	}
	return found
}

// likePattern matches a text as it stands inside a JSON string.
func likePattern(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // audit.Fold has made it UTF-8
	return "%" + strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(string(quoted[1:len(quoted)-1])) + "%"
}
