package courier

import (
	"bytes"
	"strings"
	"testing"
)

var someHash = strings.Repeat("a", 40)

func update(ref string) string { return packetOf(noHash + " " + someHash + " " + ref) }

func TestAnOrderWithAnOddRefOrTooManyIsRefused(t *testing.T) {
	orders := []string{update("refs/heads/a") + update("refs/heads/a"), strings.Repeat(packetOf("shallow "+someHash), 5000), "0003", "zzzz", packetOf("push-cert\x00")}
	for _, ref := range []string{
		"main", "HEAD", "refs/heads/HEAD", "refs/heads/refs/heads/main", "refs/heads/a:refs/heads/main", "refs/heads/*", "refs/heads/../main",
		"refs/heads/-f", "refs/heads/a b", "refs/heads/ma\u200bin", "refs/heads/a\nb", "refs/heads/\xff",
	} {
		orders = append(orders, update(ref))
	}
	for _, text := range orders {
		if o, err := readOrder(strings.NewReader(text + flush)); err == nil {
			t.Errorf("%.120q was read as %+v", text, o)
		}
	}
}

func FuzzOrder(f *testing.F) {
	f.Add([]byte(update("refs/heads/work\x00 atomic push-options") + update("refs/tags/v1") + flush + packetOf("ci.skip") + flush + "PACK"))
	f.Fuzz(func(t *testing.T, data []byte) {
		o, err := readOrder(bytes.NewReader(data))
		for _, p := range o.pushes {
			if err == nil && (!strings.HasPrefix(p.Ref, "refs/") || strings.ContainsAny(p.Ref, " :*\n\x00") || len(p.Old)%40+len(p.New)%40 != 0) {
				t.Fatalf("got %+v", p)
			}
		}
	})
}

func FuzzSigner(f *testing.F) {
	f.Add([]byte("tree " + someHash + "\nauthor A <a@b> 1 +0000\ncommitter Dev <dev@example.com> 1 +0000\n\nText"))
	f.Add([]byte("object " + someHash + "\ntype commit\ntag v1\ntagger Dev <dev@example.com> 1 +0000\n\nText"))
	f.Add([]byte("certificate version 0.1\npusher Dev <dev@example.com> 1 +0000\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		headers, _, _ := bytes.Cut(text, []byte("\n\n"))
		isObject := bytes.HasPrefix(text, []byte("tree ")) || bytes.HasPrefix(text, []byte("object "))
		if email := signerOf(text); email != "" && (!isObject || !bytes.Contains(headers, []byte("<"+email+">"))) {
			t.Fatalf("%q would be signed for %s", text, email)
		}
	})
}
