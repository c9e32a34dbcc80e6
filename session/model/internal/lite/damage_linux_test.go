package lite_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
	"github.com/tfrepl/tfrepl/tensor"
)

// TestDamagedFilesEndInBoundedMemory changes one small number of a file at a time. The sizes, strides, paddings and
// indices are among those.
func TestDamagedFilesEndInBoundedMemory(t *testing.T) {
	testenv.Slow(t)
	const mutants, allowedKB = 400, 512 << 10
	s, path := newSession(t), filepath.Join(t.TempDir(), "m.tflite")
	random, before := rand.New(rand.NewPCG(uint64(*seed), 1)), peakKB(t)
	for _, name := range []string{"growing_float32", "small_int8", "lstm_float32", "pruned_sparse"} {
		sound, err := os.ReadFile(fixture(name))
		testenv.Must(t, err)
		offsets := offsetsOfSmallNumbers(sound)
		for range mutants {
			data, at := slices.Clone(sound), offsets[random.IntN(len(offsets))]
			data[at+random.IntN(4)] = []byte{0, 1, 0x10, 0x7f, 0xff}[random.IntN(5)]
			testenv.Must(t, os.WriteFile(path, data, 0o600))
			mutant := fmt.Sprintf("%s with % x at %d", name, data[at:at+4], at)

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			err := loadAndCall(ctx, s, path)
			if ctx.Err() != nil {
				t.Fatalf("%s did not end: %v", mutant, err)
			}
			cancel()
			if grown := peakKB(t) - before; grown > allowedKB {
				t.Fatalf("%s took %d kB, and gave %v", mutant, grown, err)
			}
		}
	}
}

func peakKB(t *testing.T) int64 {
	var usage syscall.Rusage
	testenv.Must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return usage.Maxrss
}

func offsetsOfSmallNumbers(data []byte) (offsets []int) {
	for at := 0; at+4 <= len(data); at += 4 {
		if binary.LittleEndian.Uint32(data[at:]) <= 16 {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

// loadAndCall feeds zeros, but none to an input that has become large, since its caller would not have so many.
func loadAndCall(ctx context.Context, s *session.Session, path string) error {
	const maxInputBytes = 1 << 16
	m, err := model.Load(ctx, s, path, model.Options{})
	if err != nil {
		return err
	}
	inputs := map[string]any{}
	for _, port := range m.Default.Inputs {
		shape := tensor.Shape{}
		for _, size := range port.Shape {
			shape = append(shape, max(size, 1))
		}
		if port.DType.IsNumeric() && shape.Bytes(port.DType) <= maxInputBytes {
			inputs[port.Key], err = tensor.Zeros(port.DType, shape)
		}
		if err != nil {
			return err
		}
	}
	_, err = m.Default.Call(ctx, inputs)
	return err
}

func TestADamagedSizeIsNamed(t *testing.T) {
	data, err := os.ReadFile(fixture("growing_float32"))
	testenv.Must(t, err)
	encode := func(multiples ...int32) []byte {
		encoded, err := binary.Append(nil, binary.LittleEndian, multiples)
		testenv.Must(t, err)
		return encoded
	}
	path := filepath.Join(t.TempDir(), "m.tflite")
	testenv.Must(t, os.WriteFile(path, bytes.ReplaceAll(data, encode(1, 2, 1, 1), encode(1, 1<<16, 1, 1)), 0o600))
	testenv.WantError(t, loadAndCall(t.Context(), newSession(t), path), "TILE", "damaged", "[1, 12, 6, 2]")
}
