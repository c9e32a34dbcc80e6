package model_test

import (
	"cmp"
	"os"
	"testing"

	"github.com/tfrepl/tfrepl/session/model"
)

// BenchmarkLoad loads $TFREPL_BENCH_MODEL, or else a small convolutional network.
func BenchmarkLoad(b *testing.B) {
	path := cmp.Or(os.Getenv("TFREPL_BENCH_MODEL"), "testdata/convolutional")
	s := newSession(b)
	b.ReportAllocs()
	for b.Loop() {
		if _, err := model.Load(b.Context(), s, path, model.Options{}); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkDescribe does the work of tfrepl show, for the same model.
func BenchmarkDescribe(b *testing.B) {
	path := cmp.Or(os.Getenv("TFREPL_BENCH_MODEL"), "testdata/convolutional")
	b.ReportAllocs()
	for b.Loop() {
		m, err := model.Describe(b.Context(), path, model.Options{})
		if err != nil {
			b.Fatal(err)
		}
		m.Layers()
	}
}
