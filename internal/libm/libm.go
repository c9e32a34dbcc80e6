// Package libm calls the C library's mathematical functions. Python's math module calls the same
// ones, so their results agree with it to the last bit. Go's own do not: its Log10(1000) is below 3.
package libm

// #cgo LDFLAGS: -lm
// #include <math.h>
import "C"

// Exp is e to the power x.
func Exp(x float64) float64 { return float64(C.exp(C.double(x))) }

// Expm1 is Exp(x) - 1, accurate near 0.
func Expm1(x float64) float64 { return float64(C.expm1(C.double(x))) }

// Log is the natural logarithm.
func Log(x float64) float64 { return float64(C.log(C.double(x))) }

// Log1p is Log(1 + x), accurate near 0.
func Log1p(x float64) float64 { return float64(C.log1p(C.double(x))) }

// Log2 is the logarithm to base 2.
func Log2(x float64) float64 { return float64(C.log2(C.double(x))) }

// Log10 is the logarithm to base 10.
func Log10(x float64) float64 { return float64(C.log10(C.double(x))) }

// Pow is x to the power y.
func Pow(x, y float64) float64 { return float64(C.pow(C.double(x), C.double(y))) }

// Sin is the sine.
func Sin(x float64) float64 { return float64(C.sin(C.double(x))) }

// Cos is the cosine.
func Cos(x float64) float64 { return float64(C.cos(C.double(x))) }

// Tan is the tangent.
func Tan(x float64) float64 { return float64(C.tan(C.double(x))) }

// Asin is the inverse sine.
func Asin(x float64) float64 { return float64(C.asin(C.double(x))) }

// Acos is the inverse cosine.
func Acos(x float64) float64 { return float64(C.acos(C.double(x))) }

// Atan is the inverse tangent.
func Atan(x float64) float64 { return float64(C.atan(C.double(x))) }

// Atan2 is the angle of the point (x, y).
func Atan2(y, x float64) float64 { return float64(C.atan2(C.double(y), C.double(x))) }

// Sinh is the hyperbolic sine.
func Sinh(x float64) float64 { return float64(C.sinh(C.double(x))) }

// Cosh is the hyperbolic cosine.
func Cosh(x float64) float64 { return float64(C.cosh(C.double(x))) }

// Tanh is the hyperbolic tangent.
func Tanh(x float64) float64 { return float64(C.tanh(C.double(x))) }

// Erf is Gauss's error function.
func Erf(x float64) float64 { return float64(C.erf(C.double(x))) }
