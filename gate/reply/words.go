// Package reply reads what people type to a prompt: which answer the words
// give, and which prompt they mean. It does no I/O and never guesses.
package reply

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"
	"golang.org/x/text/width"

	"github.com/elfbot/elfbot/call"
)

// builtin is each language's answer words. It leaves out a language's plain "yes" where it is an everyday word in
// another: German "ja" is "I" in Polish, and Polish "tak" is "thanks" in Danish.
var builtin = []struct{ language, allow, deny, always, session string }{
	{"en", "y,yes,approve,approved,i approve,allow,allowed,confirm,confirmed", "n,no,nope,deny,denied,cancel,reject,rejected,decline,declined,not approved",
		"always,always allow,allow always", "session,allow for session"},
	{"ru", "да,разрешить,разрешаю,разрешено,подтверждаю,подтвердить,одобряю,одобрить,одобрено,утверждаю,согласовано",
		"нет,отклонить,отклоняю,отклонено,запретить,запрещаю,запрещено,отмена,отменить,отказ,отказать,отказано,нельзя,не надо,не разрешаю,не одобряю,не согласен,не согласна",
		"всегда,всегда разрешать,разрешить всегда,разрешать всегда", "сессия,на сессию,разрешить на сессию"},
	{"zh", "确认,確認,允许,允許,批准,同意,准许,准許,核准", "拒绝,拒絕,不允许,不允許,取消,不行,不同意,不可以,不批准,不要,不准,驳回,駁回,否,不",
		"始终允许,总是允许,始終允許,總是允許,始终,始終", "本次会话,本次會話"},
	{"ja", "はい,許可,許可します,許可する,承認,承認します,承認する,承認しました,承認いたします,同意します",
		"いいえ,拒否,拒否します,拒否する,却下,却下します,却下する,否認,不可,不承認,許可しない,許可しません,承認しない,承認しません,キャンセル,中止,だめ,ダメ,駄目,だめです,ダメです",
		"常に許可,常に許可します,常に許可する", "セッション"},
	{"es", "sí,permitir,aprobar,apruebo,aprobado", "denegar,denegado,rechazar,rechazado,cancelar", "siempre", "sesión"},
	{"fr", "oui,autoriser,approuver,approuvé", "non,refuser,refusé,annuler", "toujours autoriser", ""},
	{"de", "erlauben,genehmigen,genehmigt,jawohl", "nein,ablehnen,abgelehnt,abbrechen", "immer erlauben", "sitzung"},
	{"pt", "aprovar,aprovado,autorizar", "não,negar,negado,recusar,recusado", "sempre", "sessão"},
	{"it", "consenti,approvo,approvato", "nega,rifiuta,rifiutato,annulla", "consenti sempre", "sessione"},
	{"ko", "허용,승인,승인합니다", "아니요,거부,거부합니다,거절,취소", "항상 허용", "세션"},
	{"uk", "дозволити,дозволяю,схвалюю", "ні,відхилити,відхиляю,скасувати", "завжди", "сесія"},
	{"pl", "zezwól,zatwierdź,zatwierdzam", "nie,odmów,odmawiam,anuluj", "zawsze", "sesja"},
}

// casual lists the consents that people also say to each other in passing. Mere acknowledgements, such as 了解, are no answers.
var casual = []string{
	"ok", "okay", "yep", "yeah", "sure", "agreed", "go ahead", "lgtm",
	"ок", "окей", "хорошо", "ладно", "давай", "можно", "согласен", "согласна",
	"好的", "可以", "是的", "没问题", "沒問題",
	"いいよ", "いいですよ", "どうぞ", "お願いします", "オーケー", "オッケー", "okです",
}

// Words is the list of answer words. It does not change once loaded.
type Words struct {
	kinds   map[string]call.Answer
	longest int // the most tokens in one phrase
}

// Load returns the built-in words plus those in elfbot.yaml's "words" section, which may be nil.
func Load(node *yaml.Node) (*Words, error) {
	w := &Words{kinds: map[string]call.Answer{}}
	for _, row := range builtin {
		for kind, list := range map[call.Answer]string{
			call.AnswerAllow: row.allow, call.AnswerDeny: row.deny, call.AnswerAlways: row.always, call.AnswerSession: row.session,
		} {
			for word := range strings.FieldsFuncSeq(list, func(c rune) bool { return c == ',' }) {
				if err := w.add(word, kind); err != nil {
					return nil, err
				}
			}
		}
	}
	for _, word := range casual {
		if err := w.add(word, call.AnswerAllow); err != nil {
			return nil, err
		}
	}
	if node == nil {
		return w, nil
	}
	if node.Kind != yaml.MappingNode {
		return nil, fmt.Errorf(`line %d: words takes lists under allow, deny, always and session, such as "allow: [ship it]"`, node.Line)
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if err := w.addList(pair[0], pair[1]); err != nil {
			return nil, err
		}
	}
	return w, nil
}

// Loosens reports whether a word now consents that did not, or has stopped refusing.
func (w *Words) Loosens(old *Words) bool {
	for word, kind := range w.kinds {
		if kind != call.AnswerDeny && old.kinds[word] != kind {
			return true
		}
	}
	for word, kind := range old.kinds {
		if kind == call.AnswerDeny && w.kinds[word] != kind {
			return true
		}
	}
	return false
}

func (w *Words) addList(key, list *yaml.Node) error {
	kind, err := call.OneOf(key.Value, call.AnswerAllow, call.AnswerDeny, call.AnswerAlways, call.AnswerSession)
	if err != nil {
		return fmt.Errorf("line %d: words: %w", key.Line, err)
	}
	items := []*yaml.Node{list}
	if list.Kind == yaml.SequenceNode || list.Tag == "!!null" {
		items = list.Content
	}
	for _, item := range items {
		if item.Kind != yaml.ScalarNode {
			return fmt.Errorf(`line %d: words: %s takes a list of words, such as "%[2]s: [one, two]"`, item.Line, kind)
		}
		if err := w.add(item.Value, kind); err != nil {
			return fmt.Errorf("line %d: words: %w", item.Line, err)
		}
	}
	return nil
}

func (w *Words) add(word string, kind call.Answer) error {
	tokens := tokenize(word)
	phrase := strings.Join(tokens, " ")
	if phrase == "" || strings.HasPrefix(phrase, "/") || slices.ContainsFunc(tokens, IsCode) {
		return fmt.Errorf("%.40q cannot be an answer: it is empty, or looks like a command or a request's code", word)
	}
	if known, ok := w.kinds[phrase]; ok && known != kind {
		return fmt.Errorf("%.40q already means %s", word, known)
	}
	w.kinds[phrase] = kind
	w.longest = max(w.longest, len(tokens))
	return nil
}

// fold removes differences of case and width, and nothing else: a look-alike is another word.
func fold(s string) string { return strings.ToLower(norm.NFC.String(width.Fold.String(s))) }

// tokenize splits text into folded words. It drops one closing full stop, since more of them are a hesitation.
func tokenize(s string) []string {
	s = strings.TrimRightFunc(fold(s), unicode.IsSpace)
	for _, stop := range []string{".", "。"} {
		if rest, ok := strings.CutSuffix(s, stop); ok {
			return strings.Fields(rest)
		}
	}
	return strings.Fields(strings.TrimRight(s, "!"))
}
