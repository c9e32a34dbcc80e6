package testrun

import (
	"encoding/xml"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"time"

	"github.com/tfrepl/tfrepl/graphdsl/cell"
	"github.com/tfrepl/tfrepl/internal/termtext"
)

type junitCounts struct {
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Time     string `xml:"time,attr"`
}

type junitReport struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suites []junitSuite `xml:"testsuite"`
}

type junitSuite struct {
	Name string `xml:"name,attr"`
	junitCounts
	Skipped   int         `xml:"skipped,attr"`
	Timestamp string      `xml:"timestamp,attr"`
	Cases     []junitCase `xml:"testcase"`
	Output    string      `xml:"system-out,omitempty"`
	Log       string      `xml:"system-err,omitempty"`
}

type junitCase struct {
	Name    string        `xml:"name,attr"`
	Class   string        `xml:"classname,attr"`
	File    string        `xml:"file,attr"`
	Time    string        `xml:"time,attr"`
	Failure *junitProblem `xml:"failure"`
	Error   *junitProblem `xml:"error"`
	Skipped *junitProblem `xml:"skipped"`
	Output  string        `xml:"system-out,omitempty"`
}

type junitProblem struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Report  string `xml:",chardata"`
}

// WriteJUnit writes results as JUnit XML, a suite for each file. As in JUnit, a failed check
// is a failure and anything else that went wrong is an error.
func WriteJUnit(w io.Writer, files []File, elapsed time.Duration) error {
	report := junitReport{junitCounts: junitCounts{Time: seconds(elapsed)}}
	for _, file := range files {
		suite := suiteOf(file)
		report.Tests += suite.Tests
		report.Failures += suite.Failures
		report.Errors += suite.Errors
		report.Suites = append(report.Suites, suite)
	}
	data, err := xml.MarshalIndent(report, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}

func suiteOf(file File) junitSuite {
	path := oneLine(file.Path)
	class := className(path)
	suite := junitSuite{
		Name:        path,
		junitCounts: junitCounts{Tests: len(file.Cases) + len(file.NotRun), Time: seconds(file.Elapsed)},
		Skipped:     len(file.NotRun) + Count(file).Skipped,
		Timestamp:   file.Start.UTC().Format("2006-01-02T15:04:05"),
		Output:      termtext.Escape(file.Output),
		Log:         termtext.Escape(file.Log),
	}
	for _, c := range file.Cases {
		entry := junitCase{
			Name:   oneLine(c.Name),
			Class:  class,
			File:   path,
			Time:   seconds(c.Elapsed),
			Output: termtext.Escape(c.Output),
		}
		if f := c.Failure; f != nil {
			problem := &junitProblem{Message: oneLine(f.Headline), Type: f.Kind, Report: termtext.Escape(f.Report)}
			if f.Kind == string(cell.CheckFailed) {
				entry.Failure = problem
				suite.Failures++
			} else {
				entry.Error = problem
				suite.Errors++
			}
		} else if c.Skipped != "" {
			entry.Skipped = &junitProblem{Message: oneLine(c.Skipped)}
		}
		suite.Cases = append(suite.Cases, entry)
	}
	for _, name := range file.NotRun {
		skipped := &junitProblem{Message: "not run: the file's process had ended"}
		suite.Cases = append(suite.Cases,
			junitCase{Name: oneLine(name), Class: class, File: path, Time: seconds(0), Skipped: skipped})
	}
	return suite
}

// className spells models/v1.2/a_test.tfs as models.v1_2.a_test, since readers such as Jenkins
// take what follows the last dot for the class, and the rest for its package.
func className(path string) string {
	path = strings.TrimLeft(strings.TrimSuffix(path, filepath.Ext(path)), "./")
	return strings.NewReplacer(".", "_", "/", ".").Replace(path)
}

func seconds(d time.Duration) string { return fmt.Sprintf("%.3f", d.Seconds()) }
