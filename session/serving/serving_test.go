package serving

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/session"
	"github.com/tfrepl/tfrepl/session/model"
)

// The forms of requests and replies are tested from the language, in requests_test.tfs.
func TestASavedFunctionIsNotServed(t *testing.T) {
	s, err := session.New(session.Options{})
	testenv.Must(t, err)
	defer s.Close()
	m, err := model.Load(
		t.Context(),
		s,
		filepath.Join(testenv.Root(), "session", "model", "testdata", "functions"),
		model.Options{},
	)
	testenv.Must(t, err)
	_, err = Answer(
		t.Context(),
		m,
		object{{Name: "signature_name", Value: m.Signatures[0].Name}, {Name: "inputs", Value: []any{1.0}}},
	)
	if err == nil || !strings.Contains(err.Error(), "it has none") {
		t.Errorf("calling %s gave %v", m.Signatures[0].Name, err)
	}
}
