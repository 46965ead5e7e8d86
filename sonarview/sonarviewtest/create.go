package sonarviewtest

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/events"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// maxCreateBytes leaves room for a PDF in base64.
const maxCreateBytes = 64 << 20

// CheckCreateRoute says what is wrong with a value for Options.CreateRoute, if anything.
func CheckCreateRoute(route string) error {
	switch u, err := url.ParseRequestURI(route); {
	case route == "":
		return nil
	case err != nil || route[0] != '/' || strings.HasPrefix(route, "//") || strings.ContainsAny(route, "{}#"):
		return errors.New(`sonarviewtest: the route that creates must be a path such as "/v1/documents", with no method, host or braces`)
	case u.Path == resendPath || strings.HasPrefix(u.Path, "/_"):
		return fmt.Errorf(`sonarviewtest: the fake provider keeps %q, and paths that start with "/_", for other uses`, resendPath)
	}
	return nil
}

func (s *Server) serveCreate(w http.ResponseWriter, r *http.Request, _ string) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxCreateBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		fail(w, http.StatusRequestEntityTooLarge, fmt.Sprintf("the body is over the fake provider's limit of %d MiB", maxCreateBytes>>20))
		return
	}
	var document Document
	if err == nil {
		document, err = s.readDocument(body)
	}
	if err != nil {
		fail(w, http.StatusBadRequest, err.Error())
		return
	}
	created := s.Create(document)
	if s.opts.OnCreate != nil {
		if err := s.opts.OnCreate(created); err != nil {
			fail(w, http.StatusInternalServerError, err.Error())
			return
		}
	}
	s.serveStatus(w, r, created)
}

func (s *Server) readDocument(data []byte) (d Document, err error) {
	body, _ := jsonpath.Parse(data)
	if body.Type() != jx.Object {
		return d, errors.New(`the body must be a JSON object, such as {"externalId":"order-42","signers":[{"email":"ana@example.com"}]}`)
	}
	fields := &s.profile.Fields.Status
	if d.ExternalID, err = inputText(body, "externalId", fields.ExternalID); err != nil {
		return d, err
	}
	signers, path := input(body, "signers", fields.Signers)
	if !signers.Exists() {
		return d, nil
	}
	for item := range signers.Items() {
		signer, err := s.readSigner(item)
		if err != nil {
			return d, fmt.Errorf("%s[%d]: %w", path, len(d.Signers), err)
		}
		d.Signers = append(d.Signers, signer)
	}
	if len(d.Signers) == 0 {
		return d, fmt.Errorf("%s must be an array of at least one signer", path)
	}
	return d, nil
}

func (s *Server) readSigner(item jsonpath.Value) (events.Person, error) {
	name, nameErr := inputText(item, "name", s.profile.Fields.Status.SignerName)
	email, emailErr := inputText(item, "email", s.profile.Fields.Status.SignerEmail)
	if err := errors.Join(nameErr, emailErr); err != nil {
		return events.Person{}, err
	}
	if strings.TrimSpace(name+email) == "" {
		return events.Person{}, errors.New(`a signer must be an object with a "name" or an "email"`)
	}
	return events.Person{Name: name, Email: email}, nil
}

// input finds a field under our name, or at its path in a status reply. That path
// may start with wrappers, such as "data", which the body of a call lacks.
func input(v jsonpath.Value, name, statusPath string) (_ jsonpath.Value, path string) {
	for _, path := range []string{name, statusPath, statusPath[strings.LastIndexByte(statusPath, '.')+1:]} {
		if found := v.Get(path); found.Exists() {
			return found, path
		}
	}
	return jsonpath.Value{}, name
}

func inputText(v jsonpath.Value, name, statusPath string) (string, error) {
	found, path := input(v, name, statusPath)
	text, ok := found.Text()
	if !ok {
		return "", fmt.Errorf("%s must be text", path)
	}
	return text, nil
}
