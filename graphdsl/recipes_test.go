package graphdsl

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// learned says, for each program in examples, what must hold once it has run.
var learned = map[string]string{
	"autoencoder.tfs":     "assert after < before / 10",
	"custom_gradient.tfs": "assert_equal(learned, truth)",
	"gan.tfs":             "assert_close([samples.mean(0), samples.std(0)], [[3, -2], [0.5, 1]], atol=0.3)",
	"heat.tfs":            "assert error < 0.005\nassert_close(run(guess), 0.3, atol=0.001)",
	"kmeans.tfs":          "assert_close(centres[argsort(centres[:, 0])], true_centres[argsort(true_centres[:, 0])], atol=0.3)",
	"mlp.tfs":             "assert accuracy > 0.95 and epoch < 199\nassert_equal(run(loss, validation), best)",
	"transformer.tfs":     "assert written == text[:len(written)]",
	"word2vec.tfs":        "assert all([sorted(most_like(topic[0])) == sorted(topic[1:]) for topic in topics])",
}

func TestEveryRecipeLearns(t *testing.T) {
	testenv.Slow(t)
	paths, err := filepath.Glob(filepath.Join(testenv.Root(), "examples", "*.tfs"))
	if err != nil || len(paths) != len(learned) {
		t.Fatalf("found %d recipes, want %d: %v", len(paths), len(learned), err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			code, err := os.ReadFile(path)
			testenv.Must(t, err)
			check, listed := learned[filepath.Base(path)]
			if !listed {
				t.Fatal("nothing says what it must learn")
			}
			t.Chdir(t.TempDir())
			p := newTestPrompt(t)
			p.must(string(code))
			p.must(check)
		})
	}
}
