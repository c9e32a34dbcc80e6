// Package archive unpacks zip and tar files that anyone may have made. Nothing in one can reach
// outside the folder that it is unpacked into, or fill the disk from a small file.
package archive

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/gzip"
)

// An archive may unpack to maxGain times its size, or to leastAllowed if that is more.
// Trained weights hardly compress at all.
const (
	maxGain      = 100
	leastAllowed = 1 << 30
	maxEntries   = 100_000
)

// HeadSize is how much of a file [Is] needs.
const HeadSize = 512

// Is reports whether a file that begins with head is a zip or tar archive, or is gzipped.
func Is(head []byte) bool { return IsZip(head) || isGzip(head) || isTar(head) }

// IsZip reports whether a file that begins with head is a zip archive.
func IsZip(head []byte) bool { return bytes.HasPrefix(head, []byte("PK\x03\x04")) }

// GzippedFile gives the head of what file unpacks to, if it is gzipped and that is a single file and no tar archive.
func GzippedFile(file io.ReaderAt) (head []byte, ok bool) {
	reader, err := gzip.NewReader(io.NewSectionReader(file, 0, math.MaxInt64))
	if err != nil {
		return nil, false
	}
	head, err = io.ReadAll(io.LimitReader(reader, HeadSize))
	if err != nil {
		return nil, false
	}
	// The oldest tar archives have no mark.
	_, err = tar.NewReader(bytes.NewReader(head)).Next()
	return head, err != nil && !isTar(head)
}

func isGzip(head []byte) bool { return bytes.HasPrefix(head, []byte("\x1f\x8b")) }

func isTar(head []byte) bool {
	magic := head[min(257, len(head)):]
	return bytes.HasPrefix(magic, []byte("ustar\x0000")) || bytes.HasPrefix(magic, []byte("ustar  \x00"))
}

// allowance is what an archive may still unpack to.
type allowance struct {
	limit, used uint64
	entries     int
}

func newAllowance(size int64) *allowance {
	return &allowance{limit: max(leastAllowed, maxGain*uint64(size))}
}

// admit counts an entry, and gives its path within the folder.
func (a *allowance) admit(name string, size uint64) (string, error) {
	path := filepath.Clean(strings.ReplaceAll(name, `\`, "/")) // as some tools on Windows write it
	a.entries++
	switch {
	case !filepath.IsLocal(path):
		return "", fmt.Errorf("its entry %q leaves the archive's folder", name)
	case a.entries > maxEntries:
		return "", fmt.Errorf("it has more entries than the limit of %d", maxEntries)
	case size > a.limit-a.used:
		return "", fmt.Errorf(
			"it unpacks to more than the limit of %s for an archive of its size; if you trust it, unpack it yourself",
			humanize.IBytes(a.limit),
		)
	}
	a.used += size
	return path, nil
}

// OpenZip reads the list of a zip archive's entries, and refuses it as [Unpack] would.
func OpenZip(file *os.File) (*zip.Reader, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	r, err := zip.NewReader(file, info.Size())
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, fmt.Errorf("it is cut off or damaged: %w", err)
	}
	r.RegisterDecompressor(zip.Deflate, flate.NewReader)
	allowed := newAllowance(info.Size())
	for _, entry := range r.File {
		// The reader fails an entry that is larger than it says.
		if _, err := allowed.admit(entry.Name, entry.UncompressedSize64); err != nil {
			return nil, err
		}
	}
	return r, nil
}

// Unpack writes a zip, tar or gzipped tar archive into an empty folder. After an error, the caller must remove that.
func Unpack(ctx context.Context, file *os.File, folder string) error {
	info, err := file.Stat()
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	// Closing the file is what interrupts the copy of a large entry.
	defer context.AfterFunc(ctx, func() { file.Close() })()
	u := &unpacker{root: root, allowed: newAllowance(info.Size())}
	head := make([]byte, HeadSize)
	_, _ = file.ReadAt(head, 0)
	if IsZip(head) { // a short file fails as a tar
		err = u.zip(file)
	} else {
		err = u.tar(io.NewSectionReader(file, 0, info.Size()), isGzip(head))
	}
	return cmp.Or(ctx.Err(), err, u.checkLinks())
}

type unpacker struct {
	root    *os.Root
	allowed *allowance
	links   []string
}

func (u *unpacker) zip(file *os.File) error {
	r, err := OpenZip(file)
	if err != nil {
		return err
	}
	for _, entry := range r.File {
		if entry.Flags&1 != 0 {
			return errors.New("it has a password; unpack it yourself")
		}
		content, err := entry.Open()
		if err != nil {
			return fmt.Errorf("its entry %q: %w", entry.Name, err)
		}
		header := &tar.Header{Typeflag: tar.TypeReg, Name: entry.Name, Size: int64(entry.UncompressedSize64)}
		switch {
		case entry.Mode().IsDir() || strings.HasSuffix(entry.Name, `\`):
			header.Typeflag = tar.TypeDir
		case entry.Mode()&fs.ModeSymlink != 0:
			target, _ := io.ReadAll(io.LimitReader(content, 4096)) // a link that is cut short leads nowhere
			header.Typeflag, header.Linkname = tar.TypeSymlink, string(target)
		}
		if err := cmp.Or(u.add(header, content), content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (u *unpacker) tar(stream io.Reader, gzipped bool) (err error) {
	if gzipped {
		stream, err = gzip.NewReader(stream)
	}
	for entries := tar.NewReader(stream); err == nil; {
		var header *tar.Header
		header, err = entries.Next()
		if header != nil {
			if err := u.add(header, entries); err != nil {
				return err
			}
			err = nil // an insecure path, which add has judged
		}
	}
	if errors.Is(err, io.EOF) { // gzip's checksum comes after the tar's padding
		_, err = io.Copy(io.Discard, io.LimitReader(stream, leastAllowed))
	}
	if err != nil {
		return fmt.Errorf("it is cut off or damaged, or holds no tar archive: %w", err)
	}
	return nil
}

func (u *unpacker) add(header *tar.Header, content io.Reader) error {
	path, err := u.allowed.admit(header.Name, uint64(header.Size))
	if err != nil {
		return err
	}
	err = u.root.MkdirAll(filepath.Dir(path), 0o755)
	if err == nil {
		err = u.create(path, header, content)
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return fmt.Errorf("it is cut off within %q", header.Name)
	case err != nil:
		return fmt.Errorf("its entry %q: %w", header.Name, err)
	}
	return nil
}

// create passes over devices and pipes.
func (u *unpacker) create(path string, header *tar.Header, content io.Reader) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return u.root.MkdirAll(path, 0o755)
	case tar.TypeSymlink:
		u.links = append(u.links, path)
		return u.root.Symlink(header.Linkname, path)
	case tar.TypeLink:
		u.links = append(u.links, path) // it may be a second name for a symbolic one
		return u.root.Link(header.Linkname, path)
	case tar.TypeReg, tar.TypeGNUSparse:
		file, err := u.root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|fs.FileMode(header.Mode)&0o111)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return cmp.Or(err, file.Close())
	}
	return nil
}

// checkLinks comes last, since where a link leads can depend on later ones.
func (u *unpacker) checkLinks() error {
	for _, link := range u.links {
		if _, err := u.root.Stat(link); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("its entry %q is a link that leaves the archive's folder", link)
		}
	}
	return nil
}
