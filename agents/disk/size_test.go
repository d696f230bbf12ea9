package disk_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

// BenchmarkLargeRepository compares the look with find going through the same 200,000 tracked files.
func BenchmarkLargeRepository(b *testing.B) {
	repo := newBench(b)
	for i := range 200_000 {
		repo.write(fmt.Sprintf("pkg%d/mod%d/file%d.go", i/2000, i/20, i), "package x\n")
	}
	repo.sh("git add -A && git -c gc.auto=0 commit -qm all")
	for _, command := range []string{"npm test", "grep -rn KEY .", "find . -name '*.go' -exec sed -i s/a/b/ {} +", "rm pkg1/mod100/file2000.go", "rm -r pkg1"} {
		b.Run(strings.ReplaceAll(command, "/", "_"), func(b *testing.B) {
			var looking, finding time.Duration
			for b.Loop() {
				start := time.Now()
				req := repo.look(command)
				looked := time.Now()
				repo.sh("find . -name none")
				looking, finding = looking+looked.Sub(start), finding+time.Since(looked)
				if req.Disk != nil && !req.Disk.Complete {
					b.Fatalf("the look did not finish: %+v", req.Disk)
				}
			}
			b.ReportMetric(float64(looking)/float64(finding), "look/find")
			b.ReportMetric(float64(looking.Microseconds())/1000/float64(b.N), "ms/look")
		})
	}
}

// BenchmarkWildcardOverLinks shows linear cost: each size has ten times the wildcards and links of the one before.
func BenchmarkWildcardOverLinks(b *testing.B) {
	for _, size := range []int{10, 100, 1000} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			repo := newBench(b)
			repo.write("node_modules/.store/index.js", "")
			for i := range 3 * size {
				if err := os.Symlink(".store", fmt.Sprintf("%s/node_modules/p%d", repo.project, i)); err != nil {
					b.Fatal(err)
				}
			}
			for b.Loop() {
				repo.look(strings.Repeat("ls node_modules/*;", size))
			}
		})
	}
}
