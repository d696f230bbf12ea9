package web

import (
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

// maxForm holds the longest reason that the gate takes, 64 KiB, even if a browser writes each byte as six.
const maxForm = 400 << 10

// guard sets the headers that confine the page, and refuses other sites' requests.
func (s *site) guard(next http.Handler) http.Handler {
	crossSite := http.NewCrossOriginProtection()
	if s.PublicURL != "" {
		_ = crossSite.AddTrustedOrigin(s.PublicURL) // for a proxy that rewrites Host
	}
	crossSite.SetDenyHandler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.fail(w, r, visitor{}, errOldForm) }))
	next = crossSite.Handler(next)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		for name, value := range map[string]string{
			"Content-Security-Policy": contentPolicy, "X-Frame-Options": "DENY", "X-Content-Type-Options": "nosniff",
			"Referrer-Policy": "same-origin", "Cache-Control": "no-store",
			"Cross-Origin-Opener-Policy": "same-origin", "Cross-Origin-Resource-Policy": "same-origin",
		} {
			w.Header().Set(name, value)
		}
		if !s.knowsHost(r.Host) {
			http.Error(w, "This page answers only to localhost, an IP address, or the host in ELFBOT_PUBLIC_URL.", http.StatusForbidden)
			return
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxForm)
		next.ServeHTTP(w, r)
	})
}

// knowsHost stops DNS rebinding, which needs a name that the attacker controls.
func (s *site) knowsHost(host string) bool {
	name := strings.ToLower((&url.URL{Host: host}).Hostname())
	_, err := netip.ParseAddr(name)
	return err == nil || name == "localhost" || name != "" && name == s.public.Hostname()
}
