//go:build faults

package audit

import (
	"os"
	"strings"
	"time"
)

// clock is off by the duration, such as -1h, that the file STATAMCP_FAULT_CLOCK now holds.
func clock() time.Time {
	text, _ := os.ReadFile(os.Getenv("STATAMCP_FAULT_CLOCK"))
	offset, _ := time.ParseDuration(strings.TrimSpace(string(text)))
	return time.Now().Add(offset)
}
