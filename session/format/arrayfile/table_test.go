package arrayfile

import (
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/tfrepl/tfrepl/internal/testenv"
	"github.com/tfrepl/tfrepl/tensor"
)

func TestOneTableAsPeopleSaveIt(t *testing.T) {
	const want = `name=["Zoë" "Al"] n=int64[1 20] x=float64[0.5 -2.25]`
	const plain = "name,n,x\nZoë,1,0.5\nAl,20,-2.25\n"
	utf16 := "\xff\xfe"
	for _, r := range strings.ReplaceAll(plain, ",", "\t") {
		utf16 += string([]byte{byte(r), 0})
	}
	for form, content := range map[string]string{
		"plain":            plain,
		"no last newline":  strings.TrimSpace(plain),
		"BOM and CRLF":     "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR":               strings.ReplaceAll(plain, "\n", "\r"),
		"UTF-16 and tabs":  utf16,
		"semicolons":       strings.NewReplacer(",", ";", ".", ",").Replace(plain),
		"sep line":         "sep=|\r\n" + strings.ReplaceAll(plain, ",", "|"),
		"spaces":           strings.ReplaceAll(plain, ",", ", "),
		"all quoted":       `"` + strings.TrimSuffix(strings.NewReplacer(",", `","`, "\n", "\"\n\"").Replace(plain), `"`),
		"empty rows":       "\n,,\n" + strings.ReplaceAll(plain, "\n", "\n\n") + ",,\n",
		"doubled CR":       strings.ReplaceAll(plain, "\n", "\r\r\n"),
		"minus sign":       strings.ReplaceAll(plain, "-", "−"),
		"aligned":          strings.ReplaceAll(plain, ",", "  \t "),
		"title just above": "Results of May\n" + strings.ReplaceAll(plain, ",", "; "),
		"empty columns":    "," + strings.ReplaceAll(plain, "\n", ",,\n,"),
		"title":            "Results of May\n\n" + plain,
		"title with comma": "Results, May\n\n" + plain,
		"padded title":     "Results of May,,\n,,\n" + plain,
		"comment":          "# made today, by hand\n" + plain,
		"savetxt header":   "# " + plain,
	} {
		if got, err := loadContent(t, "a.csv", content, Options{}); spell(got) != want {
			t.Errorf("%s: got %s (%v)", form, spell(got), err)
		}
	}
}

