package content

import (
	"bufio"
	"bytes"
	"io"
	"path/filepath"
	"regexp"
	"sync"
)

const maxLogLine = 16 << 20

var logHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^-{20,}\r?\n +(?:name|log): `) })

func startsLikeLog(file io.ReaderAt) bool {
	start := make([]byte, 300)
	n, _ := file.ReadAt(start, 0)
	return logHeader().Match(start[:n])
}

// logStamps matches a date with its time, the timing of `set rmsg on`, and the names of tempfiles and snapshots.
var logStamps = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(` ?\d\d? [A-Z][a-z][a-z] \d{4},? +\d\d:\d\d(?::\d\d)?|t=\d+\.\d+ +\d\d?:\d\d:\d\d` +
		`|[^\s"{}]*(?:S[t_]\d+\.\d{6}|ST_[0-9a-f]+_[0-9a-z]{6}\.tmp|[0-9a-f]{64}\.do)`)
})

// writeLog joins the lines that Stata wrapped, since a longer path wraps elsewhere.
func writeLog(w io.Writer, file io.Reader, root string) error {
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), maxLogLine)
	out := bufio.NewWriter(w)
	var line []byte
	flush := func() { out.Write(append(withoutStamps(line, root), '\n')) }
	for lines.Scan() {
		if rest, wrapped := bytes.CutPrefix(lines.Bytes(), []byte("> ")); wrapped && len(line) < maxLogLine {
			line = append(line, rest...)
			continue
		}
		flush()
		line = append(line[:0], lines.Bytes()...)
	}
	flush()
	out.Flush()
	return lines.Err()
}

// Text returns a line that Stata printed or stored, without its dates, tempfiles and project folder.
func Text(line, root string) string { return string(withoutStamps([]byte(line), root)) }

func withoutStamps(line []byte, root string) []byte {
	for _, spelling := range []string{root, filepath.ToSlash(root)} {
		if bytes.Contains(line, []byte(spelling)) {
			line = bytes.ReplaceAll(line, []byte(spelling), nil)
		}
	}
	if mayHoldStamp(line) {
		return logStamps().ReplaceAll(line, nil)
	}
	return line
}

// mayHoldStamp spares most lines the regular expression, which is slow.
func mayHoldStamp(line []byte) bool {
	for i := 1; i < len(line)-1; i++ {
		switch c := line[i]; {
		case c == ':' && isDigit(line[i-1]) && isDigit(line[i+1]),
			c == 'S' && (line[i-1] == '/' || line[i-1] == '\\'),
			c == '.' && i >= 64 && line[i+1] == 'd':
			return true
		}
	}
	return false
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
