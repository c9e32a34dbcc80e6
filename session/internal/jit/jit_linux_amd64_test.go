package jit

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/tfrepl/tfrepl/internal/memory"
)

type array struct {
	shape  []int
	values []float32
}

// at broadcasts.
func (a array) at(index ...int) float32 {
	var flat int
	for i, size := range a.shape {
		flat = flat*size + index[len(index)-len(a.shape)+i]%size
	}
	return a.values[flat]
}

// tabulate calls f with each index of a shape.
func tabulate(shape []int, f func(index []int) float32) array {
	a, index := array{shape, make([]float32, elements(shape))}, make([]int, len(shape))
	for i := range a.values {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			index[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		a.values[i] = f(index)
	}
	return a
}

type trial struct {
	*testing.T
	*rand.Rand
}

func trials(t *testing.T, count int, do func(trial)) {
	for seed := range count {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { do(trial{t, rand.New(rand.NewPCG(uint64(seed), 3))}) })
	}
}

func oneOf[T any](t trial, choices ...T) T { return choices[t.IntN(len(choices))] }

// whole draws small whole numbers, whose sums are exact in any order.
func (t trial) whole(shape ...int) array {
	return tabulate(shape, func([]int) float32 { return float32(t.IntN(9) - 4) })
}

// fenced gives memory that ends, or starts, where a page that cannot be touched does.
func (t trial) fenced(length int) []float32 {
	page, size := unix.Getpagesize(), length*floatSize
	inside := roundUp(size, page)
	memory, err := unix.Mmap(-1, 0, inside+2*page, unix.PROT_NONE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil && inside > 0 {
		err = unix.Mprotect(memory[page:][:inside], unix.PROT_READ|unix.PROT_WRITE)
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = unix.Munmap(memory) })
	floats := unsafe.Slice((*float32)(unsafe.Pointer(&memory[page+oneOf(t, 0, inside-size)])), length)
	for i := range floats {
		floats[i] = 12345
	}
	return floats
}

func (t trial) run(k *Kernel, inputs ...array) (got array, err error) {
	var shapes [][]int
	var values [][]float32
	for _, input := range inputs {
		fenced := t.fenced(len(input.values))
		copy(fenced, input.values)
		shapes, values = append(shapes, input.shape), append(values, fenced)
	}
	err = k.Run(shapes, values, func(shape []int) ([]float32, error) {
		got = array{shape, t.fenced(elements(shape))}
		return got.values, nil
	})
	return got, err
}

func (t trial) kernel(f Formula, on processor, weights uint64) *Kernel {
	k, err := NewKernel(f.String(), weights)
	if err != nil {
		t.Fatal(err)
	}
	k.processor = on
	return k
}

func isSame(a, b float32) bool {
	return math.Float32bits(a) == math.Float32bits(b) || math.IsNaN(float64(a)) && math.IsNaN(float64(b))
}

// expect wants the same bits on each processor, with any number of threads, and with weights kept or not.
func (t trial) expect(f Formula, inputs []array, want array) {
	for _, on := range processors() {
		for _, weights := range []uint64{0, t.Uint64()} {
			f.Threads = 1 + t.IntN(5)
			got, err := t.run(t.kernel(f, on, weights), inputs...)
			if err != nil || !slices.Equal(got.shape, want.shape) {
				t.Fatalf("%v on %v: got the shape %v and %v, want %v", &f, on, got.shape, err, want.shape)
			}
			for i, value := range want.values {
				if !isSame(got.values[i], value) {
					t.Fatalf("%v on %v, for %v: element %d is %v, want %v", &f, on, want.shape, i, got.values[i], value)
				}
			}
		}
	}
}

var exactly = map[string]func(x, y float32) float32{
	"Add":               func(x, y float32) float32 { return x + y },
	"AddV2":             func(x, y float32) float32 { return x + y },
	"BiasAdd":           func(x, y float32) float32 { return x + y },
	"Sub":               func(x, y float32) float32 { return x - y },
	"Mul":               func(x, y float32) float32 { return x * y },
	"RealDiv":           func(x, y float32) float32 { return x / y },
	"SquaredDifference": func(x, y float32) float32 { return (x - y) * (x - y) },
	"Square":            func(x, _ float32) float32 { return x * x },
	"Neg":               func(x, _ float32) float32 { return -x },
	"Relu":              relu,
	"Relu6":             func(x, _ float32) float32 { return min(relu(x, 0), 6) },
}

