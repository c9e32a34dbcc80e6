package graphdsl

import (
	"runtime"
	"strings"
	"testing"
)

func TestAHelperThatChangedNothingIsStillFollowed(t *testing.T) {
	const appends = "def reg():\n    if use: terms.append(const(2.0))"
	for name, c := range map[string]struct {
		helper, call string
		isRebuilt    bool
	}{
		"global list":     {appends, "reg()", false},
		"then a run":      {appends, "reg()\nran = run(const(1))", false},
		"in a list":       {appends + "\nhooks = [reg]", "for hook in hooks: hook()", false},
		"not called":      {"def reg(): terms.append(const(2.0))", "if use: reg()", false},
		"inner helper":    {"def put(ts): ts += [const(2.0)]\ndef reg():\n    if use: put(terms)", "reg()", false},
		"argument":        {"def reg(ts):\n    if not use: return\n    ts.append(const(2.0))", "reg(ts=terms)", false},
		"alias":           {"def reg():\n    ts = terms\n    if use: ts.append(const(2.0))", "reg()", false},
		"lambda":          {"reg = lambda: use and terms.append(const(2.0))", "reg();", false},
		"global name":     {"def reg():\n    global terms\n    if use: terms = terms + [const(2.0)]", "reg()", true},
		"closure":         {"def make(ts): return lambda: use and ts.append(const(2.0))\nreg = make(terms)", "reg();", false},
		"loop variable":   {"lists = [terms]", "for ts in lists:\n    if use: ts.append(const(2.0))", false},
		"a call's result": {"def get(): return terms", "if use: get().append(const(2.0))", false},
		"layer":           {"def layer():\n    w = variable(2.0)\n    if use: terms.append(w)\n    return w", "y = layer()", false},
	} {
		for _, start := range []string{"[]", "[const(0.0)]"} {
			t.Run(name+" from "+start, func(t *testing.T) {
				n := &testNotebook{testPrompt: newTestPrompt(t)}
				const show = "print(run(loss))"
				cells := [][2]string{
					{"use", "use = False"},
					{"terms", "terms = " + start},
					{"helper", c.helper},
					{"call", c.call},
					{"call", c.call},
					{"loss", "loss = add_n([const(1.0)] + terms)"},
				}
				for range 2 {
					shown := ""
					for _, cell := range append(cells, [2]string{"show", show}) {
						n.mustRun(cell[0], cell[1])
						shown += n.text.String()
					}
					if shown != "1.0\n" {
						t.Fatalf("from top to bottom it showed %q", shown)
					}
				}
				n.mustRun("use", "use = True")
				if !c.isRebuilt {
					n.mustRun("show", show)
					if !strings.Contains(n.text.String(), "[call] again") {
						t.Fatalf("the run showed %q", n.text.String())
					}
					n.mustRun("call", c.call)
				}
				n.mustRun("show", show)
				if !strings.HasSuffix(n.text.String(), "3.0\n") {
					t.Errorf("after the edit it showed %q", n.text.String())
				}
			})
		}
	}
}

func TestAHelpersOwnListIsNotTakenForAGlobal(t *testing.T) {
	n := &testNotebook{testPrompt: newTestPrompt(t)}
	n.mustRun("use", "use = False")
	n.mustRun("terms", "terms = [const(1.0)]")
	n.mustRun("call",
		"def layer():\n    terms = [variable(2.0)]\n    if use: terms.append(1)\n    return terms\ny = layer()")
	n.mustRun("use", "use = True")
	n.mustRun("show", "print(run(terms))")
	if n.text.String() != "[1.0]\n" {
		t.Errorf("it showed %q", n.text.String())
	}
}

func TestALongCellOfUpdatesKeepsOneValue(t *testing.T) {
	n := &testNotebook{testPrompt: newTestPrompt(t)}
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	n.mustRun("rows", "rows = []\n"+strings.Repeat("rows.append([1, 2])\n", 1000))
	runtime.GC()
	runtime.ReadMemStats(&after)
	if grown := int64(after.HeapAlloc) - int64(before.HeapAlloc); grown > 8<<20 {
		t.Errorf("the heap grew by %d MB", grown>>20)
	}
	n.expectText("len(rows)", "1000\n")
}

func TestAValueFromTheLastResultIsFollowed(t *testing.T) {
	n := &testNotebook{testPrompt: newTestPrompt(t)}
	for _, cell := range [][2]string{{"k", "k = 1"}, {"shown", "const(k)"}, {"y", "y = _ * 2"}, {"k", "k = 5"}} {
		n.mustRun(cell[0], cell[1])
	}
	n.mustRun("try", "run(y)")
	if !strings.HasSuffix(n.text.String(), "\n10\n") {
		t.Errorf("it showed %q", n.text.String())
	}
}
