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

// recordWords puts an answer's words into the ending. Words that spell one of a question's options choose it.
func recordWords(end *store.End, r store.Request, a Answer) {
	if n := r.Call.OptionSpelt(a.Reason); n > 0 && a.Option == 0 && a.Kind != call.AnswerDeny {
		a.Option, a.Reason = n, ""
	}
	if a.Option == 0 || a.Kind == call.AnswerDeny {
		end.Reason, end.Sealed = sealWords(r.Terms.AgentKey, a.Reason)
		return
	}
	end.Reason = r.Call.Options()[a.Option-1]
	if a.Option <= len(r.Terms.Options) {
		end.Sealed = r.Terms.Options[a.Option-1]
	}
	end.Remark, end.SealedRemark = sealWords(r.Terms.AgentKey, a.Reason)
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
