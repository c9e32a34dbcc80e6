package graphdsl

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
)

// randomNotebook is a notebook whose cell i defines a name that ends in i from those of earlier cells.
type randomNotebook struct {
	*testNotebook
	random *rand.Rand
	kinds  []cellKind
	cells  [][]string // the statements of each, as last run; nil once it is deleted
	log    strings.Builder
}

// cellKind is the prefix of the name that a cell defines, and the forms that an edit may give it.
// In those, $k is the name of an earlier cell with the prefix k, @ is the cell's own, and # is a digit.
type cellKind struct {
	prefix string
	forms  []string
}

var cellKinds = []cellKind{
	{"k", []string{"@ = #", "@ = $k + #"}},
	{"d", []string{"@ = tensor([#.0, #.0])", "@ = $d * $k", "@ = run(const($d) + #)"}},
	{"p", []string{"@ = placeholder float[2]", "@ = placeholder float[?]"}},
	{"w", []string{"@ = variable([#.0, 1.0])", "@ = variable($d)"}},
	{"f", []string{"def @(h): return h * # + $k", "@ = lambda h: h - $w", "def @(h): return $f(h) + #"}},
	{
		"n",
		[]string{
			"@ = $w * $p + #",
			"@ = const($d) * $w",
			"@ = $f($n)",
			"@ = add_n($l)",
			"t = $n + #|t = t * $k|@ = t - $n",
			"@, t = $n + #, $k",
			"@ = $n * 2|if $k % 2: @ = @ + $w",
			"@ = cond(const($k) > 2, lambda: $n + #, lambda: $w * 1)",
		},
	},
	{
		"l",
		[]string{"@ = [$n, $n * #]", "@ = []|for t in range($k % 3 + 1): @.append($n + t)", "@ = [$n]|@[0] = @[0] * #",
			"@ = [$n]|if $k % 2: @.append($n + #)"},
	},
	{"c", []string{"@ = make_callable(reduce_sum($n), PLACEHOLDERS)"}},
	{"s", []string{"@ = sgd(reduce_sum(tanh($n / 9) + $w), # / 8)"}},
}

var hole = regexp.MustCompile(`\$\w|@|#`)

func (n *randomNotebook) names(prefix string, before int) (names []string) {
	for i, kind := range n.kinds[:before] {
		if kind.prefix == prefix {
			names = append(names, fmt.Sprint(prefix, i))
		}
	}
	return names
}

// write makes up the statements of a cell.
func (n *randomNotebook) write(i int) []string {
	for {
		kind, complete := n.kinds[i], true
		code := hole.ReplaceAllStringFunc(kind.forms[n.random.IntN(len(kind.forms))], func(hole string) string {
			if hole == "@" {
				return fmt.Sprint(kind.prefix, i)
			} else if hole == "#" {
				return fmt.Sprint(1 + n.random.IntN(3))
			} else if names := n.names(hole[1:], i); names != nil {
				return names[n.random.IntN(len(names))]
			}
			complete = false
			return ""
		})
		if complete {
			return strings.Split(
				strings.ReplaceAll(code, "PLACEHOLDERS", "["+strings.Join(n.names("p", i), ", ")+"]"),
				"|",
			)
		}
	}
}

func (n *randomNotebook) runCell(i int, statements []string) (string, error) {
	n.cells[i] = statements
	fmt.Fprintf(&n.log, "# %%%% %d\n%s\n", i, strings.Join(statements, "\n"))
	return n.run(fmt.Sprint(i), strings.Join(statements, "\n"))
}

func (n *randomNotebook) runAll(t *testing.T) {
	for i, statements := range n.cells {
		if statements == nil {
			statements = n.write(i)
		}
		if text, err := n.runCell(i, statements); text != "" || err != nil {
			t.Fatalf("a run from top to bottom gave %q, %v\n%s", text, err, &n.log)
		}
	}
}

// probe makes up a run of a node, a callable or a training step, that prints what it finds.
func (n *randomNotebook) probe() string {
	i := n.random.IntN(len(n.kinds))
	name, feeds := fmt.Sprint(n.kinds[i].prefix, i), strings.Join(n.names("p", len(n.kinds)), ": [1, 2], ")+": [1, 2]"
	switch n.kinds[i].prefix {
	case "n", "l":
		return fmt.Sprintf("print('=', run(%s, {%s}))", name, feeds)
	case "c":
		return fmt.Sprintf("print('=', %s(%s))", name, strings.Repeat("[1, 2], ", len(n.names("p", i))))
	case "s":
		return fmt.Sprintf("print('=', run(%s, {%s}), run([%s]))", name, feeds, strings.Join(n.names("w", i), ", "))
	}
	return n.probe()
}

