package kernel

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const (
	// The oldest cells are forgotten when the history takes more than this many bytes.
	historyBytes  = 4 << 20
	entryOverhead = 64
	// History is not kept across restarts, so there is one session. Requests also call it 0.
	historySession = 1
)

type history struct {
	entries []historyEntry
	bytes   int
}

type historyEntry struct {
	line         int
	code, result string
}

func (e historyEntry) size() int { return entryOverhead + len(e.code) + len(e.result) }

func (h *history) add(line int, code, result string) {
	entry := historyEntry{line, code, result}
	h.entries, h.bytes = append(h.entries, entry), h.bytes+entry.size()
	for h.bytes > historyBytes && len(h.entries) > 1 {
		h.bytes -= h.entries[0].size()
		h.entries[0], h.entries = historyEntry{}, h.entries[1:]
	}
}

type historyRequest struct {
	Access  string `json:"hist_access_type"`
	Output  bool   `json:"output"`
	Session int    `json:"session"`
	Start   int    `json:"start"`
	Stop    int    `json:"stop"`
	N       *int   `json:"n"`
	Pattern string `json:"pattern"`
	Unique  bool   `json:"unique"`
}

func (h *history) answer(asked historyRequest) object {
	wanted, err := asked.filter()
	if err != nil {
		return failure(err)
	}
	rows, seen := [][]any{}, map[string]bool{}
	for _, entry := range slices.Backward(h.entries) {
		if asked.Access != "range" && asked.N != nil && len(rows) >= *asked.N {
			break
		}
		if !wanted(entry) || asked.Unique && seen[entry.code] {
			continue
		}
		seen[entry.code] = true
		var text any = entry.code
		if asked.Output && entry.result != "" {
			text = []any{entry.code, entry.result}
		} else if asked.Output {
			text = []any{entry.code, nil}
		}
		rows = append(rows, []any{historySession, entry.line, text})
	}
	slices.Reverse(rows)
	return object{"status": "ok", "history": rows}
}

func (r historyRequest) filter() (func(historyEntry) bool, error) {
	switch r.Access {
	case "tail":
		return func(historyEntry) bool { return true }, nil
	case "range":
		return func(entry historyEntry) bool {
			return (r.Session == 0 || r.Session == historySession) && entry.line >= r.Start &&
				(r.Stop == 0 || entry.line < r.Stop)
		}, nil
	case "search":
		glob := strings.NewReplacer(`\*`, ".*", `\?`, ".", `\\`, `\\`).Replace(regexp.QuoteMeta(r.Pattern))
		pattern, err := regexp.Compile("(?s)^" + glob + "$")
		return func(entry historyEntry) bool { return r.Pattern == "" || pattern.MatchString(entry.code) }, err
	}
	return nil, fmt.Errorf("hist_access_type is %q, not tail, range or search", r.Access)
}
