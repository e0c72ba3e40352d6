package cli

import (
	"testing"
	"time"
)

func TestDatesAsPeopleTypeThem(t *testing.T) {
	now := time.Date(2026, 3, 2, 15, 0, 0, 0, time.FixedZone("", -5*3600))
	const firstOfMarch = "03-01 05:00 to 03-02 05:00"
	for typed, want := range map[string]string{
		"2026-03-01": firstOfMarch, " 2026/3/1 ": firstOfMarch, "20260301": firstOfMarch, "01mar2026": firstOfMarch, "1 March 2026": firstOfMarch,
		"Mar 1, 2026": firstOfMarch, "Yesterday": firstOfMarch, "2026-03-01 14:30": "03-01 19:30 to 03-01 19:31",
		"2026-03-01t14:30:00z": "03-01 14:30 to 03-01 14:30", "2d": "02-28 20:00 to 02-28 20:00",
		"03/01/2026": "", "2026-02-30": "", "d": "",
	} {
		got := ""
		if from, to, err := parsePeriod(typed, now); err == nil {
			got = from.UTC().Format("01-02 15:04 to ") + to.UTC().Format("01-02 15:04")
		}
		if got != want {
			t.Errorf("%q is %q, want %q", typed, got, want)
		}
	}
}
