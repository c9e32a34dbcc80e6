package graphdsl

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/display/modelview"
	"github.com/tfrepl/tfrepl/session/model"
)

const modelFixtures = "../session/model/testdata"

func TestModelTranscripts(t *testing.T) {
	fixtures, err := filepath.Abs(modelFixtures)
	if err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"testdata/model_tools.md", "testdata/models.md"} {
		t.Run(filepath.Base(path), func(t *testing.T) {
			page, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			checkCurrent(t, path, func() string {
				t.Chdir(fixtures)
				return replayPage(t, string(page), longNodeNumber)
			})
		})
	}
}

func TestEditingModels(t *testing.T) { runTestsOf(t, "testdata/editing_test.tfs", modelFixtures) }

func TestShownCallsRunWhenPasted(t *testing.T) {
	t.Chdir(modelFixtures)
	for _, path := range []string{"attention", "convolutional", "embedding", "lstm", "signatures", "version1", "xla_only", "../../diff/testdata/inputs"} {
		m, err := model.Describe(t.Context(), path, model.Options{})
		if err != nil {
			t.Fatal(err)
		}
		prompt := newTestPrompt(t)
		prompt.must("net = " + modelview.LoadCode(m))
		for _, signature := range m.Signatures {
			shown := strings.ReplaceAll(prompt.must(fmt.Sprintf("net.signatures[%q]", signature.Name)), " ",
				"") // it is indented
			code := modelview.CallCode(signature, "net")
			if !strings.Contains(shown, strings.ReplaceAll(code, " ", "")) {
				t.Errorf("%s is not shown", code)
			} else if signature.Name != "log_to" { // which needs trust
				prompt.must(code)
			}
		}
	}
}

func TestTensorNamesComplete(t *testing.T) {
	t.Chdir(modelFixtures)
	prompt := newTestPrompt(t)
	prompt.must(`m = load_model("convolutional")`)
	for code, want := range map[string]string{`m["conv_1/Re`: "conv_1/Relu", `m["net_1/po`: "net_1/pool_1/MaxPool2d", `m.variables["head/k`: "head/kernel"} {
		items := prompt.Complete(code, len(code)).Items
		if !slices.ContainsFunc(items, func(item cell.Completion) bool { return item.Text == want }) {
			t.Errorf("%s completes to %v", code, items)
		}
	}
}
