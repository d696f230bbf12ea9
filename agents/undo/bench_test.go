//go:build unix

package undo_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/elfbot/elfbot/agents/checkpoint"
	"github.com/elfbot/elfbot/agents/undo"
	"github.com/elfbot/elfbot/internal/files"
)

// BenchmarkUnchanged compares a checkpoint that finds nothing with a bare scan of the same files' metadata, in turn.
// The checkpoint counts all that the hook does for it: the lock, opening the store, the scan and the call's own file.
func BenchmarkUnchanged(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			s := undo.Session{Project: projectIn(files.Real(b.TempDir())), ID: "s"}
			for i := range count {
				file := fmt.Sprintf("%s/pkg%d/mod%d/file%d.go", s.Root, i/500, i/10, i)
				_ = os.MkdirAll(filepath.Dir(file), 0o755)
				if err := os.WriteFile(file, fmt.Appendf(nil, "package mod\n\nconst n = %d\n", i), 0o644); err != nil {
					b.Fatal(err)
				}
			}
			time.Sleep(50 * time.Millisecond) // files that are this new would be read twice
			timed := func(work func() error) time.Duration {
				start := time.Now()
				if err := work(); err != nil {
					b.Fatal(err)
				}
				return time.Since(start)
			}
			first := timed(func() error { return s.Prepare(b.Context()) })
			var taking, scanning []time.Duration
			var allocated uint64
			for b.Loop() {
				var before, after runtime.MemStats
				runtime.ReadMemStats(&before)
				taking = append(taking, timed(func() error {
					_, err := s.Begin(b.Context(), checkpoint.Call{Key: "k"})
					return err
				}))
				runtime.ReadMemStats(&after)
				allocated = after.TotalAlloc - before.TotalAlloc
				_ = s.Cancel(b.Context(), "k")
				scanning = append(scanning, timed(func() error {
					return filepath.WalkDir(s.Root, func(_ string, entry fs.DirEntry, _ error) error {
						_, err := entry.Info()
						return err
					})
				}))
			}
			median := func(times []time.Duration) float64 { return float64(slices.Sorted(slices.Values(times))[len(times)/2]) }
			b.ReportMetric(median(taking)/median(scanning), "checkpoint/scan")
			b.ReportMetric(median(taking)/1e6, "ms/checkpoint")
			b.ReportMetric(float64(allocated)/1e6, "MB-allocated")
			b.ReportMetric(first.Seconds(), "s/first")
		})
	}
}
