package jsonpath_test

import (
	"encoding/json"
	"testing"

	"github.com/sonarview-go/sonarsign/internal/testkit"
	"github.com/sonarview-go/sonarsign/sonarview/internal/jsonpath"
)

func TestGet(t *testing.T) {
	for name, c := range map[string]struct{ document, path, want string }{
		"case and underscores": {`{"EXTERNAL_ID":1}`, "externalId", `1`},
		"accents in any case":  {`{"SITUAÇÃO":1}`, "situação", `1`},
		"exact, when first":    {`{"id":1,"_id":2}`, "id", `1`},
		"exact, when last":     {`{"_id":2,"id":1}`, "id", `1`},
		"repeated":             {`{"id":1,"id":2}`, "id", `2`},
		"an escaped name":      {`{"\u0069d":1}`, "id", `1`},
		"nested":               {"\uFEFF" + ` { "Data" : { "a" : [1] } } `, "data.a", `[1]`},
		"a longer name":        {`{"ids":1}`, "id", ``},
		"a hyphen":             {`{"key-id":1}`, "keyId", ``},
		"under a null":         {`{"a":null}`, "a.b", `null`},
		"under a list":         {`{"a":[{"b":1}]}`, "a.b", ``},
		"none":                 {`{"-":1}`, jsonpath.None, ``},
		"whole":                {`[1]`, jsonpath.Whole, `[1]`},
	} {
		t.Run(name, func(t *testing.T) {
			document, ok := jsonpath.Parse([]byte(c.document))
			testkit.Equal(t, ok, true)
			testkit.Equal(t, string(document.Get(c.path).Raw()), c.want)
		})
	}
}

func TestText(t *testing.T) {
	for document, want := range map[string]string{
		`"a\/b"`:               "a/b",
		"\"Jo\xe3o\"":          "Jo\uFFFDo",
		`"\ud800\ud83d\ude00"`: "\uFFFD😀",
		`12345678901234567890`: "12345678901234567890",
		`null`:                 "",
	} {
		t.Run(document, func(t *testing.T) {
			value, _ := jsonpath.Parse([]byte(document))
			text, ok := value.Text()
			testkit.Equal(t, ok, true)
			testkit.Equal(t, text, want)
		})
	}
}

func TestParseRefusesWhatIsNotOneDocument(t *testing.T) {
	for _, document := range []string{``, `{`, `{} {}`, `{} "`, `{}x`, `[1,]`, `{"a":1,}`, `{"a":[tru]}`, `OK`} {
		if _, ok := jsonpath.Parse([]byte(document)); ok {
			t.Errorf("%q was accepted", document)
		}
	}
}

func TestSet(t *testing.T) {
	object := map[string]any{}
	jsonpath.Set(object, "data.id", 1)
	jsonpath.Set(object, "data.owner.id", 2)
	jsonpath.Set(object, jsonpath.None, 3)
	data, err := json.Marshal(object)
	testkit.Must(t, err)
	testkit.Equal(t, string(data), `{"data":{"id":1,"owner":{"id":2}}}`)
}
