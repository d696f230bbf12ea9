package settings

import (
	"strings"
	"testing"
	"time"
)

func TestALengthOfTimeIsNeverGuessed(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"90s": 90 * time.Second, " 5 m ": 5 * time.Minute, "5MIN": 5 * time.Minute, "1H30M": 90 * time.Minute, "1M 30S": 90 * time.Second,
		"1.5h": 90 * time.Minute, "30D": 30 * day, "1d 12h": 36 * time.Hour, "250ms": 250 * time.Millisecond,
		"1M": 0, "6 M": 0, "1M15d": 0, "1d 2M": 0, "1mo": 0, "1y": 0, "30": 0, "1 30m": 0, "1h 30": 0, "1,5h": 0, "h": 0, "": 0, "0s": 0, "-5m": 0, "999999d": 0,
	} {
		if got, err := ParseDuration(text); got != want || (err == nil) != (want > 0) {
			t.Errorf("%q: got %s, %v", text, got, err)
		}
	}
}

func TestNoSettingTakesAMonthForAMinute(t *testing.T) {
	for yaml, want := range map[string]string{
		"audit_retention: 1M": "minutes or months", "audit_retention: 2000M": "minutes or months", "timeout: 1M": "minutes or months",
		"escalate_after: 1M": "minutes or months", "guardian_timeout: 1M": "minutes or months",
		"audit_retention: 6m": "between 1d and", "audit_retention: 23h": "between 1d and",
	} {
		if _, err := load(t, t.TempDir(), yaml, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", yaml, err)
		}
	}
	if s, err := load(t, t.TempDir(), "audit_retention: 24h", nil); err != nil || s.AuditRetention != day {
		t.Errorf("a day: %v", err)
	}
}
