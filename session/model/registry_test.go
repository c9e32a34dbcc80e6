package model

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/capi/opinfo"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/tensor"
)

// TestEveryOpThatNamesAPlaceIsAccountedFor fails when a new TensorFlow brings an op that takes a path or address.
func TestEveryOpThatNamesAPlaceIsAccountedFor(t *testing.T) {
	s, err := session.New(session.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defs, err := s.OpDefs()
	if err != nil {
		t.Fatal(err)
	}
	place := regexp.MustCompile(
		`file|path|dir\b|address|url|uri\b|^prefix|stream|source|^token|target|module|graph_def|region`,
	)
	checkedPerNode := []string{"debug_urls", "output_stream", "vocab_file", "descriptor_source"}
	checked := 0
	for _, def := range defs {
		if refusalOfType(def) != "" {
			continue
		}
		for i, arg := range def.GetInputArg() {
			if tensor.DType(arg.GetType()) == tensor.String && place.MatchString(arg.GetName()) {
				checked++
				if !slices.Contains(opinfo.PathInputs(def.GetName()), i) &&
					!strings.HasPrefix(def.GetName(), "CacheDataset") {
					t.Errorf("%s is allowed, and takes %s", def.GetName(), arg.GetName())
				}
			}
		}
		for _, attr := range def.GetAttr() {
			// A gradient's source is a label.
			isLabel := strings.HasPrefix(def.GetName(), "TensorArrayGrad")
			if strings.Contains(attr.GetType(), "string") && place.MatchString(attr.GetName()) &&
				!slices.Contains(checkedPerNode, attr.GetName()) &&
				!isLabel {
				t.Errorf("%s is allowed, and has %s", def.GetName(), attr.GetName())
			}
		}
	}
	if checked < 10 {
		t.Errorf("only %d inputs were checked", checked)
	}
}
