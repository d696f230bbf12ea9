package channels

import (
	"slices"
	"strings"

	"github.com/elfbot/elfbot/call"
)

// takeLoss shows a loss's files by the way in which they were lost, one on a line, and then the call that lost them.
func (v *View) takeLoss(r call.Request) (rest call.Input) {
	rest = r.Input
	for _, way := range call.WaysOfLosing {
		names := r.Lost(way)
		for i, name := range names {
			names[i] = Line(name, uncut)
		}
		if len(names) > 0 {
			v.add(way, "", strings.Join(names, "\n"))
			rest = rest.Without(way)
		}
	}
	return v.take(v.take(rest, "after", "after", Shell), "undo", "undo", Shell)
}

// labelLoss puts the labels of a loss's parts into words.
func (l locale) labelLoss(v View) View {
	for i, part := range v.Parts {
		if part.Label == "after" || part.Label == "undo" || slices.Contains(call.WaysOfLosing, part.Label) {
			v.Parts[i].Label = l.say("loss_" + part.Label).String()
		}
	}
	return v
}
