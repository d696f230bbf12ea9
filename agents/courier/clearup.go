package courier

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/elfbot/elfbot/internal/files"
)

// mirrorLife is how long a mirror that nobody uses is kept.
const mirrorLife = 30 * 24 * time.Hour

// clearUp removes the folders of the courier of that name. RemoveAll follows no link.
func (c *courier) clearUp(name string) {
	for _, own := range []string{c.doorDir(), c.kitDir(), c.ownDir(), c.workDir()} {
		_ = os.RemoveAll(filepath.Join(filepath.Dir(own), strings.Replace(filepath.Base(own), c.name(), name, 1)))
	}
}

// clearUpOthers removes what couriers that were killed have left, and the mirrors that are no longer used.
func (c *courier) clearUpOthers() {
	old := func(path string, age time.Duration) bool {
		info, err := os.Stat(path)
		return err == nil && time.Since(info.ModTime()) > age
	}
	for _, path := range files.Matching(filepath.Dir(c.ownDir()), "*.lock") {
		if !old(path, time.Minute) { // its courier may be about to lock it
			continue
		}
		lock := flock.New(path)
		if locked, _ := lock.TryLock(); locked {
			c.clearUp(strings.TrimSuffix(filepath.Base(path), ".lock"))
			_ = os.Remove(path)
		}
		_ = lock.Close()
	}
	for _, mirror := range files.Matching(filepath.Dir(c.project.dir), "*/*.git") {
		if old(mirror, mirrorLife) {
			_ = os.RemoveAll(mirror)
		}
	}
}
