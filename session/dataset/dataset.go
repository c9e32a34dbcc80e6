// Package dataset feeds data sets to models: arrays in memory, files of rows, and folders of images.
//
//	set, err := dataset.Open(ctx, "test-*.tfrecord")
//	reader, err := set.Bind(dataset.Options{}, m.Default)
//	err = reader.Each(ctx, func(b *dataset.Batch) error { ... })
//
// Files are read a batch at a time, so memory does not grow with the set. Rows count from 0
// over the whole set, in every batch and message.
package dataset

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/glob"
	"github.com/tfrepl/tfrepl/session/format/arrayfile"
	"github.com/tfrepl/tfrepl/tensor"
)

// ErrNoRows is the error for a data set that is empty.
var ErrNoRows = errors.New("the data set has no rows")

// Set is some columns that have rows in common. It holds no file open, and may be read any number of times.
type Set struct {
	columns []arrayfile.Column
	open    func(ctx context.Context, notice func(string)) arrayfile.Rows

	arrays []*array     // if it is in memory
	images *imageFolder // if it is one
}

// Open finds the files of a path or pattern, or the images of a folder, and reads enough to know the columns.
func Open(ctx context.Context, pattern string) (*Set, error) {
	info, err := os.Stat(pattern)
	switch {
	case err == nil && info.IsDir():
		return openImageFolder(ctx, pattern)
	case err == nil: // a name, whatever brackets it has
		return openFiles(ctx, []string{pattern})
	}
	paths, err := glob.Find(ctx, pattern)
	switch {
	case err != nil:
		return nil, err
	case len(paths) == 0:
		return nil, fmt.Errorf("no file matches %s: %w", pattern, fs.ErrNotExist)
	case isImageName(paths[0]):
		return imageSet(paths)
	}
	return openFiles(ctx, paths)
}

// Exists reports whether a text is a path, or a pattern that matches any.
func Exists(ctx context.Context, pattern string) bool {
	if _, err := os.Stat(pattern); err == nil {
		return true
	}
	paths, _ := glob.Find(ctx, pattern) // what is no pattern matches nothing
	return len(paths) > 0
}

// Array is a column in memory.
type Array struct {
	Name   string // "" for the only one
	Values any    // a tensor, or a Go value as for [tensor.From]
}

// OfMap is [Of] with the arrays in the order of their names.
func OfMap(values map[string]any) *Set {
	var arrays []Array
	for _, name := range slices.Sorted(maps.Keys(values)) {
		arrays = append(arrays, Array{name, values[name]})
	}
	return Of(arrays...)
}

// FeedsError is a mistake in how the arguments of [OpenFeeds] are written.
type FeedsError string

func (e FeedsError) Error() string { return string(e) }

// OpenFeeds reads the arguments of a command: one for [Open], or any number of
// KEY=FILE and files of named arrays, which are loaded whole.
func OpenFeeds(ctx context.Context, feeds []string) (*Set, error) {
	if len(feeds) == 1 && !hasKey(feeds[0]) {
		return Open(ctx, feeds[0])
	}
	var arrays []Array
	for _, feed := range feeds {
		loaded, err := loadFeed(ctx, feed)
		if err != nil {
			return nil, err
		}
		for _, field := range loaded {
			if slices.ContainsFunc(arrays, func(a Array) bool { return a.Name == field.Name }) {
				return nil, FeedsError(field.Name + " is given twice")
			}
			arrays = append(arrays, Array{field.Name, field.Value})
		}
	}
	return Of(arrays...), nil
}

// hasKey tells KEY=FILE from a path such as day=3/part.csv.
func hasKey(feed string) bool {
	_, err := os.Stat(feed)
	return err != nil && strings.Contains(feed, "=") && !strings.ContainsAny(feed, "*?")
}

func loadFeed(ctx context.Context, feed string) (arrayfile.Object, error) {
	key, path := "", feed
	if hasKey(feed) {
		key, path, _ = strings.Cut(feed, "=")
	}
	content, err := arrayfile.Load(ctx, path, arrayfile.Options{})
	if err != nil {
		return nil, err
	}
	if t, isArray := content.(*tensor.Tensor); isArray && key != "" {
		return arrayfile.Object{{Name: key, Value: t}}, nil
	}
	if named, hasNames := content.(arrayfile.Object); hasNames && key == "" {
		return named, nil
	}
	return nil, FeedsError(
		"a feed is one data set, or FILE.npz or KEY=FILE.npy for each part, not " + strconv.Quote(feed),
	)
}

// Columns lists the names of the columns.
func (s *Set) Columns() []string { return arrayfile.ColumnNames(s.columns) }

// Column describes the column of a name, or else the only one whose name differs
// from it just in case. Its error is an [*arrayfile.ColumnError].
func (s *Set) Column(name string) (arrayfile.Column, error) {
	found := filter(s.columns, func(c arrayfile.Column) bool { return c.Name == name })
	if len(found) == 0 {
		found = filter(s.columns, func(c arrayfile.Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if name != "" && (len(found) == 1 || len(found) > 1 && found[0].Name == name) {
		return found[0], nil // reading it will refuse a name that is there twice
	}
	missing := &arrayfile.ColumnError{Column: name, Names: s.Columns()}
	return arrayfile.Column{}, fmt.Errorf("cannot use the data set: %w", missing)
}

// InMemory reports whether the set was made by [Of].
func (s *Set) InMemory() bool { return s.arrays != nil }
