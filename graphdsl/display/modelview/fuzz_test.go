package modelview_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/model"
)

// FuzzShow takes a file through the decoder, the importer and the naming of layers.
func FuzzShow(f *testing.F) {
	for _, name := range []string{"compiled/saved_model.pb", "signatures/saved_model.pb", "functions/saved_model.pb", "version1/model.meta"} {
		data, err := os.ReadFile(filepath.Join(fixtures, name))
		testenv.Must(f, err)
		f.Add(data)
	}
	f.Add([]byte(`graph_def {
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "y" op: "Neg" input: "x" }
	}`))
	path := filepath.Join(f.TempDir(), "model.pb")
	f.Fuzz(func(t *testing.T, data []byte) {
		testenv.Must(t, os.WriteFile(path, data, 0o600))
		if summary, _ := modelview.Open(t.Context(), path, model.Options{}); summary != nil {
			if _, err := json.Marshal(summary); err != nil || render.Plain(summary.Doc(true)) == "" {
				t.Errorf("it opens and cannot be shown: %v", err)
			}
		}
	})
}
