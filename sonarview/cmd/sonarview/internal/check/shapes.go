package check

import (
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/sonarview-go/sonarsign/internal/eventkey"
)

var (
	isUUID  = eventkey.IsUUID
	isEmail = regexp.MustCompile(`^[^@\s]+@[^@\s]+\.[^@\s]+$`).MatchString
	isURL   = regexp.MustCompile(`(?i)^https?://`).MatchString
	isDate  = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|\d\d/\d\d/\d{4})($|[T ])`).MatchString
	// A word for a scope or a status, which some providers write as a small number.
	isWord = regexp.MustCompile(`^(\pL[\pL\pM_ -]{0,29}|\d{1,2})$`).MatchString
)

// isPlain is text with none of the shapes that give a value away.
func isPlain(s string) bool { return !isEmail(s) && !isURL(s) && !isDate(s) }

func isID(s string) bool { return isPlain(s) && !strings.ContainsFunc(s, unicode.IsSpace) }

func isNumber(s string) bool {
	n, err := strconv.ParseInt(s, 10, 64)
	return err == nil && n > 0
}

// distinctive is false for values such as 1, which fields share by chance.
func distinctive(s string) bool { return len(s) >= 4 }

func shaped(test func(string) bool) func(*field) bool {
	return func(f *field) bool { return f.all(test) }
}
