package interp_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// recorder is an observer that writes down a line for each statement, and stamps what the names hold after it.
type recorder struct {
	thread     *interp.Thread
	statements []*interp.Statement
	lines      []string
	refusal    error // of every change
}

func observe(h *bareHost) *recorder {
	r := &recorder{thread: h.Thread}
	h.Observer = r
	return r
}

func (r *recorder) note(event string) { r.lines[len(r.lines)-1] += " " + event }

func (r *recorder) Evaluate(s *interp.Statement) error {
	r.statements, r.lines = append(r.statements, s), append(r.lines, s.Text+":")
	stamp := interp.Stamp(len(r.statements))
	err := r.thread.Evaluate(s, stamp)
	for g := range r.thread.Globals() {
		for _, v := range append(interp.ContentsOf(g.Value()).Parts, g.Value()) {
			if m := interp.ContentsOf(v).Mutable; m != nil {
				*m.Stamp() = stamp
			}
		}
	}
	return err
}

func (r *recorder) Read(g *interp.Global, key string) error {
	r.note("<" + g.Name + key)
	return nil
}

func (r *recorder) Assign(g *interp.Global) { r.note(">" + g.Name) }

func (r *recorder) Change(interp.Mutable) error {
	r.note("changed")
	return r.refusal
}

func TestAnObserverHearsOfReadsAndWrites(t *testing.T) {
	h := newBareHost()
	r := observe(h)
	h.expect(t, "a = b = c = 1\ncfg = {'K': []}\ndef f():\n    global d\n    d = a", "")
	r.lines = nil
	h.expect(t, "f(); b += b; del c\nfor i in [1, 2]: cfg['K'].append(a or c)", "")
	want := []string{
		"f(): <f <a >d", "b += b: <b <b >b", "del c: >c",
		"for i in [1, 2]: cfg['K'].append(a or c): >i <cfgK <a changed",
	}
	if !slices.Equal(r.lines, want) {
		t.Errorf("got %q", r.lines)
	}
}

func TestAnObserverCanPreventEveryChangeInPlace(t *testing.T) {
	const setup = `xs, d = [2, 1], {1: 1}
def counter():
    n = 0
    def count(step):
        nonlocal n
        if step: n += step
        return n
    return count
count = counter()`
	for code, changes := range map[string]bool{
		"xs[0] = 3": true, "xs[:] = []": true, "xs += [1]": true, "xs *= 2": true, "del xs[0]": true, "xs[0] += 1": true,
		"xs.append(1)": true, "xs.extend([1])": true, "xs.insert(0, 1)": true, "xs.pop()": true, "xs.remove(1)": true,
		"xs.sort()": true, "xs.reverse()": true, "xs.clear()": true, "add = xs.append; add(1)": true,
		"d[2] = 2": true, "d[1] += 1": true, "d |= {2: 2}": true, "del d[1]": true, "d.pop(1)": true, "d.clear()": true,
		"d.update(a=1)": true, "d.setdefault(2)": true, "count(1)": true,
		"ys = [x for x in xs + xs.copy()]": false, "e = {k: d.get(k) for k in d.keys()} | d": false,
		"n = d.setdefault(1)": false, "n = count(0)": false, "n = counter()(1)": false, "[].append(1)": false,
	} {
		h := newBareHost()
		r := observe(h)
		h.expect(t, setup, "")
		r.refusal = errors.New("refused")
		if _, err := h.run(t.Context(), code); (err != nil) != changes {
			t.Errorf("%s: got %v", code, err)
		}
		h.expect(t, "print(xs, d, count(0))", "[2, 1] {1: 1} 0\n")
	}
}

func TestCodeListsWhatAStatementMayWrite(t *testing.T) {
	for code, want := range map[string]string{
		"if 0: a, [b, *c] = xs":                         "a= b= c=",
		"for i in []: del a":                            "i= a=",
		"if 0: xs[0].append(1); d[1] = 2":               "xs. d.",
		"if 0: xs += [1]; n += 1":                       "xs= n= xs.",
		"for x in []: x.append(1)":                      "x= any",
		"if 0: f().append(1)":                           "any",
		"def f(ts): ts += [1]":                          "f= any",
		"def f(): [ts.pop() for ts in xs]":              "f= any",
		"def f(): ts = xs; ts[0] = 1":                   "f= any",
		"def f(): ts = [xs]; ts[0].append(1)":           "f= any",
		"def f(x): ts, n = [x], 0; ts.pop(); n += x[0]": "f=",
	} {
		h := newBareHost()
		r := observe(h)
		h.expect(t, code, "")
		var got []string
		for _, g := range r.statements[0].Code.Assigns {
			got = append(got, g.Name+"=")
		}
		for _, g := range r.statements[0].Code.Changes {
			got = append(got, g.Name+".")
		}
		if r.statements[0].Code.ChangesAny {
			got = append(got, "any")
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: got %q, want %q", code, got, want)
		}
	}
}

func TestAFunctionsTokensIgnoreCommentsButNotIndentation(t *testing.T) {
	h := newBareHost()
	observe(h)
	tokens := func(body string) string {
		h.expect(t, "def f(x):\n"+body, "")
		return h.Lookup("f").Value().(*interp.Function).Tokens
	}
	plain := tokens("    if x:\n        x += 1\n        return x")
	if tokens("  # a comment\n  if x :\n\n    x+=1  # another\n    return x") != plain {
		t.Error("comments or spacing counted")
	}
	if tokens("    if x:\n        x += 1\n    return x") == plain {
		t.Error("indentation did not count")
	}
}
