package stats

import "math"

// total is a sum that keeps what rounding drops, so that small values survive
// beside huge ones that cancel.
type total struct{ rounded, dropped float64 }

// plus adds x by Knuth's two-sum.
func (t total) plus(x float64) total {
	sum := t.rounded + x
	taken := sum - t.rounded
	return total{sum, t.dropped + ((t.rounded - (sum - taken)) + (x - taken))}
}

// over returns the total divided by n, or NaN if the sum overflowed.
func (t total) over(n float64) float64 {
	quotient := t.rounded / n
	return quotient + (math.FMA(-quotient, n, t.rounded)+t.dropped)/n
}
