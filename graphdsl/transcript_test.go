package graphdsl

import (
	"flag"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	textdiff "github.com/rogpeppe/go-internal/diff"
)

var rewriteFiles = flag.Bool("rewrite", false, "rewrite transcripts and generated pages in place of checking them")

// TestTranscripts replays each ```pycon block of testdata on a new engine. An entry
// starts with ">>> " and goes on with "... "; the lines after it are its output or its error.
func TestTranscripts(t *testing.T) {
	paths, err := filepath.Glob("testdata/transcripts/*.md")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no transcripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			page, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			checkCurrent(t, path, func() string { return replayPage(t, string(page), nodeNumber) })
		})
	}
}

// checkCurrent compares a file with what generate, run in an empty folder, makes of it.
func checkCurrent(t *testing.T, path string, generate func() string) {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(t.TempDir())
	got := []byte(generate())
	if *rewriteFiles {
		if err := os.WriteFile(path, got, 0o666); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if difference := textdiff.Diff(path, want, "now", got); err != nil || difference != nil {
		t.Errorf("%s\n%v\nif this is right: go test ./graphdsl -run '%s' -rewrite", difference, err, t.Name())
	}
}

func replayPage(t *testing.T, page string, varying *regexp.Regexp) string {
	t.Helper()
	const opening, closing = "```pycon\n", "```\n"
	parts := strings.Split(page, opening)
	for i, part := range parts[1:] {
		block, after, _ := strings.Cut(part, closing)
		parts[i+1] = replayBlock(newTestPrompt(t), block, varying) + closing + after
	}
	return strings.Join(parts, opening)
}

var (
	// nodeNumber matches what depends on how many nodes the session has made.
	nodeNumber = regexp.MustCompile(`_\d+\b`)
	// longNodeNumber spares the one digit that Keras puts after a layer, which is part of its name.
	longNodeNumber = regexp.MustCompile(`_\d\d+\b`)
)

func replayBlock(prompt *testPrompt, block string, varying *regexp.Regexp) string {
	var replayed strings.Builder
	for _, entry := range strings.Split("\n"+block, "\n>>> ")[1:] {
		lines := strings.Split(entry, "\n")
		code := lines[:1:1]
		for _, line := range lines[1:] {
			more, continues := strings.CutPrefix(line, "... ")
			if !continues {
				break
			}
			code = append(code, more)
		}
		text, err := prompt.try(strings.Join(code, "\n"))
		if err != nil {
			text += reportOf(err) + "\n"
		}
		replayed.WriteString(">>> " + strings.Join(code, "\n... ") + "\n" + varying.ReplaceAllString(text, "_N"))
	}
	return replayed.String()
}
