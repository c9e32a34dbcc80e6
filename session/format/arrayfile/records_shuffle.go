package arrayfile

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
)

// recordIndex gives records in any order, since it knows where each is. That takes 24 bytes a record.
type recordIndex struct {
	ctx    context.Context
	files  []*input
	places []recordPlace
	done   int
}

type recordPlace struct {
	file, number   int32 // the number is within the file, for messages
	offset, length int64 // of the data
}

// noOffsetsError reports a file that can only be read from start to end.
type noOffsetsError struct{ path, what string }

func (e *noOffsetsError) Error() string { return e.path + " is " + e.what }

func shuffleByOffset(ctx context.Context, paths []string, random *rand.Rand) (Records, error) {
	index := &recordIndex{ctx: ctx}
	for _, path := range paths {
		if err := index.add(path); err != nil {
			index.Close()
			return nil, err
		}
	}
	random.Shuffle(len(index.places), func(i, j int) {
		index.places[i], index.places[j] = index.places[j], index.places[i]
	})
	return index, nil
}

// add reads only the headers of a file's records.
func (x *recordIndex) add(path string) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return &noOffsetsError{path, "a pipe or device"}
	}
	r, err := openRecords(x.ctx, path)
	if err != nil {
		return err
	}
	x.files = append(x.files, r.file)
	if r.compressed {
		return &noOffsetsError{path, "compressed"}
	}
	for {
		place := recordPlace{
			file:   int32(len(x.files) - 1),
			number: int32(r.count),
			offset: r.consumed + recordHeaderSize,
		}
		place.length, err = r.skip()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return describe(x.ctx, "read", path, err)
		}
		x.places = append(x.places, place)
	}
}

// skip passes over the next record of a plain file, and gives its length.
func (r *recordReader) skip() (int64, error) {
	length, err := r.nextLength()
	if err != nil {
		return 0, err
	}
	r.advance(length)
	if r.consumed > r.file.size {
		return 0, damagedRecord(r.count-1, ErrCutOff)
	}
	if rest := length + checksumSize; rest <= int64(r.source.Buffered()) {
		_, err = r.source.Discard(int(rest))
		return length, err
	}
	_, err = r.file.file.Seek(r.consumed, io.SeekStart)
	r.source.Reset(r.file)
	return length, err
}

func (x *recordIndex) Estimate() int { return len(x.places) }

func (x *recordIndex) Close() {
	for _, file := range x.files {
		file.Close()
	}
}

func (x *recordIndex) Take(count int) ([]string, error) { return collectRecords(x.next, count) }

func (x *recordIndex) next() (string, error) {
	if x.done == len(x.places) {
		return "", io.EOF
	}
	place := x.places[x.done]
	x.done++
	file := x.files[place.file]
	record, err := place.read(file)
	if err != nil || x.ctx.Err() != nil {
		return "", describe(x.ctx, "read", file.path, err)
	}
	return record, nil
}

func (p recordPlace) read(file *input) (string, error) {
	data := make([]byte, p.length+checksumSize)
	if _, err := file.file.ReadAt(data, p.offset); err != nil {
		return "", damagedRecord(int(p.number), err)
	}
	return checkedRecord(int(p.number), data)
}
