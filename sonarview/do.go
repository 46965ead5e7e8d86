package sonarview

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/hashicorp/go-retryablehttp"
)

const maxReplyBytes = 8 << 20

// Do calls any route of the API, with the client's credentials, limits and
// errors. path starts with a slash, may have a query, and must stay under the
// base URL. Unless they are nil, in is sent as JSON and the reply is decoded
// into out. Only idempotent methods are retried, since a POST may create things.
func (c *Client) Do(ctx context.Context, method, path string, in, out any) error {
	if err := checkPath(path); err != nil {
		return err
	}
	switch method = strings.ToUpper(method); method {
	case http.MethodGet, http.MethodHead, http.MethodOptions, http.MethodPut, http.MethodDelete:
		return c.exchange(ctx, method, path, in, out, true)
	}
	return c.exchange(ctx, method, path, in, out, false)
}

// exchange sends and receives JSON.
func (c *Client) exchange(ctx context.Context, method, path string, in, out any, repeatable bool) error {
	p := c.private()
	ctx, cancel := context.WithTimeout(ctx, p.Timeout)
	defer cancel()

	call, err := c.newCall(ctx, method, path, in)
	if err != nil {
		return err
	}
	call.repeatable = repeatable
	call.accept = func(resp *http.Response) error {
		if out == nil {
			_, _ = io.CopyN(io.Discard, resp.Body, 16<<10) // only to reuse the connection
			return nil
		}
		return decodeReply(call.route, resp.Body, out)
	}
	return call.run(&p.Options)
}

func (c *Client) newCall(ctx context.Context, method, path string, in any) (*call, error) {
	route := routeName(method, path)
	req, err := retryablehttp.NewRequestWithContext(ctx, method, c.base+path, nil)
	if err != nil {
		return nil, fmt.Errorf("sonarview: %q is not a valid method and path", route)
	}
	req.Header.Set("Accept", "application/json")
	if in != nil {
		body, err := json.Marshal(in)
		if err == nil {
			err = req.SetBody(body)
		}
		if err != nil {
			return nil, fmt.Errorf("sonarview: %s: encoding the body: %w", route, err)
		}
		req.Header.Set("Content-Type", "application/json")
	}
	if err := c.private().Authorize(req.Request); err != nil {
		return nil, fmt.Errorf("sonarview: %s: Options.Authorize: %w", route, err)
	}
	return &call{route: route, client: c.private().api, request: req}, nil
}

func routeName(method, path string) string {
	path, _, _ = strings.Cut(path, "?")
	return method + " " + path
}

// checkPath refuses what could send the credentials outside the base URL.
func checkPath(raw string) error {
	raw, _, _ = strings.Cut(raw, "?")
	path, err := url.PathUnescape(raw)
	ok := err == nil && strings.HasPrefix(raw, "/") && !strings.HasPrefix(path, "//") && !strings.ContainsAny(raw, "#")
	for segment := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' || r == '\\' || r == ';' }) {
		ok = ok && segment != ".."
	}
	if !ok {
		return errors.New(`sonarview: a path must start with one "/" and stay under the base URL`)
	}
	return nil
}

// decodeReply limits the bytes read, since net/http has inflated them. Its
// errors quote no value, which could be a secret.
func decodeReply(route string, body io.Reader, out any) error {
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	if err != nil {
		return transient{fmt.Errorf("reading the reply: %w", err)}
	}
	if len(data) > maxReplyBytes {
		return fmt.Errorf("%w of 8 MiB", ErrTooLarge)
	}

	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if err = json.Unmarshal(data, out); err == nil {
		if reply, ok := out.(checkedReply); ok {
			return reply.check().in(route, data)
		}
		return nil
	}
	var (
		wrongType *json.UnmarshalTypeError
		syntax    *json.SyntaxError
	)
	switch {
	case errors.As(err, &wrongType):
		return mistyped(wrongType).in(route, data)
	case errors.As(err, &syntax):
		return &ContractError{Route: route, Problem: "is not JSON"}
	}
	return fmt.Errorf("decoding the reply: %w", err)
}
