package gate

import (
	"crypto/ecdh"
	"crypto/hpke"
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/redact"
	"github.com/elfbot/elfbot/store"
)

// An approver's reason must reach the agent as typed, even if it looks like a
// secret, yet the record may hold no secret. So such a reason is stored masked,
// and also sealed to a key that only the agent's token gives.

func reasonKEM() hpke.KEM { return hpke.DHKEM(ecdh.X25519()) }

func (c Caller) reasonKey() hpke.PrivateKey {
	key, _ := reasonKEM().DeriveKeyPair([]byte("elfbot reasons " + c.token.Reveal())) // any bytes make an X25519 key
	return key
}

// seal returns the text sealed to the agent's key if people see it otherwise, and else nil.
func seal(agentKey []byte, text, shown string) (sealed []byte) {
	if key, err := reasonKEM().NewPublicKey(agentKey); err == nil && shown != text {
		sealed, _ = hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), nil, []byte(text))
	}
	return sealed
}

// sealWords returns what a person typed, masked, and sealed as well if masking changed it.
func sealWords(agentKey []byte, typed string) (masked string, sealed []byte) {
	typed = strings.TrimSpace(typed)
	masked = redact.Text(typed)
	return masked, seal(agentKey, typed, masked)
}

// sealOptions keeps a question's options as the agent wrote them, so that it gets its own back.
func sealOptions(agentKey []byte, own, shown []string) (sealed [][]byte) {
	for i := range min(len(own), len(shown)) {
		sealed = append(sealed, seal(agentKey, own[i], shown[i]))
	}
	return sealed
}

// recordWords puts an answer's words into the ending, and returns the options that it chose. Words that spell a question's options choose them.
func recordWords(end *store.End, r store.Request, a Answer) []int {
	if spelt := r.Call.OptionsSpelt(a.Reason); spelt != nil && len(a.Options) == 0 && a.Kind != call.AnswerDeny {
		a.Options, a.Reason = inOrder(spelt), ""
	}
	if len(a.Options) == 0 || a.Kind == call.AnswerDeny {
		end.Reason, end.Sealed = sealWords(r.Terms.AgentKey, a.Reason)
		return nil
	}
	var shown []string
	chosen := make([]store.Chosen, len(a.Options))
	for i, n := range a.Options {
		chosen[i].Shown = r.Call.Options()[n-1]
		if n <= len(r.Terms.Options) {
			chosen[i].Sealed = r.Terms.Options[n-1]
		}
		shown = append(shown, chosen[i].Shown)
	}
	if end.Reason = strings.Join(shown, optionSeparator); r.Call.TakesSeveral() {
		end.Chosen = chosen
	} else {
		end.Sealed = chosen[0].Sealed
	}
	end.Remark, end.SealedRemark = sealWords(r.Terms.AgentKey, a.Reason)
	return a.Options
}

const optionSeparator = ", "

// answerIn is a question's answer and the options that make it up, as the agent wrote them.
func (c Caller) answerIn(end store.End) (answer string, options []string) {
	for _, option := range end.Chosen {
		options = append(options, c.unseal(option.Sealed, option.Shown))
	}
	if options == nil {
		return c.unseal(end.Sealed, end.Reason), nil
	}
	return strings.Join(options, optionSeparator), options
}

// unseal returns a text as it was written, or as it is shown if it was not sealed or the token has been replaced since.
func (c Caller) unseal(sealed []byte, shown string) string {
	if len(sealed) == 0 {
		return shown
	}
	text, err := hpke.Open(c.reasonKey(), hpke.HKDFSHA256(), hpke.AES256GCM(), nil, sealed)
	if err != nil {
		return shown
	}
	return string(text)
}
