package graphdsl

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	textdiff "github.com/rogpeppe/go-internal/diff"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

var (
	codeBlock = regexp.MustCompile("(?s)```(pycon|python|console)\n(.*?)```\n")
	fileName  = regexp.MustCompile(`^# (\S+\.tfs)\n`)
	// Processors round in different ways, and tables are as wide as their numbers. So the output on a
	// page is held to its words, and the asserts on the page hold the numbers.
	figure = regexp.MustCompile(`[-+]?\d[\d,]*(\.\d+)?(e[-+]\d+)?`)
)

// TestManual follows each page from top to bottom, in a copy of examples/data. A python block is run, or
// saved if its first line names a file. A pycon or console block is replayed, and must show what it shows.
func TestManual(t *testing.T) {
	testenv.Slow(t)
	root := testenv.Root()
	t.Setenv("PATH", filepath.Dir(testenv.Binary(t, "tfrepl"))+string(os.PathListSeparator)+os.Getenv("PATH"))
	for _, path := range manualPages(t) {
		if filepath.Base(path) == "builtins.md" {
			continue // its examples run one by one
		}
		t.Run(filepath.Base(path), func(t *testing.T) {
			page, err := os.ReadFile(path)
			testenv.Must(t, err)
			t.Chdir(t.TempDir())
			testenv.Must(t, os.CopyFS(".", os.DirFS(filepath.Join(root, "examples", "data"))))
			followed := follow(t, string(page))
			if *rewriteFiles {
				testenv.Must(t, os.WriteFile(path, []byte(followed), 0o666))
			} else if wording(followed) != wording(string(page)) {
				t.Errorf("%s\nif this is right: go test ./graphdsl -run '%s' -rewrite",
					textdiff.Diff(path, page, "now", []byte(followed)), t.Name())
			}
		})
	}
}

func wording(text string) string {
	return strings.Join(strings.Fields(figure.ReplaceAllString(text, " # ")), " ")
}

// follow gives the page with the output that its blocks have now.
func follow(t *testing.T, page string) string {
	prompt := newTestPrompt(t)
	return codeBlock.ReplaceAllStringFunc(page, func(block string) string {
		parts := codeBlock.FindStringSubmatch(block)
		kind, content := parts[1], parts[2]
		name := fileName.FindStringSubmatch(content)
		switch {
		case kind == "pycon":
			content = replayBlock(prompt, content, longNodeNumber)
		case kind == "console":
			content = replayCommands(t, content)
		case name != nil:
			testenv.Must(t, os.WriteFile(name[1], []byte(content), 0o666))
		default:
			prompt.must(content)
		}
		return "```" + kind + "\n" + content + "```\n"
	})
}

// replayCommands gives each line that starts with "$ ", followed by what it prints.
func replayCommands(t *testing.T, block string) string {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var replayed strings.Builder
	for line := range strings.Lines(block) {
		code, isCommand := strings.CutPrefix(line, "$ ")
		if !isCommand {
			continue
		}
		command := exec.CommandContext(ctx, "sh", "-c", code)
		command.Env = append(os.Environ(), "COLUMNS=110")
		output, _ := command.CombinedOutput() // a guide shows commands that fail, too
		replayed.WriteString(line + string(output))
	}
	return replayed.String()
}

func manualPages(t *testing.T) []string {
	pages := []string{filepath.Join(testenv.Root(), "README.md")}
	for _, pattern := range []string{"docs/*.md", "docs/guides/*.md"} {
		found, err := filepath.Glob(filepath.Join(testenv.Root(), pattern))
		if err != nil || len(found) == 0 {
			t.Fatalf("found no %s: %v", pattern, err)
		}
		pages = append(pages, found...)
	}
	return pages
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([\w/-]*[./][\w./-]*)?(?:#([\w-]+))?\)`)
	notebooks, err := filepath.Glob(filepath.Join(testenv.Root(), "notebooks", "*.ipynb"))
	testenv.Must(t, err)
	for _, path := range slices.Concat(manualPages(t), notebooks, []string{"../CHANGELOG.md"}) {
		page, err := os.ReadFile(path)
		testenv.Must(t, err)
		for _, parts := range link.FindAllStringSubmatch(string(page), -1) {
			target, anchor := filepath.Join(filepath.Dir(path), cmp.Or(parts[1], filepath.Base(path))), parts[2]
			if _, err := os.Stat(target); err != nil || anchor != "" && !hasHeading(t, target, anchor) {
				t.Errorf("%s has the dead link %s", filepath.Base(path), parts[0])
			}
		}
	}
}

func hasHeading(t *testing.T, path, anchor string) bool {
	page, err := os.ReadFile(path)
	testenv.Must(t, err)
	return strings.Contains(strings.ReplaceAll(strings.ToLower(string(page)), " ", "-"), "#-"+anchor+"\n")
}
