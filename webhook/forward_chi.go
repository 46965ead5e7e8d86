package webhook

import (
	"context"
	"reflect"
	"strings"
	"sync"
)

// rerouted is the context of a forwarded request. chi keeps in the context how far
// it has routed, and a router that finds this state goes on from there: it would
// look for the rest of the webhook's own path, and not for "/". So the handler gets
// a copy of the state that starts again. Hiding the state would also hide the outer
// route's URL parameters. Reflection spares every other user a dependency on chi.
type rerouted struct {
	context.Context

	once  sync.Once
	state any // a *chi.Context
}

func (c *rerouted) Value(key any) any {
	value := c.Context.Value(key)
	if !isChiState(value) {
		return value
	}
	c.once.Do(func() {
		outer := reflect.ValueOf(value).Elem()
		inner := reflect.New(outer.Type())
		copyChiState(inner.Elem(), outer)
		c.state = inner.Interface()
	})
	return c.state
}

func isChiState(value any) bool {
	v := reflect.Indirect(reflect.ValueOf(value))
	return v.CanAddr() && v.Type().Name() == "Context" && strings.HasPrefix(v.Type().PkgPath(), "github.com/go-chi/chi")
}

// copyChiState copies the exported fields, except those that say what is left to route.
func copyChiState(to, from reflect.Value) {
	for i := range from.NumField() {
		switch field := from.Type().Field(i); {
		case !field.IsExported(), field.Name == "RoutePath", field.Name == "RouteMethod":
		case field.Type.Kind() == reflect.Struct:
			copyChiState(to.Field(i), from.Field(i))
		case field.Type.Kind() == reflect.Slice: // chi appends to these, and reuses them for later requests.
			to.Field(i).Set(reflect.AppendSlice(to.Field(i), from.Field(i)))
		default:
			to.Field(i).Set(from.Field(i))
		}
	}
}
