package arrayfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
)

// Records that cannot be read by offset are shuffled through a pool, which is filled from several files at once.
const (
	shuffledFiles   = 16
	shuffledRecords = 10_000
	shuffledBytes   = 256 << 20
)

// Records gives those of some TFRecord files, and holds only a few at a time.
type Records interface {
	// Take gives the next count records, or all that are left.
	Take(count int) ([]string, error)
	// Estimate is about how many there are in all, or -1.
	Estimate() int
	Close()
}

// OpenRecords reads files in order, or with random in a shuffled one. Notice is told if that cannot be a full shuffle.
func OpenRecords(ctx context.Context, paths []string, random *rand.Rand, notice func(text string)) (Records, error) {
	if random == nil {
		return newStream(ctx, paths, nil), nil
	}
	shuffled, err := shuffleByOffset(ctx, paths, random)
	if unfit, ok := errors.AsType[*noOffsetsError](err); ok {
		notice(fmt.Sprintf("%v, so records are shuffled only within a pool of %d; "+
			"a sorted file stays roughly sorted, unless it is saved plain or loaded whole", unfit, shuffledRecords))
		return newStream(ctx, paths, random), nil
	}
	return shuffled, err
}

// stream reads each file from start to end, and opens it when it comes to it.
type stream struct {
	ctx     context.Context
	random  *rand.Rand // nil keeps the order
	waiting []string
	open    []*recordReader

	pool      []string
	poolBytes int

	read             int   // records
	size, closedSize int64 // bytes of all the files, and of those that have been read
}

func newStream(ctx context.Context, paths []string, random *rand.Rand) *stream {
	s := &stream{ctx: ctx, random: random, waiting: slices.Clone(paths)}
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

func (s *stream) Close() {
	for _, r := range s.open {
		r.file.Close()
	}
	s.open, s.pool = nil, nil
}

// Estimate goes by the bytes that the records so far took.
func (s *stream) Estimate() int {
	taken := s.closedSize
	for _, r := range s.open {
		taken += r.taken()
	}
	if taken == 0 || s.size == 0 {
		return -1
	}
	return max(s.read, int(float64(s.read)*float64(s.size)/float64(taken)))
}

func (s *stream) Take(count int) ([]string, error) {
	next := s.next
	if s.random != nil {
		next = s.draw
	}
	return collectRecords(next, count)
}

func (s *stream) draw() (string, error) {
	for len(s.pool) < shuffledRecords && s.poolBytes < shuffledBytes {
		record, err := s.next()
		if errors.Is(err, io.EOF) && len(s.pool) > 0 {
			break
		}
		if err != nil {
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

func (s *stream) next() (string, error) {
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
		}
		if !errors.Is(err, io.EOF) {
			return "", describe(s.ctx, "read", r.file.path, err)
		}
		r.file.Close()
		s.open, s.closedSize = slices.Delete(s.open, i, i+1), s.closedSize+r.file.size
	}
}

func (s *stream) openNext() error {
	r, err := openRecords(s.ctx, s.waiting[0])
	if err == nil {
		s.open, s.waiting = append(s.open, r), s.waiting[1:]
	}
	return err
}
