//go:build unix

package process

import (
	"strings"

	"golang.org/x/sys/unix"
)

// couldBeParent is always true, as an orphan is given a living parent. Start
// times are no guide: on macOS they follow the clock, which can be set back.
func couldBeParent(_, _ Info) bool { return true }

// adopted reports whether ancestor only took this process in when its caller
// died. Such a program, init for one, is in another session.
func adopted(ancestor Info) bool {
	ours, _ := unix.Getsid(0)
	theirs, err := unix.Getsid(ancestor.ID.PID)
	return err == nil && theirs != ours && !strings.Contains(strings.ToLower(ancestor.Name), "stata")
}
