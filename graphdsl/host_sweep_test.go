package graphdsl

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// TestWrongArgumentsToTheCoreGiveErrorsNotPanics tries every host and graph function, method and statement on seeded odd values.
func TestWrongArgumentsToTheCoreGiveErrorsNotPanics(t *testing.T) {
	t.Chdir(t.TempDir())
	p := newTestPrompt(t)
	p.must(
		"x = placeholder float[?]; t = tensor([1, 2]); loop = [1]; loop.append(loop); f = make_callable(x, [x]); loop.append(vars())",
	)
	values := []string{
		"None",
		"True",
		"0",
		"-1",
		"2",
		"9223372036854775807",
		"-9223372036854775808",
		"0.001",
		"nan",
		`""`,
		`"x"`,
		`"é {} %s"`,
		`b"\xff"`,
		"[]",
		"[1, 2]",
		"[[1], 2]",
		"[x]",
		"(1,)",
		"((1,), (1,))",
		"{}",
		"{x: [1]}",
		`{"a": (1,)}`,
		"range(3)",
		"...",
		"len",
		"(lambda v: (v,))",
		"float",
		"string",
		"x",
		"t",
		"t[0]",
		`tensor("s")`,
		"tensor([])",
		"const 1",
		"f",
		"[loop]",
		"devices()",
		"zip([1])",
	}
	templates := []string{
		"_[_]",
		"_[_:_:_]",
		"v = _; v[_] = _",
		"v = _; v[_:_] = _",
		"v = _; del v[_]",
		"v = _; v += _",
		"v = _; v *= _",
		"a, *b = _",
		"{_: 1}",
		"_ in _",
		"_ is _",
		"_ == _",
		"[_] == [_]",
		"_ < _",
		"_ + _",
		"_ * _",
		"_ % _",
		"_ | _",
		"-_",
		"not _",
		"assert _, _",
		"_(*_, **_)",
		"_(_)",
		"format(_, '>5')",
		"format(_, '.2f')",
		"'%d %c' % (_, _)",
		"with _: pass",
		"[v for v in _]",
	}
	var functions []string
	st := New(Options{}).state
	for _, b := range slices.Concat(st.InGroup("host"), st.InGroup("graph"), st.InGroup("running")) {
		if !slices.Contains([]string{"exit", "reset", "configure", "bench", "has_node", "temp_dir"},
			b.Name) { // these end the test or are slow
			functions = append(functions, b.Name)
		}
	}
	for written, v := range map[string]any{"[3, 1]": interp.NewList(), "{1: 2}": new(interp.Dict), `"aé b"`: "", `b"a b"`: interp.Bytes("")} {
		for _, name := range interp.AttrNames(v) {
			functions = append(functions, written+"."+name)
		}
	}
	slices.Sort(functions)
	random := rand.New(rand.NewPCG(3, 4))
	pick := func() string { return "(" + values[random.IntN(len(values))] + ")" }
	check := func(code string) {
		_, err := p.try(code)
		if err != nil &&
			(strings.Contains(err.Error(), "internal error") || strings.Contains(reportOf(err), "%!")) {
			t.Errorf("%s\n%s", code, reportOf(err))
		}
	}
	for i := 0; i < 300 && !t.Failed(); i++ {
		for _, template := range templates {
			for strings.Contains(template, "_") {
				template = strings.Replace(template, "_", pick(), 1)
			}
			check(template)
		}
		for _, function := range functions {
			check(
				fmt.Sprintf(
					"%s(%s)",
					function,
					strings.Join(
						[]string{pick(), pick(), pick(), pick()}[:1+random.IntN(2)+random.IntN(3)*random.IntN(2)],
						", ",
					),
				),
			)
		}
	}
}
