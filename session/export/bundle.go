package export

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/syndtr/goleveldb/leveldb/opt"
	"github.com/syndtr/goleveldb/leveldb/storage"
	"github.com/syndtr/goleveldb/leveldb/table"
	"google.golang.org/protobuf/proto"

	"github.com/tfrepl/tfrepl/internal/atomicfile"
	"github.com/tfrepl/tfrepl/internal/tfpb"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// bundle is the content of a checkpoint: an index file and a data file.
type bundle struct {
	keys   []string
	values []*tensor.Tensor
}

func dataFile(prefix string, shards int) string {
	return fmt.Sprintf("%s.data-00000-of-%05d", prefix, shards)
}

// write uses a session of its own, so that the files land here even if the variables live on a worker.
func (c bundle) write(ctx context.Context, prefix string) error {
	prefix, err := filepath.Abs(prefix) // or TensorFlow could take it for a URL
	if err != nil {
		return err
	}
	local, err := session.New(session.Options{})
	if err != nil {
		return err
	}
	err = local.Build(session.Scope{}, func(b *session.Builder) {
		// The files must not be written to after the caller has cleared them away.
		_, err := local.Compute(context.WithoutCancel(ctx), b.Op("SaveV2", prefix, c.keys, make([]string, len(c.keys)), c.values))
		if failure, ok := errors.AsType[*session.RunError](err); ok {
			// TensorFlow names its temporary file, and then the cause.
			text := failure.Err.Error()
			err = errors.New(strings.ToLower(strings.TrimSpace(text[strings.LastIndex(text, ";")+1:])))
		}
		b.Check(err)
	})
	return errors.Join(err, local.Close(), ctx.Err())
}

func (c bundle) replace(ctx context.Context, prefix string) error {
	if err := c.stageAndCommit(ctx, prefix); err != nil {
		if failure, ok := errors.AsType[*fs.PathError](err); ok {
			err = failure.Err
		}
		return fmt.Errorf("cannot write the checkpoint %s: %w", prefix, err)
	}
	return nil
}

func (c bundle) stageAndCommit(ctx context.Context, prefix string) error {
	folder, name := filepath.Split(prefix)
	if name == "" || name == "." || name == ".." {
		return fmt.Errorf("it needs a name for its files to start with, as in %s", filepath.Join(prefix, "model"))
	}
	folder = filepath.Clean(folder)
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(folder, ".checkpoint-*.tmp")
	if err != nil {
		return err
	}
	defer os.RemoveAll(stage)
	staged := filepath.Join(stage, "new")
	if err := c.write(ctx, staged); err != nil {
		return err
	}
	for _, step := range commitSteps(staged, prefix) {
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

// commitSteps moves a staged checkpoint to prefix, which names a whole checkpoint after every step.
//
// Two files cannot be replaced at once, but the index decides the data file's name through its
// count of shards. So the index first points at the new data under a count that is not in use.
func commitSteps(staged, prefix string) []func() error {
	moveData := func() error { return os.Rename(dataFile(staged, 1), dataFile(prefix, 1)) }
	writeIndex := func(shards int) func() error {
		return func() error {
			return atomicfile.Write(prefix+".index", func(w io.Writer) error { return copyIndex(w, staged+".index", shards) })
		}
	}
	if !exists(prefix + ".index") {
		return []func() error{moveData, writeIndex(1)}
	}
	spare := 2
	for exists(dataFile(prefix, spare)) {
		spare++
	}
	return []func() error{
		func() error { return duplicate(dataFile(staged, 1), dataFile(prefix, spare), dataFile(prefix, 1)) },
		writeIndex(spare),
		moveData,
		writeIndex(1),
		func() error { return removeOtherShards(prefix) },
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// duplicate flushes a file, gives it the permissions of the one it will replace, and a second name.
func duplicate(path, second, replaced string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	if old, err := os.Stat(replaced); err == nil {
		if err := file.Chmod(old.Mode().Perm()); err != nil {
			return err
		}
	}
	if err := file.Sync(); err != nil || os.Link(path, second) == nil {
		return err
	}
	return atomicfile.Write(second, func(w io.Writer) error { // the file system has no links
		_, err := io.Copy(w, file)
		return err
	})
}

// copyIndex copies an index, which is a LevelDB table, with another count of shards in its header.
func copyIndex(w io.Writer, path string, shards int) error {
	index, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	reader, err := table.NewReader(bytes.NewReader(index), int64(len(index)), storage.FileDesc{}, nil, nil, nil)
	if err != nil {
		return err
	}
	defer reader.Release()
	rows := reader.NewIterator(nil, nil)
	defer rows.Release()
	writer := table.NewWriter(w, &opt.Options{Compression: opt.NoCompression})
	for rows.Next() {
		value := rows.Value()
		if len(rows.Key()) == 0 {
			var header tfpb.BundleHeaderProto
			if err := proto.Unmarshal(value, &header); err != nil {
				return err
			}
			header.NumShards = int32(shards)
			if value, err = proto.Marshal(&header); err != nil {
				return err
			}
		}
		if err := writer.Append(rows.Key(), value); err != nil {
			return err
		}
	}
	return errors.Join(rows.Error(), writer.Close())
}

func removeOtherShards(prefix string) error {
	folder, name := filepath.Dir(prefix), filepath.Base(prefix)
	entries, err := os.ReadDir(folder)
	shard := regexp.MustCompile(`^\.data-\d{5}-of-\d{5}$`)
	for _, entry := range entries {
		if suffix, ok := strings.CutPrefix(entry.Name(), name); ok && shard.MatchString(suffix) && entry.Name() != dataFile(name, 1) {
			err = errors.Join(err, os.Remove(filepath.Join(folder, entry.Name())))
		}
	}
	return err
}
