package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	surveyBytes = 128 << 10
	surveyRows  = 1000
	// headerRows is how far down the header may be.
	headerRows = 100
)

// readStart returns enough of the text for a few rows, and whether that is all.
func (t *Table) readStart() (start []byte, whole bool, err error) {
	text, err := t.open()
	if err != nil {
		return nil, false, err
	}
	defer text.Close()
	var buffer bytes.Buffer
	for size := int64(surveyBytes); ; size *= 2 {
		_, err := io.CopyN(&buffer, text, size-int64(buffer.Len()))
		if errors.Is(err, io.EOF) {
			return append(buffer.Bytes(), '\n'), true, nil
		}
		content := bytes.TrimSpace(buffer.Bytes())
		if err != nil || size >= maxRecord || bytes.Count(content, []byte("\n"))+bytes.Count(content, []byte("\r")) >= 20 {
			return buffer.Bytes(), false, err
		}
	}
}

// survey finds the shape of the table from its first rows.
func (t *Table) survey(start []byte, whole bool) error {
	if first := start[:min(len(start), 512)]; !t.options.Sheet && bytes.Count(first, []byte{0}) > len(first)/8 {
		return errors.New("the file is not text, or is UTF-16 with no byte-order mark; if so, give the encoding utf-16le or utf-16be")
	}
	rows, err := t.chooseSyntax(start, whole)
	if err != nil {
		return err
	}
	if whole {
		rows = rows[:len(rows)-t.trailer(rows, new(findings))]
	}
	if title := titleRows(rows); title > 0 {
		rows = rows[title:]
		t.notes = append(t.notes, fmt.Sprintf("The table starts in %s; the title or remarks above it were skipped.", t.place(rows[0].line)))
	}
	top := rows[0]
	if slices.ContainsFunc(rows, func(r record) bool { return len(r.cells) > maxColumns }) {
		return fmt.Errorf("the file has more than %d columns, which is the limit", maxColumns)
	}
	if !t.options.Sheet && isSpaced(rows) {
		return errors.New("the columns seem to be separated by spaces; save the file with commas or tabs between them")
	}
	t.dataStart = top.start
	if isData(top, rows[1:]) {
		t.notes = append(t.notes, "The first row holds values, not names, so the variables are called v1, v2 and so on.")
		t.header = make([]string, len(top.cells))
	} else {
		rows = t.takeHeader(top, rows[1:])
		t.doubtfulHeader = !isSurelyHeader(top, rows)
	}
	t.dataLine = 1 + t.syntax.lines(start[:t.dataStart])
	t.examine(rows)
	return nil
}

// isSpaced recognises one column whose rows all split at spaces into equally
// many words, some of them numbers.
func isSpaced(rows []record) bool {
	words := func(r record) record { return record{cells: bytes.Fields(r.cells[0])} }
	width := len(words(rows[0]).cells)
	return width > 1 && len(rows) > 2 && !slices.ContainsFunc(rows[1:], func(r record) bool {
		return len(r.cells) > 1 || r.hasValue() || len(words(r).cells) != width || !words(r).hasValue()
	})
}

