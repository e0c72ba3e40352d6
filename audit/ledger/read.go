package ledger

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"iter"
)

// MaxLine is the longest line that readers accept.
const MaxLine = 64 << 20

// ErrLongLine reports a line past MaxLine.
var ErrLongLine = fmt.Errorf("a line is longer than %d MiB, so this file is not a ledger", MaxLine>>20)

// Line is one line without its LF. Text is valid until the next is read.
type Line struct {
	Text         []byte
	Offset       int64
	Unterminated bool // the last line, being written or cut short
}

// Forward yields the lines of r from the first.
func Forward(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(make([]byte, 256<<10), MaxLine)
		scanner.Split(splitAfterLF)
		var offset int64
		for scanner.Scan() {
			if !yield(newLine(scanner.Bytes(), offset), nil) {
				return
			}
			offset += int64(len(scanner.Bytes()))
		}
		if err := scanner.Err(); err == bufio.ErrTooLong { //nolint:errorlint // the scanner does not wrap it
			yield(Line{Offset: offset}, ErrLongLine)
		} else if err != nil {
			yield(Line{Offset: offset}, err)
		}
	}
}

// splitAfterLF keeps a CR, which is part of the bytes that the chain covers.
func splitAfterLF(data []byte, atEOF bool) (advance int, token []byte, err error) {
	if end := bytes.IndexByte(data, '\n'); end >= 0 {
		return end + 1, data[:end+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// Backward yields the lines in the first size bytes of r from the last, at a
// cost that depends only on how many are taken.
func Backward(r io.ReaderAt, size int64) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		var window []byte // the unread bytes from offset start
		start, chunk := size, int64(4<<10)
		for start > 0 || len(window) > 0 {
			cut := bytes.LastIndexByte(window[:max(len(window)-1, 0)], '\n') + 1
			if cut > 0 || start == 0 {
				if !yield(newLine(window[cut:], start+int64(cut)), nil) {
					return
				}
				window = window[:cut]
				continue
			}
			if len(window) > MaxLine {
				yield(Line{Offset: start}, ErrLongLine)
				return
			}
			n := min(start, max(chunk, int64(len(window))))
			chunk = min(chunk*4, 256<<10)
			start -= n
			earlier := make([]byte, n, n+int64(len(window)))
			if read, err := r.ReadAt(earlier, start); read < len(earlier) {
				yield(Line{Offset: start}, err)
				return
			}
			window = append(earlier, window...)
		}
	}
}

func newLine(raw []byte, offset int64) Line {
	text, terminated := bytes.CutSuffix(raw, []byte("\n"))
	return Line{Text: text, Offset: offset, Unterminated: !terminated}
}
