package arrayfile

import (
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"os"
	"slices"
)

// A shuffled stream draws from a pool of records, which it fills from several files at once.
const (
	shuffledFiles   = 16
	shuffledRecords = 10_000
	shuffledBytes   = 256 << 20
)

// Stream gives the records of some TFRecord files, and holds only a few at a time.
type Stream struct {
	ctx     context.Context
	random  *rand.Rand // nil keeps the order
	waiting []string
	open    []*recordReader

	pool      []string
	poolBytes int

	read             int   // records
	size, closedSize int64 // bytes of all the files, and of those that have been read
}

// NewStream opens the files as it comes to them. With random, it shuffles them and their records.
func NewStream(ctx context.Context, paths []string, random *rand.Rand) *Stream {
	s := &Stream{ctx: ctx, random: random, waiting: slices.Clone(paths)}
	for _, path := range paths {
		if info, err := os.Stat(path); err == nil { // opening it will give the error
			s.size += info.Size()
		}
	}
	if random != nil {
		random.Shuffle(len(paths), func(i, j int) { s.waiting[i], s.waiting[j] = s.waiting[j], s.waiting[i] })
	}
	return s
}

// Close closes the files that are open.
func (s *Stream) Close() {
	for _, r := range s.open {
		r.file.Close()
	}
	s.open, s.pool = nil, nil
}

// Estimate is how many records there are in all, going by the bytes that those so far took, or -1.
func (s *Stream) Estimate() int {
	taken := s.closedSize
	for _, r := range s.open {
		taken += r.taken()
	}
	if taken == 0 || s.size == 0 {
		return -1
	}
	return max(s.read, int(float64(s.read)*float64(s.size)/float64(taken)))
}

// Take gives the next count records, or all that are left.
func (s *Stream) Take(count int) ([]string, error) {
	next := s.next
	if s.random != nil {
		next = s.draw
	}
	return collectRecords(next, count)
}

func (s *Stream) draw() (string, error) {
	for len(s.pool) < shuffledRecords && s.poolBytes < shuffledBytes {
		record, err := s.next()
		if errors.Is(err, io.EOF) && len(s.pool) > 0 {
			break
		} else if err != nil {
			return "", err
		}
		s.pool, s.poolBytes = append(s.pool, record), s.poolBytes+len(record)
	}
	i, last := s.random.IntN(len(s.pool)), len(s.pool)-1
	record := s.pool[i]
	s.pool[i], s.pool[last] = s.pool[last], ""
	s.pool, s.poolBytes = s.pool[:last], s.poolBytes-len(record)
	return record, nil
}

func (s *Stream) next() (string, error) {
	for {
		for len(s.waiting) > 0 && (len(s.open) == 0 || s.random != nil && len(s.open) < shuffledFiles) {
			if err := s.openNext(); err != nil {
				return "", err
			}
		}
		if len(s.open) == 0 {
			return "", io.EOF
		}
		i := 0
		if len(s.open) > 1 {
			i = s.random.IntN(len(s.open))
		}
		r := s.open[i]
		record, err := r.next()
		if err == nil {
			s.read++
			return record, nil
		} else if !errors.Is(err, io.EOF) {
			return "", describe(s.ctx, "read", r.file.path, err)
		}
		r.file.Close()
		s.open, s.closedSize = slices.Delete(s.open, i, i+1), s.closedSize+r.file.size
	}
}

func (s *Stream) openNext() error {
	path := s.waiting[0]
	file, err := open(s.ctx, path)
	if err != nil {
		return describe(s.ctx, "read", path, err)
	}
	r, err := newRecordReader(file)
	if err != nil {
		file.Close()
		return describe(s.ctx, "read", path, err)
	}
	s.open, s.waiting = append(s.open, r), s.waiting[1:]
	return nil
}
