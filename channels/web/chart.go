package web

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/elfbot/elfbot/audit"
	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// period is a stretch of time that the chart can show.
type period struct {
	Name, Label string
	bars        int
	width       time.Duration
}

var periods = []period{
	{"hour", "Last hour", 60, time.Minute},
	{"day", "Last 24 hours", 48, 30 * time.Minute},
	{"week", "Last 7 days", 56, 3 * time.Hour},
	{"month", "Last 30 days", 60, 12 * time.Hour},
}

func periodNamed(name string) period {
	if i := slices.IndexFunc(periods, func(p period) bool { return p.Name == name }); i >= 0 {
		return periods[i]
	}
	return periods[1]
}

func (p period) start() time.Time {
	return time.Now().Truncate(p.width).Add(-time.Duration(p.bars-1) * p.width)
}

// chart is stacked bars in a box 100 high, with one unit of width for each bar.
type chart struct {
	Width, Peak, Total int
	Start, Middle      time.Time
	Legend             []series
	Blocks             []block
}

type series struct {
	Outcome call.Outcome
	By      call.Cause
	Count   int
}

type block struct {
	series
	At        time.Time
	X         int
	Y, Height float64
}

// order puts allows at the bottom of a bar.
func order(a, b series) int {
	return cmp.Or(cmp.Compare(a.Outcome, b.Outcome), cmp.Compare(a.By, b.By))
}

func drawChart(p period, start time.Time, tallies []store.Tally) chart {
	c := chart{Width: p.bars, Start: start, Middle: start.Add(time.Duration(p.bars/2) * p.width)}
	heights, totals := make([]int, p.bars), map[series]int{}
	for _, t := range tallies {
		kind, x := series{Outcome: call.Deny, By: t.By}, min(t.Bucket, p.bars-1)
		if t.Event == audit.PermissionGranted {
			kind.Outcome = call.Allow
		}
		totals[kind] += t.Count
		heights[x] += t.Count
		c.Peak, c.Total, kind.Count = max(c.Peak, heights[x]), c.Total+t.Count, t.Count
		c.Blocks = append(c.Blocks, block{series: kind, X: x, At: start.Add(time.Duration(x) * p.width)})
	}
	slices.SortStableFunc(c.Blocks, func(a, b block) int { return order(a.series, b.series) })
	stacked := make([]float64, p.bars)
	for i := range c.Blocks {
		b := &c.Blocks[i]
		b.Height = 100 * float64(b.Count) / float64(c.Peak)
		stacked[b.X] += b.Height
		b.Y = 100 - stacked[b.X]
	}
	for _, kind := range slices.SortedFunc(maps.Keys(totals), order) {
		kind.Count = totals[kind]
		c.Legend = append(c.Legend, kind)
	}
	return c
}