func relu(x, _ float32) float32 {
	if x <= 0 {
		return 0
	}
	return x
}

// expectWithSteps adds random steps and operands to a formula whose value 0 is first.
func (t trial) expectWithSteps(f Formula, inputs []array, first array, minSteps int) {
	values := []array{first}
	f.Operands = []Operand{{Input: 0}}
	if f.hasSum() {
		f.Operands, values = append(f.Operands, Operand{Input: 1}), append(values, array{})
	}
	for range t.IntN(MaxOperands - len(values) + 1) {
		shape := slices.Clone(first.shape[t.IntN(len(first.shape)+1):])
		for i := range shape {
			shape[i] = oneOf(t, shape[i], shape[i], 1)
		}
		operand, input := Operand{Input: len(inputs)}, t.whole(shape...)
		value := input
		if last := len(shape) - 1; last >= 0 && shape[last] > 0 && t.IntN(3) == 0 {
			operand.Start, operand.Size = t.IntN(5), shape[last]
			input = t.whole(append(slices.Clone(shape[:last]), operand.Start+operand.Size+t.IntN(3))...)
			value = tabulate(shape, func(index []int) float32 {
				return input.at(append(slices.Clone(index[:last]), index[last]+operand.Start)...)
			})
		}
		f.Operands, inputs, values = append(f.Operands, operand), append(inputs, input), append(values, value)
	}
	want := first
	for range max(minSteps, oneOf(t, 0, 1, 3, t.IntN(MaxSteps+1))) {
		step := Step{Op: oneOf(t, slices.Sorted(maps.Keys(exactly))...)}
		for len(step.Args) < functions[step.Op].arity {
			if arg := oneOf(t, 0, len(values)-1, t.IntN(len(values))); arg != right || !f.hasSum() {
				step.Args = append(step.Args, arg)
			}
		}
		x, y, compute := values[step.Args[0]], values[step.Args[len(step.Args)-1]], exactly[step.Op]
		want = tabulate(
			first.shape,
			func(index []int) float32 { return flush(compute(x.at(index...), y.at(index...))) },
		)
		f.Steps, values = append(f.Steps, step), append(values, want)
	}
	t.expect(f, inputs, want)
}

func (t trial) size() int { return oneOf(t, 1, 1+t.IntN(8), 1+t.IntN(8), 1+t.IntN(40)) }

func TestStepsGiveWhatTheirOpsGive(t *testing.T) {
	trials(t, 200, func(t trial) {
		shape := oneOf(t, nil, []int{t.IntN(20_000)}, []int{1 + t.IntN(1200), t.size()},
			[]int{t.size(), t.size(), t.size(), t.size()})
		x := t.whole(shape...)
		t.expectWithSteps(Formula{}, []array{x}, x, 1)
	})
}

func TestAProductGivesItsSums(t *testing.T) {
	equations := []Equation{
		{"mk", "kn", "mn"}, {"mk", "nk", "mn"}, {"k", "kn", "n"}, {"amk", "kn", "amn"}, {"mk", "akn", "amn"},
		{"abmk", "abkn", "abmn"}, {"amk", "kbn", "ambn"}, {"ambk", "anbk", "abmn"}, {"abmk", "akbn", "ambn"},
		{"amkl", "kln", "amn"}, {"amkl", "nkl", "man"},
	}
	trials(t, 250, func(t trial) {
		e := oneOf(t, equations...)
		sizes := map[rune]int{'a': 1 + t.IntN(3), 'b': 1 + t.IntN(3), 'l': 1 + t.IntN(2), 'm': t.size(), 'k': t.size()}
		sizes['n'] = oneOf(t, t.size(), 64, 1+t.IntN(150))
		sizes[oneOf(t, 'm', 'k', 'n', ' ')] += t.IntN(700)
		draw := func(letters string, broadcasts bool) array {
			var shape []int
			for _, letter := range letters {
				shape = append(shape, sizes[letter])
			}
			if broadcasts && letters[0] == 'a' && strings.HasPrefix(e.Left, "a") && t.IntN(3) == 0 {
				shape[0] = 1
			}
			return t.whole(shape...)
		}
		x, y := draw(e.Left, false), draw(e.Right, true)
		t.expectWithSteps(Formula{Equation: &e}, []array{x, y}, multiply(e, x, y, draw(e.Result, false).shape), 0)
	})
}

