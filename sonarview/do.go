package sonarview

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// Do calls any route of the API, with the client's credentials, limits and
// errors. path starts with a slash, may have a query, and must stay under the
// base URL. Unless it is nil, in is sent as JSON. The reply is decoded into out
// by encoding/json; if out is nil, the reply is judged as [Client.Resend] judges
// its own. Only idempotent methods are retried, since a POST may create things.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	if !underBase(path) {
		return errors.New(`sonarview: a path must start with one "/" and stay under the base URL`)
	}
	method = strings.ToUpper(method)
	idempotent := slices.Contains([]string{http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete}, method)
	return c.exchange(ctx, &call{repeatable: idempotent}, method, path, in, func(call *call, resp *http.Response) error {
		if out == nil {
			return call.readAcknowledgement(resp)
		}
		return call.decode(resp, out)
	})
}

// get asks one of the profile's routes, and gives the reply to read.
func (c *Client) get(ctx context.Context, routeKey, path string, read func(object) *ContractError) error {
	return c.exchange(ctx, &call{repeatable: true, routeKey: routeKey}, http.MethodGet, path, nil, func(call *call, resp *http.Response) error {
		return call.readFields(resp, resp.Body, read)
	})
}

// exchange makes an API call inside Options.Timeout.
func (c *Client) exchange(ctx context.Context, call *call, method, path string, in any, accept func(*call, *http.Response) error) error {
	p := c.private()
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()
	if err := c.prepare(ctx, call, method, path, in); err != nil {
		return err
	}
	call.accept = func(resp *http.Response) error { return accept(call, resp) }
	return call.run(p.api, &p.Options)
}

// prepare gives call its HTTP request to the API, with the credentials.
func (c *Client) prepare(ctx context.Context, call *call, method, path string, in any) error {
	withoutQuery, _, _ := strings.Cut(path, "?")
	call.route = method + " " + withoutQuery
	base := c.base
	if strings.HasPrefix(path, "/v1/") && !strings.HasSuffix(base, "//v1") { // A host may be named v1.
		base = strings.TrimSuffix(base, "/v1") // People often copy the base URL with its version.
	}
	req, err := retryablehttp.NewRequestWithContext(ctx, method, base+escapeStray(path), nil)
	if err != nil {
		return fmt.Errorf("sonarview: %q is not a valid method and path", call.route)
	}
	req.Header.Set("Accept", "application/json")
	if in != nil {
		body, err := json.Marshal(in)
		if err == nil {
			err = req.SetBody(body)
		}
		if err != nil {
			return fmt.Errorf("sonarview: %s: encoding the body: %w", call.route, err)
		}
		req.Header.Set("Content-Type", "application/json")
	}
	if err := c.private().authorize(req.Request); err != nil {
		return fmt.Errorf("sonarview: %s: Options.Authorize: %w", call.route, err)
	}
	call.request = req
	return nil
}

// underBase refuses a path that could send the credentials outside the base URL.
func underBase(raw string) bool {
	raw, _, _ = strings.Cut(raw, "?")
	path, err := url.PathUnescape(raw)
	ok := err == nil && strings.HasPrefix(raw, "/") && !strings.HasPrefix(path, "//") && !strings.ContainsAny(raw, "#")
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }) {
		ok = ok && segment != ".."
	}
	return ok
}

// decode reads a reply into the user's value. Its errors quote no value, which
// could be a secret.
func (c *call) decode(resp *http.Response, out any) error {
	data, err := readReply(resp.Body)
	if err != nil {
		return err
	}
	var (
		wrongType *json.UnmarshalTypeError
		syntax    *json.SyntaxError
	)
	switch err := json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), out); {
	case errors.As(err, &wrongType):
		// Some Go versions put array indexes in the path, and all put a number's value beside its type.
		steps := slices.DeleteFunc(strings.Split(wrongType.Field, "."), func(step string) bool { return strings.Trim(step, "0123456789") == "" })
		kind, _, _ := strings.Cut(wrongType.Value, " ")
		reply, _ := jsonpath.Parse(data)
		path := strings.Join(steps, ".")
		return &ContractError{Route: c.route, Field: path, Problem: "has the wrong type, a JSON " + kind, Seen: namesBeside(reply, path)}
	case errors.As(err, &syntax):
		return &ContractError{Route: c.route, Problem: "is not JSON"}
	case err != nil:
		return fmt.Errorf("decoding the reply: %w", err)
	}
	return nil
}
