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
	{"hour", "in the last hour", 60, time.Minute},
	lastDay,
	{"week", "in the last 7 days", 56, 3 * time.Hour},
	{"month", "in the last 30 days", 60, 12 * time.Hour},
	wholeLog,
}

var (
	lastDay  = period{"day", "in the last 24 hours", 48, 30 * time.Minute}
	wholeLog = period{"all", "in the whole log", 60, time.Minute} // until it is stretched
)

// oneDay is the period of a day that was chosen by its date, which need not have 24 hours.
func oneDay(length time.Duration) period {
	return period{"", "on that day", max(1, int((length+lastDay.width-1)/lastDay.width)), lastDay.width}
}

// periodNamed finds a period, or else returns usual.
func periodNamed(name string, usual period) period {
	if i := slices.IndexFunc(periods, func(p period) bool { return p.Name == name }); i >= 0 {
		return periods[i]
	}
	return usual
}

// stretchedTo widens the bars until the period reaches back to first.
func (p period) stretchedTo(first time.Time) period {
	for p.start().After(first) {
		p.width *= 2
	}
	return p
}

func (p period) start() time.Time {
	return time.Now().Truncate(p.width).Add(-time.Duration(p.bars-1) * p.width)
}

// chart is stacked bars in a box 100 high, with one unit of width for each bar.
type chart struct {
	Width, Peak, Total int
	CountedOnly        int // zero unless a search matched too many rows to count
	Start, Middle, End time.Time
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

func drawChart(p period, start time.Time, activity store.Activity) chart {
	at := func(x int) time.Time { return start.Add(time.Duration(x) * p.width) }
	c := chart{Width: p.bars, Start: start, Middle: at(p.bars / 2), End: at(p.bars)}
	if activity.Partial {
		c.CountedOnly = store.MostCounted
	}
	heights, totals, blocks := make([]int, p.bars), map[series]int{}, map[block]int{}
	for t, count := range activity.Counts {
		kind, x := series{Outcome: call.Deny, By: t.By}, min(t.Bucket, p.bars-1)
		if t.Event == audit.PermissionRequested {
			continue
		}
		if t.Event == audit.PermissionGranted {
			kind.Outcome = call.Allow
		}
		totals[kind] += count
		heights[x] += count
		blocks[block{series: kind, X: x}] += count
		c.Peak, c.Total = max(c.Peak, heights[x]), c.Total+count
	}
	for b, count := range blocks {
		b.Count, b.At = count, at(b.X)
		c.Blocks = append(c.Blocks, b)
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
