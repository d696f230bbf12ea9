package api

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/elfbot/elfbot/call"
)

func TestOneAgentCanFillNeitherALaneNorItsQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		room, results := newUploads(), make(chan error, 60)
		for range cap(results) {
			go func() {
				_, err := room.large.enter(t.Context(), "heavy", call.MaxBody)
				results <- err
			}()
		}
		synctest.Wait()
		if len(results) != 1 || <-results != nil {
			t.Fatalf("%d of one agent's largest bodies were let in, want 1", len(results))
		}
		started := time.Now()
		_, smallErr := room.small.enter(t.Context(), "heavy", 200)
		leave, largeErr := room.large.enter(t.Context(), "other", call.MaxBody)
		if smallErr != nil || largeErr != nil || time.Since(started) > 0 {
			t.Fatalf("after %s: its own small call got %v, and another agent's large one %v", time.Since(started), smallErr, largeErr)
		}
		time.AfterFunc(time.Second, leave)
		if _, err := room.large.enter(t.Context(), "third", call.MaxBody); err != nil || time.Since(started) != time.Second {
			t.Errorf("a third agent got %v after %s, want the first room that came free", err, time.Since(started))
		}
		for range cap(results) - 1 {
			if err := <-results; !errors.Is(err, errBusy) {
				t.Errorf("the excess got %v", err)
			}
		}
	})
}
