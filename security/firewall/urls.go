package firewall

import (
	"strings"

	"github.com/elfbot/elfbot/call"
	"github.com/elfbot/elfbot/security/firewall/place"
	"github.com/elfbot/elfbot/security/redact"
)

func (j *judge) judgeURL(u string) {
	switch host := place.Host(u); {
	case host == "169.254.169.254" || host == "metadata.google.internal":
		j.flag("credentials", call.Flag{Form: "asks the cloud's metadata service, which hands out credentials"})
	case !place.IsLocalHost(host) && holdsSecret(u):
		j.flag("secret-in-url", call.Flag{Form: "sends a secret in a URL"})
	}
}

// holdsSecret also counts a variable that is named as a secret, or that fills a secret's place.
func holdsSecret(text string) bool {
	return strings.Contains(text, place.Secret) || redact.Leaks(strings.ReplaceAll(text, place.Unknown, "x1y2z3w4"))
}
