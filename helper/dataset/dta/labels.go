package dta

import (
	"bytes"
	"strings"

	"github.com/statamcp/statamcp/helper/dataset/internal/binread"
)

func (f *File) readValueLabels(c *binread.Cursor) {
	c.Part = "value labels"
	f.ValueLabels = map[string]map[int32]string{}
	if f.layout.tagged {
		c.Expect("<value_labels>")
		for c.Accept("<lbl>") {
			f.readLabelTable(c)
			c.Expect("</lbl>")
		}
		c.Expect("</value_labels>")
		return
	}
	for c.Left() > 0 && !f.onlyPaddingLeft(c) {
		if f.Release >= 108 {
			f.readLabelTable(c)
		} else {
			f.readShortLabelTable(c)
		}
	}
}

// onlyPaddingLeft allows for old transfer programs, which filled the last
// block of a file with NUL or Ctrl-Z.
func (f *File) onlyPaddingLeft(c *binread.Cursor) bool {
	if c.Left() > 512 {
		return false
	}
	rest := make([]byte, c.Left())
	return binread.Fill(f.source, rest, c.Offset()) == nil && len(bytes.Trim(rest, "\x00\x1a")) == 0
}

func (f *File) readLabelTable(c *binread.Cursor) {
	c.Skip(4) // the table's length, which follows from its counts
	name := c.Text(f.layout.name)
	c.Skip(3)
	count, textLength := c.Int32(), c.Int32()
	if !c.Holds(int64(count), 8) {
		return
	}
	numbers := make([]int, 2*count)
	for i := range numbers {
		numbers[i] = c.Int32()
	}
	starts, values := numbers[:count], numbers[count:]
	text := string(c.Bytes(textLength))
	table := make(map[int32]string, count)
	// Labels that overlap could stand for far more text than the file holds.
	allowance := 64 * (len(text) + count)
	for i, start := range starts {
		if start < 0 || start > len(text) || allowance < 0 {
			c.Fail("value label %q points outside its own text", name)
			return
		}
		label, _, _ := strings.Cut(text[start:], "\x00")
		allowance -= len(label)
		table[int32(values[i])] = label
	}
	f.ValueLabels[name] = table
}

// readShortLabelTable reads a table from before format 108, whose labels have
// 8 bytes each.
func (f *File) readShortLabelTable(c *binread.Cursor) {
	count := int64(c.Uint(2))
	name := c.Text(f.layout.name)
	c.Skip(1)
	if !c.Holds(count, 2+8) {
		return
	}
	values := make([]int32, count)
	for i := range values {
		values[i] = int32(int16(c.Uint(2)))
	}
	table := make(map[int32]string, count)
	for _, value := range values {
		table[value] = c.Text(8)
	}
	f.ValueLabels[name] = table
}