func multiply(e Equation, x, y array, shape []int) array {
	var places ['z']int
	at := func(a array, letters string) float32 {
		var flat int
		for i := range len(letters) {
			flat = flat*a.shape[i] + places[letters[i]]%a.shape[i]
		}
		return a.values[flat]
	}
	sizes := append(slices.Clone(x.shape[strings.Index(e.Left, "k"):]), 1)
	return tabulate(shape, func(index []int) (sum float32) {
		for i, letter := range e.Result {
			places[letter] = index[i]
		}
		for term := range sizes[0] * sizes[1] {
			places['k'], places['l'] = term/sizes[1], term%sizes[1]
			sum += at(x, e.Left) * at(y, e.Right)
		}
		return sum
	})
}

func TestAConvolutionGivesItsSums(t *testing.T) {
	trials(t, 250, func(t trial) {
		pair := func(choices ...int) [2]int { return [2]int{oneOf(t, choices...), oneOf(t, choices...)} }
		w := Window{Strides: pair(1, 1, 2, 3), Dilations: pair(1, 1, 1, 2), Same: t.IntN(2) == 0}
		if !w.Same {
			w.Before, w.After = pair(0, 0, 1, 3), pair(0, 0, 2)
		}
		groups, depth, outputs := 1, t.size(), oneOf(t, t.size(), 1+t.IntN(100))
		switch t.IntN(5) {
		case 0:
			groups, depth, outputs = 1+t.IntN(4), 1+t.IntN(5), 1+t.IntN(20)
		case 1, 2:
			groups, depth, outputs, w.Depthwise = oneOf(t, t.size(), 1+t.IntN(700)), 1, oneOf(t, 1, 1, 1, 2), true
		}
		size, side := pair(1, 1, 2, 3), pair(1, 5, 7, 12, 20)
		filter := t.whole(size[0], size[1], depth, groups*outputs)
		if t.IntN(8) == 0 { // which makes a NaN of the padding
			filter.values[t.IntN(len(filter.values))] = float32(math.Inf(1))
		}
		for i := range side {
			if !w.Same {
				side[i] += (size[i] - 1) * w.Dilations[i]
			}
		}
		images := t.whole(oneOf(t, 0, 1, 1, 1, 2, 3), side[0], side[1], groups*depth)
		f, inputs := Formula{Window: &w}, []array{images, filter}
		if len(images.values) > 0 && t.IntN(3) == 0 {
			single, channels := [2]int{1, 1}, images.shape[3]
			expand := Window{Strides: single, Dilations: single}
			narrow := t.whole(images.shape[0], side[0], side[1], 1+t.IntN(4))
			weights, bias := t.whole(1, 1, narrow.shape[3], channels), t.whole(channels)
			sums := convolve(expand, narrow, weights)
			images = tabulate(sums.shape, func(index []int) float32 { return sums.at(index...) - bias.at(index...) })
			inputs = []array{narrow, filter, weights, bias}
			f.Expansion = &Formula{
				Operands: []Operand{{}, {Input: 2}, {Input: 3}}, Window: &expand, Steps: []Step{{"Sub", []int{0, 2}}},
			}
		}
		want := convolve(w, images, filter)
		if w.Depthwise {
			inputs[1].shape = []int{size[0], size[1], groups, outputs}
		}
		t.expectWithSteps(f, inputs, want, 0)
	})
}

