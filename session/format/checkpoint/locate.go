package checkpoint

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

const indexSuffix = ".index"

var (
	bundleSuffix   = regexp.MustCompile(`\.(index|data-\d+-of-\d+)$`)
	version1Suffix = regexp.MustCompile(`-[\d?]{5}-of-(\d{5})$`)
	newestLine     = regexp.MustCompile(`(?m)^\W*model_checkpoint_path(\s*:.*)$`)
)

// location is where a checkpoint's files are.
type location struct {
	path     string
	version1 []string // its shards; nil for a bundle
}

// Is reports whether path names a checkpoint, which may be damaged. A SavedModel does not count.
func Is(path string) bool {
	if bundleSuffix.MatchString(path) {
		return true
	}
	if isFile(savedModelIndex(path)) && !isFile(path+indexSuffix) {
		return false
	}
	found, err := locate(path)
	if err != nil {
		return isFile(stateFile(path))
	}
	return found.version1 == nil || isTable(found.version1[0])
}

func locate(path string) (location, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return location{}, err
	}
	if info, err := os.Stat(path); err == nil && !isFile(path+indexSuffix) {
		switch {
		case info.IsDir():
			path, err = chooseInFolder(path)
		case filepath.Base(path) == "checkpoint" && !isTable(path):
			path, err = newestIn(filepath.Dir(path))
		}
		if err != nil {
			return location{}, err
		}
	}
	return locatePrefix(path)
}

func locatePrefix(path string) (location, error) {
	prefix := path
	if !isFile(path + indexSuffix) {
		prefix = bundleSuffix.ReplaceAllString(path, "")
	}
	if isFile(prefix + indexSuffix) {
		return location{path: prefix}, nil
	}
	if sharded, ok := locateShards(prefix); ok {
		return sharded, nil
	}
	if isFile(prefix) {
		return location{prefix, []string{prefix}}, nil
	}
	return location{}, missing(prefix + indexSuffix)
}

// locateShards lists the shards of version 1, given their prefix, their pattern or one of them.
func locateShards(path string) (location, bool) {
	if !version1Suffix.MatchString(path) && !isFile(path) {
		siblings, _ := os.ReadDir(filepath.Dir(path))
		for _, sibling := range siblings {
			if version1Suffix.ReplaceAllString(sibling.Name(), "") == filepath.Base(path) {
				path = filepath.Join(filepath.Dir(path), sibling.Name())
			}
		}
	}
	suffix := version1Suffix.FindStringSubmatch(path)
	if suffix == nil {
		return location{}, false
	}
	prefix := strings.TrimSuffix(path, suffix[0])
	found := location{path: prefix + "-?????-of-" + suffix[1]}
	count, _ := strconv.Atoi(suffix[1]) // five digits
	for shard := range count {
		found.version1 = append(found.version1, fmt.Sprintf("%s-%05d-of-%05d", prefix, shard, count))
	}
	return found, count > 0
}

func stateFile(folder string) string { return filepath.Join(folder, "checkpoint") }

func savedModelIndex(folder string) string {
	return filepath.Join(folder, "variables", "variables"+indexSuffix)
}

func chooseInFolder(folder string) (string, error) {
	if isFile(savedModelIndex(folder)) {
		return savedModelIndex(folder), nil
	}
	if isFile(stateFile(folder)) {
		return newestIn(folder)
	}
	indexes, _ := fs.Glob(os.DirFS(folder), "*"+indexSuffix) // the pattern is valid
	switch len(indexes) {
	case 0:
		return "", fmt.Errorf("the folder %s holds no checkpoint", folder)
	case 1:
		return filepath.Join(folder, indexes[0]), nil
	}
	return "", fmt.Errorf(
		"the folder %s holds %d checkpoints and no file that says which is the newest; name one, such as %s",
		folder,
		len(indexes),
		filepath.Join(folder, strings.TrimSuffix(indexes[len(indexes)-1], indexSuffix)),
	)
}

// newestIn reads the file in which TensorFlow notes the checkpoint that it last wrote to a folder.
func newestIn(folder string) (string, error) {
	state, err := os.ReadFile(stateFile(folder))
	if err != nil {
		return "", err
	}
	var newest wrapperspb.BytesValue
	line := newestLine.FindSubmatch(state)
	if line == nil || prototext.Unmarshal(append([]byte("value"), line[1]...), &newest) != nil {
		return "", fmt.Errorf("%s does not name a checkpoint in its model_checkpoint_path", stateFile(folder))
	}
	// The path is often that of the machine which trained the model, and the folder a copy.
	path := strings.ReplaceAll(string(newest.GetValue()), `\`, "/")
	candidates := []string{filepath.Join(folder, path), filepath.Join(folder, filepath.Base(path))}
	if filepath.IsAbs(path) {
		candidates = append(candidates, path)
	}
	for _, candidate := range candidates {
		if _, err := locatePrefix(candidate); err == nil {
			return candidate, nil
		}
	}
	return "", fmt.Errorf("%s names the checkpoint %s, which is not there", stateFile(folder), path)
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func missing(path string) error { return fmt.Errorf("the variables are missing: there is no %s", path) }

// open opens one of a checkpoint's files, and gives its size.
func open(path string) (*os.File, int64, error) {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, 0, missing(path)
	case err != nil:
		return nil, 0, err
	case !info.Mode().IsRegular(): // a pipe would never answer
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	return file, info.Size(), err
}
