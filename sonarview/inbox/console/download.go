package console

import (
	"cmp"
	"io"
	"net/http"
	"regexp"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview/inbox"
)

func (v *visit) sendPDF() error {
	return v.send(".pdf", "application/pdf", func(w io.Writer, token string) error {
		pdf, err := v.box.PDF(v.ctx, token)
		if err != nil {
			return err
		}
		defer pdf.Close()
		_, err = io.Copy(w, pdf)
		return err
	})
}

func (v *visit) sendExport() error {
	return v.send(".zip", "application/zip", func(w io.Writer, token string) error { return v.box.Export(v.ctx, w, token) })
}

func (v *visit) send(extension, contentType string, write func(w io.Writer, token string) error) error {
	h, err := v.find(v.token("token"))
	if err != nil {
		return err
	}
	v.w.Header().Set("Content-Type", contentType)
	v.w.Header().Set("Content-Disposition", `attachment; filename="`+fileName(h)+extension+`"`)
	w := &watchedWriter{ResponseWriter: v.w}
	switch err = write(w, h.Token); {
	case err == nil:
		return nil
	case w.written:
		v.opts.Logger.ErrorContext(v.ctx, "console: a download broke off", "error", err)
		panic(http.ErrAbortHandler) // Otherwise the browser would save half a file as if it were whole.
	}
	v.w.Header().Del("Content-Disposition")
	return v.showRequestWith(http.StatusConflict, &notice{v.say("failed.download"), "bad", err.Error()})
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

func fileName(h *inbox.History) string {
	name := unsafeInName.ReplaceAllString(cmp.Or(h.ExternalID, h.Token), "-")
	return strings.TrimRight("doc-"+strings.TrimLeft(name[:min(len(name), 80)], "-"), "-")
}
