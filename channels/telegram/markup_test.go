package telegram

import (
	"strings"
	"testing"

	"github.com/go-telegram/bot/models"
)

func TestOnlyMentionsOfTheBotAreRemoved(t *testing.T) {
	me := &models.User{ID: 7, Username: "Elf_bot"}
	named := func(id int64) []models.MessageEntity {
		return []models.MessageEntity{{Type: models.MessageEntityTypeTextMention, Offset: 3, Length: 3, User: &models.User{ID: id}}}
	}
	for _, row := range []struct {
		text     string
		entities []models.MessageEntity
		want     string
	}{
		{"@elf_BOT: yes", nil, "yes"},
		{"/role@Elf_bot 42 member", nil, "/role 42 member"},
		{"@elf_bots yes", nil, "@elf_bots yes"},
		{"😀 Elf yes", named(7), "😀 yes"},
		{"😀 Ann yes", named(8), "😀 Ann yes"},
		{"y", named(7), "y"},
		{"yes", []models.MessageEntity{{Type: models.MessageEntityTypeStrikethrough, Length: 3}}, "~~yes~~"},
		{"no\nthis", []models.MessageEntity{{Type: models.MessageEntityTypeBlockquote, Length: 2}}, "> no this"},
	} {
		got, _ := addressed(&models.Message{Text: row.text, Entities: row.entities}, me)
		got = strings.Join(strings.Fields(got), " ")
		if got != row.want {
			t.Errorf("%q becomes %q", row.text, got)
		}
	}
}
