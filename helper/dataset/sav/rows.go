package sav

import (
	"bufio"
	"compress/zlib"
	"errors"
	"io"
	"math"
	"slices"

	"github.com/statamcp/statamcp/helper/dataset/internal/binread"
	"github.com/statamcp/statamcp/helper/dataset/source"
)

const batchBytes = 256 << 10

// pass reads rows as if they were not compressed.
type pass struct {
	file    *File
	columns []int
	slots   io.Reader
	rows    int64
}

// Scan implements source.Source.
func (f *File) Scan(columns []int) (source.Pass, error) {
	start, end := f.dataStart, f.size
	if f.compression == zlibBytecode {
		c := binread.New(f.source, f.size)
		c.Order, c.Part = f.order, "compressed data"
		c.Skip(f.dataStart + 8)
		end = int64(c.Uint(8)) // where the index of blocks begins
		c.Skip(8)
		start = c.Offset()
		if c.Skip(end - start); c.Err() != nil {
			return nil, c.Err()
		}
	}
	var data io.Reader = io.NewSectionReader(f.source, start, end-start)
	if f.compression == zlibBytecode {
		data = &blocks{compressed: bufio.NewReaderSize(data, 64<<10)}
	}
	if f.compression != uncompressed {
		data = newExpander(f, data)
	}
	return &pass{file: f, columns: columns, slots: data}, nil
}

func (p *pass) NewReader() source.Reader { return &reader{pass: p} }

func (p *pass) Close() error { return nil }

type reader struct {
	pass *pass
	data []byte
}

func (r *reader) Claim() (bool, error) {
	p, f := r.pass, r.pass.file
	width := len(f.slots) * slotSize
	rows := int64(max(1, batchBytes/width))
	if f.rows >= 0 {
		rows = min(rows, f.rows-p.rows)
	}
	r.data = slices.Grow(r.data[:0], int(rows)*width)[:int(rows)*width]
	n, err := io.ReadFull(p.slots, r.data)
	r.data, p.rows = r.data[:n], p.rows+int64(n/width)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF):
		return false, err
	case err != nil && f.rows >= 0:
		return false, binread.Damaged("it ends after %d of its %d rows", p.rows, f.rows)
	case n%width != 0:
		return false, binread.Damaged("it ends in the middle of row %d", p.rows+1)
	}
	return n > 0, nil
}

func (r *reader) Decode(batch *source.Batch) error {
	f := r.pass.file
	width := len(f.slots) * slotSize
	batch.Rows = len(r.data) / width
	for i, column := range r.pass.columns {
		v, vector := f.variables[column], &batch.Vectors[i]
		for at := v.slot * slotSize; at < len(r.data); at += width {
			if v.width > 0 {
				vector.AppendText(v.text(r.data[at : at+min(v.width, 255)]))
			} else if x := f.number(r.data[at:]); x == f.sysmis || math.IsInf(x, 0) || v.isMissing(x) {
				vector.Numbers = append(vector.Numbers, math.NaN())
			} else {
				vector.Numbers = append(vector.Numbers, x)
			}
		}
	}
	return nil
}

func (v *variable) isMissing(x float64) bool {
	return len(v.missingRange) == 2 && x >= v.missingRange[0] && x <= v.missingRange[1] || slices.Contains(v.missingNumbers, x)
}

func (v *variable) text(cell []byte) []byte {
	cell = trim(cell)
	for _, missing := range v.missingTexts {
		if string(cell) == missing {
			return nil
		}
	}
	return cell
}

// The bytecodes that do not stand for a small integer.
const (
	codePadding = 0
	codeEnd     = 252
	codeLiteral = 253
	codeSpaces  = 254
	codeSysmis  = 255
)

// expander undoes bytecode compression, in which eight codes are followed by
// the slots that they could not abbreviate. Reads must be of whole slots.
type expander struct {
	input    *bufio.Reader
	meanings [256][slotSize]byte
	group    [8]byte
	codes    []byte // the rest of group
	ended    bool
}

func newExpander(f *File, input io.Reader) *expander {
	e := &expander{input: bufio.NewReaderSize(input, 64<<10)}
	for code := range e.meanings {
		f.order.PutUint64(e.meanings[code][:], math.Float64bits(float64(code)-f.bias))
	}
	copy(e.meanings[codeSpaces][:], "        ")
	f.order.PutUint64(e.meanings[codeSysmis][:], math.Float64bits(f.sysmis))
	return e
}

func (e *expander) Read(out []byte) (n int, err error) {
	for n < len(out) && !e.ended {
		if len(e.codes) == 0 {
			count, err := io.ReadFull(e.input, e.group[:])
			if count == 0 {
				return n, err
			}
			e.codes = e.group[:count]
		}
		code := e.codes[0]
		e.codes = e.codes[1:]
		switch code {
		case codePadding:
			continue
		case codeEnd:
			e.ended = true
			continue
		case codeLiteral:
			if _, err := io.ReadFull(e.input, out[n:n+slotSize]); err != nil {
				return n, binread.Damaged("its data stop in the middle of a value (%v)", err)
			}
		default:
			*(*[slotSize]byte)(out[n:]) = e.meanings[code]
		}
		n += slotSize
	}
	if e.ended {
		return n, io.EOF
	}
	return n, nil
}

// blocks reads consecutive zlib streams as one.
type blocks struct {
	compressed *bufio.Reader // a ByteReader, so zlib takes no more than its own stream
	block      io.Reader
}

func (b *blocks) Read(out []byte) (n int, err error) {
	for n == 0 && err == nil {
		if b.block == nil {
			if _, err := b.compressed.Peek(1); err != nil {
				return 0, err
			}
			if b.block, err = zlib.NewReader(b.compressed); err != nil {
				break
			}
		}
		if n, err = b.block.Read(out); errors.Is(err, io.EOF) {
			b.block, err = nil, nil
		}
	}
	if err != nil {
		return n, binread.Damaged("its compressed data cannot be unpacked (%v)", err)
	}
	return n, nil
}