func TestTables(t *testing.T) {
	for _, c := range []struct {
		content string
		options Options
		want    string // the value, or a part of the error or notice
	}{
		{"id\n007\n12\n", Options{}, `id=["007" "12"]`},
		{"tel\n+15551234567\n", Options{}, `tel=["+15551234567"]`},
		{"n\n9007199254740993\n-1\n", Options{}, "n=int64[9007199254740993 -1]"},
		{"n\n18446744073709551615\n1\n", Options{}, "n=uint64[18446744073709551615 1]"},
		{"n\n18446744073709551615\n-1\n", Options{}, `n=["18446744073709551615" "-1"]`},
		{"n\n99999999999999999999\n", Options{}, `n=["99999999999999999999"]`},
		{"n\n9007199254740993\n0.5\n", Options{}, `n=["9007199254740993" "0.5"]`},
		{"n\n1e999\n0x10\n1_0\n", Options{}, `n=["1e999" "0x10" "1_0"]`},
		{"a,b\n1,TRUE\n,false\nNA,True\n", Options{}, "a=float64[1 NaN NaN] b=bool[true false true]"},
		{"a,b\n", Options{}, "a=float64[] b=float64[]"},
		{"price\n1\n2\n\"1,234\"\n", Options{}, `column "price" is read as text, because line 4 has "1,234"`},
		{"a,b\nx,1\nTotal,1\n", Options{DType: tensor.Float32, Columns: []any{"b"}}, "line 3 looks like a row of totals"},
		{"a,b\r\nx,1\r\nSum:,1\r\n,\r\n", Options{}, `totals="drop" or totals="keep"`},
		{"a,b\nx,1\nTotal,1\ny,2\nGrand Total,3\n", Options{Totals: DropRows}, `a=["x" "y"] b=int64[1 2]`},
		{"a,b\nx,1\nTotal,1\n", Options{Totals: KeepRows}, `a=["x" "Total"] b=int64[1 1]`},
		{"a,b\nsum,1\nx,2\n", Options{}, `a=["sum" "x"] b=int64[1 2]`},
		{"word\nall\ntotal\n", Options{Header: new(true)}, `word=["all" "total"]`},
		{"1,2\n3,4\n", Options{}, "column0=int64[1 3] column1=int64[2 4]"},
		{"1,2\n3,4\n", Options{Header: new(true)}, "1=int64[3] 2=int64[4]"},
		{"5.1,setosa\n4.9,setosa\n", Options{}, "header=False"},
		{"5.1,setosa\n", Options{Header: new(false)}, `column0=float64[5.1] column1=["setosa"]`},
		{"0,1\n0.5,1.5\n", Options{}, "header=True"},
		{"a;b\n1.234;2\n", Options{}, `line 2: "1.234" could be a fraction or thousands`},
		{"a;b\n1,234;2\n", Options{Decimal: ","}, "a=float64[1.234] b=int64[2]"},
		{"a,b\n1,2\n3\n", Options{}, "line 3 has 1 cell, but the table has 2 columns"},
		{"a,b\n1,2\n\"3,4\n5,6\n", Options{}, "line 3 has a stray or unclosed quote"},
		{"a,a\n1,2\n", Options{}, `two columns are named "a"`},
		{"a\nx\ncaf\xe9\n", Options{}, "line 3 is not UTF-8"},
		{"\n", Options{}, "no rows"},
		{"a,b,c\n1,x,007\n", Options{DType: tensor.Float32, Columns: []any{-1, "a"}}, "float32[[7 1]]"},
		{"a,b\n1,x\n", Options{DType: tensor.String}, `[["1" "x"]]`},
		{"a\n9007199254740993\n3.0\n", Options{DType: tensor.Int64}, "int64[[9007199254740993] [3]]"},
		{"a,b\n1,x\n", Options{DType: tensor.Float32}, `line 2, column "b": "x" does not fit float32`},
		{"a\n1\n\n300\n", Options{DType: tensor.Uint8, EmptyRows: DropRows}, `line 4, column "a": 300 does not fit uint8`},
		{"a\n2.5\n", Options{DType: tensor.Int32}, `"2.5" does not fit int32`},
		{"a,b\n1,\n", Options{DType: tensor.Int32}, `"" does not fit int32`},
		{"a,b\n1,2\n", Options{Columns: []any{"c"}}, `no column "c"; its 2 columns are a, b`},

		{"a,b\n1,2\n,\n3,4\n", Options{}, `line 3 is an empty row`},
		{"a\n1\n\n3\n", Options{}, `line 3 is an empty row`},
		{"a\tb\n\t\n3\t4\n", Options{}, `line 2 is an empty row`},
		{"a,b\n1,x\n,\n\n3,y\n,\n", Options{EmptyRows: KeepRows}, `a=float64[1 NaN 3 NaN] b=["x" "" "y" ""]`},
		{"a\n1\n\n3\n", Options{EmptyRows: KeepRows}, "a=float64[1 NaN 3]"},
		{"a,b\n1,2\n,\n3,4\n", Options{EmptyRows: DropRows}, "a=int64[1 3] b=int64[2 4]"},
		{"a,b\n1,2\n,\n", Options{}, "rows of empty cells after line 2 were dropped"},

		{"a, b\n x , 1\n", Options{}, `a=["x"] b=int64[1]`},
		{"a, b, c\r\n x , 1, \"y,\"\r\n", Options{KeepSpaces: true}, `a=[" x "] b=int64[1] c=["y,"]`},
		{"a,b,c\n1,2,3\n", Options{ColumnDTypes: []ColumnDType{{"a", tensor.String}, {-1, tensor.Float32}}}, `a=["1"] b=int64[2] c=float32[3]`},
		{"a,b\n1,2\n1,300\n", Options{ColumnDTypes: []ColumnDType{{"b", tensor.Uint8}}}, `line 3, column "b": 300 does not fit uint8`},
		{"a,b\n1,2\n", Options{ColumnDTypes: []ColumnDType{{"c", tensor.String}}}, `no column "c"`},

		{"text\nhello; world\nfoo; bar\n", Options{}, `text=["hello; world" "foo; bar"]`},
		{"text\nhello, world\nfoo, bar\n", Options{}, `text=["hello, world" "foo, bar"]`},
		{"tags\na|b\nc|d\n", Options{}, `tags=["a|b" "c|d"]`},
		{"tags\na;b\nc;d\n", Options{}, "it is read as one column"},
		{"People\nname, city\nAl, Oslo\n", Options{}, "it is read as one column"},
		{"Colours\nhex,n\n#fff,1\n#000,2\n", Options{}, `hex=["#fff" "#000"] n=int64[1 2]`},
		{"text\n\"a, b\"\nc\n", Options{}, `text=["a, b" "c"]`},
		{"People\nname,city\nAl,Oslo\n", Options{}, `name=["Al"] city=["Oslo"]`},
		{"People\n\nname; city\nAl; Oslo\n", Options{}, `name=["Al"] city=["Oslo"]`},
		{"Results\n\nscore\n1\n2\n", Options{}, "score=int64[1 2]"},
		{"# made today\n# by hand\nscore\n1\nNA\n", Options{}, "score=float64[1 NaN]"},
		{"# score\n1\n2\n", Options{}, "score=int64[1 2]"},
		{"score\n\nabsent\n1\n", Options{EmptyRows: KeepRows, Header: new(true)}, `score=["" "absent" "1"]`},
		{"Results\nok\ntrue\nfalse\n", Options{}, "if it is a title, put an empty line"},
		{"# made today\nname\nAl\n", Options{}, "if it is a title, remove it"},
		{"People\n\nname\nAl\n", Options{EmptyRows: DropRows}, "if it is a title, remove it"},
		{"x\n1,5\n2,5\n", Options{}, "line 2 has 2 cells"},
		{"x\n1,5\n2,5\n", Options{Decimal: ","}, "x=float64[1.5 2.5]"},
		{"a\tb\n\"Hi\" she said\t5\"\n\"x\ty\"\n", Options{}, `a=["\"Hi\" she said" "\"x"] b=["5\"" "y\""]`},
		{"a\tb\n\"x\ty\"\tz\n", Options{}, `a=["x\ty"] b=["z"]`},
	} {
		var said string
		c.options.Notice = func(text string) { said += text }
		got, err := loadContent(t, "a.csv", c.content, c.options)
		if err != nil {
			said += err.Error()
		}
		if spell(got) != c.want && !strings.Contains(said, c.want) {
			t.Errorf("%q: got %s and %q, want %s", c.content, spell(got), said, c.want)
		}
	}
}

