package sonarview_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview"
)

// twiceSigned returns a PDF of three revisions, laid out as signing tools append them.
func twiceSigned() string {
	var file strings.Builder
	file.WriteString("%PDF-1.7\n%\xe2\xe3\xcf\xd3\n")
	number, previous := 0, ""
	revision := func(objects ...string) {
		table := fmt.Sprintf("xref\n0 1\n0000000000 65535 f \n%d %d\n", number+1, len(objects))
		for _, object := range objects {
			number++
			table += fmt.Sprintf("%010d 00000 n \n", file.Len())
			fmt.Fprintf(&file, "%d 0 obj\n%s\nendobj\n", number, object)
		}
		start := file.Len()
		fmt.Fprintf(&file, "%strailer\n<</Size %d/Root 1 0 R%s>>\nstartxref\n%d\n%%%%EOF\r\n", table, number+1, previous, start)
		previous = fmt.Sprint("/Prev ", start)
	}
	revision("<</Type/Catalog/Pages 2 0 R>>", "<</Type/Pages/Kids[3 0 R]/Count 1>>", "<</Type/Page/Parent 2 0 R/MediaBox[0 0 595 842]>>")
	for range 2 {
		revision("<</Type/Sig/Filter/Adobe.PPKLite/Contents<" + strings.Repeat("3082", 100) + ">>>")
	}
	return file.String()
}

func TestEveryCutOfASignedPDFIsAnError(t *testing.T) {
	file := twiceSigned()
	c := answering(t, "")
	link := testkit.Serve(t, func(w http.ResponseWriter, r *http.Request) {
		length, _ := strconv.Atoi(r.URL.RawQuery)
		w.Header().Set("Content-Length", r.URL.RawQuery)
		text(file[:length])(w, r)
	})
	for length := range len(file) + 1 {
		onRevision := strings.HasSuffix(strings.TrimRight(file[:length], "\r\n"), "%%EOF")
		if err := c.Download(t.Context(), io.Discard, fmt.Sprint(link, "?", length), 0); (err == nil) != onRevision {
			t.Errorf("cut after %q: got error %v", file[max(length-20, 0):length], err)
		}
	}
}

// pieces serves body as an API that returns the PDF itself, in reads of the given size.
type pieces struct {
	body string
	size int
}

func (p pieces) RoundTrip(*http.Request) (*http.Response, error) {
	var readers []io.Reader
	for piece := range slices.Chunk([]byte(p.body), p.size) {
		readers = append(readers, bytes.NewReader(piece))
	}
	return &http.Response{StatusCode: 200, ContentLength: -1, Body: io.NopCloser(io.MultiReader(readers...))}, nil
}

func TestWhatCountsAsAWholePDF(t *testing.T) {
	file, nuls := twiceSigned(), strings.Repeat("\x00", 100_000)
	const rest = "2 0 obj\n<<>>\nendobj\nstartxref\n9\n%%EOF\n"
	firstPage := func(entries string) string {
		return "%PDF-1.7\n%\xe2\xe3\n1 0 obj\n<<" + entries + ">>\nendobj\nstartxref\n0\n%%EOF\n"
	}
	for name, c := range map[string]struct {
		body string
		want error
	}{
		"1,024 bytes before the header": {strings.Repeat("\xff", 1024) + file, nil},
		"a PHP warning before it":       {"<br />\n<b>Warning</b>: x\n" + file, nil},
		"NULs after the end":            {file + nuls, nil},
		"binary junk after the end":     {file + "7\x01\xfe\x80obj\n9", nil},
		"a comment after the end":       {file + "%Scanner 3", nil},
		"an object after the end":       {file + "2 0 obj<</Type/Sig", io.ErrUnexpectedEOF},
		"an object after NULs":          {file + nuls + "12 0 o", io.ErrUnexpectedEOF},
		"an object after junk":          {file + "\xfe\x80\n12 0 obj", io.ErrUnexpectedEOF},
		"an object after a comment":     {file + "%Signer 3\r\n12 0", io.ErrUnexpectedEOF},
		"a marker inside a stream":      {file + "9 0 obj<<>>stream\n%%EOF\nendstream\nendobj\n", io.ErrUnexpectedEOF},
		"a table after the end":         {file + "xref\n0 1\n", io.ErrUnexpectedEOF},
		"a linearized first page":       {firstPage("/Linearized 1/L 9000/N 2"), io.ErrUnexpectedEOF},
		"its length comes first":        {firstPage(" /L\r9000 /Linearized 1.0 "), io.ErrUnexpectedEOF},
		"a length that is reached":      {firstPage("/Linearized 1/L 69"), nil},
		"a length that is stale":        {firstPage("/Linearized 1/L 9000") + rest, nil},
		"another dictionary's /L":       {firstPage("/L 9000"), nil},
		"a long cut revision":           {file + "9 0 obj" + nuls, io.ErrUnexpectedEOF},
	} {
		for _, size := range []int{1, 3, 7, 4096} {
			t.Run(fmt.Sprint(name, ", in reads of ", size), func(t *testing.T) {
				client := newClient(t, "https://api.example.invalid", sonarview.Options{HTTPClient: &http.Client{Transport: pieces{c.body, size}}})
				var saved bytes.Buffer
				testkit.ErrorIs(t, client.Download(t.Context(), &saved, "", 7), c.want)
				if c.want == nil && saved.String() != c.body {
					t.Error("the file was changed")
				}
			})
		}
	}
}

func TestWhatOnlyHoldsAPDFIsNotWritten(t *testing.T) {
	for name, before := range map[string]string{
		"a page": "<!DOCTYPE html>", "JSON": `{"file":"`, "a ZIP file": "PK\x03\x04", "too much junk": strings.Repeat("x", 1025),
	} {
		t.Run(name, func(t *testing.T) {
			var saved bytes.Buffer
			testkit.ErrorIs(t, answering(t, "").Download(t.Context(), &saved, testkit.Serve(t, text(before+pdf)), 0), sonarview.ErrNotPDF)
			testkit.Equal(t, saved.Len(), 0)
		})
	}
}
