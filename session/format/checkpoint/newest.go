package checkpoint

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/tfrepl/tfrepl/internal/atomicfile"
)

// MarkNewest makes the file "checkpoint" beside prefix, if there is one, name that checkpoint as its folder's newest.
// The file's list of all checkpoints stays as it is, since TensorFlow deletes the older ones on that list.
func MarkNewest(prefix string) error {
	folder, name := filepath.Split(strings.TrimSuffix(prefix, indexSuffix))
	path := stateFile(folder)
	if !isFile(path) || isTable(path) {
		return nil
	}
	state, err := os.ReadFile(path)
	if line := newestLine.FindSubmatchIndex(state); err == nil && line != nil {
		err = atomicfile.Write(path, func(w io.Writer) error {
			_, err := w.Write(slices.Concat(state[:line[2]], []byte(": "+strconv.Quote(name)), state[line[3]:]))
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the checkpoint %s was written, but its folder still names an older one as the newest: %w",
			prefix, err)
	}
	return nil
}
