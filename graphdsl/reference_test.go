package graphdsl

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
)

func TestEveryBuiltinIsDeclaredInFull(t *testing.T) {
	seen := map[string]bool{}
	for _, b := range builtins() {
		t.Run(b.Name, func(t *testing.T) {
			if seen[b.Name] {
				t.Error("it is declared twice")
			}
			seen[b.Name] = true
			if !slices.Contains(lib.Groups, b.Group) || b.Doc == "" || !strings.Contains(b.Example, b.Name) {
				t.Errorf("it needs a known group, a doc and an example that uses it: %q, %q, %q",
					b.Group, b.Doc, b.Example)
			}
			t.Chdir(t.TempDir())
			prompt := newTestPrompt(t)
			prompt.state.Thread.Keywords(b) // which panics if the parameters are malformed
			prompt.must(b.Example)
		})
	}
}

func TestReferencePageIsCurrent(t *testing.T) {
	checkCurrent(t, "../docs/builtins.md", func() string {
		st := New(Options{}).state
		var page strings.Builder
		page.WriteString("# Builtins\n\n" +
			"<!-- Generated from the table of builtins: go test ./graphdsl -run TestReferencePage -rewrite -->\n\n" +
			"Every function, as `help(name)` shows it. One that TensorFlow has keeps its name, parameters and results, without\n" +
			"the prefix. `raw_ops.Name(...)` reaches every other op; `ops(\"conv\")` searches them. See also [the language](language.md).\n\n" +
			"| Group | Functions |\n|---|---|\n")
		for _, group := range lib.Groups {
			var links []string
			for _, b := range st.InGroup(group) {
				links = append(links, fmt.Sprintf("[`%s`](#%[1]s)", b.Name))
			}
			fmt.Fprintf(&page, "| %s | %s |\n", group, strings.Join(links, " "))
		}
		escape := strings.NewReplacer("<", "&lt;", "*", `\*`, "\n", " ")
		for _, group := range lib.Groups {
			fmt.Fprintf(&page, "\n## Group: %s\n", group)
			for _, b := range st.InGroup(group) {
				fmt.Fprintf(&page, "\n### %s\n\n`%[1]s(%s)`\n\n%s\n\n```python\n%s\n```\n", b.Name, b.Params,
					escape.Replace(b.Doc), b.Example)
			}
		}
		return page.String()
	})
}
