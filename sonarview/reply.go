package sonarview

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

const maxReplyBytes = 8 << 20

// readReply limits the bytes read, since net/http has inflated them.
func readReply(body io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	if err != nil {
		return nil, transient{fmt.Errorf("reading the reply: %w", err)}
	}
	if len(data) > maxReplyBytes {
		return nil, fmt.Errorf("%w of 8 MiB", ErrTooLarge)
	}
	return data, nil
}

// readFields gives a 2xx reply to read, which finds the profile's fields in it.
func (c *call) readFields(resp *http.Response, body io.Reader, read func(object) *ContractError) error {
	data, err := readReply(body)
	if err != nil {
		return err
	}
	reply, ok := jsonpath.Parse(data)
	if !ok {
		return &ContractError{Route: c.route, Key: c.routeKey, Problem: "is not JSON"}
	}
	misfit := read(object{Value: reply})
	switch {
	case misfit == nil:
		return nil
	case saysNo(reply): // The fields are missing because the call failed.
		return c.apiError(resp, reply)
	}
	misfit.Route = c.route
	return misfit
}

// object is a reply, or an item of a list in one.
type object struct {
	jsonpath.Value
	list string // the path of the list that holds it, if any
}

// field is a key of the profile, with the path that it holds.
type field struct{ key, path string }

// text reads an optional field, which may be a string or a number.
func (o object) text(f field) (string, *ContractError) {
	text, ok := o.Get(f.path).Text()
	if !ok {
		return "", o.wrongType(f)
	}
	return text, nil
}

func (o object) requiredText(f field) (string, *ContractError) {
	text, misfit := o.text(f)
	if misfit == nil && text == "" {
		misfit = o.misfit(f, "is missing or empty")
	}
	return text, misfit
}

// eachItem calls read for the items of a list, until one does not fit.
func (o object) eachItem(f field, read func(object) *ContractError) *ContractError {
	list := o.Get(f.path)
	switch list.Type() {
	case jx.Array:
	case jx.Invalid, jx.Null:
		return o.misfit(f, "is missing")
	default:
		return o.wrongType(f)
	}
	for item := range list.Items() {
		if misfit := read(object{item, f.path}); misfit != nil {
			return misfit
		}
	}
	return nil
}

func (o object) wrongType(f field) *ContractError {
	return o.misfit(f, "has the wrong type, a JSON "+o.Get(f.path).Type().String())
}

// misfit quotes no value, which could be a secret or a signer's data.
func (o object) misfit(f field, problem string) *ContractError {
	return &ContractError{Key: f.key, Field: strings.Trim(o.list+"."+f.path, "."), Problem: problem, Seen: namesBeside(o.Value, f.path)}
}

// namesBeside lists the fields of the last object that path reaches on its way.
func namesBeside(v jsonpath.Value, path string) []string {
	if parent, rest, nested := strings.Cut(path, "."); nested && v.Get(parent).Type() == jx.Object {
		return namesBeside(v.Get(parent), rest)
	}
	var names []string
	for name := range v.Members() {
		names = append(names, name)
	}
	slices.Sort(names)
	return names[:min(len(names), 30)]
}
