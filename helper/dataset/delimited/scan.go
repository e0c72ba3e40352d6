package delimited

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// The functions here read the commonest numbers straight from the text, eight
// bytes at a time. That is several times as fast as finding each field and
// calling strconv, and rounds in the same way.

// padding is how many bytes they may read past the end of a number.
const padding = 8

var powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19}

// eachByte repeats a byte through a word.
const eachByte = 0x0101010101010101

// digitsAt returns eight bytes, with digits turned into their values, and a
// word whose top bits mark the other bytes. Past the first byte that is not
// ASCII, the marks mean nothing.
func digitsAt(text []byte, at int) (word, others uint64) {
	word = binary.LittleEndian.Uint64(text[at:at+8:len(text)]) ^ '0'*eachByte
	return word, ((word + 0x76*eachByte) | word) & (0x80 * eachByte)
}

// decimal returns the number that a word of eight digits spells.
func decimal(word uint64) uint64 {
	word = (word * (10<<8 + 1) >> 8) & 0x00ff00ff00ff00ff
	word = (word * (100<<16 + 1) >> 16) & 0x0000ffff0000ffff
	return word * (10000<<32 + 1) >> 32
}

// scanDigits appends the digits at text[at] to value.
func scanDigits(text []byte, at int, value uint64) (uint64, int) {
	for {
		word, others := digitsAt(text, at)
		count := bits.TrailingZeros64(others) / 8
		value = value*powersOfTen[count] + decimal(word<<(64-8*uint(count)))
		if at += count; count < 8 {
			return value, at
		}
	}
}

// scanNumbers appends a cell to each of the leading fields for as long as the
// fields take numbers and the cells are a sign, digits, a mark and digits, or
// empty. It returns how many it took and the offset after the last one's
// separator or line end.
func scanNumbers(text []byte, at int, fields []field, separator byte) (taken, next int) {
	for i := range fields {
		f := &fields[i]
		if f.action != takeNumber {
			return i, at
		}
		var negative uint64
		if text[at] == '-' {
			negative = 1
		}
		start := at + int(negative)
		word, others := digitsAt(text, start)
		width := uint(bits.TrailingZeros64(others)) &^ 7 // of the whole part, in bits
		stop := start + int(width/8)
		var x float64
		switch {
		case width == 0 && (text[stop] != f.mark || others&0x8000 != 0): // no digits, even after a mark
			x, stop = math.NaN(), at
		case word&0xff|others&0x8000 == 0: // a zero and another digit, as in the code 007
			return i, at
		case width < 64 && text[stop] != f.mark:
			x = float64(int64(decimal(word << (-width & 63))))
		case others&(others-1) != 0: // the decimals end in the same word
			end := uint(bits.TrailingZeros64(others&(others-1))) &^ 7
			whole := uint64(1)<<(width&63) - 1
			word = word&whole | word>>8&^whole
			x = float64(int64(decimal(word<<((8-end)&63)))) / float64(int64(powersOfTen[((end-width)/8-1)&7]))
			stop = start + int(end/8)
		default:
			if x, stop = scanLongNumber(text, stop, int(width/8), decimal(word<<(64-width)), f.mark); stop == 0 {
				return i, at
			}
		}
		end := text[stop]
		if end != separator && end != '\n' && end != '\r' {
			return i, at
		}
		f.vector.Numbers = append(f.vector.Numbers, math.Float64frombits(math.Float64bits(x)|negative<<63))
		if at = stop + 1; end != separator {
			return i + 1, at
		}
	}
	return len(fields), at
}

// scanLongNumber carries on after the first digits of a number. Its stop is 0
// if there are too many.
func scanLongNumber(text []byte, at, whole int, mantissa uint64, mark byte) (x float64, stop int) {
	if stop = at; whole == 8 {
		mantissa, stop = scanDigits(text, at, mantissa)
		whole += stop - at
	}
	if whole > 15 {
		return 0, 0
	} else if mantissa == 0 {
		whole = 0
	}
	decimals := 0
	if at = stop + 1; text[stop] == mark {
		mantissa, stop = scanDigits(text, at, mantissa)
		decimals = stop - at
	}
	switch {
	case whole+decimals > 19:
		return 0, 0
	case mantissa < 1<<53 && decimals < 19:
		return float64(int64(mantissa)) / float64(int64(powersOfTen[decimals])), stop // both are exact
	case mantissa == 0:
		return 0, stop
	}
	return divide(mantissa, powersOfTen[decimals]), stop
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
