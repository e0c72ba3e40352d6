package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/statamcp/statamcp/helper/dataset/source"
)

const (
	chunkBytes = 512 << 10
	// trailerBytes stay back for the last chunk, so that it sees a footer whole.
	trailerBytes = 8 << 10
	// chunkCells bounds a batch whose rows are far shorter than the header.
	chunkCells = 1 << 20
)

// pass cuts the text into chunks of whole records.
type pass struct {
	table   *Table
	columns []int
	text    io.ReadCloser
	carry   []byte // read, but in no chunk yet
	line    int    // the one that carry starts on
	ended   bool
}

// Scan implements source.Source.
func (t *Table) Scan(columns []int) (source.Pass, error) {
	text, err := t.open()
	if err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, text, int64(t.dataStart)); err != nil && !errors.Is(err, io.EOF) {
		text.Close()
		return nil, err
	}
	t.readers = nil
	return &pass{table: t, columns: columns, text: text, line: t.dataLine}, nil
}

func (p *pass) Close() error { return p.text.Close() }

// fill reads until buffer holds size bytes, or the text ends.
func (p *pass) fill(buffer []byte, size int) ([]byte, error) {
	for !p.ended && len(buffer) < size {
		buffer = slices.Grow(buffer, min(size-len(buffer), max(len(buffer), 32<<10)))
		n, err := p.text.Read(buffer[len(buffer):min(size, cap(buffer))])
		buffer, p.ended = buffer[:len(buffer)+n], errors.Is(err, io.EOF)
		if err != nil && !p.ended {
			return nil, err
		}
	}
	return buffer, nil
}

// Claim implements source.Reader.
func (r *reader) Claim() (bool, error) {
	p, s := r.pass, &r.pass.table.syntax
	buffer, cut := r.chunk[:0], 0
	buffer = append(buffer, p.carry...)
	for size := chunkBytes; cut == 0; size *= 2 {
		var err error
		if buffer, err = p.fill(buffer, size+trailerBytes); err != nil || len(buffer) == 0 {
			return false, err
		}
		cut = s.lastBoundary(buffer[:max(0, min(size, len(buffer)-trailerBytes))])
		switch {
		case cut == 0 && p.ended && len(buffer) <= size+trailerBytes:
			cut = len(buffer)
		case cut == 0 && size >= maxRecord:
			return false, fmt.Errorf("%s is longer than %d MiB, which is the limit; check it for a quotation mark that is never closed",
				p.table.place(p.line), maxRecord>>20)
		}
	}
	lines := s.lines(buffer[:cut])
	for lines*len(p.columns) > chunkCells {
		shorter := s.lastBoundary(buffer[:cut/2])
		if shorter == 0 {
			break
		}
		cut, lines = shorter, s.lines(buffer[:shorter])
	}
	p.carry = append(p.carry[:0], buffer[cut:]...)
	r.line, r.counted, p.line = p.line, 0, p.line+lines
	r.last = p.ended && len(p.carry) == 0
	r.chunk = buffer[:cut]
	if r.unterminated = !bytes.ContainsAny(buffer[cut-1:cut], "\r\n"); r.unterminated {
		r.chunk = append(r.chunk, '\n')
	}
	return true, nil
}
