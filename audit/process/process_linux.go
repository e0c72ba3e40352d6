package process

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// Lookup describes the living process with this number. It reads
// /proc/PID/stat, whose fields proc(5) numbers from 1.
func Lookup(pid int) (Info, bool) {
	const state, parent, startTime = 3, 4, 22
	raw, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat := string(raw)
	open, end := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	if err != nil || open < 0 || end < open {
		return Info{}, false
	}
	fields := strings.Fields(stat[end+1:])
	if len(fields) <= startTime-state || fields[0] == "Z" {
		return Info{}, false
	}
	info := Info{ID: ID{PID: pid}, Name: stat[open+1 : end]}
	info.Parent, _ = strconv.Atoi(fields[parent-state])
	info.ID.Start, _ = strconv.ParseInt(fields[startTime-state], 10, 64)
	return info, true
}

func executable(pid int) string {
	path, _ := os.Readlink(fmt.Sprintf("/proc/%d/exe", pid))
	return path
}
