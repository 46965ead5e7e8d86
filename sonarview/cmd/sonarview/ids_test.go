package main

import (
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
)

// resent pipes input to resend, and returns the numbers that the API was asked
// for, in rising order, and standard error.
func resent(t *testing.T, wantExit int, input string, flags ...string) ([]int, string) {
	t.Helper()
	var (
		mu    sync.Mutex
		asked []int
	)
	api := testkit.Serve(t, func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ RequestID int }
		_ = json.NewDecoder(r.Body).Decode(&body) // A bad body shows as number 0.
		mu.Lock()
		defer mu.Unlock()
		asked = append(asked, body.RequestID)
	})
	_, stderr := shell{baseURL: api, apiKey: "key", stdin: input}.run(t, wantExit, append([]string{"resend"}, flags...)...)
	mu.Lock()
	defer mu.Unlock()
	return slices.Sorted(slices.Values(asked)), stderr
}

func TestListsAndTablesAsPeopleSaveThem(t *testing.T) {
	for name, input := range map[string]string{
		"spaces":                "101 102",
		"commas":                "101,102",
		"a trailing comma":      "101, 102,",
		"semicolons":            "101;102",
		"saved on Windows":      "\uFEFF101\r\n\r\n102\r\n",
		"carriage returns":      "101\r102",
		"number signs":          "#101\t#102",
		"JSON":                  `["101", "102"]`,
		"indented JSON":         "[\n  101,\n  102\n]\n",
		"a repeat":              "101\n102\n101",
		"bullets":               "- 101\n• 102",
		"a heading":             "request_id\n101\n102",
		"a sentence above":      "These were missed:\n101, 102",
		"a rule":                " id \n-----\n 101\n 102\n",
		"zero decimals":         "101.0\n102.00",
		"curly quotes":          "“101”\u00a0 00102",
		"a table of numbers":    "envelopeId;tentativa;statusHTTP\n101;3;503\n102;1;503\n",
		"text columns":          "cliente,Request ID,valor\n\"Silva, Ana\",101,\"19,90\"\n\"two\nlines\",102,7\n",
		"tabs and empty cell":   "erro\tenvelope_id\tn\n\t101\t3\n{\"ok\":false}\t102\t4\n",
		"a title and a total":   "Entregas de 2027;\n\nn;envelopeId\n1;101\n;\n2;102,00\nTotal;203\n",
		"two exports in one":    "n,envelopeId\n1,101\nn,envelopeId\n2,102,,\n",
		"psql":                  " n | request_id\n---+-----------\n 1 |        101\n 2 |        102\n(2 rows)\n",
		"psql, one column":      " request_id \n------------\n        101\n        102\n(2 rows)\n\n",
		"psql, any heading":     "id\n101\n102\n(2 linhas)\n",
		"a code fence":          "```\n101\n102\n```\n",
		"a heading and a list":  "envelopeId\n101, 102",
		"a sentence and spaces": "These were missed:\n101 102",
		"Markdown":              "| n | envelopeId |\n|---|---:|\n| 1 | 101 |\n| 2 | 102 |\n",
		"Latin-1 text":          "nome;envelopeId\nJo\xe3o;101\nIn\xeas;102\n",
	} {
		t.Run(name, func(t *testing.T) {
			asked, _ := resent(t, 0, input)
			testkit.Equal(t, asked, []int{101, 102})
		})
	}
}

func TestColumnChoosesAmongHeadings(t *testing.T) {
	asked, _ := resent(t, 0, "envelopeId;Nº da solicitação\n1;101\n2;102\n", "-column", "nº da solicitação")
	testkit.Equal(t, asked, []int{101, 102})

	asked, stderr := resent(t, 2, "envelopeId;n\n1;101\n", "-column", "numero")
	testkit.Equal(t, asked, nil)
	testkit.Contains(t, stderr, `no column is headed "numero"`)
}

func TestAmbiguousInputMakesNoCall(t *testing.T) {
	for name, c := range map[string]struct{ input, cause string }{
		"no heading":          {"1;3;503\n2;1;503", "-column"},
		"another heading":     {"id;tentativa;statusHTTP\n1;3;503", "line 2"},
		"aligned with spaces": {"envelopeId tentativa\n1 3", "may be a row"},
		"a short row first":   {";3;\n2;1;503", "may be a row"},
		"two columns fit":     {"envelopeId,requestId\n1,2", "more than one column"},
		"an open quote":       {"envelopeId;nome\n1;Ana\n2;\"Bia\n3;Caio", "line 3 has a quote"},
		"a numbered item":     {"1) 4", `"1)" is not`},
		"numbered items":      {"1. 4\n2. 9", "may be a row"},
		"a number in braces":  {"[1] 4", `"[1]" is not`},
		"thousands":           {"1,234", "more than one way"},
		"quoted thousands":    {`"100,001"`, "more than one way"},
		"a no-break space":    {"1\u00a0234", "more than one way"},
		"a thin space":        {"1\u2009234", "more than one way"},
		"an apostrophe":       {"1'234", "more than one way"},
		"a space in a column": {"envelopeId\n1 234\n", "more than one way"},
		"a comma in a column": {"id\n\"101,102\"\n", "more than one way"},
		"a price":             {"42,1500.00", "more than one way"},
		"a Brazilian price":   {"43;19,90", "more than one way"},
		"UTF-16":              {"4\x002\x00", "UTF-8"},
		"over the limit":      {strings.Repeat("1\n", 8<<20+1), "16 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			asked, stderr := resent(t, 2, c.input)
			testkit.Equal(t, asked, nil)
			testkit.Contains(t, stderr, c.cause)
		})
	}
}

func TestUnreadableLinesAreReportedAndTheRestGoOn(t *testing.T) {
	for _, value := range []string{"1.234", "1.000", "5-9", "-5", "0", "oops", "1E+05", "99999999999999999999"} {
		t.Run(value, func(t *testing.T) {
			for _, input := range []string{"101\n\n" + value + "\n102", "envelopeId;n\n101;1\n" + value + ";2\n102;3"} {
				asked, stderr := resent(t, 1, input)
				testkit.Equal(t, asked, []int{101, 102})
				testkit.Contains(t, stderr, `line 3: "`+value+`" is not`)
			}
		})
	}
	t.Run("moved columns", func(t *testing.T) {
		asked, stderr := resent(t, 1, "valor,envelopeId\n19,90,7\n5,101")
		testkit.Equal(t, asked, []int{101})
		testkit.Contains(t, stderr, "line 2: the row has 3 cells")
	})
}
