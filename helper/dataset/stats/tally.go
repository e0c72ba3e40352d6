package stats

import "math"

// tally counts integers that lie close together: codes, years, most dates.
type tally struct {
	maxWidth int
	base     int64
	counts   []int64
}

// add counts values up to the first that a tally cannot hold, and returns the rest.
func (t *tally) add(values []float64) []float64 {
	base, counts := t.base, t.counts
	for i, x := range values {
		whole := int64(x)
		if slot := uint64(whole - base); slot < uint64(len(counts)) && float64(whole) == x {
			counts[slot]++
			continue
		}
		if float64(whole) != x || math.Abs(x) > 1<<52 || !t.widen(whole) {
			return values[i:]
		}
		base, counts = t.base, t.counts
		counts[whole-base]++
	}
	return nil
}

// widen makes room for a value, and for as many again in that direction.
func (t *tally) widen(value int64) bool {
	if len(t.counts) == 0 {
		t.base, t.counts = value, make([]int64, 1)
		return true
	}
	needed := max(value+1, t.base+int64(len(t.counts))) - min(value, t.base)
	if needed > int64(t.maxWidth) {
		return false
	}
	counts, base := make([]int64, 2*needed), t.base
	if value < base {
		base = value - needed
	}
	copy(counts[t.base-base:], t.counts)
	t.base, t.counts = base, counts
	return true
}

// all yields each value that occurs, in order, with its count.
func (t *tally) all(yield func(float64, int64) bool) {
	for i, count := range t.counts {
		if count > 0 && !yield(float64(t.base+int64(i)), count) {
			return
		}
	}
}

func (t *tally) count(value float64) int64 {
	if slot := value - float64(t.base); slot >= 0 && slot < float64(len(t.counts)) && slot == math.Trunc(slot) {
		return t.counts[int(slot)]
	}
	return 0
}

func (t *tally) value(rank int64) float64 {
	for value, count := range t.all {
		if rank -= count; rank < 0 {
			return value
		}
	}
	return math.NaN()
}

func (t *tally) moments() moments {
	var m moments
	for value, count := range t.all {
		if m.n == 0 {
			m.min = value
		}
		m.max = value
		m.n += float64(count)
		product := float64(value * float64(count))
		m.sum = m.sum.plus(product).plus(math.FMA(value, float64(count), -product))
	}
	if m.n == 0 {
		return m
	}
	m.pivot = m.sum.over(m.n)
	var s powerSums
	for value, count := range t.all {
		d := value - m.pivot
		weighted := d * float64(count)
		s = powerSums{s.first + weighted, s.second + weighted*d, s.third + weighted*d*d, s.fourth + weighted*d*d*d}
	}
	m.centre(s)
	return m
}
