package stats

import (
	"math"
	"slices"
)

// search finds the values of the quartiles' ranks over repeated passes.
type search struct {
	obs      int64
	capacity int
	targets  []*target
	windows  []*window // what the next pass must watch
	seen     int64
	scratch  []float64
}

// target is one rank, whose value is known to lie between floor and ceiling.
type target struct {
	rank           int64
	aim            int64 // the lower rank of its quartile; the two share windows
	floor, ceiling float64
	window         *window
}

// window counts a pass's values around a bracket and samples those inside.
type window struct {
	low, high            float64
	below, atLow, atHigh int64
	inside               sample
}

func newSearch(obs int64, lowest, highest float64, first *sample, capacity int) *search {
	s := &search{obs: obs, capacity: capacity / 3}
	for quartile := 1; quartile <= 3; quartile++ {
		low, high := quartileRanks(obs, quartile)
		for _, rank := range []int64{low, high} {
			s.targets = append(s.targets, &target{rank: rank, aim: low, floor: lowest, ceiling: highest})
		}
	}
	s.narrow(s.targets, first, 0)
	return s
}

// narrow settles targets from a sample of the values from the rank base
// upwards or, if it is not complete, gives each a window.
func (s *search) narrow(targets []*target, from *sample, base int64) {
	size := len(from.values)
	bracket := func(t *target) (low, high int) {
		if from.complete() {
			return int(t.rank - base), int(t.rank - base)
		}
		// Four standard errors of a sample median's rank.
		centre, margin := int(float64(t.aim-base)/float64(from.seen)*float64(size)), 2*int(math.Sqrt(float64(size)))+2
		return centre - margin, centre + margin
	}
	var ranks []int
	for _, t := range targets {
		low, high := bracket(t)
		ranks = append(ranks, max(low, 0), min(high, size-1))
	}
	slices.Sort(ranks)
	place(from.values, 0, ranks)
	for _, t := range targets {
		low, high := bracket(t)
		lowValue, highValue := t.floor, t.ceiling
		if low >= 0 {
			lowValue = from.values[low]
		}
		if high < size {
			highValue = from.values[high]
		}
		if from.complete() {
			t.floor, t.ceiling = lowValue, highValue
		} else {
			s.watch(t, lowValue, highValue, int(from.stride)*(high-low)*5/4)
		}
	}
}

func (s *search) watch(t *target, low, high float64, expected int) {
	i := slices.IndexFunc(s.windows, func(w *window) bool { return w.low == low && w.high == high })
	if i < 0 {
		i = len(s.windows)
		s.windows = append(s.windows, &window{low: low, high: high, inside: newSample(s.capacity, expected)})
	}
	t.window = s.windows[i]
}

func (s *search) add(values []float64, missingFrom float64) {
	present := 0
	for _, x := range values {
		present += one(x < missingFrom)
	}
	s.seen += int64(present)
	s.scratch = slices.Grow(s.scratch[:0], len(values))[:len(values)]
	for _, w := range s.windows {
		w.add(values, s.scratch)
	}
}

func (w *window) add(values, scratch []float64) {
	low, high, below, upToHigh := w.low, w.high, 0, 0
	for _, x := range values {
		scratch[upToHigh-below] = x
		below += one(x < low)
		upToHigh += one(x <= high)
	}
	w.below += int64(below)
	inside := scratch[:0]
	for _, x := range scratch[:upToHigh-below] {
		switch x {
		case low:
			w.atLow++
		case high:
			w.atHigh++
		default:
			inside = append(inside, x)
		}
	}
	w.inside.add(inside)
}

func (s *search) endPass() error {
	if s.seen != s.obs {
		return ErrChanged
	}
	watched := s.windows
	s.windows, s.seen = nil, 0
	for _, w := range watched {
		start := w.below + w.atLow
		end := start + w.inside.seen
		var inside []*target
		for _, t := range s.targets {
			if t.window != w {
				continue
			}
			switch {
			case t.rank < w.below:
				t.ceiling = math.Nextafter(w.low, math.Inf(-1))
				s.watch(t, t.floor, t.ceiling, 0)
			case t.rank < start:
				t.floor, t.ceiling = w.low, w.low
			case t.rank < end:
				t.floor, t.ceiling = w.low, w.high
				inside = append(inside, t)
			case t.rank < end+w.atHigh:
				t.floor, t.ceiling = w.high, w.high
			default:
				t.floor = math.Nextafter(w.high, math.Inf(1))
				s.watch(t, t.floor, t.ceiling, 0)
			}
			if t.floor > t.ceiling {
				return ErrChanged
			}
		}
		s.narrow(inside, &w.inside, start)
	}
	return nil
}

func (s *search) value(rank int64) float64 {
	return s.targets[slices.IndexFunc(s.targets, func(t *target) bool { return t.rank == rank })].floor
}
