package graphdsl

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session/graph"
)

// randomNotebook is a notebook whose part i defines a name that ends in i from those of earlier parts.
// A part starts as one cell, and becomes more by splits and duplicates.
type randomNotebook struct {
	*testNotebook
	t       *testing.T
	random  *rand.Rand
	kinds   []cellKind
	cells   []*randomCell
	lastID  int
	noticed bool // a notice that comes only once has come since the last run of all cells
	log     strings.Builder
}

type randomCell struct {
	id, part                int
	statements              []string
	isDeleted, isDuplicated bool
}

// cellKind is the prefix of the name that a cell defines, and the forms that an edit may give it.
// In those, $k is the name of an earlier cell with the prefix k, @ is the cell's own, and # is a digit.
// Kinds u and v define nothing: they update the lists l, which a and o hold too, and the nodes m.
// A helper h updates a list for the u that calls it.
type cellKind struct {
	prefix string
	forms  []string
}

var cellKinds = []cellKind{
	{"k", []string{"@ = #", "@ = $k + #"}},
	{"g", []string{`@ = {"a": #, "b": [#]}`, `@ = {"a": $k, "b": [#]}`}},
	{"j", []string{`@ = $g["a"]`, `@ = $g["b"][0] + $k`, `@ = #|if $k % 2: @ = #`}},
	{"d", []string{"@ = tensor([#.0, #.0])", "@ = $d * $j", "@ = run(const($d) + #)"}},
	{"p", []string{"@ = placeholder float[2]", "@ = placeholder float[?]"}},
	{"w", []string{"@ = variable([#.0, 1.0])", "@ = variable($d)"}},
	{"f", []string{"def @(h): return h * # + $k", "@ = lambda h: h - $w", "def @(h): return $f(h) + #",
		"@ = (lambda c: lambda h: h * c)($j)", "@ = (lambda ws: lambda h: h + ws[0])([$w])"}},
	{
		"n",
		[]string{
			"@ = $w * $p + #",
			"@ = const($d) * $w",
			"@ = $f($n)",
			"count = counter(); @ = $n * count() + $k",
			"@ = $n + $j|@ = @ * #",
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
	{"a", []string{"@ = [$l]", "@ = ($l, #)"}},
	{"o", []string{"@ = (lambda terms: lambda: add_n(terms))($l)", "@ = lambda: add_n($a[0])"}},
	{"h", []string{"def @(): pass", "def @(): $l.append($n * #)", "@ = lambda: $k % 2 and $l.append($n)"}},
	{"u", []string{"$l.append($n * #)", "$a[0].append($n + $k)", "if $k % 2: $l.append($n)", "pass", "$h();",
		"for ts in [$l, $l][:$k % 3]: ts.append($n)", "add = $l.append|if $k % 2: add($n)"}},
	{"m", []string{"@ = add_n($l) + $n", "@ = $o() * #", "@ = add_n($a[0])"}},
	{"v", []string{"$m += $n * #", "if $k % 2: $m += $w", "$m *= $j"}},
	{"c", []string{"@ = make_callable(reduce_sum($m), PLACEHOLDERS)"}},
	{"s", []string{"@ = sgd(reduce_sum(tanh($m / 99) + $w), # / 8)"}},
}

const counterCell = `def counter():
    n = 0
    def count():
        nonlocal n
        n += 1
        return n
    return count`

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
			}
			if hole == "#" {
				return fmt.Sprint(1 + n.random.IntN(3))
			}
			if names := n.names(hole[1:], i); names != nil {
				return names[n.random.IntN(len(names))]
			}
			complete = false
			return ""
		})
		if complete {
			return strings.Split(strings.ReplaceAll(code, "PLACEHOLDERS", "["+strings.Join(n.names("p", i), ", ")+"]"),
				"|")
		}
	}
}

// evaluate runs code, and notes the notices that will not come again.
func (n *randomNotebook) evaluate(id, code string) (string, error) {
	text, err := n.run(id, code)
	fmt.Fprintf(&n.log, "# %%%% %s\n%s\n", id, code)
	for line := range strings.Lines(text) {
		n.log.WriteString("| " + line)
		n.noticed = n.noticed || strings.HasPrefix(line, "note:") && !strings.Contains(line, " changed: run ")
	}
	return text, err
}

