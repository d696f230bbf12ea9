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

// addressed removes mentions of the bot. It reports false for a message that does not mean what its bare text says.
func addressed(m *models.Message, me *models.User) (string, bool) {
	units := utf16.Encode([]rune(m.Text))
	for _, e := range m.Entities {
		inside := e.Offset >= 0 && e.Length >= 0 && e.Offset+e.Length <= len(units)
		switch {
		case e.Type == models.MessageEntityTypeStrikethrough || e.Type == models.MessageEntityTypeBlockquote || e.Type == models.MessageEntityTypeExpandableBlockquote:
			return "", false
		case e.Type == models.MessageEntityTypeTextMention && inside && e.User != nil && e.User.ID == me.ID:
			copy(units[e.Offset:], slices.Repeat([]uint16{' '}, e.Length))
		}
	}
	text := string(utf16.Decode(units))
	if me.Username == "" {
		return text, true
	}
	// Folding ASCII alone keeps every byte where it was.
	name, folded := "@"+call.Fold(me.Username), call.Fold(text)
	var out strings.Builder
	for at := 0; ; {
		i := strings.Index(folded[at:], name)
		if i < 0 {
			rest := out.String() + text[at:]
			if at > 0 {
				rest = channels.AfterMention(rest)
			}
			return rest, true
		}
		end := at + i + len(name)
		if end < len(text) && inName(text[end]) {
			out.WriteString(text[at:end])
		} else {
			out.WriteString(text[at:at+i] + " ")
		}
		at = end
	}
}

func inName(b byte) bool {
	return b == '_' || b < unicode.MaxASCII && (unicode.IsLetter(rune(b)) || unicode.IsDigit(rune(b)))
}
