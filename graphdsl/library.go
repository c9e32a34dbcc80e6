package graphdsl

import (
	"math"
	"slices"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/internal/assist"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/checks"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/data"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/inspect"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/models"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/ops"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/running"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/saving"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/show"
	"github.com/tfrepl/tfrepl/graphdsl/internal/lib/train"
	"github.com/tfrepl/tfrepl/graphdsl/interp"
	"github.com/tfrepl/tfrepl/tensor"
)

// builtins lists every builtin. Within a group, help keeps this order.
var builtins = sync.OnceValue(func() []*interp.Builtin {
	lib.AddUnpackers()
	ops.AdaptValues()
	models.AdaptValues()
	return slices.Concat(interp.Builtins(), running.Builtins, assist.Builtins, ops.Builtins, train.Builtins,
		data.Builtins, saving.Builtins, models.Builtins, inspect.Builtins, show.Builtins, checks.Builtins)
})

// predeclared makes the values that every engine starts with.
func predeclared() map[string]lib.Value {
	values := map[string]lib.Value{"nan": math.NaN(), "inf": math.Inf(1), "pi": math.Pi}
	for _, b := range builtins() {
		values[b.Name] = b
	}
	for _, dtype := range tensor.DTypes() {
		values[dtype.String()] = dtype
	}
	values["int"], values["float"], values["double"] = tensor.Int32, tensor.Float32, tensor.Float64
	values["quit"] = values["exit"]
	return values
}
