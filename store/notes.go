package store

import (
	"context"
	"errors"
	"reflect"
	"strings"
	"time"

	"github.com/elfbot/elfbot/call"
)

// Note is a small fact that replicas share. One that is absent or has lapsed reads as zero.
type Note[T ~string | ~bool] struct{ key string }

// Every kind of note. The keys are stored, so they must not change.
var (
	// PairingCode is the code that /pair takes.
	PairingCode = Note[string]{"pairing"}
	// DefaultTokenFixed says that the settings give the default agent's token, so the next start would undo a rotation.
	DefaultTokenFixed = Note[bool]{"default-token-fixed"}

	// RulesAccepted is the elfbot.yaml that was last accepted, with no comment or secret.
	RulesAccepted = Note[string]{"rules-accepted"}
	// RestoredAt is when the database was last put back from a backup. Nothing that was said before then counts.
	RestoredAt = Note[Moment]{"restored"}

	defaultSources = Note[string]{"default-sources"}
	probeFiller    = Note[string]{"probe"}
)

// PausedBy says who paused an agent by choice. It is empty for a pause that only an admin can lift.
func PausedBy(agent string) Note[call.Person] { return Note[call.Person]{"paused-by:" + agent} }

// WebhookHold says that an agent's receiver has asked to be left alone, with which status and until when.
func WebhookHold(agent string) Note[string] { return Note[string]{"webhook-hold:" + agent} }

// LastNo is when a call was last refused, by the hash of the call.
func LastNo(hash string) Note[Moment] { return Note[Moment]{"refused:" + hash} }

// Stopped is when a session's chat was last told that it had stopped, or the session ended.
func Stopped(agent, session string) Note[Moment] {
	return Note[Moment]{"stopped:" + agent + " " + session}
}

// Moment is a time, as a note holds it.
type Moment string

// MomentOf converts a time.
func MomentOf(t time.Time) Moment { return Moment(t.UTC().Format(time.RFC3339Nano)) }

// Time is zero for a note that is absent.
func (m Moment) Time() time.Time {
	t, _ := time.Parse(time.RFC3339Nano, string(m))
	return t
}

func personName(who call.Person) Note[string] { return Note[string]{"name:" + string(who)} }

// PutToAdmins says that someone has been put to the admins as a guest, or has had a role.
func PutToAdmins(who call.Person) Note[bool] { return Note[bool]{"put-to-admins:" + string(who)} }

// WasPresent says that a platform showed someone in a channel when they gave a grant there.
func WasPresent(channel call.Chat, who call.Person) Note[bool] {
	return Note[bool]{"present:" + channel.String() + ":" + string(who)}
}

// AskedIn says that an agent has lately wanted a place in a channel, for a requester or for nobody.
func AskedIn(channel call.Chat, by Asker) Note[bool] {
	return Note[bool]{askedIn(channel) + by.Agent + " " + string(by.Requester)}
}

func askedIn(channel call.Chat) string { return "asked:" + channel.String() + " " }

// Askers lists those who have an AskedIn note for a channel.
func (r reader) Askers(ctx context.Context, channel call.Chat) (askers []Asker, err error) {
	keys, err := all(ctx, r, single[string], `SELECT name FROM notes WHERE name LIKE $1 AND expires_at > $2`, askedIn(channel)+"%", time.Now().UnixMicro())
	for _, key := range keys {
		agent, requester, _ := strings.Cut(strings.TrimPrefix(key, askedIn(channel)), " ")
		askers = append(askers, Asker{Agent: agent, Requester: call.Person(requester)})
	}
	return askers, err
}

// Askers lists those who have an AskedIn note for a channel.
func (tx *Tx) Askers(channel call.Chat) []Asker {
	found, _ := get(tx, func() ([]Asker, error) { return tx.read.Askers(tx.ctx, channel) })
	return found
}

// RulesHeld marks a text of elfbot.yaml, by its hash, as put to the admins and not accepted. It holds the id of that request, until it is withdrawn.
func RulesHeld(hash string) Note[string] { return Note[string]{"rules-held:" + hash} }

// RetiredToken says that a token was replaced, or its agent removed, by the token's hash.
func RetiredToken(hash string) Note[bool] { return Note[bool]{"retired-token:" + hash} }

// RulesRefusalTold says that the admins have just been told of a bad elfbot.yaml, by the hash of the mistake.
func RulesRefusalTold(hash string) Note[bool] { return Note[bool]{"rules-refused:" + hash} }

// ReplicaRules is the fingerprint of a running replica's rules.
func ReplicaRules(replica string) Note[string] { return Note[string]{"rules-of:" + replica} }

// ReplicasByRules lists the running replicas that have each fingerprint.
func (db *DB) ReplicasByRules(ctx context.Context) (map[string][]string, error) {
	notes, err := all(ctx, db.reader, func(n *[2]string) []any { return []any{&n[0], &n[1]} },
		`SELECT name, value FROM notes WHERE name LIKE $1 AND expires_at > $2 ORDER BY name`, ReplicaRules("%").key, time.Now().UnixMicro())
	replicas := map[string][]string{}
	for _, n := range notes {
		replicas[n[1]] = append(replicas[n[1]], strings.TrimPrefix(n[0], ReplicaRules("").key))
	}
	return replicas, err
}

// SignInLink says whom a link signs in, by the hash of its code.
func SignInLink(hash string) Note[Credential] { return Note[Credential]{"link:" + hash} }

// SignIn says who is signed in, by the hash of their cookie.
func SignIn(hash string) Note[Credential] { return Note[Credential]{"signin:" + hash} }

