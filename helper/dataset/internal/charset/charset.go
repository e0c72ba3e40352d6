// Package charset names the encodings of text in data files.
package charset

import (
	"fmt"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

// Western is Windows-1252, the usual encoding of text that is not UTF-8.
var Western encoding.Encoding = charmap.Windows1252

// Named returns the encoding with a WHATWG label or a common Python spelling
// of one. It returns nil for UTF-8 and for "", which need no decoding.
func Named(name string) (encoding.Encoding, error) {
	label := strings.TrimSuffix(strings.ReplaceAll(strings.ToLower(name), "_", "-"), "-sig")
	var page int
	if _, err := fmt.Sscanf(label, "cp%d", &page); err == nil && CodePage(page) != "" {
		label = CodePage(page)
	}
	for _, spelling := range []string{name, label, strings.ReplaceAll(label, "-", ""), strings.Replace(label, "16-", "16", 1)} {
		if named, err := htmlindex.Get(spelling); err == nil && named != unicode.UTF8 {
			return named, nil
		} else if err == nil || name == "" {
			return nil, nil
		}
	}
	return nil, fmt.Errorf("the encoding %q is unknown; use a name such as utf-8, windows-1252, utf-16le, gbk or shift_jis", name)
}

// CodePage returns the name of a Windows code page, or "".
func CodePage(number int) string {
	if number == 874 || number >= 1250 && number <= 1258 {
		return fmt.Sprintf("windows-%d", number)
	}
	return map[int]string{932: "shift_jis", 936: "gbk", 949: "euc-kr", 950: "big5", 10000: "macintosh", 65001: "utf-8"}[number]
}
