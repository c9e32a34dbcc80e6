package checks

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

func assertGolden(c lib.Call) (lib.Value, error) {
	var path string
	if err := c.Unpack(nil, &path); err != nil {
		return nil, err
	}
	tolerance, err := checkTolerance(c)
	if err != nil {
		return nil, err
	}
	content, err := data.FileContent(c, c.Args[0], path)
	if err != nil {
		return nil, err
	}
	advice := "if the new values are right, `tfrepl test --update` writes them to " + path
	if c.State().Tests.UpdateGolden {
		if writer, err := updateGolden(c, path, content); err != nil {
			return nil, err
		} else if writer != "" {
			advice = fmt.Sprintf("the check at %s has already written %s in this run; give each its own file",
				writer, path)
		}
	}
	golden, err := loadGolden(c, path, content)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, interp.Failf("assert_golden failed: there is no file %s", path).
			Hint("write it with `tfrepl test --update`")
	}
	if err != nil {
		return nil, err
	}
	// Going by way of the file's form turns tuples into lists, as saving them does.
	err = checkMatch(c, data.LoadedValue(content), golden, tolerance)
	if err != nil && !interp.Stops(err) {
		return nil, interp.AsError(err).Hint("%s", advice)
	}
	return nil, err
}

// updateGolden writes a file once in a run, so that every later check of it is a real one.
// If it has been written, it says by which check.
func updateGolden(c lib.Call, path string, content any) (writer string, err error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return "", err
	}
	entry, err := lockLedgerEntry(c.State().Tests.GoldenLedger, path)
	if err != nil {
		return "", err
	}
	defer entry.Close()
	if earlier, err := io.ReadAll(entry); err != nil || len(earlier) > 0 {
		return string(earlier), err
	}
	if err := arrayfile.Save(c.Ctx, path, content); err != nil {
		return "", err
	}
	c.Out.Notice("wrote " + path)
	_, err = fmt.Fprint(entry, *c.Pos())
	return "", err
}

// lockLedgerEntry opens the note of who wrote a golden file, and keeps other processes waiting until it is closed.
func lockLedgerEntry(ledger, path string) (*os.File, error) {
	if ledger == "" {
		return os.OpenFile(os.DevNull, os.O_RDWR, 0)
	}
	folder, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		folder, err = filepath.EvalSymlinks(folder)
	}
	if err != nil {
		return nil, err
	}
	path = filepath.Join(folder, filepath.Base(path))
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	entry, err := os.OpenFile(filepath.Join(ledger, fmt.Sprintf("%x", sha256.Sum256([]byte(path)))),
		os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(entry.Fd()), syscall.LOCK_EX); err != nil {
		entry.Close()
		return nil, err
	}
	return entry, nil
}

// loadGolden reads a file into the form that content had when it was saved there.
func loadGolden(c lib.Call, path string, content any) (lib.Value, error) {
	t, isTensor := content.(*tensor.Tensor)
	var options arrayfile.Options
	if isTensor && (arrayfile.IsTable(path) || arrayfile.Extension(path) == ".txt") {
		options = arrayfile.Options{DType: t.DType(), Header: new(t.DType() == tensor.String)}
	}
	golden, err := data.LoadFile(c, path, options)
	// A table has two axes and an image three, where a last one of size 1 may have been left out.
	g, ok := golden.(*tensor.Tensor)
	if ok && isTensor && arrayfile.Extension(path) != ".npy" &&
		g.Shape().Equal(append(slices.Clone(t.Shape()), 1)) {
		return g.Reshape(t.Shape()), nil
	}
	return golden, err
}
