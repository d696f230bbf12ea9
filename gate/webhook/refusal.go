package webhook

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/elfbot/elfbot/store"
)

const (
	longestRetryAfter = 24 * time.Hour
	forGood           = 100 * 365 * 24 * time.Hour
)

// refusal is a receiver's answer other than a 2xx.
type refusal struct {
	status int
	until  time.Time // before when it wants nothing more; zero if it did not say
}

func (r refusal) Error() string {
	if r.status == http.StatusGone {
		return "it answered HTTP 410 Gone, so nothing more is posted until the address is changed"
	}
	return fmt.Sprintf("it answered HTTP %d", r.status)
}

// refusalIn reads a 410, which asks to stop, and Retry-After, in seconds or as a date.
func refusalIn(resp *http.Response) refusal {
	header, wait := resp.Header.Get("Retry-After"), time.Duration(0)
	if resp.StatusCode == http.StatusGone {
		wait = forGood
	} else if seconds, err := strconv.ParseUint(header, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		wait = min(time.Duration(seconds)*time.Second, longestRetryAfter)
	} else if date, err := http.ParseTime(header); err == nil {
		wait = min(time.Until(date), longestRetryAfter)
	}
	if wait <= 0 {
		return refusal{status: resp.StatusCode}
	}
	return refusal{resp.StatusCode, time.Now().Add(wait)}
}

// hold keeps every replica from posting any of an agent's endings for as long as the receiver asked.
func (r refusal) hold(tx *store.Tx, agent string) {
	if earlier, _ := holdOn(tx, agent); r.until.After(tx.Now) && r.until.After(earlier.until) {
		store.WebhookHold(agent).Put(tx, fmt.Sprint(r.status, r.until.UnixMicro()), r.until.Sub(tx.Now))
	}
}

// holdOn returns the refusal that holds an agent's endings back, if one does.
func holdOn(tx *store.Tx, agent string) (r refusal, held bool) {
	var until int64
	_, err := fmt.Sscan(store.WebhookHold(agent).Get(tx), &r.status, &until)
	r.until = time.UnixMicro(until)
	return r, err == nil
}
