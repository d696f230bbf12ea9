package courier

import (
	"errors"
	"fmt"
	"io"
	"strconv"
)

// A packet is one pkt-line of git's protocol, with its four digits of length.
type packet []byte

const (
	flush       = "0000"
	responseEnd = "0002"
)

func (p packet) is(special string) bool { return string(p) == special }

func (p packet) text() string { return string(p[4:]) }

func packetOf(text string) string { return fmt.Sprintf("%04x%s", len(text)+4, text) }

// readPacket reads exactly one packet, which is at most 64 KiB.
func readPacket(r io.Reader) (packet, error) {
	p := make(packet, 4)
	if _, err := io.ReadFull(r, p); err != nil {
		return nil, err
	}
	length, err := strconv.ParseUint(string(p), 16, 16)
	if err != nil || length == 3 {
		return nil, errors.New("this is not git's protocol")
	}
	p = append(p, make(packet, max(length, 4)-4)...)
	_, err = io.ReadFull(r, p[4:])
	return p, err
}

// relay copies packets up to a special one, and returns how many came before it.
func relay(to io.Writer, from io.Reader, until string) (count int, err error) {
	for ; ; count++ {
		p, err := readPacket(from)
		if err != nil || p.is(until) {
			return count, err
		}
		if _, err := to.Write(p); err != nil {
			return count, err
		}
	}
}