func (n *randomNotebook) runCell(c *randomCell) string {
	text, err := n.evaluate(fmt.Sprint(c.id), strings.Join(c.statements, "\n"))
	if err != nil {
		n.t.Fatalf("a cell failed: %s\n%s", reportOf(err), &n.log)
	}
	return text
}

func (n *randomNotebook) newID() int {
	n.lastID++
	return n.lastID
}

func (n *randomNotebook) delete(c *randomCell) {
	c.isDeleted, n.deleted = true, append(n.deleted, fmt.Sprint(c.id))
	fmt.Fprintf(&n.log, "# delete %d\n", c.id)
}

// restore pastes a cell or undoes its deletion, for which JupyterLab gives it a new id.
func (n *randomNotebook) restore(c *randomCell) {
	if c.isDeleted {
		c.id, c.isDeleted = n.newID(), false
	}
}

func (n *randomNotebook) runAll() (shown string) {
	for _, c := range n.cells {
		n.restore(c)
		shown += n.runCell(c)
	}
	n.noticed = false
	return shown
}

// act does to a random cell one of the things that people do.
func (n *randomNotebook) act() {
	i := n.random.IntN(len(n.cells))
	c := n.cells[i]
	isWhole := !slices.ContainsFunc(n.cells, func(other *randomCell) bool { return other.part == c.part && other != c })
	isUpdated := slices.Contains([]string{"l", "a", "o", "u", "m", "v"}, n.kinds[c.part].prefix)
	action := n.random.IntN(10)
	switch {
	case c.isDuplicated: // running it would take its name back, which is Python's meaning and needs no notice
	case action == 0 && !isUpdated: // an update that is deleted ends when its name is next begun
		n.delete(c)
	case action <= 1:
		n.delete(c)
		n.restore(c)
		if isUpdated {
			n.runCell(c)
		}
	case action == 2 && isWhole && !isUpdated:
		c.isDuplicated = true
		n.cells = slices.Insert(n.cells, i+1, &randomCell{id: n.newID(), part: c.part, statements: n.write(c.part)})
		n.runCell(n.cells[i+1])
	case action < 5 && len(c.statements) > 1: // a split leaves the id on the lower half
		upper := &randomCell{id: n.newID(), part: c.part, statements: c.statements[:1]}
		c.statements, n.cells = c.statements[1:], slices.Insert(n.cells, i, upper)
		n.restore(c)
		upper.isDuplicated = true
		if n.random.IntN(2) == 0 {
			n.runCell(upper)
		}
		n.runCell(c)
	default:
		if isWhole && action > 5 {
			c.statements = n.write(c.part)
		}
		n.restore(c)
		n.runCell(c)
	}
}

// probe makes up a run of a node, a callable or a training step, that prints what it finds.
func (n *randomNotebook) probe() string {
	i := n.random.IntN(len(n.kinds))
	name, feeds := fmt.Sprint(n.kinds[i].prefix, i), strings.Join(n.names("p", len(n.kinds)), ": [1, 2], ")+": [1, 2]"
	switch n.kinds[i].prefix {
	case "l": // cells append in the order in which they are run
		return fmt.Sprintf("print('=', sorted([t.tolist() for t in run(%s, {%s})]))", name, feeds)
	case "n", "m":
		return fmt.Sprintf("print('=', run(%s, {%s}))", name, feeds)
	case "c":
		return fmt.Sprintf("print('=', %s(%s))", name, strings.Repeat("[1, 2], ", len(n.names("p", i))))
	case "s":
		return fmt.Sprintf("print('=', run(%s, {%s}), run([%s]))", name, feeds, strings.Join(n.names("w", i), ", "))
	}
	return n.probe()
}

// fresh gives a new engine that has run the cells from top to bottom, and has the same values in its variables.
// It runs deleted cells too, since a deletion changes nothing.
func (n *randomNotebook) fresh() *testPrompt {
	p := &testPrompt{Engine: New(Options{}), tb: n.t}
	p.must(counterCell)
	for _, c := range n.cells {
		p.must(strings.Join(c.statements, "\n"))
	}
	for _, name := range n.names("w", len(n.kinds)) {
		w := n.state.Thread.Lookup(name).Value().(*graph.Node)
		values, err := w.Op().Graph().Compute(n.t.Context(), w)
		testenv.Must(n.t, err)
		p.state.Thread.Define("trained", values[0])
		p.must("run(assign(" + name + ", trained))")
	}
	return p
}

