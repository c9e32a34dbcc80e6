package abandon_test

import (
	"testing"

	"github.com/tfrepl/tfrepl/internal/abandon"
	"github.com/tfrepl/tfrepl/internal/testenv"
)

func TestAPanicIsAnError(t *testing.T) {
	_, err := abandon.OnCancel(t.Context(), func() (int, error) { panic("out of range") })
	testenv.WantError(t, err, "out of range")
}
