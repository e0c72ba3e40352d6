package stats

import (
	"math/rand/v2"
	"slices"
)

// sample holds every value it is given until it is full. From then on it holds
// one at random from each run of stride values. Chance affects only how many
// passes the quartiles take, never what they are.
type sample struct {
	values   []float64
	capacity int
	stride   int64
	seen     int64
	next     int64 // the position of the next value to keep
}

func newSample(capacity, expected int) sample {
	capacity &^= 1
	return sample{values: make([]float64, 0, min(capacity, expected)), capacity: capacity, stride: 1}
}

func (s *sample) complete() bool { return s.stride == 1 }

func (s *sample) add(values []float64) {
	start := s.seen
	s.seen += int64(len(values))
	if s.complete() && len(s.values)+len(values) <= s.capacity {
		s.values, s.next = append(s.values, values...), s.seen
		return
	}
	for s.next < s.seen {
		if len(s.values) == s.capacity {
			s.halve()
		}
		s.values = append(s.values, values[s.next-start])
		s.next = int64(len(s.values))*s.stride + rand.Int64N(s.stride)
	}
}

func (s *sample) halve() {
	half := len(s.values) / 2
	for i := range half {
		s.values[i] = s.values[2*i+rand.IntN(2)]
	}
	s.values, s.stride = s.values[:half], 2*s.stride
}

// place rearranges values so that each of the ascending ranks holds what it
// would after sorting. The ranks count from base.
func place(values []float64, base int, ranks []int) {
	for len(ranks) > 0 {
		if len(values) <= 16 {
			slices.Sort(values)
			return
		}
		pivot := choosePivot(values, ranks[len(ranks)/2]-base)
		less := partition(values, pivot)
		rest := less
		if less == 0 {
			// The pivot is the least value. Setting its copies aside ensures progress.
			for i, x := range values {
				values[i], values[rest] = values[rest], x
				rest += one(x == pivot)
			}
		}
		left, _ := slices.BinarySearch(ranks, base+less)
		right, _ := slices.BinarySearch(ranks, base+rest)
		place(values[:less], base, ranks[:left])
		values, base, ranks = values[rest:], base+rest, ranks[right:]
	}
}

// choosePivot estimates the value of a rank, erring towards the middle so that
// the rank ends up in the smaller part.
func choosePivot(values []float64, rank int) float64 {
	var buffer [255]float64
	picks := buffer[:min(len(buffer), len(values)/256|3)]
	for i := range picks {
		picks[i] = values[rand.IntN(len(values))]
	}
	slices.Sort(picks)
	return picks[int((0.1+0.8*float64(rank)/float64(len(values)))*float64(len(picks)))]
}

// partition moves the values below pivot to the front, without branches.
func partition(values []float64, pivot float64) int {
	less := 0
	for i, x := range values {
		values[i], values[less] = values[less], x
		less += one(x < pivot)
	}
	return less
}