// chooseSyntax picks the separator that splits the most rows alike.
func (t *Table) chooseSyntax(start []byte, whole bool) ([]record, error) {
	newline := byte('\n')
	if !t.options.Sheet && bytes.Count(start, []byte("\n")) <= 1 && bytes.Contains(start, []byte("\r")) {
		newline = '\r'
	}
	separators, declared := []byte{t.options.Separator, '\t', ';', '|', ','}, 0
	switch {
	case t.options.Sheet:
		separators = separators[:1]
	case len(start) > 5 && bytes.EqualFold(start[:4], []byte("sep=")) && (start[5] == '\r' || start[5] == '\n') &&
		bytes.IndexByte([]byte(",;\t|:^~"), start[4]) >= 0:
		separators, declared = start[4:5], 1
	}
	split := func(s *syntax, limit int) ([]record, int) {
		text := start
		if !whole {
			text = start[:s.lastBoundary(start)]
		}
		rows, faultLine := s.records(text, 1, limit)
		return rows[min(declared, len(rows)):], faultLine
	}
	best := -1
	for _, separator := range separators {
		if separator == 0 || (best >= 0 && bytes.IndexByte(start, separator) < 0) {
			continue
		}
		s := newSyntax(separator, newline)
		rows, faultLine := split(&s, 2*headerRows)
		if whole && len(rows) == 0 && faultLine == 0 {
			return nil, ErrEmpty
		}
		if score := regularity(rows); score > best {
			best, t.syntax = score, s
		}
	}
	if best == 0 && len(separators) > 1 {
		// One column. Any commas in it are decimal marks or text.
		t.syntax = newSyntax('\t', newline)
	}
	limit := surveyRows
	if whole {
		limit = len(start)
	}
	rows, faultLine := split(&t.syntax, limit)
	switch {
	case faultLine > 0:
		return nil, fmt.Errorf("line %d %w", faultLine, errOpenQuote)
	case len(rows) == 0 && whole:
		return nil, ErrEmpty
	case len(rows) == 0:
		return nil, fmt.Errorf("the first %d KiB hold no whole row; check that the file is a table and closes its quotation marks", len(start)>>10)
	}
	return rows, nil
}

// regularity scores a way of splitting by how many rows have the usual number
// of fields, and by whether one of them could be the header.
func regularity(rows []record) int {
	counts, usual := map[int]int{}, 0
	for _, row := range rows {
		if n := len(row.cells); n > 1 {
			if counts[n]++; counts[n] > counts[usual] {
				usual = n
			}
		}
	}
	first := slices.IndexFunc(rows, func(r record) bool { return len(r.cells) == usual })
	if first < 0 {
		return 0
	}
	// Under a top row of one cell there is either a table with a title, or one
	// column whose values contain the separator.
	table := rows[first:]
	hasHeader := table[0].allNames() && (table[0].afterBlank || len(table) > 1 && table[1].hasValue())
	if len(rows[0].cells) > 1 || hasHeader || usual > 2 && 4*counts[usual] >= 3*len(table) {
		return counts[usual]
	}
	return 0
}

// takeHeader sets the names, and returns the rows of data.
func (t *Table) takeHeader(top record, rows []record) []record {
	t.dataStart = top.end
	// R's write.table gives the column of row names no cell in the header.
	if !t.options.Sheet && len(rows) > 1 && !slices.ContainsFunc(rows, func(r record) bool { return len(r.cells) != len(top.cells)+1 }) &&
		slices.ContainsFunc(rows, func(r record) bool { return len(r.cells[len(top.cells)]) > 0 }) {
		t.header = []string{""}
		t.notes = append(t.notes, "Every row has one field more than the header, so the first column was taken as row names and called v1.")
	}
	for _, cell := range top.cells {
		t.header = append(t.header, string(cell))
	}
	if len(rows) > 2 && isUnits(rows[0], rows[1:]) {
		t.notes = append(t.notes, fmt.Sprintf("The units or descriptions in %s, under the header, were skipped.", t.place(rows[0].line)))
		t.dataStart, rows = rows[0].end, rows[1:]
	}
	return rows
}

// examine gathers first evidence of the columns.
func (t *Table) examine(rows []record) {
	t.first = maxColumns
	t.evidence = make([]evidence, len(t.header))
	for position, name := range t.header {
		if name != "" {
			t.include(position)
		}
	}
	for _, row := range rows {
		lead, _ := row.lead()
		t.hasSubtotals = t.hasSubtotals || isTotal(lead)
		for position, cell := range row.cells {
			if len(cell) > 0 && (position < len(t.header) || t.options.Sheet) {
				t.include(position)
				t.evidence[position].observe(cell, row.line)
			}
		}
	}
	if n := len(rows); n > 0 {
		t.hasRows = true
		t.rowsHint = t.options.Size * int64(n) / int64(rows[n-1].end-rows[0].start) * 11 / 10
	}
}
