package check

import (
	"errors"
	"fmt"
	"strings"

	"github.com/sonarview-go/sonarsign/sonarview"
)

// Explain adds the API's own words, which the client keeps out of its errors.
func Explain(err error) string {
	text := strings.ReplaceAll(strings.TrimPrefix(fmt.Sprint(err), "sonarview: "), "\nsonarview: ", ". Also, ")
	var api *sonarview.APIError
	if errors.As(err, &api) && api.Message != "" {
		return fmt.Sprintf("%s (the API says: %s)", text, api.Message)
	}
	return text
}