// fresh gives a new engine that has run the cells from top to bottom, and has the same values in its variables.
func (n *randomNotebook) fresh(t *testing.T) *testPrompt {
	p := &testPrompt{Engine: New(Options{}), tb: t}
	for _, statement := range slices.Concat(n.cells...) {
		_, _ = p.try(statement) // which fails if it needs a deleted cell
	}
	for _, name := range n.names("w", len(n.kinds)) {
		if text, err := n.run("peek", "print(run("+name+").tolist())"); err == nil {
			_, _ = p.try(fmt.Sprintf("run(assign(%s, %s))", name, text[strings.LastIndex(text, "["):]))
		}
	}
	return p
}

func (n *randomNotebook) variables() (nodes []interp.Value) {
	for _, name := range n.names("w", len(n.kinds)) {
		nodes = append(nodes, n.state.Thread.Lookup(name).Value())
	}
	return nodes
}

var cellLabel = regexp.MustCompile(`\[(\d+)\]`)

// check makes one run, and gives the cells that it names if it stops.
func (n *randomNotebook) check(t *testing.T, probe string) (stopped bool, cells []int) {
	variables := n.variables()
	want, wantErr := n.fresh(t).try(probe)
	fmt.Fprintf(&n.log, "# %%%% probe\n%s\n", probe)
	got, err := n.run("probe", probe)
	if !slices.Equal(variables, n.variables()) {
		t.Fatalf("a variable was made anew\n%s", &n.log)
	}
	if err == nil {
		if _, values, _ := strings.Cut(got, "="); "="+values != want || wantErr != nil {
			t.Fatalf("got %q, but a fresh session gives %q, %v\n%s", got, want, wantErr, &n.log)
		}
		return false, nil
	}
	if report := reportOf(
		err,
	); !strings.Contains(report, "is out of date") ||
		!cellLabel.MatchString(report[strings.LastIndex(report, "^"):]) {
		t.Fatalf("the run stopped without naming a cell: %s\n%s", report, &n.log)
	}
	for _, label := range cellLabel.FindAllStringSubmatch(err.Error(), -1) {
		var i int
		_, _ = fmt.Sscan(label[1], &i)
		cells = append(cells, i)
	}
	return true, cells
}

func TestAfterAnyEditsARunEqualsAFreshOneOrStops(t *testing.T) {
	const notebooks, extraCells, steps = 12, 8, 16
	var runs, stops int
	for seed := range uint64(notebooks) {
		n := &randomNotebook{
			testNotebook: &testNotebook{testPrompt: newTestPrompt(t)},
			random:       rand.New(rand.NewPCG(seed, 0)),
		}
		n.kinds = slices.Clone(cellKinds)
		for range extraCells {
			at := n.random.IntN(len(n.kinds))
			n.kinds = slices.Insert(n.kinds, at+1+n.random.IntN(len(n.kinds)-at), n.kinds[at])
		}
		n.cells = make([][]string, len(n.kinds))
		n.runAll(t)
		for range steps {
			switch i, action := n.random.IntN(len(n.cells)), n.random.IntN(20); {
			case action == 0:
				n.cells[i], n.deleted = nil, append(n.deleted, fmt.Sprint(i))
				fmt.Fprintf(&n.log, "# delete %d\n", i)
			case action == 1:
				n.runAll(t)
			case action < 7 && n.cells[i] != nil:
				_, _ = n.runCell(i, n.cells[i]) // a cell that runs the graph may stop
			default:
				_, _ = n.runCell(i, n.write(i))
			}
			probe := n.probe()
			stopped, cells := n.check(t, probe)
			if runs++; stopped {
				stops++
			}
			// Doing as the errors say must lead to a result.
			for tries := 0; stopped && !slices.ContainsFunc(n.cells, func(c []string) bool { return c == nil }); tries++ {
				if tries == len(n.cells) {
					t.Fatalf("the run still stops\n%s", &n.log)
				}
				for _, i := range cells {
					_, _ = n.runCell(i, n.cells[i])
				}
				stopped, cells = n.check(t, probe)
			}
		}
	}
	if t.Logf("%d of %d runs stopped", stops, runs); stops == 0 || stops > runs/2 {
		t.Error("both outcomes should be common")
	}
}
