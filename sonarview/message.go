package sonarview

import (
	"github.com/go-faster/jx"

	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

// maxMessageDepth bounds the work on a reply that is nested without end.
const maxMessageDepth = 6

// messages returns what a reply says of its failure. It looks in the objects
// inside the reply too, since some back ends put everything under "data".
func messages(reply jsonpath.Value) []string {
	if reply.Type() == jx.Array {
		return allTexts(reply, 0)
	}
	texts := namedTexts(reply, 0)
	for _, member := range reply.Members() {
		if len(texts) == 0 {
			texts = namedTexts(member, 1)
		}
	}
	return texts
}

// namedTexts returns the texts under the first of the usual names that has any.
func namedTexts(v jsonpath.Value, depth int) []string {
	for _, name := range []string{"message", "error", "errors", "detail"} {
		if texts := allTexts(v.Get(name), depth+1); len(texts) > 0 {
			return texts
		}
	}
	return nil
}

// allTexts reads a value that is known to describe the failure. There, an object
// with none of the usual names maps each faulty input to its texts, as Laravel's
// and Rails's do.
func allTexts(v jsonpath.Value, depth int) (texts []string) {
	if depth > maxMessageDepth {
		return nil
	}
	switch v.Type() {
	case jx.String:
		if text, _ := v.Text(); text != "" {
			texts = append(texts, text)
		}
	case jx.Array:
		for item := range v.Items() {
			texts = append(texts, allTexts(item, depth+1)...)
		}
	case jx.Object:
		if texts = namedTexts(v, depth); len(texts) > 0 {
			return texts
		}
		for name, member := range v.Members() {
			for _, text := range allTexts(member, depth+1) {
				texts = append(texts, name+": "+text)
			}
		}
	default:
	}
	return texts
}
