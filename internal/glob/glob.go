// Package glob finds paths as Python's glob does with recursive=True. Unlike filepath.Glob it has **,
// leaves hidden names alone, and reports a folder that it cannot read.
//
// It follows links, and never goes round a loop of them. The doublestar library does, and
// lists a file once for each turn, which in a data set would repeat its rows.
package glob

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// Find gives the matching paths, sorted. A pattern that ends in / matches folders alone.
func Find(ctx context.Context, pattern string) ([]string, error) {
	parts := slices.CompactFunc(strings.Split(pattern, "/"), func(a, b string) bool { return a == "**" && b == "**" })
	for i, part := range parts {
		parts[i] = strings.ReplaceAll(part, "[!", "[^")
		if !isPlain(part) {
			if _, err := path.Match(parts[i], ""); err != nil {
				return nil, fmt.Errorf("the pattern %s has a [ that is not closed; [[] matches a bracket", pattern)
			}
		}
	}
	s := search{ctx: ctx}
	if err := s.match("", parts, nil); err != nil {
		return nil, err
	}
	slices.Sort(s.found)
	return slices.Compact(s.found), nil
}

func isPlain(part string) bool { return !strings.ContainsAny(part, "*?[") }

type search struct {
	ctx   context.Context
	found []string
}

// match looks in a folder that is "" or ends in /. Above are the folders that this ** has entered.
func (s *search) match(folder string, parts []string, above []fs.FileInfo) error {
	part, rest := parts[0], parts[1:]
	if isPlain(part) {
		if len(rest) > 0 {
			return s.match(folder+part+"/", rest, nil)
		}
		_, err := os.Lstat(folder + part)
		if err == nil {
			s.found = append(s.found, folder+part)
		}
		return unlessAbsent(err)
	}
	entries, err := os.ReadDir(cmp.Or(folder, "."))
	if err != nil || s.ctx.Err() != nil {
		return cmp.Or(s.ctx.Err(), unlessAbsent(err))
	}
	if part == "**" {
		return s.descend(folder, entries, parts, above)
	}
	for _, entry := range entries {
		matches, _ := path.Match(part, entry.Name())
		switch {
		case !matches || entry.Name()[0] == '.' && part[0] != '.':
		case len(rest) == 0:
			s.found = append(s.found, folder+entry.Name())
		case !entry.Type().IsRegular():
			if err := s.match(folder+entry.Name()+"/", rest, nil); err != nil {
				return err
			}
		}
	}
	return nil
}

// descend follows links to folders, of which data sets are often made, but not round a loop.
func (s *search) descend(folder string, entries []fs.DirEntry, parts []string, above []fs.FileInfo) error {
	here, err := os.Stat(cmp.Or(folder, "."))
	if err != nil || slices.ContainsFunc(above, func(info fs.FileInfo) bool { return os.SameFile(info, here) }) {
		return err
	}
	rest := parts[1:]
	if len(rest) == 0 {
		rest = []string{"*"}
		if folder != "" && above == nil {
			s.found = append(s.found, folder) // ** may stand for nothing
		}
	}
	err = s.match(folder, rest, nil)
	for _, entry := range entries {
		if err == nil && !entry.Type().IsRegular() && entry.Name()[0] != '.' {
			err = s.match(folder+entry.Name()+"/", parts, append(above, here))
		}
	}
	return err
}

func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) || errors.Is(err, syscall.ELOOP) {
		return nil
	}
	return err
}
