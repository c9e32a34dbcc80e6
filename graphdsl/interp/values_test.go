package interp_test

import (
	"go/types"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"
	"golang.org/x/tools/go/ssa"
	"golang.org/x/tools/go/ssa/ssautil"

	"github.com/tfrepl/tfrepl/internal/testenv"
)

// planted is the mistake that the test looks for, so that it is known to find one.
const planted = `package interp
func plantedMistake(g *Global) bool { return Same(g.Value, nil) }`

// A Value is an empty interface, so that numbers, strings and tensors can be values as they are. The price is that
// g.Value compiles where g.Value() was meant. No Go function is a value of the language, unless it is an Object.
func TestNoGoFunctionIsPassedAsAValue(t *testing.T) {
	testenv.Slow(t)
	dir := filepath.Join(testenv.Root(), "graphdsl")
	loaded, err := packages.Load(&packages.Config{
		Context: t.Context(), Dir: dir, Mode: packages.LoadSyntax,
		Overlay: map[string][]byte{filepath.Join(dir, "interp", "planted.go"): []byte(planted)},
	}, "./...")
	testenv.Must(t, err)
	if packages.PrintErrors(loaded) > 0 {
		t.Fatal("the packages do not compile")
	}
	program, _ := ssautil.Packages(loaded, 0)
	program.Build()
	foundPlanted := false
	for function := range ssautil.AllFunctions(program) {
		for _, block := range function.Blocks {
			for _, instruction := range block.Instrs {
				switch {
				case !boxesFunction(instruction):
				case strings.HasSuffix(function.Name(), "plantedMistake"):
					foundPlanted = true
				default:
					t.Errorf("%v: %v uses a Go function as a value", program.Fset.Position(function.Pos()), function)
				}
			}
		}
	}
	if !foundPlanted {
		t.Error("the planted mistake was not found")
	}
}

func boxesFunction(instruction ssa.Instruction) bool {
	boxing, ok := instruction.(*ssa.MakeInterface)
	if !ok {
		return false
	}
	_, isFunction := boxing.X.Type().Underlying().(*types.Signature)
	isObject := types.NewMethodSet(boxing.X.Type()).Lookup(nil, "TypeName") != nil
	return isFunction && !isObject && boxing.Type().Underlying().(*types.Interface).Empty()
}
