package render_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/display/render"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestTableAligns(t *testing.T) {
	table := render.Table{Columns: []string{"name", "time", "", "unused", "memory", "NaN"}, Rows: [][]any{
		{
			render.Code("model/encoder/attention/MatMul"),
			1234 * time.Microsecond,
			render.Bar(0.75),
			nil,
			render.Bytes(2_500_000),
			0,
		},
		{"世界", 34 * time.Microsecond, render.Bar(0.1), "", nil, render.Bad("12")},
	}}
	wantText(t, check(t, table, 54), `
name                               time            memory  NaN
model/encoder/attention/MatMul  1.23 ms  ███████▌  2.5 MB    0
世界                              34 µs  █                  12`)
}

func TestTerminalTableWrapsPhrasesButNoNameOrShape(t *testing.T) {
	table := render.Table{
		Rows: [][]any{{"serving_default/inputs_1:0", "float32[?, 224, 224, 3]", "a remark of several more words"}},
	}
	wantText(t, show(t, table, render.Format{Width: 67, Terminal: true}).Text, `
serving_default/inputs_1:0  float32[?, 224, 224, 3]  a remark of
                                                     several more
                                                     words`)
}

func TestTerminalTableGoesOnBelowANameThatDoesNotFit(t *testing.T) {
	table := render.Table{Columns: []string{"node", "op", "calls"}, Rows: [][]any{
		{"model/multi_head_attention/query/MatMul", "MatMul", 1}, {"model/Add", "AddV2", 12},
	}}
	wantText(t, show(t, table, render.Format{Width: 40, Terminal: true}).Text, `
node                       op      calls
model/multi_head_attention/query/MatMul
                           MatMul      1
model/Add                  AddV2      12`)
}

func TestLongReportEndsWithItsLeadOnATerminal(t *testing.T) {
	for rows, want := range map[int]int{3: 1, 100: 2} {
		doc := render.Doc{
			Lead:     render.Bad("the finding"),
			Sections: []render.Section{{Body: render.Table{Rows: slices.Repeat([][]any{{1}}, rows)}}},
		}
		got := show(t, doc, render.Format{Terminal: true}).Text
		if strings.Count(got, "the finding") != want ||
			strings.Count(render.Plain(doc), "the finding") != 1 {
			t.Errorf("with %d rows:\n%s", rows, got)
		}
	}
}

func longTable(rows int) render.Table {
	table := render.Table{Columns: []string{"name", awkward}}
	for i := range rows {
		table.Rows = append(table.Rows, []any{fmt.Sprint("row", i), strings.Repeat(awkward, 20)})
	}
	return table
}

func TestLongTableKeepsItsBadRows(t *testing.T) {
	table := longTable(5000)
	table.Rows[2345][1] = render.Bad("nan")
	display := show(t, table, render.Format{Rich: true})
	for _, form := range []string{check(t, table, 100), string(display.Rich["text/html"])} {
		for _, want := range []string{"row0", "row2345", "row4999", "more rows"} {
			if !strings.Contains(form, want) {
				t.Errorf("%q is missing", want)
			}
		}
	}
}

func TestDoc(t *testing.T) {
	doc := render.Doc{Title: "model", Subtitle: "<2 MB", Sections: []render.Section{
		{Body: render.Good("loaded")},
		{Title: "inputs", Body: render.Table{Rows: [][]any{{"x", tensor.Float32, tensor.Shape{-1, 3}}}}},
		{Title: "variables", Body: render.Table{Empty: "no variables"}, Folded: true},
	}}
	wantText(t, check(t, doc, 80), "model  <2 MB\nloaded\n\ninputs\n  x  float32  [?, 3]\n\nvariables\n  no variables")
}

func TestTree(t *testing.T) {
	number := func(i int) render.View { return render.Tensor(tensor.Scalar(int32(i))) }
	wantText(t, check(t, list(1, func(int) render.View { return number(5) }), 80), "[5]")
	wantText(t, check(t, list(0, nil), 80), "[]")
	wantText(t, check(t, render.Tree{Open: "(", Close: ")", Len: 1, Item: list(1, number).Item}, 80), "(0,)")
	wantText(t, check(t, list(1000, number), 50), `
[
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, ..., 990, 991,
  992, 993, 994, 995, 996, 997, 998, 999,
]  1,000 items`)
	items := []render.View{render.Tensor(counting(2, 2)), render.Tensor(counting(3)), list(2, number)}
	wantText(
		t,
		check(t, dict(3, func(i int) (string, render.View) { return fmt.Sprintf("%q", "abc"[i:i+1]), items[i] }), 80),
		`
{
  "a": int32[2, 2]
    [[0 1]
     [2 3]]
  "b": int32[3] [0 1 2]
  "c": [0, 1]
}`,
	)
}

func TestProgress(t *testing.T) {
	meter := render.Meter{Progress: render.Progress{Label: "training", Total: 2000, Notes: []string{"loss 0.25"}}}
	drawings, now := 0, 5*time.Second // a slow first step
	for range 1500 {
		now += 10 * time.Millisecond
		if meter.Step(now) {
			drawings++
		}
	}
	if drawings != 150 {
		t.Errorf("%d drawings in 15 s", drawings)
	}
	terminal := render.Format{Width: 80, Terminal: true}
	wantText(t, show(t, meter.Progress, terminal).Text,
		"training  ━━━━━━━━━━━━────  1,500/2,000  loss 0.25  0:05 left  99.3/s")
	meter.Stop(now)
	wantText(t, check(t, meter.Progress, 80), "training  1,500/2,000  loss 0.25  stopped after 20 s  75/s")
	for terminal.Width = 20; terminal.Width < 80; terminal.Width++ {
		if line := show(t, meter.Progress, terminal).Text; render.Width(line) >= terminal.Width {
			t.Errorf("%q would wrap at %d", line, terminal.Width)
		}
	}
}