func convolve(w Window, images, filter array) array {
	shape, depth := []int{images.shape[0], 0, 0, filter.shape[3]}, filter.shape[2]
	for i := range 2 {
		side, extent := images.shape[1+i], (filter.shape[i]-1)*w.Dilations[i]+1
		shape[1+i] = (side+w.Before[i]+w.After[i]-extent)/w.Strides[i] + 1
		if w.Same {
			shape[1+i] = ceilDiv(side, w.Strides[i])
			w.Before[i] = max((shape[1+i]-1)*w.Strides[i]+extent-side, 0) / 2
		}
	}
	return tabulate(shape, func(index []int) (sum float32) {
		group := index[3] / (shape[3] / (images.shape[3] / depth))
		for term := range elements(filter.shape[:3]) {
			y := index[1]*w.Strides[0] + term/depth/filter.shape[1]*w.Dilations[0] - w.Before[0]
			x := index[2]*w.Strides[1] + term/depth%filter.shape[1]*w.Dilations[1] - w.Before[1]
			var pixel float32
			if y >= 0 && y < images.shape[1] && x >= 0 && x < images.shape[2] {
				pixel = images.at(index[0], y, x, group*depth+term%depth)
			}
			sum += pixel * filter.values[term*shape[3]+index[3]]
		}
		return sum
	})
}

func TestRangesAreThoseOfEveryElement(t *testing.T) {
	trials(t, 100, func(t trial) {
		x, infinity := t.whole(MinRangesSize+oneOf(t, 0, t.IntN(100), t.IntN(70_000))), float32(math.Inf(1))
		for range 2 {
			at := oneOf(t, 0, len(x.values)-1, t.IntN(len(x.values)))
			x.values[at] = oneOf(t, 9, -9, 9, -9, infinity, -infinity, infinity-infinity)
		}
		var sum float32
		for _, value := range x.values {
			sum += value
		}
		want := []float32{sum / float32(len(x.values)), slices.Min(x.values), slices.Max(x.values)}
		t.expect(Formula{Operands: []Operand{{}}, Ranges: true}, []array{x}, array{[]int{3}, want})
	})
}

func TestPaddingThatCannotFitIsRefused(t *testing.T) {
	trials(t, 1, func(t trial) {
		w := Window{Strides: [2]int{1, 1}, Dilations: [2]int{30_000, 30_000}, Same: true}
		k := t.kernel(Formula{Operands: []Operand{{}, {Input: 1}}, Window: &w}, processors()[0], 0)
		_, err := t.run(k, t.whole(1, 2, 2, 4000), t.whole(3, 3, 4000, 1))
		if _, refused := errors.AsType[*memory.Error](err); !refused {
			t.Errorf("got %v", err)
		}
	})
}

func TestFunctionsAreNearTheirTrueValues(t *testing.T) {
	const maxUnits = 8 // in the last place
	truth := map[string]func(float64) float64{
		"Sigmoid": func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
		"Tanh":    math.Tanh,
		"Erfc":    math.Erfc,
	}
	infinity := float32(math.Inf(1))
	x := array{values: []float32{0, infinity, -infinity, infinity - infinity, math.MaxFloat32}}
	for bits := uint32(1 << 23); bits < math.Float32bits(infinity); bits += 4999 {
		x.values = append(x.values, math.Float32frombits(bits), -math.Float32frombits(bits))
	}
	x.shape = []int{len(x.values)}
	trials(t, 1, func(t trial) {
		for op, function := range functions {
			if function.isExact != (exactly[op] != nil) || function.isExact == (truth[op] != nil) {
				t.Fatalf("%s has no test", op)
			}
		}
		for op, truth := range truth {
			f := Formula{Operands: []Operand{{}}, Steps: []Step{{op, []int{0}}}}
			got, err := t.run(t.kernel(f, processors()[0], 0), x)
			if err != nil {
				t.Fatal(err)
			}
			t.expect(f, []array{x}, got)
			for i, value := range got.values {
				want := truth(float64(x.values[i]))
				isNear := math.Abs(float64(value)-want) <= maxUnits*0x1p-24*math.Abs(want)+0x1p-125
				if !isNear && !isSame(value, float32(want)) {
					t.Fatalf("%s(%v) is %v, want %v", op, x.values[i], value, want)
				}
			}
		}
	})
}

