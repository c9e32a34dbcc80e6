//go:build browser

package main

import (
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// The page is as wide as a small screen, and high enough that JupyterLab renders every cell.
const pageWidth, pageHeight = 1280, 5000

// phoneWidth is below that at which Jupyter's style sheet changes its layout.
const phoneWidth = 500

// viewer is a browser.
type viewer interface {
	visit(url string)
	resize(width int)
	evaluate(expression string) (string, error)
	screenshot() []byte
}

type chromium struct{ lab }

func (c chromium) visit(url string) { c.do(chromedp.Navigate(url)) }

func (c chromium) resize(width int) { c.do(chromedp.EmulateViewport(int64(width), pageHeight)) }

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.browser, chromedp.Evaluate[string](expression))
}

func (c chromium) screenshot() []byte {
	png, err := chromedp.Run(c.browser, chromedp.CaptureScreenshot())
	if err != nil {
		c.t.Fatal(err)
	}
	return png
}

// displayCells make one output of each kind, and four pictures.
var displayCells = []string{
	"tensor([[11, 12, 13], [21, 22, nan]])",
	`wide = round(run(random_normal([300, 200])) * 1000) / 1000
{"matrix": wide, "slices": run(log(random_normal([3, 2, 3]) + 1)), "names": tensor(["<b>猫</b>", "two words"])}`,
	"wide",
	`x = placeholder float[?, 2]
a_long_name_that_would_push_the_columns_after_it_off_the_right_edge_of_a_small_screen_if_it_could_not_wrap_in_its_cell = log(x)
y = relu(a_long_name_that_would_push_the_columns_after_it_off_the_right_edge_of_a_small_screen_if_it_could_not_wrap_in_its_cell)
probe(y, {x: [[1.0, -1.0]]})`,
	"help(plot)",
	`{"tiny": wide[:3, :9] * 1e-9, "sums": [float(v) / 7e8 for v in wide[0, :12]], "text": "from $1.25 to $2.50 " * 9}`,
	`tensor(["$x^2$", "$$y$$ and \\(z\\)"])`,
	`[scatter(wide[:, 0], wide[:, 1], title="埋め込み"), 1]`,
	`heatmap([[8, 2], [1, 9]], rows=["cat", "dog"], columns=["cat", "dog"])`,
	`graph = show_graph({"score": y})
save("graph.svg", graph)
graph`,
	`steps = progress(range(200), "training")
for step in steps: steps.set(loss=1 / (step + 1), accuracy=step / 200)`,
}

//go:embed testdata/displays.js
var displayChecks string

// wantNoFault waits for a function of displays.js to find nothing wrong.
func wantNoFault(t *testing.T, v viewer, check string) {
	t.Helper()
	var fault string
	var err error
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		fault, err = v.evaluate(fmt.Sprintf("(() => {%s\nreturn %s})()", displayChecks, check))
		if fault == "" &&
			err == nil {
			return
		}
	}
	t.Fatalf("%s: %s %v", check, fault, err)
}

// menuExport gives the page that File, Save and Export, HTML makes with its default settings.
func menuExport(t *testing.T, c chromium, notebook string) []byte {
	c.open(notebook)
	c.await(
		`(window.open = url => window.opened = url) && jupyterapp.commands.execute("notebook:export-to-format", {format: "html"})`,
	)
	c.await(`document.querySelector(".jp-Dialog .jp-mod-accept")?.click() || window.opened`)
	url, err := c.evaluate("new URL(window.opened, location).href")
	if err != nil || !strings.Contains(url, "sanitize_html=true") {
		t.Fatalf("the menu opens %q: %v", url, err)
	}
	reply, err := (&http.Client{Timeout: patience}).Get(url + "&token=" + c.token)
	if err != nil {
		t.Fatal(err)
	}
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	if err != nil {
		t.Fatal(err)
	}
	return page
}

// Run with -artifacts to keep the screenshots.
func TestDisplaysSurviveTheTrip(t *testing.T) {
	j, jupyter := newJupyter(t), testenv.Tool(t, "jupyter")
	write := func(path string, content []byte) {
		if err := os.WriteFile(path, content, 0o644); err != nil {
			t.Fatal(err)
		}
	}
	// nbconvert does not sign what it runs, so JupyterLab will not trust it.
	writeNotebook(t, filepath.Join(j.home, "shown.ipynb"), displayCells...)
	j.run(jupyter, "nbconvert", "--to", "notebook", "--execute", "--inplace", "shown.ipynb")
	j.run(jupyter, "nbconvert", "--to", "html", "shown.ipynb")
	converted, err := os.ReadFile(filepath.Join(j.home, "shown.html"))
	if err != nil {
		t.Fatal(err)
	}
	c := chromium{startLab(t, j)}
	for name, page := range map[string][]byte{"nbconvert": converted, "menu": menuExport(t, c, "shown.ipynb")} {
		const offline = `<head><meta http-equiv="Content-Security-Policy" content="default-src 'unsafe-inline' data:">`
		write(filepath.Join(j.home, name+".html"), []byte(strings.Replace(string(page), "<head>", offline, 1)))
	}
	for name, start := range map[string]func() viewer{
		"chromium": func() viewer { return c },
		"firefox":  func() viewer { return startFirefox(t, j) },
	} {
		v := start()
		look := func(what, check string) {
			wantNoFault(t, v, check)
			write(filepath.Join(t.ArtifactDir(), name+"-"+what+".png"), v.screenshot())
		}
		v.resize(pageWidth)
		v.visit(c.url + "lab/tree/shown.ipynb?token=" + c.token)
		for _, theme := range []string{"Dark", "Light"} {
			look(theme,
				fmt.Sprintf("themeFault(%q) || contentFault() || styleFault() || splitFault()", "JupyterLab "+theme))
		}
		v.visit("file://" + filepath.Join(j.home, "nbconvert.html"))
		look("nbconvert", "contentFault() || styleFault() || splitFault()")
		v.visit("file://" + filepath.Join(j.home, "menu.html"))
		look("menu", "contentFault() || splitFault()")
		v.resize(phoneWidth)
		look("menu-narrow", "contentFault() || splitFault()")
		v.visit("file://" + filepath.Join(j.home, "graph.svg"))
		look("svg", "fontFault()")
	}
}

func TestCurvesAreLive(t *testing.T) {
	j := newJupyter(t)
	writeNotebook(t, filepath.Join(j.home, "live.ipynb"),
		"steps = progress(range(10 ** 12))\nfor step in steps: steps.set(loss=1 / (step + 1))")
	l := startLab(t, j)
	l.open("live.ipynb")
	l.command("notebook:run-all-cells")
	const frame = `document.querySelector(".jp-RenderedSVG img")`
	l.await(frame + `.naturalWidth > 100 && (window.first ??= ` + frame + `.src) != ` + frame + `.src`)
	l.command("notebook:interrupt-kernel")
	l.await(`document.querySelector(".jp-RenderedImage img").naturalWidth > 100 && !` + frame)
}
