package delimited

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/statamcp/statamcp/helper/dataset/source"
)

// checkScan demands that what scanNumbers takes, strconv reads to the same bits.
func checkScan(t *testing.T, text string) bool {
	t.Helper()
	var vector source.Vector
	taken, next := scanNumbers(append([]byte(text+"\n"), make([]byte, padding)...), 0, []field{{action: takeNumber, mark: '.', vector: &vector}}, ',')
	if taken == 0 || next == 1 {
		return false
	}
	if want, err := strconv.ParseFloat(text[:next-1], 64); err != nil || math.Float64bits(vector.Numbers[0]) != math.Float64bits(want) {
		t.Fatalf("%q gives %v, not %v (%v)", text, vector.Numbers, want, err)
	}
	return true
}

func TestScanNumbers_RoundsAsStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 100_000 {
		whole := r.IntN(15)
		text := strconv.FormatFloat((r.Float64()-0.5)*math.Pow10(whole), 'f', r.IntN(20-whole), 64)
		if !checkScan(t, text) {
			t.Fatalf("%q is left to the slow way", text)
		}
	}
}

func FuzzScanNumbers(f *testing.F) {
	for _, text := range []string{"-0", "12.", "-.5", ".", ".123456789", "562949953421312.0625", "562949953421312.1875", "0.9999999999999999999", "1\xba2"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) { checkScan(t, text) })
}

// The chunker must cut only where the field reader ends a record.
func FuzzLastBoundary(f *testing.F) {
	f.Add("a,\"b\n\"\"c\"\"\"\r\n5'10\", \"x\ny\"\n\"Big\" Joe,\"\n\"\rz", uint8(20))
	f.Fuzz(func(t *testing.T, text string, cut uint8) {
		s := newSyntax(',', '\n')
		whole := []byte(text + "\n")
		ends := map[int]bool{0: true}
		for at := 0; at < len(whole); {
			_, stop, err := s.field(whole, at)
			if err != nil {
				return
			}
			if at = stop + 1; whole[stop] != ',' {
				at = afterLineEnd(whole, stop)
				ends[at] = true
			}
		}
		if boundary := s.lastBoundary(whole[:min(int(cut), len(whole))]); !ends[boundary] {
			t.Errorf("%q is cut at %d", text, boundary)
		}
	})
}
