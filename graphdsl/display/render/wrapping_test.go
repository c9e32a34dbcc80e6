package render_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

func htmlOf(t *testing.T, view render.View) string {
	return string(show(t, view, render.Format{Rich: true}).Rich["text/html"])
}

func TestNumbersInProseAreNeverSplit(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	for range 100 {
		numbers := []string{"1,234,567", "-7", "1e-09"}
		for range 10 {
			numbers = append(numbers, render.Number(random.NormFloat64()*math.Pow10(random.IntN(30)-15)))
		}
		prose := render.Text(`it's "` + strings.Join(numbers, " and ") + " here")
		text, markup := show(t, prose, render.Format{Width: 20 + random.IntN(60)}).Text, htmlOf(t, prose)
		checkMarkup(t, markup)
		for _, number := range numbers {
			if !strings.Contains(text, number) || len(number) > 1 && !strings.Contains(markup, ">"+number+"</span>") {
				t.Fatalf("%s can be split:\n%s\n%s", number, text, markup)
			}
		}
	}
}

func TestLongTitleHangs(t *testing.T) {
	section := render.Section{Title: "plot(x, y=None, label=None, title=None)", Body: render.Text("Draws.")}
	wantText(t, check(t, render.Doc{Sections: []render.Section{section}}, 32), `
plot(x, y=None, label=None,
    title=None)
  Draws.`)
}

func TestTableAskedForWholeIsWholeInOneBox(t *testing.T) {
	table := longTable(900)
	table.MaxRows = len(table.Rows)
	for _, folded := range []bool{false, true} {
		doc := render.Doc{Sections: []render.Section{{Body: table, Folded: folded}, {Body: render.Text("the end")}}}
		markup := htmlOf(t, doc)
		if strings.Contains(markup, "more row") || !strings.Contains(markup, "row450") ||
			!strings.Contains(markup, "the end") {
			t.Errorf("folded is %v, and something is left out", folded)
		}
		if boxes := strings.Count(markup, "max-height"); boxes != 1 {
			t.Errorf("folded is %v, and there are %d scrolling boxes", folded, boxes)
		}
	}
}

func TestSmallHistogramOfFlatIntegersIsFlat(t *testing.T) {
	values := make([]float32, 10_000)
	for i := range values {
		values[i] = float32(i % 100)
	}
	markup := htmlOf(t, render.Tensor(tensor.Vector(values...)))
	heights := regexp.MustCompile(`height:(\d+)px;background`).FindAllStringSubmatch(markup, -1)
	if len(heights) < 10 || strings.Count(fmt.Sprint(heights), " "+heights[0][1]+"]") != len(heights) {
		t.Errorf("the bars are %v", heights)
	}
}
