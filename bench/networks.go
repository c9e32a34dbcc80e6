package main

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The passes were tuned on the first group. The second has other kinds of layers.
var networkGroups = [][]string{
	{"ResNet50", "MobileNetV2", "EfficientNetB0", "encoder", "lstm"},
	{"InceptionV3", "MobileNetV3Large", "DenseNet121", "vision_transformer", "gru"},
}

// timeNetworks times warm calls of Keras exports as on both kinds of machine.
func (b *bench) timeNetworks() {
	limits := map[work]string{}
	for _, oneDNN := range []string{"1", "0"} {
		check(os.Setenv("TF_ENABLE_ONEDNN_OPTS", oneDNN))
		b.peer.stop()
		b.peer = b.startPeer()
		fmt.Printf("\n| TF_ENABLE_ONEDNN_OPTS=%s | tfrepl | Python | Ratio | OpenVINO |\n|---|--:|--:|--:|--:|\n",
			oneDNN)
		for _, group := range networkGroups {
			var logs, count float64
			for _, model := range group {
				for _, batch := range []int{1, 16} {
					w := work{
						name:  "inference",
						title: fmt.Sprintf("%s, batch %d", model, batch),
						size:  batch,
						model: model,
					}
					if !b.chosen.MatchString(w.title) {
						continue
					}
					ours, peer := b.medians(b.contest(w))
					if limits[w] == "" {
						limits[w] = b.limit(w, peer.result)
					}
					ratio := peer.figures[0] / ours.figures[0]
					logs, count = logs+math.Log(ratio), count+1
					fmt.Printf("| %s | %s | %s | %sx | %s |\n", w.title, formatSeconds(ours.figures[0]),
						formatSeconds(peer.figures[0]), formatRatio(ratio), limits[w])
				}
			}
			if count > 0 {
				fmt.Printf("| **geometric mean** | | | **%sx** | |\n", formatRatio(math.Exp(logs/count)))
			}
		}
	}
}

// limit is OpenVINO's time, if it opens the model and agrees on the result.
func (b *bench) limit(w work, result float64) string {
	library := must(filepath.Glob(filepath.Join(os.Getenv("TFREPL_OPENVINO"), "lib", "libopenvino_c.*")))[0]
	answer, err := b.tool("python", "peer/limit.py", library, w.model, strconv.Itoa(w.size)).Output()
	words := strings.Fields(string(answer))
	if err != nil {
		return "fails"
	}
	if agree(number(words[1]), result) {
		return formatSeconds(number(words[0]))
	}
	return "disagrees"
}
