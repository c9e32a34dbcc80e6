package arrayfile

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestAnyDamageGivesTheFileAndTheRecord(t *testing.T) {
	const recordSize = recordHeaderSize + 3 + checksumSize
	whole := saved(t, "a.tfrecord", tensor.Vector("abc", "def", "ghi"))
	for at := recordHeaderSize; at < len(whole); at++ {
		flipped := []byte(whole)
		flipped[at] ^= 0x10
		damaged := []string{string(flipped)}
		if at%recordSize != 0 {
			damaged = append(damaged, whole[:at])
		}
		for _, content := range damaged {
			path := filepath.Join(t.TempDir(), "train-00000-of-00001")
			testenv.Must(t, os.WriteFile(path, []byte(content), 0o666))
			_, loadErr := Load(t.Context(), path, Options{})
			stream := newStream(t.Context(), []string{path}, nil)
			_, streamErr := stream.Take(10)
			stream.Close()
			want := fmt.Sprintf("%s: record %d (counting from 0) is damaged", path, at/recordSize)
			if !strings.Contains(fmt.Sprint(loadErr), want) || !strings.Contains(fmt.Sprint(streamErr), want) {
				t.Errorf("damage at byte %d gave %v and %v", at, loadErr, streamErr)
			}
		}
	}
	packed := saved(t, "a.tfrecord.gz", tensor.Vector("abc", "def", "ghi"))
	for at := 1; at < len(packed); at++ {
		if got, err := loadContent(t, "a.tfrecord.gz", packed[:at], Options{}); err == nil {
			t.Errorf("the first %d bytes of a gzipped file gave %s", at, spell(got))
		}
	}
}

// shards writes files of records that are in order when sorted.
func shards(t *testing.T, files, each int) (paths, records []string) {
	for i := range files {
		for range each {
			records = append(records, fmt.Sprintf("%0100d", len(records)))
		}
		paths = append(paths, filepath.Join(t.TempDir(), "a.tfrecord"+strings.Repeat(".gz", i%2)))
		testenv.Must(t, Save(t.Context(), paths[i], tensor.Vector(records[i*each:]...)))
	}
	return paths, records
}

func TestAShuffledStreamGivesEachRecordOnce(t *testing.T) {
	paths, records := shards(t, shuffledFiles+2, shuffledRecords/4)
	for _, random := range []*rand.Rand{nil, rand.New(rand.NewPCG(1, 2))} {
		stream := newStream(t.Context(), paths, random)
		got, err := stream.Take(len(records) + 1)
		testenv.Must(t, err)
		if slices.IsSorted(got) != (random == nil) || !slices.Equal(slices.Sorted(slices.Values(got)), records) ||
			stream.Estimate() != len(records) {
			t.Errorf("got %d records of %d, estimated as %d; sorted: %v",
				len(got), len(records), stream.Estimate(), slices.IsSorted(got))
		}
	}
}

func TestAStreamKeepsItsMemoryLevel(t *testing.T) {
	paths, _ := shards(t, 1, 2*shuffledRecords)
	live := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	stream := newStream(t.Context(), slices.Repeat(paths, 20), rand.New(rand.NewPCG(1, 2)))
	defer stream.Close()
	var early int64
	for i := range 300 {
		_, err := stream.Take(1000)
		testenv.Must(t, err)
		if i == 30 {
			early = live()
		}
	}
	if grown := live() - early; grown > 1<<20 {
		t.Errorf("ten times the records took %d bytes more", grown)
	}
	if got, want := stream.Estimate(), 40*shuffledRecords; got < want*99/100 || got > want*101/100 {
		t.Errorf("estimated %d records of %d", got, want)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add(saved(f, "a.tfrecord", tensor.Vector("abc", "")))
	f.Add(saved(f, "a.tfrecord.gz", tensor.Vector("abc", "")))
	f.Fuzz(func(t *testing.T, content string) {
		got, err := loadContent(t, "a.tfrecord", content, Options{})
		if err != nil || len(content) < recordHeaderSize || !IsRecordHeader([]byte(content[:recordHeaderSize])) {
			return
		}
		var again strings.Builder
		testenv.Must(t, writeRecords(&again, got))
		if again.String() != content {
			t.Errorf("%q was read as %s", content, spell(got))
		}
	})
}
