package telegram

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/channels"
)

var format = channels.Format{Limit: 4096, Measure: func(t channels.Text) int { return channels.Length(t.String()) }}

// entities marks text up from outside, so that nothing in it needs escaping or can be read as markup.
func entities(text channels.Text, extras bool) []models.MessageEntity {
	var out []models.MessageEntity
	offset := 0
	for _, span := range text {
		e := models.MessageEntity{Offset: offset, Length: channels.Length(span.Text)}
		offset += e.Length
		switch who := call.Person(span.Text); {
		case span.Style == channels.Bold:
			e.Type = models.MessageEntityTypeBold
		case span.Style == channels.Code || span.Style == channels.Quote:
			e.Type = models.MessageEntityTypeCode
		case span.Style == channels.Block:
			e.Type, e.Language = models.MessageEntityTypePre, span.Syntax.Highlighter()
		case !extras:
		case span.Style == channels.Deadline:
			e.Type, e.UnixTime, e.DateTimeFormat = models.MessageEntityTypeDateTime, int(span.At.Unix()), "r"
		case span.Style == channels.Date:
			e.Type, e.UnixTime, e.DateTimeFormat = models.MessageEntityTypeDateTime, int(span.At.Unix()), "dt"
		case span.Style == channels.Mention && who.Platform() == call.Telegram:
			e.Type, e.User = models.MessageEntityTypeTextMention, &models.User{ID: int64(number(who.ID())), FirstName: span.Text}
		}
		if e.Type != "" && e.Length > 0 {
			out = append(out, e)
		}
	}
	return out
}

// withExtras tries again without mentions and local times if it is refused, as it is
// for someone whom the bot has never met, or by an older Bot API server.
func withExtras(text channels.Text, send func([]models.MessageEntity) error) error {
	all, few := entities(text, true), entities(text, false)
	err := send(all)
	if len(few) < len(all) && (says(err, "user") || says(err, "entit")) && !says(err, "forbidden") {
		return send(few)
	}
	return err
}

// keyboard is nil for no buttons, which also removes those that a message had.
func keyboard(rows [][]channels.Button) models.ReplyMarkup {
	if len(rows) == 0 {
		return nil
	}
	markup := &models.InlineKeyboardMarkup{}
	for _, row := range rows {
		var keys []models.InlineKeyboardButton
		for _, b := range row {
			keys = append(keys, models.InlineKeyboardButton{Text: b.Label, CallbackData: b.Data})
		}
		markup.InlineKeyboard = append(markup.InlineKeyboard, keys)
	}
	return markup
}

func noPreview() *models.LinkPreviewOptions {
	return &models.LinkPreviewOptions{IsDisabled: bot.True()}
}

// marks are written around text that does not mean what it says, so that it can be no answer word and keeps its sense.
var marks = map[models.MessageEntityType][2]string{
	models.MessageEntityTypeStrikethrough:        {"~~", "~~"},
	models.MessageEntityTypeBlockquote:           {"> ", ""},
	models.MessageEntityTypeExpandableBlockquote: {"> ", ""},
}

// addressed gives a message's text or caption without mentions of the bot, and reports whether there were any.
func addressed(m *models.Message, me *models.User) (text string, mentioned bool) {
	units := utf16.Encode([]rune(m.Text + m.Caption))
	inserts := make([]string, len(units)+1)
	for _, e := range slices.Concat(m.Entities, m.CaptionEntities) {
		from := min(max(e.Offset, 0), len(units))
		to := min(from+max(e.Length, 0), len(units))
		inserts[from], inserts[to] = inserts[from]+marks[e.Type][0], marks[e.Type][1]+inserts[to]
		if e.Type == models.MessageEntityTypeTextMention && e.User != nil && e.User.ID == me.ID {
			copy(units[from:], slices.Repeat([]uint16{' '}, to-from))
			mentioned = true
		}
	}
	var marked []uint16
	for i, insert := range inserts {
		marked = append(append(marked, utf16.Encode([]rune(insert))...), units[i:min(i+1, len(units))]...)
	}
	text = string(utf16.Decode(marked))
	if me.Username == "" {
		return text, mentioned
	}
	// Folding ASCII alone keeps every byte where it was.
	name, folded := "@"+call.Fold(me.Username), call.Fold(text)
	var out strings.Builder
	for at := 0; ; {
		i := strings.Index(folded[at:], name)
		if i < 0 {
			rest := out.String() + text[at:]
			if mentioned {
				rest = channels.AfterMention(rest)
			}
			return rest, mentioned
		}
		end := at + i + len(name)
		if end < len(text) && inName(text[end]) {
			out.WriteString(text[at:end])
		} else {
			out.WriteString(text[at:at+i] + " ")
			mentioned = true
		}
		at = end
	}
}

func inName(b byte) bool {
	return b == '_' || b < unicode.MaxASCII && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)))
}
