package stats

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
)

func feed(n *Numbers, values []float64) {
	for batch := range slices.Chunk(values, 701) {
		n.Add(slices.Clone(batch))
	}
}

func finish(t *testing.T, n *Numbers, values []float64) (summary Summary, passes int) {
	t.Helper()
	for again := true; again; passes++ {
		feed(n, values)
		var err error
		if again, err = n.EndPass(); err != nil || passes > 30 {
			t.Fatalf("pass %d: %v", passes+1, err)
		}
	}
	return n.Summary(), passes
}

func summarise(t *testing.T, values []float64, capacity int) (Summary, int) {
	t.Helper()
	return finish(t, NewNumbers(math.Inf(1), capacity, 0), values)
}

// reference follows the formulas of [R] summarize, in 400-bit arithmetic.
func reference(values []float64) Summary {
	sorted := slices.DeleteFunc(slices.Clone(values), math.IsNaN)
	slices.Sort(sorted)
	n := len(sorted)
	number := func(x float64) *big.Float { return new(big.Float).SetPrec(400).SetFloat64(x) }
	round := func(x *big.Float) float64 { f, _ := x.Float64(); return f }
	percentile := func(p int) float64 {
		if i := n * p / 100; n*p%100 == 0 {
			return round(number(0).Quo(number(0).Add(number(sorted[i-1]), number(sorted[i])), number(2)))
		}
		return sorted[n*p/100]
	}
	mean, count := number(0), number(float64(n))
	for _, x := range sorted {
		mean.Add(mean, number(x))
	}
	mean.Quo(mean, count)
	m := [5]*big.Float{2: number(0), 3: number(0), 4: number(0)}
	for _, x := range sorted {
		d := number(0).Sub(number(x), mean)
		power := number(0).Set(d)
		for r := 2; r <= 4; r++ {
			m[r].Add(m[r], power.Mul(power, d))
		}
	}
	sd := round(number(0).Sqrt(number(0).Quo(m[2], number(float64(n-1)))))
	for _, sum := range m[2:] {
		sum.Quo(sum, count)
	}
	return Summary{
		int64(n), int64(len(values) - n), round(mean), sd, sd / math.Sqrt(float64(n)),
		sorted[0], percentile(25), percentile(50), percentile(75), sorted[n-1],
		round(m[3].Quo(m[3], number(0).Mul(m[2], number(0).Sqrt(m[2])))), round(m[4].Quo(m[4], number(0).Mul(m[2], m[2]))),
	}
}

func check(t *testing.T, got, want Summary) {
	t.Helper()
	near := func(a, b, scale float64) bool { return math.Abs(a-b) <= 1e-11*max(math.Abs(b), scale) }
	exact := func(s Summary) string { return fmt.Sprint(s.Obs, s.Missing, s.Min, s.Q1, s.Med, s.Q3, s.Max) }
	if exact(got) != exact(want) || !near(got.Mean, want.Mean, want.SD/1000) || !near(got.SD, want.SD, 0) ||
		!near(got.StdErr, want.StdErr, 0) || !near(got.Skewness, want.Skewness, 1) || !near(got.Kurtosis, want.Kurtosis, 0) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestNumbers_AgreeWithTheDefinitions(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(condition bool, a, b float64) float64 { return map[bool]float64{true: a, false: b}[condition] }
	for name, value := range map[string]func(i int) float64{
		"normal":             func(int) float64 { return r.NormFloat64() },
		"skewed, with gaps":  func(i int) float64 { return pick(i%7 == 6, math.NaN(), math.Exp(3*r.NormFloat64())) },
		"codes":              func(i int) float64 { return float64(i%5 - r.IntN(2)*90) },
		"rising integers":    func(i int) float64 { return float64(i) },
		"falling":            func(i int) float64 { return -0.1 * float64(i+1) },
		"periodic":           func(i int) float64 { return float64(i%64) + 0.5 },
		"mostly zero":        func(i int) float64 { return pick(i%10 == 1, r.Float64(), 0) },
		"a late fraction":    func(i int) float64 { return pick(i == 5000, 0.5, float64(i%3)) },
		"large, with little": func(i int) float64 { return 1e15 + float64(i%8)/8 },
		"large integers":     func(i int) float64 { return 4e15 + float64(i%7) },
		"huge":               func(int) float64 { return (r.Float64() - 0.3) * 1.7e308 },
		"tiny":               func(i int) float64 { return pick(i < 2000 && i != 1, 0, r.Float64()*1e-300) },
		"an outlier first":   func(i int) float64 { return pick(i == 0, 1e12, r.Float64()) },
	} {
		for _, n := range []int{2, 3, 4, 5, 100, 8000, 9001} {
			values := make([]float64, n)
			for i := range values {
				values[i] = value(i)
			}
			want := reference(values)
			for _, capacity := range []int{minCapacity, 1 << 20} {
				t.Run(fmt.Sprint(name, "/", n, "/", capacity), func(t *testing.T) {
					got, passes := summarise(t, values, capacity)
					if check(t, got, want); capacity > n && passes != 1 {
						t.Errorf("%d passes over values that fit", passes)
					}
				})
			}
		}
	}
}

func TestNumbers_UndefinedStatistics(t *testing.T) {
	for want, values := range map[string][]float64{
		"{0 1 NaN NaN NaN NaN NaN NaN NaN NaN NaN NaN}": {math.NaN()},
		"{1 0 2.5 NaN NaN 2.5 2.5 2.5 2.5 2.5 NaN NaN}": {2.5},
		"{3 0 0.1 0 0 0.1 0.1 0.1 0.1 0.1 NaN NaN}":     {0.1, 0.1, 0.1},
	} {
		if got, _ := summarise(t, values, 0); fmt.Sprint(got) != want {
			t.Errorf("%v gives %v", values, got)
		}
	}
}

func TestNumbers_RecoverFromBracketsThatMiss(t *testing.T) {
	values := make([]float64, 6000)
	for i := range values {
		values[i] = float64(i*7919%6000) + 0.5
	}
	n := NewNumbers(math.Inf(1), minCapacity, 0)
	feed(n, values)
	for i := range n.sample.values {
		n.sample.values[i] = 2000.5 // above the first quartile, and below the others
	}
	if again, err := n.EndPass(); !again || err != nil {
		t.Fatal(again, err)
	}
	got, _ := finish(t, n, values)
	check(t, got, reference(values))
}

func TestNumbers_NoticeAChangedFile(t *testing.T) {
	values := make([]float64, 6000)
	for i := range values {
		values[i] = float64(i) / 3
	}
	n := NewNumbers(math.Inf(1), minCapacity, 0)
	feed(n, values)
	if again, _ := n.EndPass(); !again {
		t.Fatal("the values should not fit")
	}
	feed(n, values[1:])
	if _, err := n.EndPass(); !errors.Is(err, ErrChanged) {
		t.Errorf("got %v", err)
	}
}

func TestTexts_CountUntilThereAreTooMany(t *testing.T) {
	texts := NewTexts(10)
	texts.Add([]byte("abab"+"c"), []int{2, 2, 4, 5})
	if got := fmt.Sprint(texts.Obs, texts.Missing, texts.Frequencies()); got != "3 1 map[ab:2 c:1]" {
		t.Error(got)
	}
	for i := range MaxDistinct {
		text := strconv.Itoa(i)
		texts.Add([]byte(text), []int{len(text)})
	}
	if texts.Obs != 3+MaxDistinct || texts.Frequencies() != nil {
		t.Errorf("%d values, %d frequencies", texts.Obs, len(texts.Frequencies()))
	}
}
