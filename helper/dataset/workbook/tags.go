package workbook

import (
	"bufio"
	"bytes"
	"errors"
	"html"
	"io"
	"strconv"
	"unicode/utf8"
)

// maxToken is far above the 32,767 characters of a cell, however escaped.
const maxToken = 1 << 20

var errToken = errors.New("its XML stops short, or has a piece longer than any cell")

// tags walks the XML of a sheet or of the shared strings, which can run to
// gigabytes. Unlike encoding/xml it allocates nothing, and checks only what the
// reading needs; the archive's checksum guards the rest.
type tags struct {
	scanner *bufio.Scanner

	// Of the current tag, valid until the next.
	before          []byte // the raw text that precedes it
	name            []byte // without its prefix
	attributes      []byte
	opening, ending bool // both, for <empty/>
}

func newTags(r io.Reader) *tags {
	t := &tags{scanner: bufio.NewScanner(r)}
	t.scanner.Buffer(make([]byte, 64<<10), maxToken)
	t.scanner.Split(t.split)
	return t
}

const cdataStart, cdataEnd = "<![CDATA[", "]]>"

// split takes text and the tag after it.
func (t *tags) split(data []byte, _ bool) (advance int, token []byte, err error) {
	for start := 0; ; {
		for start < len(data) && data[start] != '<' {
			start++
		}
		tag := data[start:]
		if len(tag) < 3 {
			return 0, nil, nil
		}
		if tag[1] == '!' && (tag[2] == '-' || tag[2] == '[') {
			end := bytes.Index(tag, []byte(specialEnd(tag)))
			if end < 0 {
				return 0, nil, nil
			}
			start += end + 3
			continue
		}
		end := tagEnd(tag)
		if end < 0 {
			return 0, nil, nil
		}
		t.take(data[:start], tag[1:end])
		return start + end + 1, tag, nil
	}
}

// specialEnd returns what ends the comment or CDATA section that starts text.
func specialEnd(text []byte) string {
	if text[2] == '-' {
		return "-->"
	}
	return cdataEnd
}

func tagEnd(tag []byte) int {
	var quote byte
	for i, b := range tag {
		switch {
		case b == quote:
			quote = 0
		case quote != 0:
		case b == '>':
			return i
		case b == '"' || b == '\'':
			quote = b
		}
	}
	return -1
}

func (t *tags) take(before, tag []byte) {
	t.before, t.opening, t.ending = before, true, false
	switch {
	case len(tag) == 0:
	case tag[0] == '/':
		tag, t.opening, t.ending = tag[1:], false, true
	case tag[len(tag)-1] == '/':
		tag, t.ending = tag[:len(tag)-1], true
	}
	start, end := 0, 0
	for ; end < len(tag) && tag[end] > ' '; end++ {
		if tag[end] == ':' {
			start = end + 1
		}
	}
	t.name, t.attributes = tag[start:end], tag[end:]
}

func (t *tags) next() bool { return t.scanner.Scan() }

// failure is the error for XML that ended before its closing tag.
func (t *tags) failure() error {
	if err := t.scanner.Err(); err != nil && !errors.Is(err, bufio.ErrTooLong) {
		return damagedPart(err)
	}
	return damagedPart(errToken)
}

// finish reads on to the end, where the archive checks its checksum.
func (t *tags) finish() error {
	for t.next() {
	}
	if t.scanner.Err() != nil {
		return t.failure()
	}
	return nil
}

// eachAttribute yields the names and raw values of the current tag's attributes.
func (t *tags) eachAttribute(yield func(name, value []byte) bool) {
	for rest := t.attributes; ; {
		open := 0
		for open < len(rest) && rest[open] != '"' && rest[open] != '\'' {
			open++
		}
		end := open + 1
		for end < len(rest) && rest[end] != rest[open] {
			end++
		}
		if end >= len(rest) {
			return
		}
		name := rest[:open]
		for len(name) > 0 && name[0] <= ' ' {
			name = name[1:]
		}
		for len(name) > 0 && (name[len(name)-1] <= ' ' || name[len(name)-1] == '=') {
			name = name[:len(name)-1]
		}
		if !yield(name, rest[open+1:end]) {
			return
		}
		rest = rest[end+1:]
	}
}

// appendBefore appends the text that precedes the current tag, unescaped.
func (t *tags) appendBefore(dst []byte) []byte {
	for raw := t.before; len(raw) > 0; {
		plain, _, _ := bytes.Cut(raw, []byte("<"))
		if bytes.IndexByte(plain, '&') >= 0 {
			dst = append(dst, html.UnescapeString(string(plain))...)
		} else {
			dst = append(dst, plain...)
		}
		if raw = raw[len(plain):]; len(raw) > 0 {
			var special []byte
			special, raw, _ = bytes.Cut(raw, []byte(specialEnd(raw)))
			if literal, isData := bytes.CutPrefix(special, []byte(cdataStart)); isData {
				dst = append(dst, literal...)
			}
		}
	}
	return dst
}

// appendRichText appends the runs of a string item, up to the tag that ends it.
// It leaves out the phonetic guides of Japanese text.
func (t *tags) appendRichText(dst []byte, item string) []byte {
	start, phonetic := len(dst), false
	for done := t.ending; !done && t.next(); {
		switch string(t.name) {
		case "t":
			if !t.opening && !phonetic && len(dst)-start < maxToken {
				dst = t.appendBefore(dst)
			}
		case "rPh":
			phonetic = !t.ending
		case item:
			done = true
		}
	}
	return dst[:start+len(unescapeControls(dst[start:]))]
}

// unescapeControls replaces, in place, the _x000D_ that stands for a character
// which XML cannot hold.
func unescapeControls(text []byte) []byte {
	if !bytes.Contains(text, []byte("_x")) {
		return text
	}
	out := text[:0]
	for i := 0; i < len(text); i++ {
		if text[i] == '_' && i+6 < len(text) && text[i+1] == 'x' && text[i+6] == '_' {
			if code, err := strconv.ParseUint(string(text[i+2:i+6]), 16, 16); err == nil {
				out, i = utf8.AppendRune(out, rune(code)), i+6
				continue
			}
		}
		out = append(out, text[i])
	}
	return out
}