// The most values are live at once when steps make them one after another, and the rest add them up.
func TestTheLongestFormulaHasEnoughRegisters(t *testing.T) {
	for op, function := range functions {
		for made := 1; made <= MaxSteps; made++ {
			f := Formula{Operands: []Operand{{}}}
			for range made {
				f.Steps = append(f.Steps, Step{op, make([]int, function.arity)})
			}
			for i := 1; len(f.Steps) < MaxSteps; i += 2 {
				f.Steps = append(f.Steps, Step{"Add", []int{min(i, made), min(i+1, made)}})
			}
			if newExpression(&f, offsets{1}).allocate().together(avx2) == 0 {
				t.Errorf("%d of %s need too many registers", made, op)
			}
		}
	}
}

func TestSeveralThreadsCanRunOneKernel(t *testing.T) {
	trials(t, 1, func(t trial) {
		e, y := Equation{"mk", "kn", "mn"}, t.whole(100, 200)
		k := t.kernel(Formula{Operands: []Operand{{}, {Input: 1}}, Equation: &e, Threads: 3}, processors()[0], 1)
		var group sync.WaitGroup
		for _, rows := range []int{1, 2, 40, 90} {
			x := t.whole(rows, 100)
			want, got := multiply(e, x, y, []int{rows, 200}), make([]float32, rows*200)
			group.Go(func() {
				for range 200 {
					clear(got)
					err := k.Run([][]int{x.shape, y.shape}, [][]float32{x.values, y.values},
						func([]int) ([]float32, error) { return got, nil })
					if err != nil || !slices.Equal(got, want.values) {
						t.Errorf("%d rows are wrong: %v", rows, err)
						return
					}
				}
			})
		}
		group.Wait()
	})
}

// Whatever the formula and the shapes, a kernel fills its result and touches nothing else, or fails.
func FuzzKernel(f *testing.F) {
	operands := []Operand{{}, {Input: 1}, {Input: 2, Start: 1, Size: 4}}
	steps := []Step{{"Mul", []int{0, 2}}, {"Tanh", []int{3}}}
	window := Window{Strides: [2]int{1, 2}, Dilations: [2]int{2, 1}, Same: true}
	expansion := Formula{
		Operands: []Operand{{}, {Input: 2}},
		Window:   &Window{Strides: [2]int{1, 1}, Dilations: [2]int{1, 1}},
	}
	for shapes, formula := range map[string]Formula{
		"34 4 5":         {Operands: operands, Steps: steps},
		"73 34 75":       {Operands: operands, Steps: steps, Equation: &Equation{"mk", "kn", "mn"}},
		"73 44 75":       {Operands: operands, Steps: steps, Equation: &Equation{"mk", "kn", "mn"}},
		"2554 3324 6":    {Operands: operands, Steps: steps, Window: &window},
		"5":              {Operands: operands[:1], Ranges: true},
		"1332 3341 1124": {Operands: operands[:2], Window: &window, Expansion: &expansion},
		"2553 3324 4":    {Operands: operands, Steps: steps, Window: &window},
	} {
		f.Add(formula.String(), shapes)
	}
	f.Fuzz(func(t *testing.T, text, shapes string) {
		k, err := NewKernel(text, 0)
		if err != nil || len(shapes) > 15 || k.formula.Window != nil && slices.Max(
			slices.Concat(k.formula.Window.Before[:], k.formula.Window.After[:], k.formula.Window.Dilations[:])) > 20 {
			return
		}
		trial := trial{t, rand.New(rand.NewPCG(uint64(len(text)), 3))}
		var inputs []array
		for digits := range strings.SplitSeq(shapes, " ") {
			var shape []int
			for _, digit := range digits[:min(len(digits), 5)] {
				shape = append(shape, int(digit)%8)
			}
			inputs = append(inputs, trial.whole(shape...))
		}
		if got, err := trial.run(k, inputs...); err == nil && slices.Contains(got.values, 12345) {
			t.Errorf("a part of %v was left unwritten", got.shape)
		}
	})
}
