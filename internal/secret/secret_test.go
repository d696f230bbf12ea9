package secret

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
)

func TestASecretIsNeverPrinted(t *testing.T) {
	v := New(" hunter2\r\n")
	holder := struct {
		Open   Value
		hidden Value
	}{v, v}
	var out strings.Builder
	fmt.Fprintf(&out, "%v %+v %#v %s %q %x %v", holder, holder, holder, v, v, v, v.Scrub(errors.New("GET /bothunter2/getMe")))
	slog.New(slog.NewJSONHandler(&out, nil)).Info("", "a", v, "b", holder)
	slog.New(slog.NewTextHandler(&out, nil)).Info("", "a", v, "b", holder)
	if strings.Contains(out.String(), "hunter2") || v.Reveal() != "hunter2" {
		t.Errorf("revealed %q, printed %s", v.Reveal(), &out)
	}
}
