package graphdsl

import (
	"os"
	"path/filepath"
	"testing"
)

// TestAcceptance runs each test function of the scripts in testdata/acceptance.
func TestAcceptance(t *testing.T) {
	paths, err := filepath.Glob("testdata/acceptance/*_test.tfs")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) { runTestsOf(t, path, t.TempDir()) })
	}
}

// runTestsOf runs each test function of a script, in the given folder.
func runTestsOf(t *testing.T, path, folder string) {
	code, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Chdir(folder)
	p := newTestPrompt(t)
	p.must(string(code))
	names := p.TestNames()
	if len(names) == 0 {
		t.Fatal("the script has no test functions")
	}
	for _, name := range names {
		if err := p.CallTest(t.Context(), name, p); err != nil {
			t.Errorf("%s: %s", name, reportOf(err))
		}
	}
}
