package dataset_test

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/statamcp/statamcp/helper/dataset"
)

// savFile builds five rows of a score, for which 90 to 99 and -1 are missing,
// and a 10-byte string in Windows-1251.
func savFile(order binary.ByteOrder, compression, rows int32) string {
	p := func(fields ...any) string { return pack(order, fields...) }
	extension := func(subtype int32, content string) string {
		return p([]int32{7, subtype, 1, int32(len(content))}, content)
	}
	file := p("$FL2", [60]byte{}, []int32{2, 3, compression, 0, rows}, 100.0, [17]byte{}, fmt.Sprintf("%-67s", "Scores"),
		[]int32{2, 0, 1, -3, 0x050802, 0}, "SCORE   ", int32(5), "Score   ", []float64{90, 99, -1},
		[]int32{2, 10, 0, 0, 0x010a00, 0}, "TOWN    ", []int32{2, -1, 0, 0, 0, 0}, "        ",
		[]int32{3, 1}, 1.0, "\x03low    ", []int32{4, 1, 1},
		extension(13, "SCORE=score\tTOWN=town"), extension(20, "windows-1251"),
		extension(22, p(int32(4), "town\x01", int32(8), "none    ")), []int32{999, 0})
	const town, spaces = "\xce\xec\xf1\xea    ", "        "
	if compression == 0 {
		return file + p(1.0, town, spaces, 2.5, town, spaces, 95.0, "none    ", spaces, -1.0, spaces, spaces, -math.MaxFloat64, "01234567", "89      ")
	}
	data := p([]uint8{101, 253, 254, 253, 253, 254, 195, 253}, town, 2.5, town, "none    ",
		[]uint8{254, 99, 254, 254, 0, 255, 253, 253}, "01234567", "89      ")
	if compression == 1 {
		return file + data
	}
	var blocks bytes.Buffer
	for _, block := range []string{data[:21], data[21:]} {
		w := zlib.NewWriter(&blocks)
		_, _ = io.WriteString(w, block)
		w.Close()
	}
	return file + p([]int64{int64(len(file)), int64(len(file) + 24 + blocks.Len()), 0}, blocks.String())
}

func TestSAV_EveryLayout(t *testing.T) {
	for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
		for compression := range int32(3) {
			for _, rows := range []int32{5, -1} {
				result := describe(t, "s.sav", savFile(order, compression, rows), dataset.Options{Head: 9})
				wantJSON(t, result.Head, `[{"score":1,"town":"Омск"},{"score":2.5,"town":"Омск"},{"score":null,"town":""},`+
					`{"score":null,"town":""},{"score":null,"town":"0123456789"}]`)
				score := result.VarsDetail["score"]
				wantJSON(t, []any{result.Overview.Label, score.Label, score.Format, score.ValueLabels}, `["Scores","Score","F8.2",[{"value":1,"label":"low"}]]`)
			}
		}
	}
}

func TestSAV_ADeclaredMissingValueHasNoCount(t *testing.T) {
	p := func(fields ...any) string { return pack(binary.LittleEndian, fields...) }
	file := strings.NewReplacer(p(2.5), p(2.0), p(1.0, "\x03low"), p(95.0, "\x03out")).Replace(savFile(binary.LittleEndian, 0, 5))
	wantJSON(t, describe(t, "s.sav", file, dataset.Options{}).VarsDetail["score"].ValueLabels, `[{"value":95,"label":"out"}]`)
}

func TestSAV_TruncatedOrLying(t *testing.T) {
	for compression := range int32(3) {
		file := savFile(binary.LittleEndian, compression, 5)
		for n := 4; n < len(file); n++ {
			wantError(t, "s.sav", file[:n], dataset.Options{}, "damaged or incomplete")
		}
		wantError(t, "s.sav", savFile(binary.LittleEndian, compression, math.MaxInt32), dataset.Options{}, "after 5 of its 2147483647 rows")
	}
}

func FuzzSAV(f *testing.F) {
	for compression := range int32(3) {
		f.Add(savFile(binary.LittleEndian, compression, 5))
	}
	f.Fuzz(func(t *testing.T, file string) { checkAnyInput(t, "f.sav", file) })
}
