package audit

import (
	"testing"
	"time"
	_ "time/tzdata"
)

func TestADayIsWholeWhenTheClocksChange(t *testing.T) {
	for _, c := range []struct {
		zone, day string
		hours     float64
	}{
		{"Europe/Berlin", "2026-10-25", 25}, {"Europe/Berlin", "2026-03-29", 23},
		{"America/Santiago", "2024-09-07", 24}, {"America/Santiago", "2024-09-08", 23}, {"America/Santiago", "2024-04-06", 25},
	} {
		zone, _ := time.LoadLocation(c.zone)
		f, err := Query{Day: c.day}.Filter(zone)
		if err != nil || f.Since.Format(time.DateOnly) != c.day || f.Until.Sub(f.Since).Hours() != c.hours {
			t.Errorf("%v: from %s until %s, %v", c, f.Since, f.Until, err)
		}
	}
}