func TestSavedTextIsNeitherAFormulaNorANumber(t *testing.T) {
	got := saved(t, "a.csv",
		Object{{"=name", tensor.Vector("=1+1", "@x", "12", "plain")}, {"n", tensor.Vector[float32](-1, 0.1, 1e20, 3)}})
	if want := "\"'=name\",n\n\"'=1+1\",-1.0\n'@x,0.1\n\"12\",1e+20\nplain,3.0\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTextStaysTextUnderNamesThatAllNeedQuotes(t *testing.T) {
	table := Object{{"zip, old", tensor.Vector("12", "34")}, {"#", tensor.Vector("1.5", "2")}}
	if got, err := loadContent(t, "a.csv", saved(t, "a.csv", table), Options{}); spell(got) != spell(table) {
		t.Errorf("got %s (%v), want %s", spell(got), err, spell(table))
	}
	table[0].Name, table[1].Name = "2023", "2024"
	if err := writeTable(io.Discard, ',', table); err == nil ||
		!strings.Contains(err.Error(), "read back as rows of numbers") {
		t.Errorf("saving under names that are all numbers gave %v", err)
	}
}

func TestRandomTablesComeBackUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pieces := []string{
		"",
		"a",
		"1",
		"0",
		".",
		",",
		";",
		"|",
		"\t",
		"\n",
		`"`,
		"'",
		"=",
		"-",
		" ",
		"#",
		"é",
		"NA",
		"true",
		"sep=",
	}
	text := func() string {
		return pieces[random.IntN(len(pieces))] + pieces[random.IntN(len(pieces))] + pieces[random.IntN(2)]
	}
	for range 2000 {
		var table Object
		rows := 1 + random.IntN(4)
		for i := range 1 + random.IntN(3) {
			texts, integers, floats := make([]string, rows), make([]int64, rows), make([]float64, rows)
			for row := range rows {
				texts[row], integers[row] = text(), int64(random.Uint64())>>random.IntN(64)
				floats[row] = math.Float64frombits(random.Uint64())
			}
			columns := []*tensor.Tensor{tensor.Vector(texts...), tensor.Vector(integers...), tensor.Vector(floats...)}
			table = append(table, Field{text() + string(rune('x'+i)), columns[random.IntN(3)]})
		}
		table[random.IntN(len(table))].Name = "bare" // where every cell is quoted, quotes say nothing
		separator := ",\t"[random.IntN(2)]
		var content strings.Builder
		testenv.Must(t, writeTable(&content, separator, table))
		if got, err := parseTable(t.Context(), content.String(), separator, Options{}); spell(got) != spell(table) {
			t.Fatalf("%q came back as %s (%v), want %s", content.String(), spell(got), err, spell(table))
		}
	}
}

func TestDecimalsAreCorrectlyRounded(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 100_000 {
		text := strconv.FormatFloat(random.NormFloat64()*math.Pow10(random.IntN(12)-3), 'f', 1+random.IntN(17), 64)
		want, err := strconv.ParseFloat(text, 64)
		if got := parseCell(text, false).float; err != nil || math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%s was read as %v", text, got)
		}
	}
}

func FuzzTable(f *testing.F) {
	f.Add("Title\n\"a\";b;\n1,5;\"x\ny\";\n")
	f.Fuzz(func(t *testing.T, content string) {
		columns, err := parseTable(t.Context(), content, ',', Options{})
		if err != nil {
			return
		}
		matrix, err := parseTable(t.Context(), content, ',', Options{DType: tensor.String})
		testenv.Must(t, err)
		for _, column := range columns.(Object) {
			if rows := matrix.(*tensor.Tensor).Shape()[0]; column.Value.(*tensor.Tensor).Len() != rows {
				t.Errorf("%s does not have %d rows", spell(columns), rows)
			}
		}
	})
}
