package source

import (
	"math"
	"time"
)

// StataEpoch is 1 January 1960 in Unix seconds.
const StataEpoch = -315619200

// Instant returns the time a number of seconds after an epoch, to the
// millisecond, and whether it lies in the years 1 to 9999.
func Instant(epoch int64, seconds float64) (time.Time, bool) {
	if !(math.Abs(seconds) < 1e12) {
		return time.Time{}, false
	}
	t := time.UnixMilli(epoch*1000 + int64(math.Round(seconds*1000))).UTC()
	return t, t.Year() >= 1 && t.Year() <= 9999
}

// The layouts in which dates are shown.
const (
	Day    = time.DateOnly
	Moment = time.DateTime + ".999"
)

// Calendar returns a Column.Date for values that count units of so many
// seconds from an epoch.
func Calendar(epoch int64, unit float64, layout string) func(float64) string {
	return func(x float64) string {
		if t, ok := Instant(epoch, x*unit); ok {
			return t.Format(layout)
		}
		return ""
	}
}

// StataDays spells %td values.
func StataDays(x float64) string { return Calendar(StataEpoch, 86400, Day)(x) }

// StataMilliseconds spells %tc values.
func StataMilliseconds(x float64) string { return Calendar(StataEpoch, 0.001, Moment)(x) }
