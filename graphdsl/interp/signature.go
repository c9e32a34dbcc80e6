package interp

import (
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/graphdsl/resolve"
	"github.com/tfrepl/tfrepl/graphdsl/syntax"
	"github.com/tfrepl/tfrepl/internal/words"
)

// signature binds arguments to the parameters of a builtin or a user's function.
type signature struct {
	names       []string
	defaults    []val // unbound{} where there is none
	positional  int   // how many can be given by position
	rest, named int   // the index of *rest and **named, or -1
}

// newSignature leaves the defaults out.
func newSignature(params []syntax.Param) *signature {
	s := &signature{rest: -1, named: -1}
	for i, param := range params {
		switch {
		case param.Name == "":
			continue
		case param.Stars == 1:
			s.rest = len(s.names)
		case param.Stars == 2:
			s.named = len(s.names)
		case s.positional == i:
			s.positional++
		}
		s.names, s.defaults = append(s.names, param.Name), append(s.defaults, valOf(unbound{}))
	}
	return s
}

// signature compiles a parameter list. Defaults are evaluated where the function is defined.
func (c *compiler) signature(params []syntax.Param) func(*frame) (*signature, error) {
	template := newSignature(params)
	var defaults []expr
	for _, param := range params {
		if param.Default != nil {
			defaults = append(defaults, c.expr(param.Default))
		} else if param.Name != "" {
			defaults = append(defaults, constant(unbound{}))
		}
	}
	if !slices.ContainsFunc(params, func(param syntax.Param) bool { return param.Default != nil }) {
		return func(*frame) (*signature, error) { return template, nil }
	}
	return func(f *frame) (*signature, error) {
		s := *template
		s.defaults = make([]val, len(defaults))
		for i, value := range defaults {
			v, err := value(f)
			if err != nil {
				return nil, err
			}
			s.defaults[i] = v
		}
		return &s, nil
	}
}

// builtinSignatures maps the text of a parameter list to its *signature. Parsing waits for
// the first call, so the table of builtins costs nothing at start-up.
var builtinSignatures sync.Map

func (b *Builtin) signature(host Host) *signature {
	if s := b.parsed.Load(); s != nil {
		return s
	}
	s, ok := builtinSignatures.Load(b.Params)
	if !ok {
		file := &syntax.File{Source: cell.Source{Name: b.Name, Code: b.Params}}
		params, mistake := syntax.ParseParams(file)
		if mistake != nil {
			panic(fmt.Sprintf("the parameters of %s are wrong: %v", b.Name, mistake))
		}
		blank := NewThread(host) // in which every name is a builtin
		var err error
		s, err = (&compiler{thread: blank, program: &resolve.Program{File: file}}).signature(
			params,
		)(
			&blank.top,
		)
		if err != nil {
			panic(fmt.Sprintf("a default of %s is wrong: %v", b.Name, err))
		}
		builtinSignatures.Store(b.Params, s)
	}
	b.parsed.Store(s.(*signature))
	return s.(*signature)
}

// CheckCall gives the error, if any, of a call of b with so many positional arguments and these keywords.
// It calls nothing.
func (t *Thread) CheckCall(b *Builtin, positional int, keywords []string) *Error {
	s, named := b.signature(t.Host), make([]Field, len(keywords))
	for i, name := range keywords {
		named[i].Name = name
	}
	if err := s.bind(b.Name, blankInvocation(positional), named); err != nil {
		return b.withUsage(err)
	}
	return nil
}

func (b *Builtin) withUsage(err *Error) *Error { return err.Hint("%s(%s)", b.Name, b.Params) }

func (s *signature) takesExactly(count int) bool {
	return count == s.positional && count == len(s.names)
}

// bind turns in.args from the positional arguments into a value for each parameter. That of *rest is a [row].
func (s *signature) bind(function string, in *invocation, keywords []Field) *Error {
	args := in.args.items
	given := min(len(args), s.positional)
	if len(args) > given && s.rest < 0 {
		return Errorf("%s takes at most %s, but got %d",
			function, words.Count(s.positional, "positional argument"), len(args))
	}
	for i := given; i < len(args); i++ {
		in.rest.items, args[i].ref = append(in.rest.items, args[i]), nil
	}
	args, complete := args[:given], true
	for _, preset := range s.defaults[given:] {
		if len(args) == s.rest {
			preset = valOf(&in.rest)
		}
		args, complete = append(args, preset), complete && !isUnbound(preset.ref)
	}
	in.args.items = args
	if complete && len(keywords) == 0 {
		return nil
	}
	if err := s.bindKeywords(function, args, given, keywords); err != nil {
		return err
	}
	var missing []string
	for i, arg := range args {
		if isUnbound(arg.ref) {
			missing = append(missing, s.names[i])
		}
	}
	if missing != nil {
		return Errorf("%s is missing %s: %s",
			function, words.Count(len(missing), "argument"), strings.Join(missing, ", "))
	}
	return nil
}

func (s *signature) bindKeywords(function string, slots []val, given int, keywords []Field) *Error {
	var named *Dict
	if s.named >= 0 {
		named = new(Dict)
		slots[s.named] = valOf(named)
	}
	for k, keyword := range keywords {
		var repeated bool
		i := slices.Index(s.names, keyword.Name)
		switch {
		case i >= 0 && i != s.rest && i != s.named:
			slots[i] = valOf(keyword.Value)
			repeated = i < given ||
				slices.ContainsFunc(keywords[:k], func(earlier Field) bool { return earlier.Name == keyword.Name })
		case named != nil:
			before := named.Len()
			named.Put(keyword.Name, keyword.Value)
			repeated = named.Len() == before
		default:
			return s.unknownKeyword(function, keyword.Name)
		}
		if repeated {
			return Errorf("%s got two values for %s", function, keyword.Name)
		}
	}
	return nil
}

func (s *signature) unknownKeyword(function, keyword string) *Error {
	err := Errorf("%s has no parameter named %s", function, keyword)
	initials := ""
	for word := range strings.FieldsFuncSeq(keyword, func(r rune) bool { return r == '_' }) {
		initials += word[:1]
	}
	if len(initials) > 1 && slices.Contains(s.names, initials) { // as lr is for learning_rate
		return err.Hint("did you mean %s?", initials)
	}
	return err.Suggest(keyword, s.names)
}
