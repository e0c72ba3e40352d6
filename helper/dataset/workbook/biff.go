package workbook

import (
	"encoding/binary"
	"unicode/utf16"

	"github.com/statamcp/statamcp/helper/dataset/internal/binread"
)

// record reads one BIFF record and the Continue records after it. Reading past
// its end gives zeros and sets overrun.
type record struct {
	kind    int
	piece   []byte // the rest of the current record
	stream  []byte // what follows that
	overrun bool
}

// eachRecord visits the substream that begins at offset, without those nested
// in it, which are charts.
func (x *xls) eachRecord(offset int, visit func(*record) error) error {
	r := &record{stream: x.stream[min(uint(offset), uint(len(x.stream))):]}
	for depth := 0; ; {
		kind, ok := r.advance()
		if !ok || depth == 0 && kind != recordBOF {
			return binread.Damaged("the workbook's records stop short")
		}
		switch r.kind = kind; kind {
		case recordBOF:
			depth++
		case recordEOF:
			if depth--; depth == 0 {
				return nil
			}
		}
		if depth > 1 {
			continue
		}
		if err := visit(r); err != nil {
			return err
		}
		// A fault late in the shared strings matters only if a cell needs them.
		if r.overrun && kind != recordSST {
			return binread.Damaged("a record of the workbook is shorter than its content")
		}
		r.overrun = false
	}
}

func (r *record) advance() (kind int, ok bool) {
	if len(r.stream) < 4 {
		return 0, false
	}
	kind, end := int(binary.LittleEndian.Uint16(r.stream)), 4+int(binary.LittleEndian.Uint16(r.stream[2:]))
	if end > len(r.stream) {
		return 0, false
	}
	r.piece, r.stream = r.stream[4:end], r.stream[end:]
	return kind, true
}

// hasMore reports whether content remains, moving on to a Continue record if need be.
func (r *record) hasMore() bool {
	for len(r.piece) == 0 && len(r.stream) >= 2 && binary.LittleEndian.Uint16(r.stream) == recordContinue {
		if _, ok := r.advance(); !ok {
			break
		}
	}
	return len(r.piece) > 0 && !r.overrun
}

// take returns a field of at most 8 bytes, which never spans two records.
func (r *record) take(n int) []byte {
	if !r.hasMore() || len(r.piece) < n {
		r.overrun = true
		return make([]byte, n)
	}
	field := r.piece[:n]
	r.piece = r.piece[n:]
	return field
}

func (r *record) uint8() int  { return int(r.take(1)[0]) }
func (r *record) uint16() int { return int(binary.LittleEndian.Uint16(r.take(2))) }
func (r *record) uint32() int { return int(binary.LittleEndian.Uint32(r.take(4))) }

func (r *record) skip(n int) {
	for n > 0 && r.hasMore() {
		step := min(n, len(r.piece))
		r.piece, n = r.piece[step:], n-step
	}
}

// text reads a count and that many characters. The count has two bytes in
// BIFF8, and oldWidth bytes before.
func (x *xls) text(r *record, oldWidth int) string {
	if !x.unicode && oldWidth == 1 {
		return x.characters(r, r.uint8())
	}
	return x.characters(r, r.uint16())
}

// The flags of a BIFF8 string.
const (
	flagWide     = 1
	flagPhonetic = 4
	flagRich     = 8
)

func (x *xls) characters(r *record, count int) string {
	if !x.unicode {
		var raw []byte
		for len(raw) < count && !r.overrun {
			raw = append(raw, r.take(1)...)
		}
		text, _ := x.codePage.NewDecoder().Bytes(raw)
		return string(text)
	}
	if count == 0 && !r.hasMore() {
		return ""
	}
	flags, trailing := r.uint8(), 0
	if flags&flagRich != 0 {
		trailing += 4 * r.uint16()
	}
	if flags&flagPhonetic != 0 {
		trailing += r.uint32()
	}
	units := make([]uint16, 0, min(count, len(r.piece)))
	for len(units) < count && !r.overrun {
		if len(r.piece) == 0 {
			flags = r.uint8() // each Continue record states the width afresh
		}
		if flags&flagWide != 0 {
			units = append(units, uint16(r.uint16()))
		} else {
			units = append(units, uint16(r.uint8()))
		}
	}
	r.skip(trailing)
	return string(utf16.Decode(units))
}
