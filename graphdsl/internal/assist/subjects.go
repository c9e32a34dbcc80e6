package assist

import (
	"path"
	"slices"
	"strings"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// subjects maps what people look for to the builtins for it, where those do not have the word in their names.
var subjects = map[string]string{
	"optimiser minimise learning rate": "sgd adam",
	"train fit gradient descent":       "variable sgd adam gradients",
	"weight parameter":                 "variable assign trainable_variables",
	"derivative backpropagation":       "gradients stop_gradient custom_gradient",
	"loss":                             "softmax_cross_entropy_with_logits sparse_softmax_cross_entropy_with_logits sigmoid_cross_entropy_with_logits",
	"activation":                       "relu relu6 leaky_relu elu gelu silu sigmoid tanh softplus softmax",
	"regularisation":                   "dropout norm sgd adam",
	"normalisation standardise":        "moments batch_normalization l2_normalize",
	"initialiser":                      "random_normal random_uniform truncated_normal zeros ones",
	"convolution":                      "conv1d conv2d conv2d_transpose depthwise_conv2d",
	"pooling":                          "max_pool2d avg_pool2d",
	"metric accuracy auc score":        "evaluate confusion_matrix in_top_k",
	"inference prediction":             "load_model predict",
	"compare comparison":               "diff assert_close assert_equal",
	"visualise chart draw":             "plot scatter hist heatmap image show_graph",
	"statistic average quantile":       "reduce_mean reduce_std reduce_variance median percentile",
	"loop branch control flow":         "while_loop cond map_fn scan",
	"data set dataset":                 "load batches predict evaluate",
	"tflite quantise quantisation":     "load_model diff",
}

// respell folds American and British spellings into one.
var respell = strings.NewReplacer("ize", "ise", "iza", "isa", "izi", "isi", "yze", "yse", "our", "or", "gray", "grey")

// wordsOf gives the words of a search in one spelling and without a plural's s.
func wordsOf(text string) []string {
	words := strings.Fields(respell.Replace(strings.ToLower(text)))
	for i, word := range words {
		if len(word) > 3 && !strings.HasSuffix(word, "ss") {
			words[i] = strings.TrimSuffix(word, "s")
		}
	}
	return words
}

func holdsAll(text string, words []string) bool {
	text = respell.Replace(strings.ToLower(text))
	isMissing := func(word string) bool { return !strings.Contains(text, word) }
	return len(words) > 0 && !slices.ContainsFunc(words, isMissing)
}

// forSubject names the builtins that are filed under the words, or go by text elsewhere.
func forSubject(text string, words []string) []string {
	names := []string{renamed[text]}
	for subject, builtins := range subjects {
		filed := wordsOf(subject)
		isOther := func(word string) bool { return !slices.Contains(filed, word) }
		if len(words) > 0 && !slices.ContainsFunc(words, isOther) {
			names = append(names, strings.Fields(builtins)...)
		}
	}
	return names
}

// search explains the builtins for a subject, and those whose names match. Those that only mention it are
// explained too if they are few. Text with a * is a pattern for names.
func search(builtins []*interp.Builtin, text string) render.Doc {
	words := wordsOf(text)
	filed := forSubject(text, words)
	var about, mentioning []*interp.Builtin
	for _, b := range builtins {
		matches, _ := path.Match(text, b.Name) // text that is no pattern matches nothing
		switch {
		case matches || slices.Contains(filed, b.Name) || holdsAll(b.Name, words):
			about = append(about, b)
		case holdsAll(b.Name+" "+b.Params+" "+b.Doc, words):
			mentioning = append(mentioning, b)
		}
	}
	const maxExplained = 8
	if len(about)+len(mentioning) <= maxExplained || mentioning == nil {
		return listing(append(about, mentioning...))
	}
	doc := listing(about)
	doc.Sections = append(doc.Sections, nameList("mentioned in the help on", mentioning))
	return doc
}
