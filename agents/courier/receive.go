package courier

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/elfbot/elfbot/call"
)

// The courier plays git's receive-pack to the caller. So the git inside runs the project's
// pre-push hook, checks leases and fast-forwards, and builds the pack, just as it would for a forge.

const (
	noHash     = "0000000000000000000000000000000000000000"
	maxUpdates = 500
	maxOptions = 32
)

// An order is what the caller wants pushed.
type order struct {
	pushes  []call.Push // with only their refs and hashes
	options []string
	atomic  bool
}

func (o order) hasPack() bool {
	return slices.ContainsFunc(o.pushes, func(p call.Push) bool { return p.New != "" })
}

// advertise tells the caller what the remote holds. It asks for a pack that needs no file's earlier content, which the mirror lacks.
func advertise(to io.Writer, l listing) error {
	var out strings.Builder
	features := "\x00report-status delete-refs atomic ofs-delta push-options no-thin"
	for _, ref := range slices.Sorted(maps.Keys(l.refs)) {
		out.WriteString(packetOf(l.refs[ref] + " " + ref + features + "\n"))
		features = ""
	}
	if len(l.refs) == 0 {
		out.WriteString(packetOf(noHash + " capabilities^{}" + features + "\n"))
	}
	_, err := io.WriteString(to, out.String()+flush)
	return err
}

var (
	updateLine = pattern(`^([0-9a-f]{40}) ([0-9a-f]{40}) (refs/\w+/.+)$`)
	badInRef   = pattern(`[ ~^:?*\[\\]|\.\.|@\{|//|/[.-]|[/.]$|\.lock(/|$)|/refs/|/HEAD$`)
)

// isPlainRef reports whether a ref is valid, and can be taken for no other ref and no option.
func isPlainRef(ref string) bool {
	return len(ref) < 512 && utf8.ValidString(ref) && !badInRef().MatchString(ref) && !strings.ContainsFunc(ref, func(c rune) bool { return !unicode.IsGraphic(c) })
}

// readOrder reads all that comes before the pack.
func readOrder(from io.Reader) (o order, err error) {
	lines, err := readLines(from, 4*maxUpdates)
	if errors.Is(err, io.EOF) && len(lines) == 0 {
		return o, nil // its hook has stopped the push
	}
	var features []string
	for _, line := range lines {
		line, listed, _ := strings.Cut(line, "\x00")
		features = append(features, strings.Fields(listed)...)
		m := updateLine().FindStringSubmatch(line)
		switch {
		case strings.HasPrefix(line, "shallow "):
		case m == nil || !isPlainRef(m[3]):
			return o, fmt.Errorf("the courier cannot push %.200q", line)
		case len(o.pushes) == maxUpdates:
			return o, fmt.Errorf("the courier pushes at most %d refs at once", maxUpdates)
		case slices.ContainsFunc(o.pushes, func(p call.Push) bool { return p.Ref == m[3] }):
			return o, fmt.Errorf("%s is pushed twice", m[3])
		default:
			o.pushes = append(o.pushes, call.Push{Ref: m[3], Old: strings.TrimPrefix(m[1], noHash), New: strings.TrimPrefix(m[2], noHash)})
		}
	}
	o.atomic = slices.Contains(features, "atomic")
	if err == nil && slices.Contains(features, "push-options") {
		o.options, err = readLines(from, maxOptions)
	}
	return o, err
}

// readLines reads packets of text up to a flush.
func readLines(from io.Reader, most int) (lines []string, err error) {
	for {
		p, err := readPacket(from)
		switch {
		case err != nil || p.is(flush):
			return lines, err
		case len(lines) == most || len(p) > 4<<10:
			return nil, errors.New("the push has too many refs or options, or one that is too long")
		}
		lines = append(lines, strings.TrimSuffix(p.text(), "\n"))
	}
}

// report tells the caller what became of each ref. A ref that has no outcome failed for the given reason.
func report(to io.Writer, pushes []call.Push, outcomes map[string]string, otherwise string) error {
	out := packetOf("unpack ok\n")
	for _, p := range pushes {
		failure, known := outcomes[p.Ref]
		switch {
		case !known:
			out += packetOf("ng " + p.Ref + " " + otherwise + "\n")
		case failure != "":
			out += packetOf(fmt.Sprintf("ng %s %.500s\n", p.Ref, failure))
		default:
			out += packetOf("ok " + p.Ref + "\n")
		}
	}
	_, err := io.WriteString(to, out+flush)
	return err
}
