package stata_test

import (
	"strings"
	"testing"

	"github.com/statamcp/statamcp/helper/stata"
)

func TestDiagnose(t *testing.T) {
	const banner = "Stata license: Unlimited-user network, expiring  1 Jan 2030\nSerial number: 501809300000\n  Licensed to: Example Licensee\n"
	for text, want := range map[string]string{
		"License not applicable to this Stata":  "another edition",
		"Cannot find license file\nstata.lic":   "no licence file",
		"Your license has expired":              "has expired",
		"License is invalid: 501809300000":      "not valid",
		"Gtk-WARNING **: cannot open display: ": "without a display",
		"stata-mp: error while loading shared libraries: libtinfo.so.5: cannot open shared object file": "libtinfo.so.5,",
		"": "",
		"\r\n. display \"Your license has expired\"\r\nYour license has expired": "",
	} {
		err := stata.Diagnose(banner + text)
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "5018093") || strings.Contains(err.Error(), "Example")) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}
