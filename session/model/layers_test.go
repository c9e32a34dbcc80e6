package model_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestLayersAreThoseOfKerasSummary(t *testing.T) {
	for name, want := range map[string]string{
		"convolutional": "conv Conv2D [?, 6, 6, 3] 30; norm BatchNormalization [?, 6, 6, 3] 12; pool MaxPooling2D [?, 3, 3, 3] 0; " +
			"depthwise DepthwiseConv2D [?, 2, 2, 3] 15; mean Mean [?, 3] 0; head Dense [?, 2] 8",
		"attention": "attend Attention [?, 3, 4] 80; norm Normalization [?, 3, 4] 8; head Dense [?, 3, 3] 15",
		"lstm":      "memory LSTM [?, 3] 72; head Dense [?, 2] 8",
		"embedding": "words Embedding [?, 3, 3] 30; mean Mean [?, 3] 0; head Dense [?, 2] 8",
	} {
		var rows []string
		for _, layer := range load(t, "testdata/"+name).Layers() {
			rows = append(rows, fmt.Sprint(layer.Name, " ", layer.Kind, " ", layer.Shape, " ", layer.Parameters))
		}
		if got := strings.Join(rows, "; "); got != want {
			t.Errorf("the layers of %s are %s", name, got)
		}
	}
}
