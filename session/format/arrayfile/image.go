package arrayfile

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"

	"github.com/klauspost/compress/zlib"

	"github.com/tfrepl/tfrepl/tensor"
)

const (
	pngMagic  = "\x89PNG\r\n\x1a\n"
	jpegMagic = "\xff\xd8\xff"
)

// pngColorTypes are those of images with 1 to 4 channels.
var pngColorTypes = [...]byte{0, 4, 2, 6}

// IsImage reports whether some bytes begin as a PNG or JPEG file does.
func IsImage(content string) bool {
	return strings.HasPrefix(content, pngMagic) || strings.HasPrefix(content, jpegMagic)
}

// ImageDecoder runs one of TensorFlow's ops, DecodePng or DecodeJpeg, on the content of a file.
type ImageDecoder func(ctx context.Context, op, content string, dtype tensor.DType) (*tensor.Tensor, error)

// readImage leaves all but the plainest to TensorFlow: decoders differ in what they give and what they
// forgive, and a model should see the same as in Python. It goes by the content, since
// pictures are often misnamed.
func readImage(ctx context.Context, file *input, options Options) (*tensor.Tensor, error) {
	if options.DecodeImage == nil {
		return nil, errors.New("an image cannot be used here")
	}
	content, err := readAll(file, file.size)
	if err != nil {
		return nil, err
	}
	switch {
	case strings.HasPrefix(content, jpegMagic):
		return options.DecodeImage(ctx, "DecodeJpeg", content, tensor.Uint8)
	case strings.HasPrefix(content, pngMagic[:4]):
		dtype, err := pngDType(content)
		if err != nil {
			return nil, err
		}
		if pixels := readPlainPNG(ctx, content); pixels != nil {
			return pixels, nil
		}
		return options.DecodeImage(ctx, "DecodePng", content, dtype)
	}
	return nil, errors.New("it is neither a PNG nor a JPEG image")
}

// pngDType keeps the file's own depth, and refuses a size that cannot be unpacked.
func pngDType(content string) (tensor.DType, error) {
	const depthAt, headerEnd = 24, 33
	if len(content) < headerEnd {
		return tensor.Invalid, errors.New("the image is damaged: " + ErrCutOff.Error())
	}
	dtype := tensor.Uint8
	if content[depthAt] == 16 {
		dtype = tensor.Uint16
	}
	header := []byte(content[:headerEnd])
	width, height := binary.BigEndian.Uint32(header[16:]), binary.BigEndian.Uint32(header[20:])
	if err := checkExpansion(int64(len(content)), float64(width)*float64(height)*float64(4*dtype.Size())); err != nil {
		return tensor.Invalid, fmt.Errorf("it is %d by %d pixels: %w", width, height, err)
	}
	return dtype, nil
}

// writePNG is several times as fast as image/png, which would need a copy with four channels
// and tries five filters on each row.
func writePNG(w io.Writer, t *tensor.Tensor) (err error) {
	shape := t.Shape()
	if len(shape) == 2 {
		shape = append(slices.Clone(shape), 1)
	}
	if len(shape) != 3 || t.Len() == 0 || shape[2] > 4 {
		return fmt.Errorf("an image is [height, width] or [height, width, 1 to 4 channels], not %v", t.Shape())
	}
	if !t.DType().IsInteger() {
		return fmt.Errorf("an image holds integers, not %v; for values from 0 to 1 save cast(round(t * 255), uint8)",
			t.DType())
	}
	if t.DType() != tensor.Uint16 {
		t, err = tensor.Convert(t, tensor.Uint8)
		if err != nil {
			return err
		}
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(shape[1])), uint32(shape[0]))
	header = append(header, byte(8*t.DType().Size()), pngColorTypes[shape[2]-1], 0, 0, 0)
	if _, err := io.WriteString(w, pngMagic); err != nil {
		return err
	}
	if _, err := (pngChunks{w, "IHDR"}).Write(header); err != nil {
		return err
	}
	t.ReadBytes(func(pixels []byte) { err = writePixels(pngChunks{w, "IDAT"}, pixels, shape[0], t.DType().Size()) })
	if err == nil {
		_, err = pngChunks{w, "IEND"}.Write(nil)
	}
	return err
}

// writePixels stores each row as its difference from the row above.
func writePixels(w io.Writer, pixels []byte, rows, sampleSize int) error {
	const level = 7 // lower levels leave a photograph, which has no repeats, at its full size
	chunks := bufio.NewWriterSize(w, 64<<10)
	packed, err := zlib.NewWriterLevel(chunks, level)
	if err != nil {
		return err
	}
	width := len(pixels) / rows
	above, filtered := make([]byte, width), make([]byte, width)
	for row := range slices.Chunk(pixels, width) {
		for i, sample := range row {
			filtered[i] = sample - above[i]
		}
		swapBytes(filtered, sampleSize)
		if _, err := packed.Write([]byte{upFilter}); err != nil {
			return err
		}
		if _, err := packed.Write(filtered); err != nil {
			return err
		}
		above = row
	}
	return cmp.Or(packed.Close(), chunks.Flush())
}

// pngChunks makes a chunk of each write.
type pngChunks struct {
	w    io.Writer
	kind string
}

func (c pngChunks) Write(data []byte) (int, error) {
	chunk := append(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), c.kind...), data...)
	_, err := c.w.Write(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
	return len(data), err
}
