//go:build unix && !darwin

package courier

import (
	"fmt"
	"os"
	"strings"
)

// describeProcess returns a running process's name and parent.
func describeProcess(pid int) (name string, parent int, found bool) {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(data)
	start, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if start < 0 || end < start {
		return "", 0, false
	}
	var state string
	_, err := fmt.Sscan(stat[end+1:], &state, &parent)
	return stat[start+1 : end], parent, err == nil && state != "Z"
}
