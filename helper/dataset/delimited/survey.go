package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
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
	t.dataStart = top.start
	if isData(top, rows[1:]) {
		t.notes = append(t.notes, "The first row holds values, not names, so the variables are called v1, v2 and so on.")
		t.header = make([]string, len(top.cells))
	} else {
		rows = t.takeHeader(top, rows[1:])
	}
	t.dataLine = 1 + t.syntax.lines(start[:t.dataStart])
	t.examine(rows)
	return nil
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

// allNames reports whether the row could be a header: it has no numbers but
// years or a count from 0 or 1, and no dates unless it opens with a name.
func (r record) allNames() bool {
	var numbers []int
	named := false
	for _, cell := range r.cells {
		if isMissing(cell) {
			continue
		}
		forms := classify(cell).forms
		if forms&numberForms == 0 && (forms == 0 || named && r.hasOnlyDatesAfterNames()) {
			named = true
			continue
		}
		n, err := strconv.Atoi(string(cell))
		if err != nil {
			return false
		}
		numbers = append(numbers, n)
	}
	for i, n := range numbers {
		isYear := n >= 1800 && n <= 2100 && (i == 0 || n != numbers[i-1])
		if !isYear && (len(numbers) < 3 || numbers[0] > 1 || n != numbers[0]+i) {
			return false
		}
	}
	return named || len(numbers) > 1
}

// hasOnlyDatesAfterNames recognises a wide table with a column for each date.
func (r record) hasOnlyDatesAfterNames() bool {
	n := len(r.cells)
	return n > 3 && classify(r.cells[n-1]).forms&classify(r.cells[n-2]).forms&classify(r.cells[n-3]).forms&dateForms != 0
}

// hasValue reports whether a cell of the row is a number or a date.
func (r record) hasValue() bool {
	return slices.ContainsFunc(r.cells, func(cell []byte) bool { return !isMissing(cell) && classify(cell).forms != 0 })
}

// titleRows counts the rows above the table: titles, remarks, export details
// and names of groups of columns, which all have fewer cells than the header.
func titleRows(rows []record) int {
	rows = rows[:min(len(rows), headerRows)]
	remarks := 0
	for remarks+1 < len(rows) && rows[remarks].isRemark() && (rows[remarks].filled == 1 || rows[remarks].filled < rows[len(rows)-1].filled) {
		remarks++
	}
	title, fullest := remarks, rows[remarks].filled
	for i := remarks + 1; i < len(rows); i++ {
		row := rows[i]
		if row.filled <= fullest {
			continue
		}
		// A header may leave its first cell empty, above row names.
		unnamedIndex := i == title+1 && fullest == row.filled-1 && len(rows[title].cells[0]) == 0 && len(row.cells[0]) > 0
		sparse := 2*fullest <= row.filled && !unnamedIndex || row.afterBlank
		overValues := !row.hasValue() && !slices.ContainsFunc(row.cells, isMissingWord) && i+1 < len(rows) && rows[i+1].hasValue()
		if row.allNames() && (sparse || overValues) || fullest == 1 && row.filled > 2 {
			title = i
		} else if fullest > 2 {
			break
		}
		fullest = row.filled
	}
	return title
}

// isData reports whether the top row is values like those below it, not names.
func isData(top record, below []record) bool {
	if top.allNames() || !top.hasValue() {
		return false
	}
	for position, cell := range top.cells {
		if !isMissing(cell) && classify(cell).forms == 0 && holdsValues(below, position) {
			return false
		}
	}
	return true
}

// holdsValues reports whether a position holds numbers or dates and no text.
func holdsValues(rows []record, position int) bool {
	var e evidence
	for _, row := range rows[:min(len(rows), headerRows)] {
		e.observe(row.cell(position), row.line)
	}
	return e.values > 0 && e.possible() != 0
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

// isUnits recognises a row with words over the numeric columns and nothing
// over the others.
func isUnits(row record, below []record) bool {
	words, blanks := 0, 0
	for position, cell := range row.cells {
		switch {
		case len(cell) == 0:
			blanks++
		case string(cell) == "-" || cell[0] == '(' && classify(bytes.Trim(cell, "()")).forms == 0 || cell[0] == '[':
			words++
		case isMissing(cell) || classify(cell).forms != 0 || !holdsValues(below, position):
			return false
		default:
			words++
		}
	}
	return words > 1 || words == 1 && blanks > 0 || words == 1 && len(row.cells) < len(below[0].cells)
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

// trailer counts the last rows that are footnotes or totals, and notes them.
func (t *Table) trailer(rows []record, found *findings) int {
	if !slices.ContainsFunc(rows, func(r record) bool { return r.filled > 1 }) {
		return 0
	}
	end := len(rows)
	for i := end - 1; rows[i].filled == 1; i-- {
		lead, position := rows[i].lead()
		if _, tablePosition := rows[max(i-1, 0)].lead(); i == 0 || position > tablePosition || classify([]byte(lead)).forms != 0 {
			break
		}
		if rows[i].isRemark() || isFootnote(lead, rows[i].afterBlank) {
			end, found.footerLine = i, rows[i].line
		}
	}
	// "Total" is an ordinary category if it also occurs higher up.
	if lead, position := rows[end-1].lead(); end > 2 && isTotal(lead) && rows[end-1].hasValue() &&
		!slices.ContainsFunc(rows[:end-1], func(r record) bool { return string(r.cell(position)) == lead }) {
		end, found.totalLine = end-1, rows[end-1].line
	}
	return len(rows) - end
}

func isFootnote(lead string, afterBlank bool) bool {
	text := []byte(lead)
	return lead[0] == '*' || bytes.Contains(text, []byte(": ")) || bytes.HasSuffix(text, []byte(":")) ||
		afterBlank && bytes.Count(text, []byte(" ")) > 2
}

func isTotal(lead string) bool {
	switch string(bytes.ToLower(bytes.TrimRight([]byte(lead), ": "))) {
	case "total", "totals", "grand total", "sum", "totale", "totaal", "total général", "summe", "gesamt", "insgesamt", "合计", "总计", "合計", "итого":
		return true
	}
	return false
}
