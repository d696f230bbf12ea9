package settings

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"
)

// DefaultUndoLimit is undo_limit's default, in bytes.
const DefaultUndoLimit = 2 * humanize.GByte

// size reads "500MB" or "2 GiB". A bare number is refused, since its unit would be a guess, and so is a comma, which may be a decimal one.
func size(s string) (int64, error) {
	n, err := humanize.ParseBytes(s)
	if err != nil || strings.Contains(s, ",") || strings.Trim(s, "0123456789. ") == "" || n < humanize.MByte || n > humanize.PByte {
		return 0, fmt.Errorf("%.40q is not a size of at least 1MB with a unit, such as 500MB or 2GB", s)
	}
	return int64(n), nil
}
