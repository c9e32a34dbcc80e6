package arrayfile

import (
	"archive/zip"
	"context"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"

	"github.com/tfrepl/tfrepl/internal/memory"
	"github.com/tfrepl/tfrepl/tensor"
)

// A file that unpacks to more than both of these is taken for a decompression bomb.
const (
	maxUnpackedBytes = 1 << 30
	maxExpansion     = 500
)

func checkExpansion(packed int64, unpacked float64) error {
	size := int64(min(unpacked, math.MaxInt64/2))
	if size > maxUnpackedBytes && size/maxExpansion > packed {
		return fmt.Errorf("its %s claim to unpack to %s; above %s the limit is %d times the file's size",
			humanize.IBytes(uint64(packed)), humanize.IBytes(uint64(size)),
			humanize.IBytes(maxUnpackedBytes), maxExpansion)
	}
	if err := memory.Check(size); err != nil {
		return fmt.Errorf("unpacked, it %w", err)
	}
	return nil
}

// npzMembers lists the arrays of an archive.
func npzMembers(file *input) ([]*zip.File, error) {
	archive, err := zip.NewReader(file.file, file.size)
	if err != nil {
		return nil, fmt.Errorf("it is not a whole .npz archive (%w)", err)
	}
	archive.RegisterDecompressor(zip.Deflate, flate.NewReader)
	var members []*zip.File
	seen := map[string]bool{}
	for _, member := range archive.File {
		if member.FileInfo().IsDir() {
			continue
		}
		name := memberName(member)
		if seen[name] {
			return nil, fmt.Errorf("it holds two arrays named %.100q", name)
		}
		seen[name] = true
		members = append(members, member)
	}
	return members, nil
}

func memberName(member *zip.File) string { return strings.TrimSuffix(member.Name, ".npy") }

func readNpz(ctx context.Context, file *input) (Object, error) {
	members, err := npzMembers(file)
	if err != nil {
		return nil, err
	}
	var unpacked float64
	for _, member := range members {
		unpacked += float64(member.UncompressedSize64)
	}
	if err := checkExpansion(file.size, unpacked); err != nil {
		return nil, err
	}
	arrays := Object{}
	for _, member := range members {
		t, err := readMember(ctx, member)
		if err != nil {
			return nil, inArray(memberName(member), err)
		}
		arrays = append(arrays, Field{memberName(member), t})
	}
	return arrays, nil
}

func readMember(ctx context.Context, member *zip.File) (*tensor.Tensor, error) {
	content, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	r := interruptibleReader{ctx, content}
	t, err := readNpy(ctx, r, int64(member.UncompressedSize64))
	if err == nil {
		_, err = io.Copy(io.Discard, r) // the checksum is checked at the end
	}
	return t, err
}

func writeNpz(w io.Writer, arrays Object) error {
	archive := zip.NewWriter(w)
	for _, array := range arrays {
		t, ok := array.Value.(*tensor.Tensor)
		if !ok {
			return fmt.Errorf("%q is not a tensor", array.Name)
		}
		// A fixed date makes equal arrays give equal files.
		member, err := archive.CreateHeader(&zip.FileHeader{
			Name: array.Name + ".npy", Method: zip.Store, Modified: time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC),
		})
		if err == nil {
			err = writeNpy(member, t)
		}
		if err != nil {
			return fmt.Errorf("array %q: %w", array.Name, err)
		}
	}
	return archive.Close()
}
