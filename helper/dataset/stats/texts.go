package stats

import "encoding/binary"

// MaxDistinct is the number of different texts that Texts keeps count of.
const MaxDistinct = 1000

// Texts counts the values of a string column. The empty string is missing.
type Texts struct {
	Obs, Missing int64

	tooLong int
	entries map[string]*entry // nil once counting has stopped
	recent  [256]*entry       // by a cheap hash, which spares most look-ups
}

type entry struct {
	text  string
	count int64
}

// NewTexts returns a counter that gives up on telling values apart at one of
// tooLong bytes, which its reader may have cut.
func NewTexts(tooLong int) *Texts {
	return &Texts{tooLong: tooLong, entries: map[string]*entry{}}
}

// Add takes values that lie end to end in text, with the offset after each.
func (t *Texts) Add(text []byte, ends []int) {
	start, present := 0, 0
	for _, end := range ends {
		present += one(end > start)
		if t.entries != nil && end > start {
			value := text[start:end]
			slot := &t.recent[cheapHash(value)]
			if e := *slot; e != nil && e.text == string(value) {
				e.count++
			} else {
				*slot = t.count(value)
			}
		}
		start = end
	}
	t.Obs += int64(present)
	t.Missing += int64(len(ends) - present)
}

func cheapHash(value []byte) uint8 {
	n := len(value)
	bits := uint64(value[0]) | uint64(value[n/2])<<8 | uint64(value[n-1])<<16
	if n >= 4 {
		bits = uint64(binary.LittleEndian.Uint32(value)) | uint64(binary.LittleEndian.Uint32(value[n-4:]))<<32
	}
	return uint8((bits + uint64(n)<<24) * 0x9e3779b97f4a7c15 >> 56)
}

func (t *Texts) count(value []byte) *entry {
	e := t.entries[string(value)]
	if e == nil {
		if len(t.entries) == MaxDistinct || len(value) >= t.tooLong {
			t.entries = nil
			return nil
		}
		e = &entry{text: string(value)}
		t.entries[e.text] = e
	}
	e.count++
	return e
}

// Frequencies returns the count of each value, or nil if there were too many
// values or too long a one.
func (t *Texts) Frequencies() map[string]int64 {
	if t.entries == nil {
		return nil
	}
	counts := make(map[string]int64, len(t.entries))
	for text, e := range t.entries {
		counts[text] = e.count
	}
	return counts
}
