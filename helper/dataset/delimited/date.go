package delimited

import (
	"bytes"
	"strings"
	"time"

	"github.com/statamcp/statamcp/helper/dataset/source"
)

const dayMilliseconds = 86_400_000

// date is a cell taken apart, before the order of day and month is known.
type date struct {
	year, a, b  int  // a and b are the day and month, as written
	ordered     bool // a is known to be the day
	shortYear   bool
	millisecond int // of the day
}

// days returns the date as days since 1960, if it exists in the given order.
func (d date) days(order form) (int, bool) {
	if d.ordered || order == dayFirst {
		return daysSince1960(d.year, d.b, d.a)
	}
	return daysSince1960(d.year, d.a, d.b)
}

func daysSince1960(year, month, day int) (int, bool) {
	lengths := [16]uint8{0, 31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	t := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC)
	exists := year >= 1 && month >= 1 && month <= 12 && day >= 1 && (day <= int(lengths[month]) || t.Day() == day)
	return int((t.Unix() - source.StataEpoch) / 86400), exists
}

func classifyDate(cell []byte) (v verdict) {
	d, ok := parseDate(cell)
	if !ok {
		return v
	}
	if d.shortYear {
		return verdict{traits: hasShortYear}
	}
	for _, order := range []form{dayFirst, monthFirst} {
		if _, exists := d.days(order); exists {
			v.forms |= order
		}
	}
	if v.forms == dateForms && !d.ordered && d.a != d.b {
		v.traits |= hasOpenOrder
	}
	if d.millisecond != 0 {
		v.traits |= hasClock
	}
	return v
}

const isoDateWidth = len(time.DateOnly)

// scanISODate reads 2024-01-31 straight from the text.
func scanISODate(text []byte, at int) (days int, ok bool) {
	if len(text) <= at+isoDateWidth {
		return 0, false
	}
	const dashes = 0x80<<32 | 0x80<<56
	d := text[at : at+isoDateWidth]
	word, others := digitsAt(d, 0)
	if others != dashes || d[4] != '-' || d[7] != '-' || !isDigit(d[8]) || !isDigit(d[9]) {
		return 0, false
	}
	return daysSince1960(int(decimal(word<<32)), int(10*(d[5]-'0')+d[6]-'0'), int(10*(d[8]-'0')+d[9]-'0'))
}

// parseDate takes 2024-01-31, 31/01/2024, 31.1.2024, 31jan2024, Jan 31, 2024
// and the like, each with an optional time of day.
func parseDate(cell []byte) (d date, ok bool) {
	if len(cell) < 6 || len(cell) > 40 {
		return d, false
	}
	var value, width [3]int // width is 0 for the name of a month
	var gaps [2]string
	for i := range value {
		if value[i], width[i], cell = cutDigits(cell); width[i] == 0 {
			if value[i], cell = cutMonth(cell); value[i] == 0 {
				return d, false
			}
		}
		if i < len(gaps) {
			rest := bytes.TrimLeft(cell, "-/., ")
			gaps[i], cell = string(cell[:len(cell)-len(rest)]), rest
		}
	}
	short := func(i int) bool { return width[i] == 1 || width[i] == 2 }
	evenGaps := gaps[0] == gaps[1] && (gaps[0] == "-" || gaps[0] == "/" || gaps[0] == ".")
	hasYearLast := width[2] == 4 || width[2] == 2
	switch {
	case width[0] == 4 && short(2) && (width[1] == 0 || short(1) && evenGaps):
		d = date{year: value[0], a: value[2], b: value[1], ordered: true}
	case hasYearLast && short(0) && (width[1] == 0 || short(1) && evenGaps):
		d = date{year: value[2], a: value[0], b: value[1], ordered: width[1] == 0, shortYear: width[2] == 2}
	case hasYearLast && width[0] == 0 && short(1):
		d = date{year: value[2], a: value[1], b: value[0], ordered: true, shortYear: width[2] == 2}
	default:
		return d, false
	}
	d.millisecond, ok = parseClock(cell)
	return d, ok
}

func cutDigits(text []byte) (value, width int, rest []byte) {
	for ; width < len(text) && width < 9 && isDigit(text[width]); width++ {
		value = 10*value + int(text[width]-'0')
	}
	return value, width, text[width:]
}

// cutMonth takes an English month's name, or its first three or more letters.
func cutMonth(text []byte) (month int, rest []byte) {
	n := 0
	for n < len(text) && (text[n]|0x20)-'a' < 26 {
		n++
	}
	for m := time.January; n >= 3 && m <= time.December; m++ {
		if name := m.String(); n <= len(name) && strings.EqualFold(name[:n], string(text[:n])) {
			return int(m), text[n:]
		}
	}
	return 0, text
}

// parseClock reads what follows a date: nothing, or a time with no offset from UTC.
func parseClock(text []byte) (millisecond int, ok bool) {
	if len(text) == 0 {
		return 0, true
	}
	hour, width, rest := cutDigits(text[1:])
	if text[0] != ' ' && text[0] != 'T' || width == 0 || !bytes.HasPrefix(rest, []byte(":")) {
		return 0, false
	}
	minute, width, rest := cutDigits(rest[1:])
	second, fraction := 0, 0
	if width == 2 && bytes.HasPrefix(rest, []byte(":")) {
		if second, width, rest = cutDigits(rest[1:]); bytes.HasPrefix(rest, []byte(".")) {
			var decimals int
			fraction, decimals, rest = cutDigits(rest[1:])
			fraction = fraction * 1000 / int(powersOfTen[decimals])
		}
	}
	ok = width == 2 && hour < 24 && minute < 60 && second < 60
	switch string(bytes.TrimLeft(rest, " ")) {
	case "", "Z", "UTC", "+00:00":
	case "AM", "am":
		hour, ok = hour%12, ok && hour <= 12
	case "PM", "pm":
		hour, ok = hour%12+12, ok && hour <= 12
	default:
		ok = false
	}
	return ((hour*60+minute)*60+second)*1000 + fraction, ok
}
