package history

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func add(t testing.TB, h *History, entries ...string) {
	t.Helper()
	for _, code := range entries {
		if err := h.Add(code); err != nil {
			t.Error(err)
		}
	}
}

func write(t testing.TB, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "history.jsonl")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func expect(t *testing.T, h *History, want ...string) {
	t.Helper()
	if got := h.Entries(); !slices.Equal(got, want) {
		t.Errorf("entries = %q, want %q", got, want)
	}
}

func TestEntriesComeBackWholeFromAPrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "history.jsonl")
	entries := []string{"def f():\n\n\treturn \"日本\\n\" < 1", "\x1b[2J\x00"}
	add(t, New(path), entries[0], entries[0], entries[1])
	expect(t, New(path), entries...)
	for _, name := range []string{path, filepath.Dir(path)} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s is not private: %v, %v", name, info, err)
		}
	}
}

func TestTheStoredFormatIsRead(t *testing.T) {
	h := New(write(t, `{"time":"2027-01-02T07:30:00Z","code":"x = 1"}`+"\n"+
		`{"code":"a\nb","later":[1]}`+"\r\n\nnot JSON\n"+`{"other":1}`+"\n"))
	expect(t, h, "x = 1", "a\nb")
}

func TestACutOffWriteCostsOnlyItself(t *testing.T) {
	path := write(t, `{"code":"one"}`+"\n"+`{"code":"tw`)
	add(t, New(path), "three")
	expect(t, New(path), "one", "three")
}

func TestOtherPromptsAreSeenButComeEarlier(t *testing.T) {
	path := write(t, "")
	mine, theirs := New(path), New(path)
	add(t, mine, "mine")
	mine.Entries()
	add(t, theirs, "theirs")
	expect(t, mine, "mine", "theirs", "mine")
}

func TestPromptsWritingAtOnceLoseNothing(t *testing.T) {
	const prompts, each = 8, 50
	path := write(t, "")
	var writers sync.WaitGroup
	for p := range prompts {
		writers.Go(func() {
			h := New(path)
			for i := range each {
				add(t, h, fmt.Sprint(p, i, strings.Repeat("x", 100*i)))
			}
		})
	}
	writers.Wait()
	if got := len(slices.Compact(slices.Sorted(slices.Values(New(path).Entries())))); got != prompts*each {
		t.Errorf("%d different entries, want %d", got, prompts*each)
	}
}

func TestOnlyTheEndOfAHugeFileIsRead(t *testing.T) {
	filler := `{"code":"` + strings.Repeat("x", 1000) + "\"}\n"
	entries := New(write(t, `{"code":"first"}`+"\n"+strings.Repeat(filler, 5000)+`{"code":"last"}`+"\n")).Entries()
	if entries[0] == "first" || entries[len(entries)-1] != "last" || len(entries) < 4000 {
		t.Errorf("%d entries, from %.10q to %.10q", len(entries), entries[0], entries[len(entries)-1])
	}
}

func TestAnUnwritableFileStillRecalls(t *testing.T) {
	h := New(filepath.Join(write(t, ""), "under-a-file"))
	if h.Add("x") == nil {
		t.Error("Add gave no error")
	}
	expect(t, h, "x")
}

func TestDefaultPath(t *testing.T) {
	t.Setenv("HOME", "/home/u")
	for state, want := range map[string]string{
		"/state":   "/state/tfrepl/history.jsonl",
		"":         "/home/u/.local/state/tfrepl/history.jsonl",
		"relative": "/home/u/.local/state/tfrepl/history.jsonl",
	} {
		t.Setenv("XDG_STATE_HOME", state)
		if got := DefaultPath(); got != want {
			t.Errorf("with %q: %q, want %q", state, got, want)
		}
	}
}
