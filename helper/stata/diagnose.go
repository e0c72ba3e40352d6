package stata

import (
	"errors"
	"regexp"
	"strings"
	"sync"
)

// startupLimit is how much text Diagnose reads; Stata's banner is under 2 KiB.
const startupLimit = 64 << 10

type symptom struct {
	pattern *regexp.Regexp
	message string // $1 is the pattern's first group
}

// No message quotes more than a library's name, because the text may hold the
// serial number and the licensee.
var symptoms = sync.OnceValue(func() []symptom {
	is := func(pattern, message string) symptom { return symptom{regexp.MustCompile(`(?i)` + pattern), message} }
	return []symptom{
		is(`licen[cs]e (?:is )?not applicable`,
			"the Stata licence is for another edition or version than the program that was started; "+HowToChoose),
		is(`(?:cannot|could not|unable to) (?:find|open|read) (?:the )?licen[cs]e|licen[cs]e file (?:\S+ )?not found|stata\.lic\b.*not found`,
			"this Stata has no licence file; open it by hand once and enter the licence (on Linux, run stinit)"),
		is(`licen[cs]e (?:has |is )?expired`,
			"the Stata licence has expired; renew it, or choose another Stata: "+HowToChoose),
		is(`licen[cs]e (?:file )?(?:is )?(?:invalid|not valid)|invalid licen[cs]e`,
			"the Stata licence is not valid; open Stata by hand and enter the licence again"),
		is(`(?:exceed|maximum|too many)[^\n]*(?:concurrent|simultaneous|licensed) users`,
			"every seat of the Stata network licence is in use; try again when one is free"),
		is(`error while loading shared libraries: ([\w.+-]+)`,
			"the system library $1, which Stata needs, is missing; install the package that provides it"),
		is(`cannot open display`,
			"the windowed Stata cannot start without a display; name the console program (stata-mp, stata-se or stata) in STATA_CLI"),
		is(`exec format error|cannot execute binary file|bad cpu type`,
			"this Stata is built for another kind of computer; "+HowToChoose),
	}
})

// Diagnose names the licence or launch failure in what a Stata printed or logged,
// and returns nil if it sees none. It reads only up to the first echoed command,
// since from there on a do-file can print anything.
func Diagnose(text string) error {
	startup, _, _ := strings.Cut("\n"+text[:min(len(text), startupLimit)], "\n. ")
	for _, s := range symptoms() {
		if match := s.pattern.FindStringSubmatchIndex(startup); match != nil {
			return errors.New(string(s.pattern.ExpandString(nil, s.message, startup, match)))
		}
	}
	return nil
}