// Language is the language that a chat's channel has chosen.
func Language(chat call.Chat) Note[string] {
	return Note[string]{"language:" + chat.Channel().String()}
}

// Seen says that a message or a tap has been acted on.
func Seen(chat call.Chat, event string) Note[bool] {
	return Note[bool]{"seen:" + chat.Channel().String() + ":" + event}
}

// Thread is the id of an agent session's thread.
func Thread(chat call.Chat, session string) Note[string] {
	return Note[string]{"thread:" + chat.String() + ":" + session}
}

// NoThreads says that a chat lately failed to give a thread.
func NoThreads(chat call.Chat) Note[bool] { return Note[bool]{"no-threads:" + chat.String()} }

// ThreadParent is the id of the channel that holds a thread.
func ThreadParent(platform call.Platform, thread string) Note[string] {
	return Note[string]{string(platform) + ":parent:" + thread}
}

// MessagesHidden says that a platform shows the bot only the messages that are addressed to it.
func MessagesHidden(platform call.Platform) Note[bool] {
	return Note[bool]{string(platform) + ":messages-hidden"}
}

// FileMessage is the id of the message that holds a request's attached file.
func FileMessage(chat call.Chat, request string) Note[string] {
	return Note[string]{"file:" + chat.String() + ":" + request}
}

// FileRequest is the id of the request whose file a message holds.
func FileRequest(chat call.Chat, message string) Note[string] {
	return Note[string]{"file-of:" + chat.Channel().String() + ":" + message}
}

// Lock says that some replica is working out this note's value.
func (n Note[T]) Lock() Note[bool] { return Note[bool]{"claim:" + n.key} }

// Credential is a person's name. The operator's also holds the admin token's hash, so that replacing the token ends its use.
type Credential string

// Credential is someone's credential as of this roster.
func (r *Roster) Credential(who call.Person) Credential {
	if who.Operator() {
		return Credential(string(who) + " " + r.AdminTokenHash)
	}
	return Credential(who)
}

// Person is whose credential it is.
func (c Credential) Person() call.Person {
	name, _, _ := strings.Cut(string(c), " ")
	return call.Person(name)
}

// EndSignIns ends a person's sign-ins and unused links for good. The operator's names are one person.
func (tx *Tx) EndSignIns(who call.Person) {
	names := [2]call.Person{who, who}
	if who.Operator() {
		names = [2]call.Person{call.AtConsole, call.AdminToken}
	}
	tx.exec(`DELETE FROM notes WHERE (name LIKE $1 OR name LIKE $2) AND value IN ($3, $4)`,
		SignIn("%").key, SignInLink("%").key, string(tx.Roster().Credential(names[0])), string(tx.Roster().Credential(names[1])))
}

// EndAllSignIns ends everyone's sign-ins and unused links.
func (tx *Tx) EndAllSignIns() {
	tx.exec(`DELETE FROM notes WHERE name LIKE $1 OR name LIKE $2`, SignIn("%").key, SignInLink("%").key)
}

func (n Note[T]) read(ctx context.Context, r reader) (value T, err error) {
	text, err := first(all(ctx, r, single[string], `SELECT value FROM notes WHERE name = $1 AND expires_at > $2`, n.key, time.Now().UnixMicro()))
	if v := reflect.ValueOf(&value).Elem(); v.Kind() == reflect.Bool {
		v.SetBool(text != "")
	} else {
		v.SetString(text)
	}
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return value, err
}

// Get reads the note inside a transaction.
func (n Note[T]) Get(tx *Tx) T {
	value, _ := get(tx, func() (T, error) { return n.read(tx.ctx, tx.read) })
	return value
}

// Put stores the note for ttl, or for good if ttl is zero. A zero value removes it.
func (n Note[T]) Put(tx *Tx, value T, ttl time.Duration) {
	v, until := reflect.ValueOf(value), never
	if v.IsZero() {
		tx.exec(`DELETE FROM notes WHERE name = $1`, n.key)
		return
	}
	text := "yes"
	if v.Kind() == reflect.String {
		text = v.String()
	}
	if ttl != 0 {
		until = micros(tx.Now.Add(ttl))
	}
	tx.exec(`INSERT INTO notes VALUES ($1, $2, $3) ON CONFLICT (name) DO UPDATE SET value = $2, expires_at = $3`, n.key, text, until)
}

// Drop removes the note.
func (n Note[T]) Drop(tx *Tx) {
	var zero T
	n.Put(tx, zero, 0)
}

// Read is Get outside a transaction.
func (n Note[T]) Read(ctx context.Context, db *DB) (T, error) { return n.read(ctx, db.reader) }

// Write is Put in a write of its own.
func (n Note[T]) Write(ctx context.Context, db *DB, value T, ttl time.Duration) error {
	return db.Do(ctx, func(tx *Tx) { n.Put(tx, value, ttl) })
}

// Recall is Read for a fact that its user can do without. It is zero if the store fails.
func (n Note[T]) Recall(ctx context.Context, db *DB) T {
	value, _ := n.Read(ctx, db)
	return value
}

// Remember is Write for such a fact. What has been done is recorded even during a shutdown.
func (n Note[T]) Remember(ctx context.Context, db *DB, value T, ttl time.Duration) {
	_ = n.Write(context.WithoutCancel(ctx), db, value, ttl)
}

// Claim takes a lock, and so is true for one caller until it is dropped or lapses.
func (db *DB) Claim(ctx context.Context, lock Note[bool], ttl time.Duration) (won bool, err error) {
	err = db.Do(ctx, func(tx *Tx) {
		won = !lock.Get(tx)
		if won {
			lock.Put(tx, true, ttl)
		}
	})
	return won && err == nil, err
}
