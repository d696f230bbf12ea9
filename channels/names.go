package channels

import (
	"context"
	"slices"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/store"
)

// nameLimit is how much of a person's name a message shows.
const nameLimit = 32

// named puts each person's name before their id, as code, since they chose it. The platform
// that f links shows its own people by name already. If the names do not fit, the ids stand alone.
func named(ctx context.Context, db *store.DB, text Text, f Format) Text {
	var out Text
	for _, span := range text {
		who, name := call.Person(span.Text), ""
		if (span.Style == Name || span.Style == Mention) && who.Platform() != f.Links {
			name = db.NameOf(ctx, who)
		}
		if name == "" {
			out = append(out, span)
		} else {
			out = slices.Concat(out, prose(name, nameLimit), plain(" ("), Text{span}, plain(")"))
		}
	}
	if f.Limit > 0 && (!f.fits(out, 0) || out.styled() > maxStyled) {
		return text
	}
	return out
}

// styled counts the spans that a platform has to format.
func (t Text) styled() (n int) {
	for _, span := range t {
		if span.Style != Plain && span.Style != Name {
			n++
		}
	}
	return n
}
