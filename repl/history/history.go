// Package history keeps the entries typed at the prompt.
//
// The file is JSON Lines, one object per entry, oldest first:
//
//	{"time":"2027-01-02T07:30:00Z","code":"x = placeholder int"}
//
// It is only ever appended to, one write per entry, so any number of prompts can share it
// without locks. Readers skip lines and fields that they do not know.
package history

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/tfrepl/tfrepl/internal/statedir"
)

// recalledBytes is how much of the end of the file is read: some 40,000 ordinary entries.
const recalledBytes = 4 << 20

type record struct {
	Time string `json:"time"`
	Code string `json:"code"`
}

// History is the shared file and this prompt's own entries. It is safe for concurrent use.
type History struct {
	path string

	mu     sync.Mutex
	offset int64 // how far the file has been read
	stored []string
	own    []string
}

// DefaultPath is tfrepl/history.jsonl under XDG_STATE_HOME, or "" for a user with no home.
func DefaultPath() string { return statedir.Path("history.jsonl") }

// New makes a history on a file, which need not exist yet.
func New(path string) *History { return &History{path: path} }

// Entries lists what can be recalled, oldest first. It takes in what other prompts have
// written since, but lists this one's entries last. An entry may appear more than once.
func (h *History) Entries() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	_ = h.readNew() // Add reports a file that cannot be used
	return slices.Concat(h.stored, h.own)
}

func (h *History) readNew() error {
	file, err := os.Open(h.path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if info.Size() < h.offset { // the user has cleared it
		h.offset, h.stored = 0, nil
	}
	h.offset = max(h.offset, info.Size()-recalledBytes)
	data := make([]byte, info.Size()-h.offset)
	if _, err := file.ReadAt(data, h.offset); err != nil {
		return err
	}
	for line := range bytes.Lines(data) {
		if line[len(line)-1] != '\n' {
			break // still being written
		}
		h.offset += int64(len(line))
		var entry record
		if json.Unmarshal(line, &entry) == nil && entry.Code != "" {
			h.stored = append(h.stored, entry.Code)
		}
	}
	return nil
}

// Add records an entry. If the file cannot be written, this prompt still recalls it.
func (h *History) Add(code string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.own) > 0 && h.own[len(h.own)-1] == code {
		return nil
	}
	h.own = append(h.own, code)
	if h.path == "" {
		return errors.New("neither XDG_STATE_HOME nor HOME is set")
	}
	if err := os.MkdirAll(filepath.Dir(h.path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(h.path, os.O_RDWR|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	return errors.Join(appendRecord(file, code), file.Close())
}

func appendRecord(file *os.File, code string) error {
	var line bytes.Buffer
	if endsMidLine(file) {
		line.WriteByte('\n')
	}
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false) // so that grep finds "x < 1"
	if err := encoder.Encode(record{Time: time.Now().UTC().Format(time.RFC3339), Code: code}); err != nil {
		return err
	}
	_, err := file.Write(line.Bytes())
	return err
}

// endsMidLine finds a write that a full disk cut short, which must not spoil the next.
func endsMidLine(file *os.File) bool {
	if _, err := file.Seek(-1, io.SeekEnd); err != nil {
		return false
	}
	var last [1]byte
	n, _ := file.Read(last[:])
	return n == 1 && last[0] != '\n'
}
