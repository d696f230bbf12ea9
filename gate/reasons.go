package gate

import (
	"crypto/ecdh"
	"crypto/hpke"
	"strings"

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

// sealReason returns a reason masked, and sealed as well if masking changed it.
func sealReason(agentKey []byte, typed string) (masked string, sealed []byte) {
	typed = strings.TrimSpace(typed)
	masked = redact.Text(typed)
	key, err := reasonKEM().NewPublicKey(agentKey)
	if err == nil && masked != typed {
		sealed, _ = hpke.Seal(key, hpke.HKDFSHA256(), hpke.AES256GCM(), nil, []byte(typed))
	}
	return masked, sealed
}

// openReason returns the reason as typed, or masked if the token has been replaced since.
func (c Caller) openReason(end store.End) string {
	if end.Sealed == nil {
		return end.Reason
	}
	typed, err := hpke.Open(c.reasonKey(), hpke.HKDFSHA256(), hpke.AES256GCM(), nil, end.Sealed)
	if err != nil {
		return end.Reason
	}
	return string(typed)
}
