package arrayfile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

// pngOf frames rows that each begin with their filter, after some other chunks.
func pngOf(t testing.TB, shape tensor.Shape, rows []byte, chunks map[string]string) string {
	var file strings.Builder
	write := func(kind string, data []byte) {
		_, err := pngChunks{&file, kind}.Write(data)
		testenv.Must(t, err)
	}
	file.WriteString(pngMagic)
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(shape[1])), uint32(shape[0]))
	write("IHDR", append(header, 8, pngColorTypes[shape[2]-1], 0, 0, 0))
	for kind, data := range chunks {
		write(kind, []byte(data))
	}
	var packed bytes.Buffer
	w := zlib.NewWriter(&packed)
	_, _ = w.Write(rows) // to a buffer
	testenv.Must(t, w.Close())
	write("IDAT", packed.Next(1))
	write("IDAT", packed.Bytes())
	write("IEND", nil)
	return file.String()
}

func TestPlainPNGsHaveTensorFlowsPixels(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 7))
	for i := range 24 {
		shape := tensor.Shape{1 + random.IntN(200), 1 + random.IntN(200), 1 + i%4}
		var rows []byte
		spread := []int{3, 256}[i/4%2] // small differences make ties for Paeth's filter
		for range shape[0] {
			rows = append(rows, byte(random.IntN(int(paethFilter)+1)))
			for range shape[1:].Len() {
				rows = append(rows, byte(random.IntN(spread)-1))
			}
		}
		content := pngOf(t, shape, rows, map[string]string{"gAMA": "\x00\x00\xb1\x8f"})
		want, err := decodeImage(t.Context(), "DecodePng", content, tensor.Uint8)
		testenv.Must(t, err)
		got := readPlainPNG(t.Context(), content)
		if got == nil || !got.Shape().Equal(want.Shape()) ||
			!bytes.Equal(tensor.Values[uint8](got), tensor.Values[uint8](want)) {
			t.Fatalf("a PNG of %v was read as %v", shape, got)
		}
	}
}

func TestOtherPNGsAreLeftToTensorFlow(t *testing.T) {
	shape := tensor.Shape{1, 1, 1}
	plain := pngOf(t, shape, []byte{0, 7}, nil)
	for what, content := range map[string]string{
		"a transparent colour": pngOf(t, shape, []byte{0, 7}, map[string]string{"tRNS": "\x00\x07"}),
		"an unknown filter":    pngOf(t, shape, []byte{5, 7}, nil),
		"too few pixels":       pngOf(t, shape, []byte{0}, nil),
		"no end":               plain[:len(plain)-1],
		"a wrong checksum":     plain[:len(plain)-13] + "?" + plain[len(plain)-12:],
	} {
		if got := readPlainPNG(t.Context(), content); got != nil {
			t.Errorf("a PNG with %s was read as %v", what, got)
		}
	}
}

func FuzzPlainPNG(f *testing.F) {
	f.Add(byte(2), byte(2), byte(0), []byte{4, 1, 2, 3, 9, 9})
	f.Fuzz(func(t *testing.T, height, width, channels byte, rows []byte) {
		shape := tensor.Shape{int(height), int(width), 1 + int(channels%4)}
		if got := readPlainPNG(t.Context(), pngOf(t, shape, rows, nil)); got != nil && len(rows) <= got.Len() {
			t.Errorf("%d bytes gave %s", len(rows), got.Type())
		}
		readPlainPNG(t.Context(), pngMagic+string(rows))
	})
}
