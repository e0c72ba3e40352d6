//go:build !faults

package audit

import "time"

// clock is what a build with the faults tag can set back.
func clock() time.Time { return time.Now() }
