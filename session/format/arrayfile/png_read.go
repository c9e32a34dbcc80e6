package arrayfile

import (
	"context"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"unsafe"

	"github.com/klauspost/compress/flate"

	"github.com/tfrepl/tfrepl/tensor"
)

// The ways in which a PNG stores a row, as differences from the pixels to the left and above.
const (
	noFilter byte = iota
	subFilter
	upFilter
	averageFilter
	paethFilter
)

// readPlainPNG decodes the usual PNG: 8 bits a sample, no palette, no transparent colour, not interlaced. The format
// leaves no choice of pixels for that, so it needs no TensorFlow. For any other, or one with a flaw, it gives nil.
func readPlainPNG(ctx context.Context, content string) *tensor.Tensor {
	shape, packed := splitPlainPNG(content)
	if shape == nil {
		return nil
	}
	pixels := uncleared(int64(shape.Len()))
	width := shape[1] * shape[2]
	filters := make([]byte, shape[0])

	// One core inflates bands of rows while another undoes their filters.
	bandRows := max(64<<10/width, 1)
	inflated := make(chan int, shape[0]/bandRows+1) // how many rows are there so far
	finished := make(chan int)
	go func() {
		above, row := make([]byte, width), 0
		for end := range inflated {
			for ; row < end; row++ {
				current := pixels[row*width:][:width]
				unfilter(filters[row], current, above, shape[2])
				above = current
			}
		}
		finished <- row
	}()
	source := flate.NewReader(strings.NewReader(packed))
	for row := 0; row < shape[0] && ctx.Err() == nil; row++ {
		_, err := io.ReadFull(source, filters[row:row+1])
		if err == nil {
			_, err = io.ReadFull(source, pixels[row*width:][:width])
		}
		if err != nil || filters[row] > paethFilter {
			break
		}
		if (row+1)%bandRows == 0 || row+1 == shape[0] {
			inflated <- row + 1
		}
	}
	close(inflated)
	if <-finished < shape[0] {
		return nil
	}
	return tensor.Adopt(tensor.Uint8, shape, pixels, nil)
}

// splitPlainPNG gives the shape and the deflated rows. Each chunk's checksum is checked, so zlib's own need not be.
func splitPlainPNG(content string) (shape tensor.Shape, packed string) {
	const framing, zlibHeader = 12, 2 // a chunk's length, kind and checksum
	rest, isPNG := strings.CutPrefix(content, pngMagic)
	var parts []string
	for isPNG && len(rest) >= framing {
		chunk := unsafe.Slice(unsafe.StringData(rest), len(rest))
		size := int(binary.BigEndian.Uint32(chunk))
		if size > len(chunk)-framing || crc32.ChecksumIEEE(chunk[4:8+size]) != binary.BigEndian.Uint32(chunk[8+size:]) {
			break
		}
		kind := rest[4:8]
		switch {
		case kind == "IHDR" && len(rest) == len(content)-len(pngMagic):
			shape = plainShape(chunk[8 : 8+size])
			isPNG = shape != nil
		case kind == "IDAT":
			parts = append(parts, rest[8:8+size])
		case kind == "IEND":
			packed = strings.Join(parts, "")
			if len(packed) < zlibHeader {
				return nil, ""
			}
			return shape, packed[zlibHeader:]
		case kind == "tRNS" || kind[0] < 'a': // a capital marks a chunk that a decoder must understand
			isPNG = false
		}
		rest = rest[framing+size:]
	}
	return nil, ""
}

// plainShape reads a header, or gives nil.
func plainShape(header []byte) tensor.Shape {
	const size, depthAt, colorAt = 13, 8, 9
	if len(header) != size || header[depthAt] != 8 || string(header[colorAt+1:]) != "\x00\x00\x00" {
		return nil
	}
	width, height := binary.BigEndian.Uint32(header), binary.BigEndian.Uint32(header[4:])
	shape := tensor.Shape{int(height), int(width), slices.Index(pngColorTypes[:], header[colorAt]) + 1}
	if shape.Len() == 0 {
		return nil
	}
	return shape
}

// unfilter turns a row of differences into samples, of which a pixel has step.
func unfilter(filter byte, row, above []byte, step int) {
	above = above[:len(row)]
	switch filter {
	case subFilter:
		for i := step; i < len(row); i++ {
			row[i] += row[i-step]
		}
	case upFilter:
		addBytes(row, above)
	case averageFilter:
		for i := range step {
			row[i] += above[i] / 2
		}
		for i := step; i < len(row); i++ {
			row[i] += byte((int(row[i-step]) + int(above[i])) / 2)
		}
	case paethFilter:
		addBytes(row[:step], above)
		for i := step; i < len(row); i++ {
			row[i] += paeth(row[i-step], above[i], above[i-step])
		}
	}
}

// addBytes adds eight at a time, without carries from one to the next.
func addBytes(sums, terms []byte) {
	const topBits = 0x8080808080808080
	for len(sums) >= 8 && len(terms) >= 8 {
		a, b := binary.NativeEndian.Uint64(sums), binary.NativeEndian.Uint64(terms)
		binary.NativeEndian.PutUint64(sums, (a&^topBits+b&^topBits)^(a^b)&topBits)
		sums, terms = sums[8:], terms[8:]
	}
	for i := range sums {
		sums[i] += terms[i]
	}
}

// paeth picks the neighbour that is nearest to left + up - corner, the earliest of equals.
// It has no branch, since in a photograph each would be a coin toss.
func paeth(left, up, corner byte) byte {
	a, b, c := int(left), int(up), int(corner)
	fromA, fromB, fromC := max(b-c, c-b), max(a-c, c-a), max(a+b-2*c, 2*c-a-b)
	best := a ^ (a^b)&((fromB-fromA)>>63)
	return byte(best ^ (best^c)&((fromC-min(fromA, fromB))>>63))
}
