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
