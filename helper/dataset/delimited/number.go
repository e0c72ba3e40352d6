package delimited

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"
	"unicode"
)

// isMissingWord recognises what stands for no value in a column of any kind.
func isMissingWord(cell []byte) bool {
	switch string(cell) {
	case ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", `\N`:
		return true
	}
	return false
}

// isMissing recognises what stands for no value among numbers or dates.
func isMissing(cell []byte) bool {
	switch string(cell) {
	case "", "..", "...", "-", "–", "—", "na", "n.a.", "N.A.", "NAN", "NaT", "None", "Null",
		"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!":
		return true
	}
	return isMissingWord(cell) || len(cell) == 2 && cell[0] == '.' && cell[1]-'a' < 26
}

func isDigit(b byte) bool { return b-'0' < 10 }

// isCode recognises digits that a number would not preserve, as in 02138 or a
// 20-digit identifier.
func isCode(cell []byte) bool {
	for _, b := range cell {
		if !isDigit(b) {
			return false
		}
	}
	if len(cell) < 16 {
		return len(cell) > 1 && cell[0] == '0'
	}
	x, _ := strconv.ParseFloat(string(cell), 64)
	return strconv.FormatFloat(x, 'f', 0, 64) != string(cell) && strconv.FormatFloat(x, 'f', -1, 64) != string(cell)
}

// resemblesNumber recognises amounts such as $12, 5%, (3.1) and 7-.
func resemblesNumber(cell []byte) bool {
	core := bytes.TrimFunc(cell, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	return len(core) > 0 && !bytes.ContainsFunc(core, unicode.IsLetter)
}

// parseNumber reads a number with the given decimal mark. Its whole part may be
// grouped by the other mark, spaces or apostrophes.
func parseNumber(cell []byte, mark byte) (float64, bool) {
	var buffer [40]byte
	plain := buffer[:0]
	if rest, found := bytes.CutPrefix(cell, []byte("−")); found {
		plain, cell = append(plain, '-'), rest
	} else if len(cell) > 0 && (cell[0] == '-' || cell[0] == '+') {
		plain, cell = append(plain, cell[0]), cell[1:]
	}
	if bytes.EqualFold(cell, []byte("inf")) || bytes.EqualFold(cell, []byte("infinity")) {
		return math.Inf(1), true
	}
	for group := 0; ; group++ {
		digits := 0
		for digits < len(cell) && isDigit(cell[digits]) {
			digits++
		}
		gap := groupingWidth(cell[digits:], mark)
		switch {
		case group == 0 && gap > 0 && (digits == 0 || digits > 3 || cell[0] == '0'),
			// Groups of two, but for the last, are Indian lakhs and crores.
			group > 0 && digits != 3 && (digits != 2 || gap == 0 || cell[digits] != ','):
			return 0, false
		}
		plain, cell = append(plain, cell[:digits]...), cell[digits+gap:]
		if gap == 0 {
			break
		}
	}
	for _, b := range cell {
		switch {
		case b == mark:
			b = '.'
		case !isDigit(b) && b|0x20 != 'e' && b != '-' && b != '+':
			return 0, false
		}
		plain = append(plain, b)
	}
	x, err := strconv.ParseFloat(string(plain), 64)
	return x, err == nil || errors.Is(err, strconv.ErrRange)
}

// groupingWidth returns the length of the thousands separator that text starts with.
func groupingWidth(text []byte, mark byte) int {
	if len(text) == 0 || text[0] == mark {
		return 0
	}
	for _, gap := range [...]string{",", ".", " ", "'", "\u00a0", "\u202f", "\u2009", "’", "\xa0"} {
		if len(text) >= len(gap) && string(text[:len(gap)]) == gap {
			return len(gap)
		}
	}
	return 0
}

// padding is how many bytes scanNumber may read past the end of a number.
const padding = 8

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// scanNumber reads the commonest numbers straight from the text, several times
// as fast as finding the field and calling strconv: a sign, digits, and perhaps
// a mark and digits. It rounds as strconv does. For anything else ok is false,
// or stop is not at the end of the field.
func scanNumber(text []byte, at int, mark byte) (x float64, stop int, ok bool) {
	var sign uint64
	if text[at] == '-' {
		sign = 1
	}
	at += int(sign)
	start := at
	mantissa, at := scanDigits(text, at, 0)
	whole, decimals := at-start, 0
	if whole == 0 || whole > 15 || whole > 1 && text[start] == '0' {
		return 0, 0, false
	}
	if text[at] == mark {
		if mantissa == 0 {
			whole = 0
		}
		start = at + 1
		mantissa, at = scanDigits(text, start, mantissa)
		if decimals = at - start; whole+decimals > 19 {
			return 0, 0, false
		}
	}
	switch {
	case decimals == 0:
		x = float64(int64(mantissa))
	case mantissa < 1<<53:
		x = float64(int64(mantissa)) / math.Pow10(decimals) // both are exact
	default:
		x = divide(mantissa, powersOfTen[decimals])
	}
	return math.Float64frombits(math.Float64bits(x) | sign<<63), at, true
}

// scanDigits appends the digits at text[at] to value, eight at a time.
func scanDigits(text []byte, at int, value uint64) (uint64, int) {
	const each = 0x0101010101010101
	for {
		word := binary.LittleEndian.Uint64(text[at:]) ^ '0'*each
		count := bits.TrailingZeros64(((word+0x76*each)|word)&(0x80*each)) / 8
		word <<= 64 - 8*uint(count)
		word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
		word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
		value = value*powersOfTen[count] + word*(10000<<32+1)>>32
		if at += count; count < 8 {
			return value, at
		}
	}
}

// divide returns a/b correctly rounded.
func divide(a, b uint64) float64 {
	aShift, bShift := bits.LeadingZeros64(a), bits.LeadingZeros64(b)
	a, b = a<<aShift, b<<bShift
	// A quotient of 62 or 63 bits, whose last says whether anything remained.
	quotient, remainder := bits.Div64(a>>2, a<<62, b)
	if remainder != 0 {
		quotient |= 1
	}
	return float64(int64(quotient)) * math.Float64frombits(uint64(1023-62+bShift-aShift)<<52)
}
