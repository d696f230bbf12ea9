package chat_test

import (
	"strings"
	"testing"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/testkit/testenv"
)

func TestAChatsLanguageReachesFlagsNamesAndHelp(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		command := func(name string, args ...string) string { return s.Command(s.admin, s.room, name, args...) }
		s.told(command("language", "ru"), "на русском")

		flagged := s.bash("cp a /opt/b")
		s.has(flagged.Text, "Вызов изменяет /opt/b вне рабочего каталога.")
		s.told(s.Reply(s.admin, flagged.Message, "может быть"), "да", "нет")
		s.Reply(s.admin, flagged.Message, "Одобряю")
		s.allowed(flagged)
		s.has(s.server.Audit("event=permission_granted")[0].Warnings.Flag, "It writes /opt/b, outside the workspace.")

		newcomer := s.NewPerson()
		s.told(command("role", newcomer.ID(), "участник"), "теперь роль участник")
		s.told(command("role", newcomer.ID(), "管理者"), "теперь роль администратор")
		s.told(command("mode", "default", "Рабочий каталог"), "рабочий каталог (workspace)")
		s.lacks(s.told(command("audit"), "роль изменена", "разрешено").Text, "permission_", "role_changed")
		s.told(command("audit", "day:вчера"), "день указывается так")
		s.told(command("help"), "всегда 1 час", "администратор|участник|гость", "/language", "/help")
	})
}

func TestMenusAreInTheAppsLanguageOrOnTelegramTheChats(t *testing.T) {
	play(t, setup{env: testenv.Env{"ELFBOT_LANGUAGE": "zh"}}, func(s *scene) {
		menu := func(app string) string { return strings.Join(s.Described(s.room, app), "\n") }
		s.has(menu("ja"), "ロール")
		s.has(menu("de"), "列出待处理的请求")
		if s.room.Platform == call.Discord {
			s.has(menu("ru"), "Открытые запросы", "Новая роль")
			return
		}
		s.told(s.Command(s.admin, s.room, "language", "ru"), "на русском")
		testenv.Eventually(s.T, "the chat's own menu", func() bool { return strings.Contains(menu("ja"), "Открытые запросы") })
	})
}

func TestAnOrdinaryEmailIsShownAsItIs(t *testing.T) {
	play(t, setup{}, func(s *scene) {
		const body = "山田\u3000太郎様\n\n\u3000返金が完了しました☺\ufe0f"
		email := s.ask(testenv.Call("send_email", "subject", "返金\u3000完了", "body", body))
		s.has(email.Text, body, "返金\u3000完了")
		s.tap(s.admin, email, "Always")
		s.allowed(email)
		s.lacks(s.Closed(s.T, email.Message).Text, `\u`, "Invisible", "****")
	})
}
