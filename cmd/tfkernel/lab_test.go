//go:build browser

package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

const patience = 60 * time.Second

// lab is JupyterLab or Notebook, open in headless Chromium.
type lab struct {
	t       *testing.T
	browser context.Context
	url     string
	token   string
	route   string // to a notebook
}

func findChromium(t *testing.T) string {
	for _, name := range []string{os.Getenv("TFREPL_CHROMIUM"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("this test needs Chromium, on PATH or named by TFREPL_CHROMIUM")
	return ""
}

func startLab(t *testing.T, j jupyter) lab { return startPage(t, j, "lab/tree/", "jupyter-lab") }

func startNotebook7(t *testing.T, j jupyter) lab {
	return startPage(t, j, "notebooks/", "jupyter-notebook")
}

func startPage(t *testing.T, j jupyter, route, program string) lab {
	l := lab{t: t, token: rand.Text(), route: route}
	runtimeDir := t.TempDir()
	server := j.command(testenv.Tool(t, program), "--no-browser", "--allow-root", "--ip=127.0.0.1",
		"--expose-app-in-browser", "--LabApp.news_url=None", "--LabApp.extension_manager=readonly",
		"--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate")
	server.Env = append(server.Env, "JUPYTER_TOKEN="+l.token, "JUPYTER_RUNTIME_DIR="+runtimeDir)
	server.Stderr = t.Output()
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = server.Wait() }) // the end of the test has stopped it
	var info struct{ URL string }
	for deadline := time.Now().Add(patience); info.URL == ""; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(program, "did not start")
		}
		text, _ := os.ReadFile(filepath.Join(runtimeDir, fmt.Sprintf("jpserver-%d.json", server.Process.Pid)))
		_ = json.Unmarshal(text, &info) // not there yet, or half written
	}
	l.url = info.URL

	const longestVisit = 8 * time.Minute
	visit, stop := context.WithTimeout(context.Background(), longestVisit)
	t.Cleanup(stop)
	allocator, stop := chromedp.NewExecAllocator(
		visit,
		chromedp.ExecPath(findChromium(t)),
		chromedp.Headless,
		chromedp.DisableGPU,
		chromedp.NoFirstRun,
		chromedp.WindowSize(1200, 3000),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-dev-shm-usage", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-quic", true),
	)
	t.Cleanup(stop)
	l.browser, stop = chromedp.NewContext(allocator)
	t.Cleanup(stop)
	// JupyterLab's commands act on what has the focus, which a headless page lacks.
	focus := emulation.SetFocusEmulationEnabledParams{Enabled: true}
	if _, err := chromedp.Call(l.browser, emulation.SetFocusEmulationEnabled, focus); err != nil {
		t.Fatal(err)
	}
	return l
}

func (l lab) do(steps ...chromedp.Action[chromedp.Void]) {
	l.t.Helper()
	if err := chromedp.Do(l.browser, steps...); err != nil {
		l.t.Fatal(err)
	}
}

// await waits until a JavaScript expression is true.
func (l lab) await(condition string) {
	l.t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		// An error means that the page is still loading.
		if met, _ := chromedp.Run(l.browser, chromedp.Evaluate[bool]("Boolean("+condition+")")); met {
			return
		}
	}
	l.t.Fatalf("never true: %s\nThe page says:\n%.5000s", condition, l.text("body"))
}

func (l lab) awaitText(selector, text string) {
	l.t.Helper()
	l.await(
		fmt.Sprintf("[...document.querySelectorAll(%q)].some(element => element.textContent.includes(%q))",
			selector, text),
	)
}

func (l lab) text(selector string) string {
	l.t.Helper()
	text, err := chromedp.Run(l.browser,
		chromedp.Evaluate[string](fmt.Sprintf("document.querySelector(%q).innerText", selector)))
	if err != nil {
		l.t.Fatal(err)
	}
	return text
}

// command does what one of JupyterLab's menu entries does.
func (l lab) command(name string) {
	l.t.Helper()
	l.await(fmt.Sprintf("jupyterapp.commands.execute(%q)", name))
}

func (l lab) open(notebook string) {
	l.t.Helper()
	l.do(chromedp.Navigate(l.url + l.route + notebook + "?token=" + l.token))
	l.await(
		`jupyterapp.shell.activateById(document.querySelector(".jp-NotebookPanel").id) || jupyterapp.shell.currentWidget.context`,
	)
	l.await(`jupyterapp.shell.currentWidget.sessionContext.session.kernel.status == "idle"`)
}

func writeNotebook(t *testing.T, path string, sources ...string) {
	var cells []any
	for _, source := range sources {
		cells = append(cells, map[string]any{
			"cell_type":       "code",
			"source":          source,
			"metadata":        struct{}{},
			"outputs":         []any{},
			"execution_count": nil,
		})
	}
	text, err := json.Marshal(map[string]any{
		"nbformat": 4, "nbformat_minor": 4, "cells": cells,
		"metadata": map[string]any{"kernelspec": map[string]any{"name": "tfs", "display_name": "tfs"}},
	})
	if err == nil {
		err = os.WriteFile(path, text, 0o644)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestJupyterLab(t *testing.T) {
	j := newJupyter(t)
	writeNotebook(t, filepath.Join(j.home, "test.ipynb"),
		"x = placeholder int\ny = x + const 2\nrun([y], {x: 3})",
		`tensor([["<img id=injected src=x>", "b"]])`,
		"plot([1, 4, 9])",
		"for step in progress(range(777)): pass",
		"missing_name",
		`print("ran after" + " the error")`,
		"")
	l := startLab(t, j)
	l.do(chromedp.Navigate(l.url + "lab?token=" + l.token))
	l.await(`document.querySelector('.jp-LauncherCard img[src*="kernelspecs/tfs/logo"]').naturalWidth`)
	l.open("test.ipynb")

	const output = ".jp-OutputArea-output"
	l.command("notebook:run-all-cells")
	l.awaitText(output, "[5]")
	l.awaitText(".jp-RenderedHTML", "<img id=injected src=x>")
	l.await(`!document.getElementById("injected") && document.querySelector("` + output + ` img").naturalWidth > 100`)
	l.awaitText(output, "777")
	l.awaitText(output+" .ansi-bold", "missing_name")
	l.awaitText(".cm-line span", "for") // highlighted as a keyword

	// Typing, completion, and an interrupt that keeps the state.
	l.command("notebook:enter-edit-mode")
	l.do(chromedp.KeyEvent("reduce_m\t"))
	l.awaitText(".jp-Completer-item", "reduce_mean")
	l.do(chromedp.KeyEvent("ean\x1b"))
	typeAndRun := func(code string) {
		l.command("notebook:insert-cell-below")
		l.command("notebook:enter-edit-mode")
		l.do(chromedp.KeyEvent(code))
		l.command("notebook:run-cell")
	}
	typeAndRun("print(111 * 3)\rwhile True: pass")
	l.awaitText(output, "333")
	l.command("notebook:interrupt-kernel")
	l.awaitText(output, "interrupted")
	typeAndRun("run(y, {x: 4240})")
	l.awaitText(output, "4242")

	if page := l.text(".jp-Notebook"); strings.Contains(page, "ran after the error") {
		t.Errorf("Run All went on after an error:\n%s", page)
	}
}
