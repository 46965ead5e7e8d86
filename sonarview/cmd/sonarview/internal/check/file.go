package check

import (
	"context"
	"errors"
	"io"

	"github.com/sonarview-go/sonarsign/sonarview"
)

func (c *checker) judgeFile(ctx context.Context) {
	id := c.subject(pdfLink)
	if id == 0 || c.unfinished {
		return
	}
	a := c.tap.answer(c.api.Download(ctx, io.Discard, "", id))
	switch redirected := a.status/100 == 3; {
	case a.err == nil:
		c.note(pdfLink, holds, "A PDF was downloaded.")
	case !redirected && !c.reached(pdfLink, "routes.signed_file", a):
	case a.json != nil && errors.As(a.err, new(*sonarview.ContractError)):
		c.show(pdfLink, a.json)
		c.settle(pdfLink, newTable(a.json), question{
			key: "signed_file.url", meaning: "the link to the signed PDF",
			fits: shaped(isURL), could: shaped(isURL), certain: only,
		})
		c.confirm(pdfLink, a)
	default:
		// The file's host is no judge of the API's credentials or routes.
		c.show(pdfLink, a.json)
		c.note(pdfLink, fails, "%s", Explain(a.err))
		c.note(pdfLink, fails, "Check routes.signed_file and signed_file.url in the profile.")
	}
}