func (n *randomNotebook) variables() (nodes []interp.Value) {
	for _, name := range n.names("w", len(n.kinds)) {
		nodes = append(nodes, n.state.Thread.Lookup(name).Value())
	}
	return nodes
}

var (
	advice    = regexp.MustCompile(`is out of date.*: run (.*) again`)
	cellLabel = regexp.MustCompile(`\[(\d+)\]`)
)

// check makes one run. Unless that comes with a warning or notice, it must give what a fresh engine gives.
func (n *randomNotebook) check(probe string) (warning string) {
	variables := n.variables()
	want := n.fresh().must(probe)
	got, err := n.evaluate("probe", probe)
	if !slices.Equal(variables, n.variables()) {
		n.t.Fatalf("a variable was made anew\n%s", &n.log)
	}
	if found := advice.FindStringSubmatch(got); found != nil {
		return found[1]
	}
	if _, values, _ := strings.Cut("\n"+got, "\n="); !n.noticed && (err != nil || "="+values != want) {
		n.t.Fatalf("got %q, %v, but a fresh engine gives %q\n%s", got, err, want, &n.log)
	}
	return ""
}

// follow runs the cells that a warning names. If one has lost its label to a split or a paste, it runs them all.
func (n *randomNotebook) follow(warning string) {
	for _, label := range cellLabel.FindAllStringSubmatch(warning, -1) {
		i := slices.IndexFunc(n.cells, func(c *randomCell) bool { return fmt.Sprint(c.id) == label[1] })
		isPlain := i >= 0 && !n.cells[i].isDeleted && !n.cells[i].isDuplicated && (i == 0 || !n.cells[i-1].isDuplicated)
		if !isPlain {
			n.runAll()
			return
		}
		n.runCell(n.cells[i])
	}
}

func newRandomNotebook(t *testing.T, seed uint64) *randomNotebook {
	const extraCells = 8
	n := &randomNotebook{
		testNotebook: &testNotebook{testPrompt: newTestPrompt(t)},
		t:            t, random: rand.New(rand.NewPCG(seed, 0)), kinds: slices.Clone(cellKinds),
	}
	for range extraCells {
		at := n.random.IntN(len(n.kinds))
		place := at + 1 + n.random.IntN(len(n.kinds)-at)
		if prefix := n.kinds[at].prefix; prefix == "u" || prefix == "v" {
			place = at // a cell that is run again sees the updates below it, as in Python
		}
		n.kinds = slices.Insert(n.kinds, place, n.kinds[at])
	}
	for part := range n.kinds {
		n.cells = append(n.cells, &randomCell{id: n.newID(), part: part, statements: n.write(part)})
	}
	_, err := n.evaluate("counter", counterCell)
	testenv.Must(t, err)
	return n
}

var notebookCount = flag.Uint64("notebooks", 12, "how many random notebooks to edit")

func TestAfterAnyEditsAResultEqualsAFreshOneOrComesWithAWarning(t *testing.T) {
	testenv.Slow(t)
	const steps = 20
	var runs, warned, noticed int
	for seed := range *notebookCount {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			n := newRandomNotebook(t, seed)
			if shown := n.runAll() + n.runAll(); shown != "" {
				t.Fatalf("runs from top to bottom showed %q\n%s", shown, &n.log)
			}
			for range steps {
				n.act()
				probe := n.probe()
				warning := n.check(probe)
				runs++
				if warning != "" {
					warned++
				} else if n.noticed {
					noticed++
				}
				// Doing as the warnings say must end them, but people also carry on for a while.
				for tries := 0; warning != "" && (tries > 0 || n.random.IntN(2) == 0); tries++ {
					if tries == 4 {
						t.Fatalf("the warnings do not end\n%s", &n.log)
					}
					n.follow(warning)
					warning = n.check(probe)
				}
				if n.noticed {
					n.runAll()
					if n.check(probe) != "" {
						t.Fatalf("a warning outlived a run of all cells\n%s", &n.log)
					}
				}
			}
		})
	}
	t.Logf("of %d runs, %d had a warning and %d followed a notice", runs, warned, noticed)
	if warned == 0 || noticed == 0 || warned+noticed > runs/2 {
		t.Error("all outcomes should occur, and silence most often")
	}
}
