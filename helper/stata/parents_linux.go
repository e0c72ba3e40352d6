package stata

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
)

// liveParents maps each process that has not ended to its parent.
func liveParents() map[int]int {
	entries, _ := os.ReadDir("/proc")
	parents := make(map[int]int, len(entries))
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil {
			if parent, live := status(pid); live {
				parents[pid] = parent
			}
		}
	}
	return parents
}

func isLive(pid int) bool {
	_, live := status(pid)
	return live
}

func status(pid int) (parent int, live bool) {
	stat, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/stat")
	if err != nil {
		return 0, false
	}
	var state string
	afterName := stat[bytes.LastIndexByte(stat, ')')+1:]
	_, err = fmt.Sscan(string(afterName), &state, &parent)
	return parent, err == nil && state != "Z"
}
