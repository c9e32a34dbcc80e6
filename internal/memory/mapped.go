package memory

import (
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// Map allocates n bytes, which may hold anything, or refuses as [Check] does. They are outside Go's heap, where
// the collector would let garbage grow to their size, and count as by [Hold] until they are freed.
func Map(n int64) (data []byte, free func(), err error) {
	if err := Check(n); err != nil {
		return nil, nil, err
	}
	Hold(n) // first, since a collection may leave pages spare
	pages, err := spare.take(int(n))
	if err != nil {
		Release(n)
		return nil, nil, err
	}
	free = func() {
		spare.put(pages)
		Release(n)
	}
	return pages[:n:n], free, nil
}

// sparePages keeps the mappings that were freed last. Having the system clear new ones takes longer than
// reading a file into them.
type sparePages struct {
	sync.Mutex
	mappings [][]byte // the latest is last
	bytes    int
}

var spare sparePages

const maxSpareBytes = 2 * minSlack

func (s *sparePages) take(n int) ([]byte, error) {
	s.Lock()
	defer s.Unlock()
	for i, pages := range slices.Backward(s.mappings) {
		if n <= len(pages) && len(pages) <= n+n/4 {
			s.mappings, s.bytes = slices.Delete(s.mappings, i, i+1), s.bytes-len(pages)
			return pages, nil
		}
	}
	pages, err := unix.Mmap(-1, 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON)
	if err == nil {
		preferHugePages(pages)
	}
	return pages, err
}

func (s *sparePages) put(pages []byte) {
	s.Lock()
	s.mappings, s.bytes = append(s.mappings, pages), s.bytes+len(pages)
	s.Unlock()
	s.trimTo(maxSpareBytes)
}

func (s *sparePages) trimTo(bytes int) {
	s.Lock()
	defer s.Unlock()
	for s.bytes > bytes {
		oldest := s.mappings[0]
		s.mappings, s.bytes = s.mappings[1:], s.bytes-len(oldest)
		_ = unix.Munmap(oldest) // fails only for memory that was not mapped
	}
}
