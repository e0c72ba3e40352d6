// Package binread reads the fields of a binary file in sequence. It never
// allocates more than the file still holds, so a lying length costs nothing.
package binread

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// ErrDamaged marks a file that is cut short or contradicts itself.
var ErrDamaged = errors.New("the file is damaged or incomplete")

// Damaged returns an ErrDamaged that says what is wrong and what to do.
func Damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s; copy or save it again", ErrDamaged, fmt.Sprintf(format, args...))
}

// Cursor reads forward through a file. After the first error every read
// returns zero values, so callers check Err once for each step.
type Cursor struct {
	Order binary.ByteOrder
	// Part names what is being read, for messages.
	Part string

	file     *io.SectionReader
	buffered *bufio.Reader
	offset   int64
	scratch  []byte
	err      error
}

// New returns a little-endian cursor at the start of r.
func New(r io.ReaderAt, size int64) *Cursor {
	file := io.NewSectionReader(r, 0, size)
	buffered := bufio.NewReaderSize(file, int(min(size, 64<<10)))
	return &Cursor{Order: binary.LittleEndian, Part: "header", file: file, buffered: buffered}
}

// Err returns the first error.
func (c *Cursor) Err() error { return c.err }

// Offset is the position of the next byte.
func (c *Cursor) Offset() int64 { return c.offset }

// Left is the number of unread bytes, and 0 after an error.
func (c *Cursor) Left() int64 {
	if c.err != nil {
		return 0
	}
	return c.file.Size() - c.offset
}

// Fail records damage, unless an error came first.
func (c *Cursor) Fail(format string, args ...any) {
	if c.err == nil {
		c.err = Damaged(format, args...)
	}
}

// Holds reports whether count items of the given width remain, and fails if not.
func (c *Cursor) Holds(count, width int64) bool {
	if count < 0 || width < 0 || (width > 0 && count > c.Left()/width) {
		c.Fail("it ends after %d bytes, before the end of its %s", c.file.Size(), c.Part)
	}
	return c.err == nil
}

// Bytes returns the next n bytes, valid until the next read, or nil after an error.
func (c *Cursor) Bytes(n int) []byte {
	if !c.Holds(int64(n), 1) {
		return nil
	}
	if n > cap(c.scratch) {
		c.scratch = make([]byte, n)
	}
	if _, c.err = io.ReadFull(c.buffered, c.scratch[:n]); c.err != nil {
		return nil
	}
	c.offset += int64(n)
	return c.scratch[:n]
}

// Skip passes over n bytes.
func (c *Cursor) Skip(n int64) {
	if !c.Holds(n, 1) {
		return
	}
	c.offset += n
	if n <= int64(c.buffered.Buffered()) {
		_, c.err = c.buffered.Discard(int(n))
		return
	}
	_, c.err = c.file.Seek(c.offset, io.SeekStart)
	c.buffered.Reset(c.file)
}

// Uint reads an unsigned integer of 1, 2, 4 or 8 bytes.
func (c *Cursor) Uint(width int) uint64 {
	field := c.Bytes(width)
	switch len(field) {
	case 1:
		return uint64(field[0])
	case 2:
		return uint64(c.Order.Uint16(field))
	case 4:
		return uint64(c.Order.Uint32(field))
	case 8:
		return c.Order.Uint64(field)
	}
	return 0
}

// Int32 reads a signed 4-byte integer.
func (c *Cursor) Int32() int { return int(int32(c.Uint(4))) }

// Text reads a field of n bytes and returns what precedes its first NUL.
func (c *Cursor) Text(n int) string { return string(BeforeNUL(c.Bytes(n))) }

// Accept consumes marker if it comes next.
func (c *Cursor) Accept(marker string) bool {
	if c.err != nil {
		return false
	}
	if next, _ := c.buffered.Peek(len(marker)); string(next) != marker {
		return false
	}
	c.Skip(int64(len(marker)))
	return true
}

// Expect consumes the markers in turn, or fails.
func (c *Cursor) Expect(markers ...string) {
	for _, marker := range markers {
		if c.Holds(int64(len(marker)), 1) && !c.Accept(marker) {
			c.Fail("%s should be at byte %d, by the sizes stated for its %s", marker, c.offset, c.Part)
		}
	}
}

// BeforeNUL returns field up to its first NUL.
func BeforeNUL(field []byte) []byte {
	if end := bytes.IndexByte(field, 0); end >= 0 {
		return field[:end]
	}
	return field
}

// Fill reads len(buffer) bytes at offset.
func Fill(r io.ReaderAt, buffer []byte, offset int64) error {
	n, err := r.ReadAt(buffer, offset)
	switch {
	case n == len(buffer):
		return nil
	case errors.Is(err, io.EOF):
		return Damaged("it became shorter while it was being read")
	}
	return err
}
