package session_test

import (
	"testing"

	"github.com/tfrepl/tfrepl/tensor"
)

func BenchmarkRun(b *testing.B) {
	f := open(b)
	x := f.placeholder("x", tensor.Int32, nil)
	fetches := []node{f.op("AddV2", x, 2)}
	for b.Loop() {
		if _, err := f.Run(b.Context(), fetches, feeds{x: 3}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkAddOp(b *testing.B) {
	f := open(b)
	x := f.placeholder("x", tensor.Float32, tensor.Shape{-1, 3})
	f.build(func(build builder) {
		for b.Loop() {
			build.Op("AddV2", x, 2)
		}
	})
}

func BenchmarkCompute(b *testing.B) {
	f := open(b)
	x := tensor.Vector[float32](1, 2, 3)
	f.build(func(build builder) {
		for b.Loop() {
			_, err := f.Compute(b.Context(), build.Op("AddV2", x, 2))
			build.Check(err)
		}
	})
}

func BenchmarkCompileAndRun(b *testing.B) {
	f := open(b)
	x := f.placeholder("x", tensor.Float32, nil)
	for i := 0; b.Loop(); i++ {
		f.run(feeds{x: 1}, f.op("LeakyRelu", x, attrs{"alpha": i}))
	}
}
