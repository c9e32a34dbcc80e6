package saving

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/internal/statedir"
)

// Rescue writes the variables that the user's names reach to a new checkpoint, and says how to restore it.
// It gives "" if there are none.
func Rescue(st *lib.State) (note string, err error) {
	contents := reachable(st)
	if len(contents.Variables)+len(contents.Tables) == 0 {
		return "", nil
	}
	s, err := st.OpenSession()
	if err != nil {
		return "", err
	}
	all := cmp.Or(statedir.Path("rescue"), os.TempDir())
	mkdirErr := os.MkdirAll(all, 0o700)
	folder, err := os.MkdirTemp(all, time.Now().Format("2006-01-02-150405-"))
	if err != nil {
		return "", errors.Join(mkdirErr, err)
	}
	prefix := filepath.Join(folder, "variables")
	if err := contents.Save(context.Background(), s, prefix); err != nil {
		return "", err
	}
	return fmt.Sprintf(
		"The variables were saved as they stood. Build the model again, without training it, and then: restore(%q)",
		prefix,
	), nil
}
